// Starting and ending sessions, and the rules that every call shares.
#include "support.h"

#include <pthread.h>

static void statuses_keep_their_numbers_and_names(void) {
    const char *names[] = {"ok", "misuse", "internal", "closed", "denied", "not_found", "exists", "limit", "busy",
                           "stale", "conflict", "empty", "bad_name", "no_disk", "too_soon", "quota", "disk_full",
                           "read_only", "io", "locked", "damaged", "format", "version", "disconnected", "rejected",
                           "different_scene", "timeout", "cancelled"};
    for (size_t i = 0; i < COUNT(names); i++) CHECK(same(ks_status_name((ks_status)i), names[i]));
    CHECK(same(ks_status_name(-1), "unknown") && same(ks_status_name(1000), "unknown"));
    CHECK(ks_abi_version() == KS_ABI_VERSION);
}

static ks_status start_with(ks_option option) {
    ks_session *session = NULL;
    ks_status status = ks_server_new(DESC(ks_session_desc, .options = &option, .option_count = 1), &session);
    CHECK((session != NULL) == (status == KS_OK));
    ks_session_free(session);
    return status;
}

static void bad_options_are_named(void) {
    ks_session *session = NULL;
    OK(start_with((ks_option)KS_NUMBER("grace", 0)));
    OK(start_with((ks_option)KS_FLAG("exit_saves", false)));
    OK(start_with((ks_option)KS_TEXT("save_to", "player")));
    FAILS(MISUSE, "unknown option \"grase\"", start_with((ks_option)KS_NUMBER("grase", 1)));
    static char endless[9000];
    FAILS(MISUSE, "unknown option", start_with((ks_option)KS_NUMBER(memset(endless, 'a', sizeof endless - 1), 1)));
    CHECK(strlen(ks_last_error()) == 4095);
    FAILS(MISUSE, "grace must be a number", start_with((ks_option)KS_TEXT("grace", "1")));
    FAILS(MISUSE, "grace must be 0 or more", start_with((ks_option)KS_NUMBER("grace", NAN)));
    FAILS(MISUSE, "kind", start_with((ks_option){.name = "grace"}));
    FAILS(MISUSE, "a number or a string", start_with((ks_option){.name = "grace", .kind = KS_KIND_QUAT}));
    FAILS(MISUSE, "max_message", ks_server_new(DESC(ks_session_desc, .max_message = 63), &session));
    FAILS(MISUSE, "max_unreliable", ks_server_new(DESC(ks_session_desc, .max_unreliable = 1), &session));
    FAILS(MISUSE, "window", ks_server_new(DESC(ks_session_desc, .window = 1), &session));
    FAILS(MISUSE, "journal needs a dir", ks_server_new(DESC(ks_session_desc, .journal = true), &session));
    FAILS(MISUSE, "send", ks_client_new(NULL, &session));
    CHECK(session == NULL);
}

static void a_running_session_takes_some_options(void) {
    PLAIN_SERVER();
    OK(ks_session_configure(S, LIST(ks_option, KS_NUMBER("grace", 1), KS_NUMBER("max_entities", 1))));
    spawn(S, "ada", "hero");
    FAILS(LIMIT, "max_entities", ks_player_spawn(S, "ada", NULL, NULL, NULL));
    FAILS(MISUSE, "window cannot be changed",
        ks_session_configure(S, LIST(ks_option, KS_NUMBER("max_entities", 2), KS_NUMBER("window", 999))));
    FAILS(LIMIT, "max_entities", ks_player_spawn(S, "ada", NULL, NULL, NULL));
}

static void descs_from_older_and_newer_headers_work(void) {
    struct {
        ks_spawn_desc known;
        uint64_t added;
    } newer;
    ks_entity entity;
    PLAIN_SERVER();
    memset(&newer, 0, sizeof newer);
    newer.known.name = "hero";
    FAILS(MISUSE, "desc.size", ks_player_spawn(S, "ada", &newer.known, &entity, NULL));
    newer.known.size = sizeof newer;
    OK(ks_player_spawn(S, "ada", &newer.known, &entity, NULL));
    newer.added = 1;
    FAILS(VERSION, "does not have", ks_player_spawn(S, "ada", &newer.known, &entity, NULL));

    // On the heap, so that Valgrind sees any read past its end.
    size_t size = offsetof(ks_spawn_desc, props);
    void *older = memcpy(malloc(size), &(ks_spawn_desc){.size = size, .name = "hat", .parent = entity}, size);
    OK(ks_player_spawn(S, "ada", older, &entity, NULL));
    CHECK(same(info(S, entity)->name, "hat") && info(S, entity)->parent == 0);
    free(older);
}

