// Saves, loads, and the server's rules for them.
#include "support.h"

#include <errno.h>
#include <unistd.h>

static ks_entity hero, hat;

static void make_scene(void) {
    hero = spawn(S, "ada", "hero");
    OK(ks_player_spawn(S, "ada", DESC(ks_spawn_desc, .name = "hat", .props = text("red"), .parent = hero), &hat, NULL));
    OK(key(S, "ada", hero, 0, 1));
    OK(key(S, "ada", hero, 10, 2));
    OK(key(S, "ada", hat, 5, 3.14159));
}

static const ks_event *save(const char *player, const char *name, const ks_save_desc *desc) {
    ks_request request;
    OK(ks_player_save(S, player, name, desc, &request));
    return done(&server, request);
}

static const ks_event *load(const char *player, const char *name, const ks_load_desc *desc) {
    ks_request request;
    OK(ks_player_load(S, player, name, desc, &request));
    return done(&server, request);
}

static const ks_save_info *describe(const char *name) {
    ks_request request;
    OK(ks_player_save_info(S, "ada", name, &request));
    return result(&server, request)->info;
}

static void a_save_is_the_scene_as_it_was_at_the_call(void) {
    ks_request request;
    SERVER(DISK);
    make_scene();
    ks_digest before = digest(S);
    OK(ks_player_save(S, "ada", "Act 1/Take", NULL, &request));
    OK(key(S, "ada", hero, 20, 9));
    const ks_result *saved = result(&server, request);
    CHECK(same(saved->path, "act 1/take.dat") && saved->bytes > 0 && exists("server/act 1/take.dat"));

    stop(&server);
    SERVER(DISK);
    const ks_result *loaded = load("bo", "act 1/take", NULL)->result;
    CHECK(loaded && loaded->entity_count == 2 && loaded->warning_count == 0 && has_digest(S, before));
    for (size_t i = 0; i < 2; i++) CHECK(find(S, loaded->entities[i].name) == loaded->entities[i].entity);
    CHECK(same(info(S, find(S, "hero"))->owner, "bo"));
    CHECK(save("bo", "act 1/take", NULL)->status == KS_ERR_DENIED);
}

static void a_private_save_opens_once_it_is_shared_and_its_events_once_they_are_trusted(void) {
    ks_request request;
    SERVER(DISK);
    make_scene();
    OK(ks_player_set_track(S, "ada", hero, "x", KS_BLEND_EVENT, NULL));
    OK(ks_player_grant(S, "ada", hero, "*", DESC(ks_grant, .rights = 0), NULL));
    CHECK(save("ada", "wip", NULL)->status == KS_OK && load("bo", "wip", NULL)->status == KS_ERR_DENIED);
    OK(ks_player_list_saves(S, "ada", NULL, &request));
    CHECK(result(&server, request)->saves[0].is_private);
    OK(ks_player_share_save(S, "ada", "wip", "bo", DESC(ks_share_desc, .read = true), &request));
    CHECK(same(result(&server, request)->path, "wip.dat") && load("cy", "wip", NULL)->status == KS_ERR_DENIED);
    const ks_result *loaded = load("bo", "wip", NULL)->result;
    CHECK(loaded->warning_count == 1 && strstr(loaded->warnings[0], "2 event keys"));
    CHECK(load("bo", "wip", DESC(ks_load_desc, .trust = true))->result->warning_count == 0);
}

