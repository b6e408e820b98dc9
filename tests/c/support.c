#include "support.h"

#include <sys/stat.h>
#include <time.h>

enum { MAX_CLIENTS = 8, MAX_KEPT = 4096 };

peer server;
double now;

static peer clients[MAX_CLIENTS];
static size_t client_count;
static char folder[1024];
static const char *current = "";
static ks_builder *builder;
static ks_value *values[MAX_KEPT], *scratch;
static char *paths[MAX_KEPT];
static size_t value_count, path_count;

// Checks

void check(bool holds, const char *what, const char *file, int line) {
    if (holds) return;
    fprintf(stderr, "%s:%d: %s failed: %s\n", file, line, current, what);
    exit(1);
}

void expect(ks_status found, ks_status wanted, const char *words, const char *what, const char *file, int line) {
    if (found == wanted && (!words || strstr(ks_last_error(), words))) return;
    fprintf(stderr, "gave %s: %s\n", ks_status_name(found), found == KS_OK ? "" : ks_last_error());
    check(false, what, file, line);
}

bool same(const char *a, const char *b) { return a && b ? strcmp(a, b) == 0 : a == b; }

const char *path_to(const char *name) {
    CHECK(path_count < MAX_KEPT);
    char *path = paths[path_count++] = malloc(strlen(folder) + strlen(name) + 2);
    sprintf(path, "%s/%s", folder, name);
    return path;
}

bool exists(const char *name) {
    struct stat found;
    return stat(path_to(name), &found) == 0;
}

// Sessions

static bool to_client(void *user, const char *player, const uint8_t *data, size_t size, bool reliable) {
    CHECK(user == &server);
    for (peer *client = clients; client < clients + client_count; client++) {
        if (!client->session || client->is_cut || !same(client->id, player)) continue;
        if (client->is_full) return false;
        if (size > client->longest_message) client->longest_message = size;
        client->unreliable_messages += !reliable;
        for (size_t i = 0; i < size; i++) client->got_binary |= data[i] < ' ' || data[i] > '~';
        ks_client_receive(client->session, data, size);
    }
    return true;
}

static bool to_server(void *user, const char *player, const uint8_t *data, size_t size, bool reliable) {
    peer *client = user;
    (void)reliable;
    CHECK(player == NULL);
    if (S && !client->is_cut) ks_server_receive(S, client->id, data, size);
    return true;
}

void start_server(const ks_option *options, size_t count) {
    ks_option all[16] = {KS_NUMBER("save_delay", 0), KS_NUMBER("player_save_delay", 0)};
    for (size_t i = 0; i < count; i++) all[2 + i] = options[i];
    OK(ks_server_new(DESC(ks_session_desc, .send = to_client, .user = &server, .bytes_per_second = 1e9,
                          .tick_budget = 0.05, .options = all, .option_count = 2 + count), &S));
    OK(ks_server_add_player(S, "ada", NULL));
    OK(ks_server_add_player(S, "bo", NULL));
    OK(ks_server_add_player(S, "cy", NULL));
}

peer *dial(const char *id, const ks_option *options, size_t count) {
    CHECK(client_count < MAX_CLIENTS);
    peer *client = &clients[client_count++];
    snprintf(client->id, sizeof client->id, "%s", id);
    OK(ks_client_new(DESC(ks_session_desc, .send = to_server, .user = client, .dir = path_to(id), .tick_budget = 0.05,
                          .bytes_per_second = 1e9, .options = options, .option_count = count), &client->session));
    return client;
}

peer *join(const char *id) {
    peer *client = dial(id, NULL, 0);
    UNTIL(phase(client) == KS_CLIENT_LIVE);
    settle();
    return client;
}

void stop(peer *who) {
    ks_session_free(who->session);
    forget(who);
    *who = (peer){0};
}

#define KEEP(copy, original) snprintf(copy, sizeof copy, "%s", (original) ? (original) : "")