static void bad_arguments_are_named_and_leave_outputs_alone(void) {
    ks_request edit = 99;
    const ks_entity *entities = NULL;
    size_t count = 99;
    char long_name[300] = {0};
    PLAIN_SERVER();
    ks_entity hero = spawn(S, "ada", "hero");
    ks_value *one = number(1);
    FAILS(MISUSE, "player must not be NULL", ks_player_set_key(S, NULL, hero, "x", 0, one, NULL, &edit));
    FAILS(MISUSE, "track must not be NULL", ks_player_set_key(S, "ada", hero, NULL, 0, one, NULL, &edit));
    FAILS(MISUSE, "track must not be empty", ks_player_set_key(S, "ada", hero, "", 0, one, NULL, &edit));
    FAILS(MISUSE, "track must be UTF-8", ks_player_set_key(S, "ada", hero, "\xff", 0, one, NULL, &edit));
    FAILS(MISUSE, "255 bytes", ks_player_rename(S, "ada", hero, memset(long_name, 'a', 256), &edit));
    FAILS(MISUSE, "value must not be NULL", ks_player_set_key(S, "ada", hero, "x", 0, NULL, NULL, &edit));
    FAILS(MISUSE, "value must not be nil", ks_player_set_key(S, "ada", hero, "x", 0, nil(), NULL, &edit));
    FAILS(MISUSE, "ease_out", ks_player_set_key(S, "ada", hero, "x", 0, one, &(ks_ease){0, 2}, &edit));
    FAILS(MISUSE, "blend cannot be 9", ks_player_set_track(S, "ada", hero, "x", 9, &edit));
    FAILS(MISUSE, "entities must not be NULL", ks_player_select(S, "ada", NULL, 1, &edit));
    FAILS(MISUSE, "entities cannot have", ks_player_select(S, "ada", &hero, (size_t)-1, &edit));
    FAILS(MISUSE, "rooms: an item must not be NULL", ks_server_set_rooms(S, hero, NAMES("a", NULL)));
    FAILS(NOT_FOUND, "dee", ks_player_set_key(S, "dee", hero, "x", 0, one, NULL, &edit));
    FAILS(NOT_FOUND, "", ks_player_set_key(S, "ada", hero + 1, "x", 0, one, NULL, &edit));
    FAILS(MISUSE, "out_count", ks_session_entities(S, NULL, &entities, NULL));
    FAILS(MISUSE, "out_entities", ks_session_entities(S, NULL, NULL, &count));
    FAILS(MISUSE, "into", ks_session_sample(S, hero, "x", 0, NULL));
    FAILS(MISUSE, "NaN", ks_session_sample(S, hero, "x", NAN, one));
    FAILS(NOT_FOUND, "", ks_session_sample(S, 0, "x", 0, one));
    FAILS(MISUSE, "finite", ks_session_tick(S, INFINITY));
    CHECK(edit == 99 && count == 99 && !entities && number_in(one) == 1 && info(S, hero)->key_count == 0);
}

static void each_side_refuses_the_others_calls(void) {
    ks_client_phase found;
    PLAIN_SERVER();
    peer *bo = join("bo");
    FAILS(MISUSE, "only a client", ks_client_state(S, &found));
    FAILS(MISUSE, "only a client", ks_client_receive(S, "x", 1));
    FAILS(MISUSE, "only a server", ks_server_add_player(bo->session, "dee", NULL));
    FAILS(MISUSE, "only a server", ks_player_history(bo->session, NULL, NULL, NULL));
    FAILS(MISUSE, "", ks_player_spawn(bo->session, "ada", NULL, NULL, NULL));
}

static void players_come_and_go(void) {
    const char *const *ids;
    const char *id;
    const ks_player_info *dee;
    size_t count;
    PLAIN_SERVER();
    OK(ks_server_add_player(S, "dee", DESC(ks_player_desc, .name = "Dee", .role = KS_ROLE_ADMIN)));
    FAILS(EXISTS, "dee", ks_server_add_player(S, "dee", NULL));
    FAILS(MISUSE, "", ks_server_add_player(S, KS_HOST, NULL));
    FAILS(MISUSE, "", ks_server_add_player(S, KS_EVERYONE, NULL));
    OK(ks_server_set_player(S, "dee", DESC(ks_player_desc, .name = "Deirdre")));
    OK(ks_server_remove_player(S, "cy"));
    OK(ks_session_player_info(S, "dee", &dee));
    CHECK(same(dee->id, "dee") && same(dee->name, "Deirdre") && dee->role == KS_ROLE_ADMIN && !dee->linked);
    OK(ks_session_players(S, &ids, &count));
    CHECK(count == 3 && same(ids[0], "ada") && same(ids[2], "dee") && stats(S)->players == 3);
    OK(ks_player_id(S, KS_HOST, &id));
    CHECK(same(id, KS_HOST));
    FAILS(NOT_FOUND, "cy", ks_session_player_info(S, "cy", &dee));
    FAILS(NOT_FOUND, "cy", ks_server_remove_player(S, "cy"));
    step();
    CHECK(same(last(&server, KS_EVENT_ROSTER)->player, "cy"));
}

