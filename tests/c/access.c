// Who may do what, and who inherits.
#include "support.h"

#define RECORD(...) DESC(ks_grant, .rights = KS_RIGHT_RECORD, __VA_ARGS__)
#define ANIMATE DESC(ks_grant, .rights = KS_RIGHT_PLAY | KS_RIGHT_RECORD)

static void strangers_may_only_view(void) {
    PLAIN_SERVER();
    ks_entity hero = spawn(S, "ada", "hero");
    OK(ks_player_can(S, "bo", KS_RIGHT_VIEW, hero));
    FAILS(DENIED, "bo may not", ks_player_can(S, "bo", KS_RIGHT_PLAY, hero));
    FAILS(DENIED, "hero", key(S, "bo", hero, 0, 1));
    FAILS(DENIED, "hero", ks_player_despawn(S, "bo", hero, NULL));
    FAILS(DENIED, "hero", ks_player_grant(S, "bo", hero, "bo", ANIMATE, NULL));
    FAILS(DENIED, "hero", ks_player_select(S, "bo", &hero, 1, NULL));
    FAILS(MISUSE, "right cannot be 6", ks_player_can(S, "bo", KS_RIGHT_PLAY | KS_RIGHT_RECORD, hero));
    OK(ks_server_set_player(S, "bo", DESC(ks_player_desc, .role = KS_ROLE_SUPERADMIN)));
    OK(key(S, "bo", hero, 0, 1));
    CHECK(same(info(S, hero)->owner, "ada"));
}

static void a_grant_binds_every_key_that_an_edit_touches(void) {
    PLAIN_SERVER();
    ks_entity hero = spawn(S, "ada", "hero");
    OK(key(S, "ada", hero, 5, 1));
    OK(ks_player_grant(S, "ada", hero, "bo", RECORD(.own_keys = true, .tracks = NAMES("x"), .range = RANGE(0, 10)),
        NULL));
    OK(key(S, "bo", hero, 0, 2));
    FAILS(DENIED, "", key(S, "bo", hero, 11, 2));
    FAILS(DENIED, "", key(S, "bo", hero, 5, 2));
    FAILS(DENIED, "", ks_player_set_key(S, "bo", hero, "y", 0, number(1), NULL, NULL));
    const ks_selection *own = DESC(ks_selection, .range = RANGE(0, 0));
    FAILS(DENIED, "", ks_player_move_keys(S, "bo", hero, own, DESC(ks_destination, .by = 11), NULL));
    FAILS(DENIED, "", ks_player_move_keys(S, "bo", hero, own, DESC(ks_destination, .by = 5), NULL));

    const ks_entity_info *it = info(S, hero);
    const ks_grant *grant = it->grants[0].grant;
    CHECK(it->grant_count == 1 && same(it->grants[0].player, "bo") &&
        grant->rights == (KS_RIGHT_VIEW | KS_RIGHT_RECORD));
    CHECK(grant->own_keys && grant->track_count == 1 && same(grant->tracks[0], "x") && grant->range->to == 10);
    OK(ks_player_grant(S, "ada", hero, "cy", grant, NULL));
    OK(key(S, "cy", hero, 1, 3));

    OK(ks_player_revoke(S, "ada", hero, "bo", NULL));
    FAILS(DENIED, "", ks_player_undo(S, "bo", NULL));
    TIMELINE(S, hero, "0=2 1=3 5=1");
    FAILS(MISUSE, "rights cannot be 32", ks_player_grant(S, "ada", hero, "bo", DESC(ks_grant, .rights = 32), NULL));
    FAILS(MISUSE, "grant must not be NULL", ks_player_grant(S, "ada", hero, "bo", NULL, NULL));
    UNTIL(heard(&server, KS_EVENT_ACCESS) == 3);
}

static void the_first_to_key_owns(void) {
    PLAIN_SERVER();
    ks_entity crate = spawn(S, KS_HOST, "crate");
    OK(ks_player_release(S, KS_HOST, crate, NULL));
    CHECK(!info(S, crate)->owner);
    OK(key(S, "bo", crate, 0, 1));
    FAILS(DENIED, "crate", key(S, "ada", crate, 0, 1));
    settle();
    CHECK(same(last(&server, KS_EVENT_OWNER)->player, "bo"));
}

static void ownership_is_asked_for_and_handed_over(void) {
    PLAIN_SERVER();
    ks_entity hero = spawn(S, "ada", "hero");
    uint64_t epoch = info(S, hero)->epoch;
    OK(ks_player_request(S, "bo", hero, NULL));
    UNTIL(last(&server, KS_EVENT_REQUEST) != NULL);
    CHECK(same(last(&server, KS_EVENT_REQUEST)->player, "bo") && same(info(S, hero)->owner, "ada"));
    FAILS(NOT_FOUND, "dee", ks_player_transfer(S, "ada", hero, "dee", NULL));
    OK(ks_player_transfer(S, "ada", hero, "bo", NULL));
    CHECK(same(info(S, hero)->owner, "bo") && info(S, hero)->epoch > epoch);
    FAILS(DENIED, "", ks_player_release(S, "ada", hero, NULL));
    OK(ks_player_release(S, "bo", hero, NULL));
    OK(ks_player_request(S, "cy", hero, NULL));
    CHECK(same(info(S, hero)->owner, "cy"));
}

