// Versions: listing, marking, loading and purging them.
#include "support.h"

#include <time.h>

static ks_entity hero;

// Version 1 is the save "film", and version 2 a mark with one more key and a hat.
static void make_versions(void) {
    ks_request request;
    SERVER(DISK);
    hero = spawn(S, "ada", "hero");
    OK(key(S, "ada", hero, 0, 1));
    OK(key(S, "ada", hero, 10, 2));
    OK(ks_player_save(S, "ada", "Film", NULL, &request));
    CHECK(result(&server, request));
    OK(key(S, "ada", hero, 20, 3));
    spawn(S, "ada", "hat");
    OK(ks_player_mark_version(S, "ada", "With a hat", &request));
    const ks_result *marked = result(&server, request);
    CHECK(marked->version == 2 && marked->warning_count == 0);
}

static const ks_result *versions(const ks_versions_desc *desc) {
    ks_request request;
    OK(ks_player_versions(S, "bo", desc, &request));
    return result(&server, request);
}

static bool lists_only(uint64_t version, const ks_versions_desc *desc) {
    const ks_result *listing = versions(desc);
    return listing->version_count == 1 && listing->versions[0].version == version;
}

static void versions_are_listed_newest_first(void) {
    make_versions();
    const ks_result *listing = versions(NULL);
    CHECK(listing->version_count == 2);
    const ks_version_entry *mark = &listing->versions[0], *save = &listing->versions[1];
    CHECK(mark->what == KS_VERSION_OF_MARK && same(mark->label, "With a hat") && !mark->save);
    CHECK(mark->entities == 2 && mark->keys == 3 && fabs(mark->time - (double)time(NULL)) < 600);
    CHECK(save->what == KS_VERSION_OF_SAVE && same(save->save, "film") && same(save->player, "ada") && !save->label);
    CHECK(lists_only(1, DESC(ks_versions_desc, .save = "FILM")));
    CHECK(lists_only(2, DESC(ks_versions_desc, .entity = "hat")));
    CHECK(lists_only(1, DESC(ks_versions_desc, .before = 2)));
    CHECK(lists_only(2, DESC(ks_versions_desc, .limit = 1)));
}

static void a_range_of_a_version_replaces_only_those_frames(void) {
    ks_request request;
    make_versions();
    for (ks_frame frame = 0; frame <= 20; frame += 5) OK(key(S, "ada", hero, frame, 9));
    ks_load_desc desc = {.size = sizeof desc, .onto = hero, .replace = true, .frames = RANGE(5, 15)};
    OK(ks_player_load_version(S, "ada", 2, &desc, &request));
    CHECK(result(&server, request)->entity_count == 1);
    TIMELINE(S, hero, "0=9 10=2 20=9");
    OK(ks_player_undo(S, "ada", NULL));
    TIMELINE(S, hero, "0=9 5=9 10=9 15=9 20=9");

    desc.frames = RANGE(15, 5);
    FAILS(MISUSE, "is after its to", ks_player_load_version(S, "ada", 2, &desc, &request));
    FAILS(MISUSE, "label", ks_player_mark_version(S, "ada", NULL, &request));
}

static void a_deleted_save_comes_back_until_it_is_purged(void) {
    ks_request request;
    make_versions();
    OK(ks_player_delete_save(S, "ada", "film", &request));
    CHECK(result(&server, request) && !exists("server/film.dat"));
    peer *bo = join("bo");
    OK(ks_player_load_version(bo->session, NULL, 1, NULL, &request));
    TIMELINE(bo->session, result(bo, request)->entities[0].entity, "0=1 10=2");

    OK(ks_player_purge_save(S, "ada", "film", &request));
    CHECK(result(&server, request) && lists_only(2, NULL));
    OK(ks_player_load_version(S, "ada", 1, NULL, &request));
    CHECK(done(&server, request)->status == KS_ERR_NOT_FOUND);
}

CASES(CASE(versions_are_listed_newest_first), CASE(a_range_of_a_version_replaces_only_those_frames),
      CASE(a_deleted_save_comes_back_until_it_is_purged));