static void what_is_lent_lasts_until_the_next_tick(void) {
    const ks_event *events;
    size_t count;
    PLAIN_SERVER();
    step();
    ks_entity hero = spawn(S, "ada", "hero");
    OK(ks_player_set_props(S, "ada", hero, text("kleiner"), NULL));
    OK(ks_session_tick(S, now));
    OK(ks_session_events(S, &events, &count));
    const ks_entity_info *early = info(S, hero);
    for (int i = 0; i < 5000; i++) info(S, hero);
    OK(ks_player_despawn(S, "ada", hero, NULL));
    OK(ks_session_close(S));
    CHECK(count > 0 && events[0].kind == KS_EVENT_SPAWNED && same(events[0].player, "ada"));
    CHECK(same(early->name, "hero") && equal(early->props, text("kleiner")));
}

static void events_can_be_turned_off(void) {
    PLAIN_SERVER();
    ks_entity hero = spawn(S, "ada", "hero");
    OK(ks_session_off(S, KS_EVENT_KEYS));
    OK(key(S, "ada", hero, 0, 1));
    OK(ks_session_on(S, KS_EVENT_KEYS));
    OK(key(S, "ada", hero, 5, 1));
    settle();
    CHECK(heard(&server, KS_EVENT_KEYS) == 1 && last(&server, KS_EVENT_KEYS)->event.range.from == 5);
    FAILS(MISUSE, "kind", ks_session_on(S, KS_EVENT_NONE));
}

static void a_close_finishes_saves_and_says_goodbye(void) {
    ks_request request;
    SERVER(DISK);
    peer *bo = join("bo");
    OK(key(S, "ada", spawn(S, "ada", "hero"), 0, 1));
    OK(ks_player_save(S, "ada", "last", NULL, &request));
    OK(ks_session_close(S));
    CHECK(exists("server/last.dat"));
    OK(ks_session_close(S));
    FAILS(CLOSED, "closed", ks_player_spawn(S, "ada", NULL, NULL, NULL));
    CHECK(same(result(&server, request)->path, "last.dat"));
    FAILS(CLOSED, "closed", ks_session_tick(S, now));
    UNTIL(phase(bo) != KS_CLIENT_LIVE);
    CHECK(heard(&server, KS_EVENT_DONE) == 1);
    OK(ks_session_close(bo->session));
    CHECK(phase(bo) == KS_CLIENT_CLOSED);
}

static void a_close_reports_what_is_unsaved(void) {
    fclose(fopen(path_to("server"), "w"));
    SERVER(DISK);
    OK(key(S, "ada", spawn(S, "ada", "hero"), 0, 1));
    FAILS(IO, "ada", ks_session_close(S));
}

typedef struct {
    ks_session *session;
    int calls;
} sender;

static bool free_from_send(void *user, const char *player, const uint8_t *data, size_t size, bool reliable) {
    sender *self = user;
    (void)player, (void)data, (void)size, (void)reliable;
    self->calls++;
    FAILS(BUSY, "callback", ks_session_tick(self->session, now));
    OK(ks_session_close(self->session));
    ks_session_free(self->session);
    return true;
}

static void send_may_free_its_session(void) {
    sender self = {NULL, 0};
    OK(ks_client_new(DESC(ks_session_desc, .send = free_from_send, .user = &self), &self.session));
    OK(ks_session_tick(self.session, 0));
    CHECK(self.calls == 1);
}

static void *key_and_fail(void *session) {
    OK(ks_player_set_key(session, "ada", find(session, "hero"), "x", 0, number(1), NULL, NULL));
    FAILS(NOT_FOUND, "eve", ks_server_remove_player(session, "eve"));
    return NULL;
}

static void a_session_may_change_threads_and_messages_do_not(void) {
    pthread_t thread;
    PLAIN_SERVER();
    ks_entity hero = spawn(S, "ada", "hero");
    FAILS(NOT_FOUND, "dee", ks_server_remove_player(S, "dee"));
    CHECK(pthread_create(&thread, NULL, key_and_fail, S) == 0 && pthread_join(thread, NULL) == 0);
    CHECK(strstr(ks_last_error(), "dee") != NULL);
    TIMELINE(S, hero, "0=1");
}

CASES(CASE(statuses_keep_their_numbers_and_names), CASE(bad_options_are_named),
      CASE(a_running_session_takes_some_options), CASE(descs_from_older_and_newer_headers_work),
      CASE(bad_arguments_are_named_and_leave_outputs_alone), CASE(each_side_refuses_the_others_calls),
      CASE(players_come_and_go), CASE(what_is_lent_lasts_until_the_next_tick), CASE(events_can_be_turned_off),
      CASE(a_close_finishes_saves_and_says_goodbye), CASE(a_close_reports_what_is_unsaved),
      CASE(send_may_free_its_session), CASE(a_session_may_change_threads_and_messages_do_not));
