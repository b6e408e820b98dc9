// The journal, and what a server and its clients see of a recovery. kills.rs does it with real kills.
#define _XOPEN_SOURCE 700
#include "support.h"

#include <ftw.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *original, *copy;

static int remove_entry(const char *path, const struct stat *about, int kind, struct FTW *place) {
    (void)about, (void)place;
    return kind == FTW_DP ? rmdir(path) : remove(path);
}

// A file may go while it is being copied. The caller finds that out.
static int copy_entry(const char *path, const struct stat *about, int kind, struct FTW *place) {
    (void)about, (void)place;
    char target[4096], bytes[4096];
    snprintf(target, sizeof target, "%s%s", copy, path + strlen(original));
    if (kind == FTW_D) return mkdir(target, 0777);
    FILE *from = fopen(path, "rb");
    if (!from) return 0;
    FILE *to = fopen(target, "wb");
    for (size_t size; (size = fread(bytes, 1, sizeof bytes, from));) CHECK(to && fwrite(bytes, 1, size, to) == size);
    fclose(from);
    return to ? fclose(to) : -1;
}

static void copy_folder(const char *to) {
    original = path_to("server"), copy = path_to(to);
    nftw(copy, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    CHECK(!exists(to));
    nftw(original, copy_entry, 8, FTW_PHYS);
}

// Whether a copy of the running server's folder would bring back its scene as it is now.
static bool is_journalled(void) {
    ks_session *probe;
    const ks_event *events;
    size_t count;
    copy_folder("probe");
    OK(ks_server_new(DESC(ks_session_desc, .dir = path_to("probe")), &probe));
    OK(ks_server_recover(probe, NULL));
    for (bool is_done = false; !is_done; step()) {
        OK(ks_session_tick(probe, now));
        OK(ks_session_events(probe, &events, &count));
        for (size_t i = 0; i < count; i++) is_done |= events[i].kind == KS_EVENT_DONE;
    }
    bool is_current = has_digest(probe, digest(S));
    ks_session_free(probe);
    return is_current;
}

// Replaces the server with one that starts from its folder as a crash would have left it.
static void crash(void) {
    UNTIL(is_journalled());
    copy_folder("crashed");
    stop(&server);
    SERVER(KS_TEXT("dir", path_to("crashed")), KS_NUMBER("grace", 5));
}

static void clients_carry_on_after_a_recovery(void) {
    ks_request request, edit;
    SERVER(DISK);
    ks_entity hero = spawn(S, "ada", "hero");
    OK(ks_player_grant(S, "ada", hero, "bo", DESC(ks_grant, .rights = KS_RIGHT_RECORD), NULL));
    OK(key(S, "ada", hero, 0, 1));
    peer *bo = join("bo");

    // The server makes this edit, and dies before bo hears so.
    OK(ks_player_move_keys(bo->session, NULL, hero, NULL, DESC(ks_destination, .by = 10), &edit));
    bo->is_full = true;
    UNTIL(same(timeline(S, hero), "10=1"));
    crash();
    bo->is_full = false;
    OK(ks_server_recover(S, &request));
    FAILS(BUSY, "running", ks_server_recover(S, NULL));
    const ks_result *recovered = result(&server, request);
    CHECK(recovered->entity_count == 1 && recovered->entities[0].entity == hero);
    CHECK(same(info(S, hero)->owner, "ada") && last(&server, KS_EVENT_SPAWNED)->event.cause == KS_CAUSE_RECOVER);

    CHECK(answer(bo, edit)->event.status == KS_OK);
    UNTIL(phase(bo) == KS_CLIENT_LIVE);
    OK(key(bo->session, NULL, hero, 20, 2));
    CHECK(spawn(bo->session, NULL, "crate") > hero);
    settle();
    TIMELINE(S, hero, "10=1 20=2");
    CHECK(has_digest(bo->session, digest(S)) && !last(bo, KS_EVENT_REFUSED));
}

static void grace_starts_at_the_recovery(void) {
    ks_request request;
    SERVER(DISK);
    OK(ks_server_add_player(S, "dee", NULL));
    ks_entity hero = spawn(S, "dee", "hero");
    OK(ks_player_grant(S, "dee", hero, "bo", DESC(ks_grant, .rights = KS_RIGHT_RECORD), NULL));
    OK(key(S, "dee", hero, 0, 1));
    crash();
    UNTIL(last(&server, KS_EVENT_RECOVERABLE) != NULL);
    wait_seconds(10);
    OK(ks_server_recover(S, &request));
    CHECK(result(&server, request)->entity_count == 1 && same(info(S, hero)->owner, "dee"));
    UNTIL(same(info(S, hero)->owner, "bo"));
    FAILS(EMPTY, "already", ks_server_recover(S, NULL));
}

static void a_recovery_joins_newer_work(void) {
    ks_request request;
    SERVER(DISK);
    OK(key(S, "ada", spawn(S, "ada", "hero"), 0, 1));
    crash();
    ks_entity crate = spawn(S, "bo", "crate");
    OK(ks_server_recover(S, &request));
    ks_entity hero = result(&server, request)->entities[0].entity;
    CHECK(find(S, "crate") == crate && same(info(S, hero)->owner, "ada"));
    TIMELINE(S, hero, "0=1");
}

static void there_may_be_nothing_to_recover(void) {
    ks_request request;
    SERVER(DISK, KS_FLAG("journal", false));
    FAILS(NO_DISK, "no journal", ks_server_recover(S, NULL));
    stop(&server);
    SERVER(DISK);
    OK(ks_server_recover(S, &request));
    CHECK(done(&server, request)->status == KS_ERR_EMPTY && !last(&server, KS_EVENT_RECOVERABLE));
}

static void a_crashed_run_can_be_dismissed(void) {
    ks_request request;
    SERVER(DISK);
    OK(key(S, "ada", spawn(S, "ada", "hero"), 0, 1));
    peer *bo = join("bo");
    crash();
    UNTIL(last(bo, KS_EVENT_ERROR) != NULL && last(bo, KS_EVENT_ERROR)->event.status == KS_ERR_DIFFERENT_SCENE);
    // Its edit waits while the scene may yet come back.
    ks_request edit;
    OK(ks_player_spawn(bo->session, NULL, NULL, NULL, &edit));
    OK(ks_server_dismiss_recovery(S, &request));
    CHECK(done(&server, request)->status == KS_OK && heard(&server, KS_EVENT_RECOVERABLE) == 1);
    CHECK(answer(bo, edit)->event.status == KS_ERR_DIFFERENT_SCENE);
    CHECK(exists("crashed/.keystage/journal/000001.closed"));
}

static void one_session_holds_the_journal(void) {
    ks_request request;
    SERVER(DISK);
    OK(ks_server_recover(S, &request));
    done(&server, request);
    ks_session *first = S;
    SERVER(DISK);
    UNTIL(last(&server, KS_EVENT_ERROR) != NULL);
    CHECK(last(&server, KS_EVENT_ERROR)->event.status == KS_ERR_LOCKED);
    ks_session_free(first);
}

CASES(CASE(clients_carry_on_after_a_recovery), CASE(grace_starts_at_the_recovery), CASE(a_recovery_joins_newer_work),
      CASE(there_may_be_nothing_to_recover), CASE(a_crashed_run_can_be_dismissed), CASE(one_session_holds_the_journal));
