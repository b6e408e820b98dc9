// Joining, editing from a client, and who sees what.
#include "support.h"

static bool sees(peer *client, const char *name) {
    settle();
    return find(client->session, name) != 0;
}

static void a_late_joiner_gets_the_scene_over_the_smallest_channel(void) {
    const char *id;
    const ks_player_info *player;
    SERVER(KS_NUMBER("max_message", 64), KS_FLAG("text_safe", true), KS_NUMBER("bytes_per_second", 20000));
    ks_entity hero = spawn(S, "ada", "hero");
    for (int i = 0; i < 1000; i++) OK(key(S, "ada", hero, i, sin(i * i)));
    peer *bo = dial("bo", LIST(ks_option, KS_NUMBER("max_message", 64)));
    FAILS(DISCONNECTED, "", ks_player_id(bo->session, NULL, &id));
    FAILS(DISCONNECTED, "", ks_player_spawn(bo->session, NULL, NULL, NULL, NULL));
    UNTIL(phase(bo) == KS_CLIENT_JOINING);
    OK(key(S, "ada", hero, -1, 5));
    UNTIL(phase(bo) == KS_CLIENT_LIVE);
    settle();
    CHECK(has_digest(bo->session, digest(S)) && bo->longest_message <= 64 && !bo->got_binary);
    CHECK(last(bo, KS_EVENT_PROGRESS)->event.what == KS_ACTIVITY_JOIN && last(bo, KS_EVENT_PROGRESS)->event.total > 0);
    CHECK(same(last(&server, KS_EVENT_JOINING)->player, "bo") && same(last(&server, KS_EVENT_JOINED)->player, "bo"));
    OK(ks_player_id(bo->session, NULL, &id));
    OK(ks_session_player_info(S, id, &player));
    CHECK(same(id, "bo") && player->linked && !player->lite);
    CHECK(stats(S)->bytes_sent == stats(bo->session)->bytes_received && stats(S)->messages_sent > 100);
    CHECK(stats(S)->memory > 0 && stats(S)->longest_tick > 0);

    OK(ks_session_close(bo->session));
    UNTIL(last(&server, KS_EVENT_LEFT) != NULL);
    CHECK(same(last(&server, KS_EVENT_LEFT)->player, "bo") && last(&server, KS_EVENT_LEFT)->event.status != KS_OK);
}

static void a_refusal_rolls_back_that_edit_alone(void) {
    ks_request good, bad;
    PLAIN_SERVER();
    ks_entity hero = spawn(S, "ada", "hero");
    OK(ks_player_grant(S, "ada", hero, "bo", DESC(ks_grant, .rights = KS_RIGHT_RECORD, .range = RANGE(0, 10)), NULL));
    peer *bo = join("bo"), *cy = join("cy");
    OK(ks_player_can(bo->session, NULL, KS_RIGHT_RECORD, hero));
    OK(ks_player_set_key(bo->session, NULL, hero, "x", 11, number(1), NULL, &bad));
    OK(ks_player_set_key(bo->session, "bo", hero, "x", 5, number(2), NULL, &good));
    TIMELINE(bo->session, hero, "5=2 11=1");
    CHECK(answer(bo, good)->event.kind == KS_EVENT_ACCEPTED);
    CHECK(answer(bo, bad)->event.kind == KS_EVENT_REFUSED && answer(bo, bad)->event.status == KS_ERR_DENIED);
    settle();
    TIMELINE(bo->session, hero, "5=2");
    TIMELINE(cy->session, hero, "5=2");
    CHECK(same(last(cy, KS_EVENT_KEYS)->player, "bo"));
}