static void tick(peer *who) {
    const ks_event *events;
    size_t count;
    if (!who->session) return;
    ks_status status = ks_session_tick(who->session, now);
    if (status != KS_ERR_CLOSED) OK(status);
    OK(ks_session_events(who->session, &events, &count));
    if (count > 0) who->notes = realloc(who->notes, (who->note_count + count) * sizeof(note));
    for (const ks_event *event = events; count-- > 0; event++) {
        note *copy = &who->notes[who->note_count++];
        copy->event = *event;
        KEEP(copy->player, event->player);
        KEEP(copy->message, event->message);
        KEEP(copy->channel, event->channel);
        KEEP(copy->track, event->track_count ? event->tracks[0] : NULL);
        KEEP(copy->path, event->result ? event->result->path : NULL);
        copy->data = event->size ? memcpy(malloc(event->size), event->data, event->size) : NULL;
    }
}

static bool is_working(const peer *who) {
    const ks_stats *figures;
    return who->session && ks_session_stats(who->session, &figures) == KS_OK && figures->pending_tasks > 0;
}

void step(void) {
    bool any_is_working = is_working(&server);
    for (size_t i = 0; i < client_count; i++) any_is_working |= is_working(&clients[i]);
    // The pretend clock must not leave the workers too far behind.
    nanosleep(&(struct timespec){0, any_is_working ? 2000000 : 100000}, NULL);
    now += 0.01;
    tick(&server);
    for (size_t i = 0; i < client_count; i++) tick(&clients[i]);
}

void wait_seconds(double seconds) {
    for (double end = now + seconds; now < end; now += 0.09) step();
}

static bool is_quiet(const peer *who) {
    const ks_stats *it;
    if (!who->session || ks_session_stats(who->session, &it) != KS_OK) return true;
    return it->pending_edits + it->pending_tasks + it->pending_events + it->pending_updates + it->bytes_queued == 0;
}

static bool all_are_quiet(void) {
    bool quiet = is_quiet(&server);
    for (size_t i = 0; i < client_count; i++) quiet &= is_quiet(&clients[i]);
    return quiet;
}

void settle(void) {
    int quiet_steps = 0;
    UNTIL((quiet_steps = all_are_quiet() ? quiet_steps + 1 : 0) > 5);
}

