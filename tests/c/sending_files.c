// Files from one session's disk to another's.
#include "support.h"

#include <sys/stat.h>

enum { SIZE = 900000 };

static uint8_t world[SIZE];

static void write_world(const char *folder, const char *name) {
    mkdir(path_to(folder), 0777);
    FILE *file = fopen(path_to(name), "wb");
    CHECK(file && fwrite(world, 1, SIZE, file) == SIZE && fclose(file) == 0);
}

static void host_a_world(void) {
    uint32_t state = 1;
    for (size_t i = 0; i < SIZE; i++) world[i] = (uint8_t)((state = state * 1664525 + 1013904223) >> 24);
    write_world("server", "server/world.sav");
    SERVER(DISK);
}

static bool is_world(const char *name) {
    static uint8_t found[SIZE + 1];
    FILE *file = fopen(path_to(name), "rb");
    if (!file) return false;
    size_t size = fread(found, 1, sizeof found, file);
    fclose(file);
    return size == SIZE && memcmp(found, world, SIZE) == 0;
}

static peer *guest(const char *id) {
    peer *client = join(id);
    OK(ks_session_accept_files(client->session, "worlds", 0));
    return client;
}

static void a_file_arrives_whole_and_then_only_what_changed(void) {
    ks_request request;
    host_a_world();
    peer *bo = guest("bo");
    OK(ks_server_send_file(S, NAMES("bo"), "world.sav", NULL, &request));
    CHECK(result(&server, request)->bytes == SIZE && is_world("bo/worlds/world.sav"));
    const note *file = last(bo, KS_EVENT_FILE);
    CHECK(same(file->path, "worlds/world.sav") && !file->event.player);

    world[SIZE / 2] ^= 1;
    write_world("server", "server/world.sav");
    OK(ks_server_send_file(S, NAMES("bo"), "world.sav", NULL, &request));
    uint64_t spared = result(&server, request)->deliveries[0].spared;
    CHECK(spared > SIZE - 10000 && spared < SIZE && is_world("bo/worlds/world.sav"));
    CHECK(last(&server, KS_EVENT_DELIVERY)->event.spared == spared);
    const note *progress = last(bo, KS_EVENT_PROGRESS);
    CHECK(progress->event.what == KS_ACTIVITY_FILE && progress->event.done == SIZE && progress->event.spared == spared);
    CHECK(same(progress->path, "worlds/world.sav") && last(&server, KS_EVENT_PROGRESS)->event.request == request);
}

static void each_target_has_its_outcome(void) {
    ks_request request;
    host_a_world();
    guest("bo");
    OK(ks_session_refuse_files(guest("cy")->session));
    OK(ks_server_send_file(S, NAMES("bo", "cy"), "world.sav", NULL, &request));
    const ks_result *sent = result(&server, request);
    const ks_delivery *cy = &sent->deliveries[0], *bo = &sent->deliveries[1];
    CHECK(sent->delivery_count == 2 && same(bo->player, "bo") && bo->status == KS_OK && !bo->message);
    CHECK(same(cy->player, "cy") && cy->status == KS_ERR_DENIED && strstr(cy->message, "does not accept"));
    CHECK(!exists("cy/worlds"));
}

static void a_client_uploads_within_max_bytes(void) {
    ks_request request;
    host_a_world();
    write_world("bo", "bo/mine");
    peer *bo = join("bo");
    OK(ks_session_accept_files(S, "uploads", SIZE));
    OK(ks_client_send_file(bo->session, "mine", DESC(ks_send_file_desc, .save_as = "first"), &request));
    CHECK(!result(bo, request)->deliveries[0].player && is_world("server/uploads/bo/first"));
    CHECK(same(last(&server, KS_EVENT_FILE)->player, "bo"));
    OK(ks_client_send_file(bo->session, "mine", NULL, &request));
    CHECK(done(bo, request)->status == KS_ERR_LIMIT && !exists("server/uploads/bo/mine"));
}

static void a_file_resumes_after_a_lost_link(void) {
    ks_request request;
    host_a_world();
    peer *bo = guest("bo");
    OK(ks_server_send_file(S, NAMES("bo"), "world.sav", DESC(ks_send_file_desc, .timeout = 1000), &request));
    UNTIL(stats(bo->session)->bytes_received > 0.5 * SIZE);
    bo->is_cut = true;
    wait_seconds(35);
    CHECK(phase(bo) == KS_CLIENT_CONNECTING && !exists("bo/worlds/world.sav"));
    bo->is_cut = false;
    CHECK(result(&server, request)->deliveries[0].spared > 0.4 * SIZE && is_world("bo/worlds/world.sav"));
}

static void a_file_ends_once_however_it_fails(void) {
    ks_request request;
    host_a_world();
    FAILS(BAD_NAME, "lead out", ks_server_send_file(S, NAMES("bo"), "../world.sav", NULL, NULL));
    FAILS(BAD_NAME, "own files", ks_session_accept_files(S, ".keystage", 0));
    FAILS(MISUSE, "name", ks_server_send_file(S, NAMES("bo"), NULL, NULL, NULL));
    FAILS(NOT_FOUND, "dee", ks_server_send_file(S, NAMES("bo", "dee"), "world.sav", NULL, NULL));
    OK(ks_server_send_file(S, NAMES("bo"), "world.sav", NULL, &request));
    OK(ks_session_cancel(S, request));
    CHECK(done(&server, request)->status == KS_ERR_CANCELLED);
    OK(ks_server_send_file(S, NAMES("bo"), "world.sav", DESC(ks_send_file_desc, .timeout = 0.5), &request));
    CHECK(done(&server, request)->status == KS_ERR_TIMEOUT);
    OK(ks_server_send_file(S, NAMES("bo"), "world.sav", NULL, &request));
    OK(ks_session_close(S));
    CHECK(done(&server, request)->status == KS_ERR_CLOSED && heard(&server, KS_EVENT_DONE) == 3);
}

CASES(CASE(a_file_arrives_whole_and_then_only_what_changed), CASE(each_target_has_its_outcome),
      CASE(a_client_uploads_within_max_bytes), CASE(a_file_resumes_after_a_lost_link),
      CASE(a_file_ends_once_however_it_fails));