static void defaults_apply_to_what_a_player_comes_to_own(void) {
    PLAIN_SERVER();
    OK(ks_player_set_defaults(S, "ada", DESC(ks_defaults, .allowlist = NAMES("bo")), NULL));
    ks_entity hero = spawn(S, "ada", "hero");
    OK(key(S, "bo", hero, 0, 1));
    FAILS(DENIED, "", key(S, "cy", hero, 0, 1));
    OK(ks_player_set_defaults(S, "ada", DESC(ks_defaults, .rights = ANIMATE), NULL));
    ks_entity hat = spawn(S, "ada", "hat");
    OK(key(S, "cy", hat, 0, 1));
    CHECK(same(info(S, hat)->grants[0].player, KS_EVERYONE));
}

static void everyone_sees_a_selection(void) {
    const ks_player_info *ada;
    PLAIN_SERVER();
    peer *bo = join("bo");
    ks_entity hero = spawn(S, "ada", "hero");
    OK(ks_player_select(S, "ada", &hero, 1, NULL));
    settle();
    OK(ks_session_player_info(bo->session, "ada", &ada));
    CHECK(ada->selection_count == 1 && ada->selection[0] == hero && same(last(bo, KS_EVENT_PRESENCE)->player, "ada"));
    OK(ks_player_select(S, "ada", NULL, 0, NULL));
    OK(ks_session_player_info(S, "ada", &ada));
    CHECK(ada->selection_count == 0);
}

static const char *heir_of(const char *player, ks_entity entity) {
    OK(ks_server_remove_player(S, player));
    wait_seconds(4);
    CHECK(same(info(S, entity)->owner, player));
    UNTIL(!same(info(S, entity)->owner, player));
    settle();
    CHECK(last(&server, KS_EVENT_OWNER)->event.cause == KS_CAUSE_SUCCESSION);
    return info(S, entity)->owner;
}

static ks_verdict eve_is_cys_friend(void *user, ks_question *question) {
    (void)user;
    return same(question->player, "eve") && same(question->owner, "cy") ? KS_ALLOW : KS_ABSTAIN;
}

static void heirs_come_in_order(void) {
    SERVER(KS_NUMBER("grace", 5), KS_FLAG("admin_inherits", true));
    OK(ks_server_add_player(S, "dee", DESC(ks_player_desc, .role = KS_ROLE_ADMIN)));
    OK(ks_server_add_player(S, "eve", NULL));
    OK(ks_server_hook(S, KS_HOOK_IS_FRIEND, eve_is_cys_friend, NULL));
    OK(ks_player_set_defaults(S, "ada", DESC(ks_defaults, .successor = "cy"), NULL));
    ks_entity hero = spawn(S, "ada", "hero");
    OK(ks_player_grant(S, "ada", hero, "bo", ANIMATE, NULL));
    step();
    CHECK(same(heir_of("ada", hero), "cy"));
    CHECK(same(heir_of("cy", hero), "eve"));
    CHECK(same(heir_of("eve", hero), "bo"));
    CHECK(same(heir_of("bo", hero), "dee"));
}

static void an_owner_who_returns_in_time_keeps_everything(void) {
    SERVER(KS_NUMBER("grace", 5));
    ks_entity hero = spawn(S, "ada", "hero");
    OK(ks_player_grant(S, "ada", hero, "bo", ANIMATE, NULL));
    OK(ks_server_remove_player(S, "ada"));
    wait_seconds(3);
    OK(ks_server_add_player(S, "ada", NULL));
    wait_seconds(10);
    CHECK(same(info(S, hero)->owner, "ada"));
}

static void what_nobody_inherits_is_saved_and_then_freed(void) {
    ks_request request;
    SERVER(DISK, KS_NUMBER("grace", 0));
    OK(key(S, "ada", spawn(S, "ada", "hero"), 0, 7));
    OK(ks_server_remove_player(S, "ada"));
    UNTIL(last(&server, KS_EVENT_DESPAWNED) != NULL);
    const note *saved = last(&server, KS_EVENT_SAVED);
    CHECK(saved && saved < last(&server, KS_EVENT_DESPAWNED) && saved->event.what == KS_ACTIVITY_EXIT_SAVE);
    CHECK(same(saved->player, "ada") && last(&server, KS_EVENT_DESPAWNED)->event.cause == KS_CAUSE_ABANDONED);
    OK(ks_player_load(S, KS_HOST, saved->path, NULL, &request));
    ks_entity again = result(&server, request)->entities[0].entity;
    TIMELINE(S, again, "0=7");
}

CASES(CASE(strangers_may_only_view), CASE(a_grant_binds_every_key_that_an_edit_touches), CASE(the_first_to_key_owns),
      CASE(ownership_is_asked_for_and_handed_over), CASE(defaults_apply_to_what_a_player_comes_to_own),
      CASE(everyone_sees_a_selection), CASE(heirs_come_in_order), CASE(an_owner_who_returns_in_time_keeps_everything),
      CASE(what_nobody_inherits_is_saved_and_then_freed));