double real_time(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

// Events

const note *last(const peer *who, ks_event_kind kind) {
    for (size_t i = who->note_count; i-- > 0;)
        if (who->notes[i].event.kind == kind) return &who->notes[i];
    return NULL;
}

size_t heard(const peer *who, ks_event_kind kind) {
    size_t count = 0;
    for (size_t i = 0; i < who->note_count; i++) count += who->notes[i].event.kind == kind;
    return count;
}

void forget(peer *who) {
    while (who->note_count > 0) free(who->notes[--who->note_count].data);
    free(who->notes);
    who->notes = NULL;
}

static const note *answer_so_far(const peer *who, ks_request edit) {
    for (size_t i = 0; i < who->note_count; i++) {
        const ks_event *event = &who->notes[i].event;
        if (event->request == edit && (event->kind == KS_EVENT_ACCEPTED || event->kind == KS_EVENT_REFUSED))
            return &who->notes[i];
    }
    return NULL;
}

const note *answer(peer *who, ks_request edit) {
    UNTIL(answer_so_far(who, edit) != NULL);
    return answer_so_far(who, edit);
}

static const ks_event *done_this_tick(const peer *who, ks_request request) {
    const ks_event *events;
    size_t count;
    OK(ks_session_events(who->session, &events, &count));
    for (size_t i = 0; i < count; i++)
        if (events[i].kind == KS_EVENT_DONE && events[i].request == request) return &events[i];
    return NULL;
}

const ks_event *done(peer *who, ks_request request) {
    UNTIL(done_this_tick(who, request) != NULL);
    return done_this_tick(who, request);
}

const ks_result *result(peer *who, ks_request request) {
    const ks_event *event = done(who, request);
    check(event->status == KS_OK, event->message, __FILE__, __LINE__);
    return event->result;
}

// Values

ks_value *nil(void) {
    CHECK(value_count < MAX_KEPT);
    OK(ks_value_new(&values[value_count]));
    return values[value_count++];
}

static ks_value *finish(void) {
    ks_value *value = nil();
    OK(ks_builder_finish(builder, value));
    return value;
}

ks_value *number(double value) {
    ks_builder_number(builder, value);
    return finish();
}

ks_value *text(const char *value) {
    ks_builder_string(builder, value, strlen(value));
    return finish();
}

ks_value *pose(float x, float yaw) {
    ks_builder_begin_table(builder);
    ks_builder_field(builder, "Pos");
    ks_builder_vector(builder, x, 0, 0);
    ks_builder_field(builder, "Ang");
    ks_builder_angle(builder, 0, yaw, 0);
    ks_builder_end_table(builder);
    return finish();
}

double number_in(const ks_value *value) {
    ks_item item;
    OK(ks_value_read(value, KS_ROOT, &item));
    return item.kind == KS_KIND_NUMBER ? item.number : NAN;
}

bool equal(const ks_value *a, const ks_value *b) {
    bool is_equal;
    OK(ks_value_equal(a, b, &is_equal));
    return is_equal;
}

// Scenes

ks_entity spawn(ks_session *session, const char *player, const char *name) {
    ks_entity entity;
    OK(ks_player_spawn(session, player, DESC(ks_spawn_desc, .name = name), &entity, NULL));
    return entity;
}

ks_status key(ks_session *session, const char *player, ks_entity entity, ks_frame frame, double value) {
    ks_builder_number(builder, value);
    OK(ks_builder_finish(builder, scratch));
    return ks_player_set_key(session, player, entity, "x", frame, scratch, NULL, NULL);
}

const char *timeline(ks_session *session, ks_entity entity) {
    static char line[1024];
    const ks_key *keys;
    size_t count;
    int length = 0;
    OK(ks_session_keys(session, entity, DESC(ks_key_filter, .tracks = NAMES("x"), .limit = 32), &keys, &count));
    line[0] = '\0';
    for (size_t i = 0; i < count; i++) {
        OK(ks_session_get_key(session, entity, "x", keys[i].frame, scratch, NULL));
        length += sprintf(line + length, "%s%d=%g", i ? " " : "", (int)keys[i].frame, number_in(scratch));
    }
    return line;
}

const ks_entity_info *info(ks_session *session, ks_entity entity) {
    const ks_entity_info *found;
    OK(ks_session_entity(session, entity, &found));
    return found;
}

ks_entity find(ks_session *session, const char *name) {
    ks_entity entity;
    OK(ks_session_find(session, name, &entity));
    return entity;
}

ks_digest digest(ks_session *session) {
    ks_digest found;
    OK(ks_session_digest(session, &found));
    return found;
}

bool has_digest(ks_session *session, ks_digest wanted) { return same(digest(session).text, wanted.text); }

ks_client_phase phase(const peer *client) {
    ks_client_phase found;
    OK(ks_client_state(client->session, &found));
    return found;
}

const ks_stats *stats(ks_session *session) {
    const ks_stats *found;
    OK(ks_session_stats(session, &found));
    return found;
}

// Takes an empty folder. KEYSTAGE_CASE=TEXT runs only the cases whose names contain the text.
int main(int argc, char **argv) {
    const char *wanted = getenv("KEYSTAGE_CASE");
    CHECK(argc == 2);
    OK(ks_builder_new(&builder));
    OK(ks_value_new(&scratch));
    for (const test_case *each = cases; each->run; each++) {
        if (wanted && !strstr(each->name, wanted)) continue;
        current = each->name;
        snprintf(folder, sizeof folder, "%s/%s", argv[1], current);
        CHECK(mkdir(folder, 0700) == 0);
        each->run();
        while (client_count > 0) stop(&clients[--client_count]);
        stop(&server);
        while (value_count > 0) ks_value_free(values[--value_count]);
        while (path_count > 0) free(paths[--path_count]);
        printf("ok %s\n", current);
    }
    ks_value_free(scratch);
    ks_builder_free(builder);
    return 0;
}