static void saves_are_listed_described_and_deleted(void) {
    ks_request request;
    SERVER(DISK);
    make_scene();
    uint64_t bytes = save("ada", "a/take", NULL)->result->bytes;
    OK(ks_player_list_saves(S, "ada", NULL, &request));
    const ks_result *listing = result(&server, request);
    CHECK(listing->save_count == 1 && listing->saves[0].folder && same(listing->saves[0].name, "a"));
    OK(ks_player_list_saves(S, "ada", "a", &request));
    const ks_save_entry *entry = result(&server, request)->saves;
    CHECK(same(entry->name, "a/take") && same(entry->path, "a/take.dat") && same(entry->owner, "ada"));
    CHECK(!entry->folder && entry->bytes == bytes && entry->modified > 1e9);

    CHECK(fclose(fopen(path_to("server/a/take~1.txt"), "wb")) == 0);
    OK(ks_player_list_saves(S, "ada", "A", &request));
    listing = result(&server, request);
    CHECK(listing->save_count == 1 && listing->warning_count == 1 && strstr(listing->warnings[0], "take~1.txt"));
    CHECK(remove(path_to("server/a/take~1.txt")) == 0);

    const char *name;
    OK(ks_session_save_name(S, "A/E\xcc\x81.TXT", &name));
    CHECK(same(name, "a/\xc3\xa9"));
    FAILS(BAD_NAME, "character", ks_session_save_name(S, "a?", &name));

    const ks_save_info *file = describe("a/take");
    CHECK(same(file->owner, "ada") && file->version == 2 && file->precision == 0 && has_digest(S, file->digest));
    const ks_saved_entity *first = file->entities;
    CHECK(file->entity_count == 2 && same(first->name, "hat") && same(first->parent, "hero") &&
        equal(first->props, text("red")));
    CHECK(first[1].track_count == 1 && first[1].tracks[0].key_count == 2 && first[1].tracks[0].range.to == 10);

    OK(ks_player_delete_save(S, "bo", "a/take", &request));
    CHECK(done(&server, request)->status == KS_ERR_DENIED);
    OK(ks_player_delete_save(S, "ada", "a/take", &request));
    CHECK(result(&server, request)->bytes == bytes && !exists("server/a/take.dat"));
    const ks_event *missing = load("ada", "a/take", NULL);
    CHECK(missing->status == KS_ERR_NOT_FOUND && !missing->result && strstr(missing->message, "take"));
}

static void a_save_takes_its_options(void) {
    SERVER(DISK);
    make_scene();
    save("ada", "take", DESC(ks_save_desc, .entities = LIST(ks_entity, hero)));
    CHECK(describe("take")->entity_count == 1);
    CHECK(save("ada", "take", DESC(ks_save_desc, .no_overwrite = true))->status == KS_ERR_EXISTS);
    save("ada", "take", DESC(ks_save_desc, .entities = LIST(ks_entity, hat), .append = true, .to = KS_TO_SERVER));
    CHECK(describe("take")->entity_count == 2);
    save("ada", "rough", DESC(ks_save_desc, .precision = 0.01));
    CHECK(describe("rough")->precision == 0.01);
    CHECK(same(save("ada", "old", DESC(ks_save_desc, .format = KS_FORMAT_SMH_3))->result->path, "old.txt"));
    CHECK(describe("old")->version == 0);
    FAILS(MISUSE, "precision", ks_player_save(S, "ada", "take", DESC(ks_save_desc, .precision = -1), NULL));
    FAILS(MISUSE, "format cannot be 1", ks_player_save(S, "ada", "take", DESC(ks_save_desc, .format = 1), NULL));
    FAILS(DENIED, "hero",
        ks_player_save(S, "bo", "theft", DESC(ks_save_desc, .entities = LIST(ks_entity, hero)), NULL));
    CHECK(save("bo", "nothing", NULL)->status == KS_ERR_EMPTY);
}

static void a_load_takes_its_options(void) {
    SERVER(DISK);
    make_scene();
    save("ada", "take", NULL);
    ks_entity crate = spawn(S, "bo", "crate");
    OK(key(S, "bo", crate, 1, 7));
    load("bo", "take", DESC(ks_load_desc, .only = NAMES("hero"), .onto = crate, .offset_frames = 100));
    TIMELINE(S, crate, "1=7 100=1 110=2");
    const ks_offset_desc *plus = DESC(ks_offset_desc, .add = 10);
    load("bo", "take", DESC(ks_load_desc, .onto_named = LIST(ks_named_entity, {"hero", crate}), .offset = plus,
        .replace = true));
    TIMELINE(S, crate, "0=11 10=12");
    CHECK(stats(S)->entities == 4);
    OK(ks_player_undo(S, "bo", NULL));
    settle();
    TIMELINE(S, crate, "1=7 100=1 110=2");

    FAILS(DENIED, "crate", ks_player_load(S, "cy", "take", DESC(ks_load_desc, .onto = crate), NULL));
    const ks_load_desc *both = DESC(ks_load_desc, .onto = crate, .onto_named = LIST(ks_named_entity, {"hero", crate}));
    FAILS(MISUSE, "not both", ks_player_load(S, "bo", "take", both, NULL));
}