static void a_client_batches_smooths_and_undoes(void) {
    PLAIN_SERVER();
    peer *bo = join("bo");
    OK(ks_player_begin_batch(bo->session, NULL));
    ks_entity crate = spawn(bo->session, NULL, "crate");
    for (int i = 0; i < 3; i++) OK(key(bo->session, NULL, crate, i, i % 2 * 4));
    OK(ks_player_end_batch(bo->session, NULL, NULL));
    OK(ks_player_smooth(bo->session, NULL, crate, NULL, DESC(ks_smooth_desc, .method = KS_SMOOTH_AVERAGE), NULL));
    settle();
    TIMELINE(bo->session, crate, "0=0 1=2 2=0");
    OK(ks_player_undo(bo->session, NULL, NULL));
    settle();
    TIMELINE(bo->session, crate, "0=0 1=4 2=0");
    OK(ks_player_undo(bo->session, NULL, NULL));
    CHECK(!sees(bo, "crate"));
    OK(ks_player_redo(bo->session, NULL, NULL));
    CHECK(sees(bo, "crate") && has_digest(bo->session, digest(S)));
}

static void a_write_in_flight_across_a_handover_is_stale(void) {
    ks_request edit;
    PLAIN_SERVER();
    ks_entity hero = spawn(S, "bo", "hero");
    peer *bo = join("bo");
    OK(ks_player_set_key(bo->session, NULL, hero, "x", 0, number(1), NULL, &edit));
    OK(ks_player_transfer(S, KS_HOST, hero, "ada", NULL));
    OK(ks_player_transfer(S, KS_HOST, hero, "bo", NULL));
    CHECK(answer(bo, edit)->event.status == KS_ERR_STALE);
    TIMELINE(bo->session, hero, "");
}

static void an_edit_lands_once_across_a_lost_link(void) {
    ks_request edit;
    PLAIN_SERVER();
    ks_entity hero = spawn(S, "bo", "hero");
    OK(key(S, "bo", hero, 0, 1));
    peer *bo = join("bo");
    OK(ks_player_move_keys(bo->session, NULL, hero, NULL, DESC(ks_destination, .by = 10), &edit));
    bo->is_full = true;
    UNTIL(same(timeline(S, hero), "10=1"));
    bo->is_cut = true;
    wait_seconds(40);
    CHECK(phase(bo) == KS_CLIENT_CONNECTING && last(&server, KS_EVENT_LEFT)->event.status == KS_ERR_TIMEOUT);
    spawn(S, "ada", "crate");
    bo->is_cut = bo->is_full = false;
    CHECK(answer(bo, edit)->event.status == KS_OK && sees(bo, "crate"));
    TIMELINE(bo->session, hero, "10=1");
}

static void garbage_changes_nothing(void) {
    PLAIN_SERVER();
    ks_entity hero = spawn(S, "ada", "hero");
    peer *bo = join("bo");
    OK(ks_server_receive(S, "bo", "not a message", 13));
    OK(ks_client_receive(bo->session, "nor is this", 11));
    ks_client_receive(bo->session, NULL, 0);
    FAILS(NOT_FOUND, "", ks_server_receive(S, "dee", "x", 1));
    OK(key(S, "ada", hero, 0, 1));
    UNTIL(has_digest(bo->session, digest(S)) && last(&server, KS_EVENT_ERROR));
    CHECK(same(last(&server, KS_EVENT_ERROR)->player, "bo"));
}

static void a_resync_sends_little_when_nothing_differs(void) {
    PLAIN_SERVER();
    ks_entity hero = spawn(S, "ada", "hero");
    for (int i = 0; i < 2000; i++) OK(key(S, "ada", hero, i, sin(i * i)));
    peer *bo = join("bo");
    uint64_t for_the_join = stats(S)->bytes_sent;
    OK(ks_server_resync(S, "bo"));
    settle();
    OK(ks_server_resync(S, NULL));
    settle();
    OK(ks_client_resync(bo->session, false));
    UNTIL(phase(bo) == KS_CLIENT_LIVE);
    settle();
    uint64_t since = stats(S)->bytes_sent - for_the_join;
    CHECK(since > 0 && since < for_the_join / 2 && has_digest(bo->session, digest(S)));
}

static void a_replica_is_dropped_only_with_consent(void) {
    PLAIN_SERVER();
    spawn(S, "ada", "hero");
    peer *bo = join("bo");
    stop(&server);
    PLAIN_SERVER();
    spawn(S, "ada", "crate");
    UNTIL(last(bo, KS_EVENT_ERROR) && last(bo, KS_EVENT_ERROR)->event.status == KS_ERR_DIFFERENT_SCENE);
    wait_seconds(2);
    CHECK(find(bo->session, "hero") != 0);
    OK(ks_client_resync(bo->session, true));
    UNTIL(phase(bo) == KS_CLIENT_LIVE);
    CHECK(sees(bo, "crate") && !sees(bo, "hero"));
}

static void rooms_rights_and_subscriptions_hide_entities(void) {
    PLAIN_SERVER();
    ks_entity hero = spawn(S, "ada", "hero");
    peer *bo = join("bo");
    OK(ks_server_set_rooms(S, hero, NAMES("attic", "cellar")));
    CHECK(!sees(bo, "hero") && last(bo, KS_EVENT_DESPAWNED)->event.cause == KS_CAUSE_HIDDEN);
    CHECK(info(S, hero)->room_count == 2 && same(info(S, hero)->rooms[1], "cellar"));
    OK(ks_server_set_visible(S, hero, "bo", KS_VISIBLE_ALWAYS));
    CHECK(sees(bo, "hero"));
    OK(ks_server_set_player_rooms(S, "bo", NAMES("cellar")));
    OK(ks_server_set_visible(S, hero, "bo", KS_VISIBLE_NEVER));
    CHECK(!sees(bo, "hero"));
    OK(ks_server_set_visible(S, hero, "bo", KS_VISIBLE_BY_ROOMS));
    CHECK(sees(bo, "hero"));
    OK(ks_player_subscribe(bo->session, NULL, hero, false, NULL));
    CHECK(!sees(bo, "hero"));
    OK(ks_player_subscribe(bo->session, NULL, hero, true, NULL));
    CHECK(sees(bo, "hero"));
    OK(ks_player_grant(S, "ada", hero, "bo", DESC(ks_grant, .rights = 0), NULL));
    CHECK(!sees(bo, "hero"));
}

static void parents_arrive_before_their_children(void) {
    size_t arrived = 0;
    PLAIN_SERVER();
    ks_entity hero = spawn(S, "ada", "hero"), horse = spawn(S, "ada", "horse"), ship = spawn(S, "ada", "ship");
    OK(ks_player_set_parent(S, "ada", hero, horse, NULL));
    OK(ks_player_set_parent(S, "ada", horse, ship, NULL));
    peer *bo = join("bo");
    const ks_entity order[] = {ship, horse, hero};
    CHECK(heard(bo, KS_EVENT_SPAWNED) == COUNT(order));
    for (const note *it = bo->notes; it < bo->notes + bo->note_count; it++)
        if (it->event.kind == KS_EVENT_SPAWNED) CHECK(it->event.entity == order[arrived++]);
}

static void a_flood_is_served_at_its_rate_while_others_edit(void) {
    ks_request edit;
    SERVER(KS_NUMBER("requests_per_second", 200));
    ks_entity hero = spawn(S, "bo", "hero"), crate = spawn(S, "cy", "crate");
    peer *bo = join("bo"), *cy = join("cy");
    for (int i = 0; i < 1000; i++) OK(key(bo->session, NULL, hero, i, i));
    wait_seconds(1);
    OK(ks_player_set_key(cy->session, NULL, crate, "x", 0, number(1), NULL, &edit));
    CHECK(answer(cy, edit)->event.status == KS_OK && info(S, hero)->key_count < 700);
    settle();
    CHECK(info(S, hero)->key_count == 1000);
}

CASES(CASE(a_late_joiner_gets_the_scene_over_the_smallest_channel), CASE(a_refusal_rolls_back_that_edit_alone),
      CASE(a_client_batches_smooths_and_undoes), CASE(a_write_in_flight_across_a_handover_is_stale),
      CASE(an_edit_lands_once_across_a_lost_link), CASE(garbage_changes_nothing),
      CASE(a_resync_sends_little_when_nothing_differs), CASE(a_replica_is_dropped_only_with_consent),
      CASE(rooms_rights_and_subscriptions_hide_entities), CASE(parents_arrive_before_their_children),
      CASE(a_flood_is_served_at_its_rate_while_others_edit));