static void bytes_go_out_and_in_with_no_disk(void) {
    ks_request request;
    PLAIN_SERVER();
    make_scene();
    FAILS(NO_DISK, "dir", ks_player_save(S, "ada", "take", NULL, NULL));
    FAILS(MISUSE, "append", ks_player_export(S, "ada", DESC(ks_save_desc, .append = true), NULL));
    OK(key(S, "ada", hat, 20000, NAN));
    ks_format formats[] = {KS_FORMAT_NATIVE, KS_FORMAT_SMH_2, KS_FORMAT_SMH_4};
    for (size_t i = 0; i < COUNT(formats); i++) {
        OK(ks_player_export(S, "ada", DESC(ks_save_desc, .format = formats[i]), &request));
        const ks_result *file = result(&server, request);
        CHECK(i == 0 ? file->warning_count == 0 : file->data[0] == '{' && strlen(file->warnings[0]) > 0);
        OK(ks_player_import(S, "bo", file->data, (size_t)file->bytes, DESC(ks_load_desc, .only = NAMES("hero")),
            &request));
        ks_entity copy = result(&server, request)->entities[0].entity;
        TIMELINE(S, copy, "0=1 10=2");
    }
    OK(ks_player_import(S, "bo", "hello", 5, NULL, &request));
    CHECK(done(&server, request)->status == KS_ERR_FORMAT);
}

static void a_damaged_file_is_loaded_only_when_asked(void) {
    SERVER(DISK);
    make_scene();
    for (int i = 0; i < 400; i++) OK(key(S, "ada", hero, 20 + i, sin(i * i)));
    long middle = (long)save("ada", "take", NULL)->result->bytes / 2;
    FILE *file = fopen(path_to("server/take.dat"), "r+b");
    CHECK(fseek(file, middle, SEEK_SET) == 0 && fputs("damage", file) >= 0 && fclose(file) == 0);
    CHECK(load("bo", "take", NULL)->status == KS_ERR_DAMAGED && stats(S)->entities == 2);
    const ks_result *rest = load("bo", "take", DESC(ks_load_desc, .salvage = true))->result;
    CHECK(rest && rest->entity_count == 2 && rest->warning_count > 0);
}

static void no_name_leaves_the_folder(void) {
    const char *names[] = {"../up", "/top", "a\\..\\..\\b", "con", ""};
    SERVER(DISK);
    make_scene();
    for (size_t i = 0; i < COUNT(names); i++) FAILS(BAD_NAME, "", ks_player_save(S, "ada", names[i], NULL, NULL));
}

static void players_wait_their_turn_and_keep_to_their_quota(void) {
    ks_request request;
    SERVER(DISK, KS_NUMBER("player_save_delay", 1000));
    make_scene();
    OK(ks_player_save(S, "ada", "one", NULL, &request));
    FAILS(BUSY, "", ks_player_save(S, "ada", "two", NULL, NULL));
    double bytes = (double)result(&server, request)->bytes;
    FAILS(TOO_SOON, "", ks_player_save(S, "ada", "two", NULL, NULL));
    OK(ks_session_configure(S, LIST(ks_option, KS_NUMBER("player_quota", bytes + 100))));
    now += 1000;
    step();
    CHECK(save("ada", "two", NULL)->status == KS_ERR_QUOTA && !exists("server/two.dat"));
    CHECK(save(KS_HOST, "two", NULL)->status == KS_OK && save(KS_HOST, "three", NULL)->status == KS_OK);
}

static void autosaves_skip_an_unchanged_scene(void) {
    SERVER(DISK, KS_NUMBER("autosave_interval", 1));
    make_scene();
    UNTIL(heard(&server, KS_EVENT_SAVED) == 1);
    wait_seconds(5);
    settle();
    CHECK(heard(&server, KS_EVENT_SAVED) == 1 && last(&server, KS_EVENT_SAVED)->event.what == KS_ACTIVITY_AUTOSAVE);
    OK(key(S, "ada", hero, 20, 3));
    UNTIL(heard(&server, KS_EVENT_SAVED) == 2);
    CHECK(has_digest(S, describe(last(&server, KS_EVENT_SAVED)->path)->digest));
}

static void a_client_saves_to_either_disk_and_outlives_the_server(void) {
    ks_request request;
    SERVER(DISK);
    make_scene();
    peer *ada = join("ada");
    OK(ks_player_save(ada->session, NULL, "there", NULL, &request));
    CHECK(result(ada, request)->bytes > 0 && exists("server/there.dat"));
    OK(ks_player_save(ada->session, NULL, "here", DESC(ks_save_desc, .to = KS_TO_PLAYER), &request));
    CHECK(result(ada, request)->bytes > 0 && exists("ada/here.dat") && !exists("server/here.dat"));
    OK(ks_player_save_info(ada->session, NULL, "there", &request));
    CHECK(has_digest(S, result(ada, request)->info->digest));
    OK(ks_player_export(ada->session, NULL, NULL, &request));
    const ks_result *file = result(ada, request);
    OK(ks_player_import(ada->session, NULL, file->data, (size_t)file->bytes, NULL, &request));
    ks_entity copy = result(ada, request)->entities[0].entity;
    CHECK(same(info(ada->session, copy)->owner, "ada"));
    settle();

    ks_digest scene = digest(S);
    stop(&server);
    OK(ks_client_save_local(ada->session, "rescue", NULL, &request));
    CHECK(same(result(ada, request)->path, "rescue.dat"));
    stop(ada);
    SERVER(KS_TEXT("dir", path_to("ada")));
    CHECK(load(KS_HOST, "rescue", NULL)->status == KS_OK && has_digest(S, scene));
}

#ifdef __linux__
static int disk_failure;

// The library's workers call this in place of the system's.
int fsync(int file) {
    errno = __atomic_load_n(&disk_failure, __ATOMIC_SEQ_CST);
    return errno ? -1 : fdatasync(file);
}
#endif

static void a_disk_that_fails_says_how_and_keeps_the_earlier_file(void) {
#ifdef __linux__
    int failures[][2] = {{ENOSPC, KS_ERR_DISK_FULL}, {EROFS, KS_ERR_READ_ONLY}, {EIO, KS_ERR_IO}};
    SERVER(DISK);
    make_scene();
    ks_digest earlier = digest(S);
    save("ada", "take", NULL);
    OK(key(S, "ada", hero, 20, 3));
    for (size_t i = 0; i < COUNT(failures); i++) {
        __atomic_store_n(&disk_failure, failures[i][0], __ATOMIC_SEQ_CST);
        CHECK(save("ada", "take", NULL)->status == failures[i][1]);
        CHECK(same(describe("take")->digest.text, earlier.text));
    }
    __atomic_store_n(&disk_failure, 0, __ATOMIC_SEQ_CST);
#else
    puts("skipped: only Linux's flushes can be made to fail");
#endif
}

CASES(CASE(a_save_is_the_scene_as_it_was_at_the_call), CASE(saves_are_listed_described_and_deleted),
      CASE(a_private_save_opens_once_it_is_shared_and_its_events_once_they_are_trusted),
      CASE(a_save_takes_its_options), CASE(a_load_takes_its_options), CASE(bytes_go_out_and_in_with_no_disk),
      CASE(a_damaged_file_is_loaded_only_when_asked), CASE(no_name_leaves_the_folder),
      CASE(players_wait_their_turn_and_keep_to_their_quota), CASE(autosaves_skip_an_unchanged_scene),
      CASE(a_client_saves_to_either_disk_and_outlives_the_server),
      CASE(a_disk_that_fails_says_how_and_keeps_the_earlier_file));
