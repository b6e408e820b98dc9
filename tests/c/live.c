// Live state, authority, presence and playback.
#include "support.h"

static double state(const peer *who, ks_entity entity) {
    ks_value *value;
    OK(ks_value_new(&value));
    OK(ks_session_get_state(who->session, entity, value));
    double found = number_in(value);
    ks_value_free(value);
    return found;
}

static void authority_passes_from_the_server_to_clients_and_back(void) {
    SERVER(KS_NUMBER("max_unreliable", 1200));
    ks_entity ball = spawn(S, KS_HOST, "ball");
    CHECK(isnan(state(&server, ball)));
    OK(ks_player_set_state(S, KS_HOST, ball, number(1)));
    peer *bo = join("bo"), *cy = join("cy");
    CHECK(state(bo, ball) == 1);
    FAILS(DENIED, "", ks_player_set_state(bo->session, NULL, ball, number(2)));

    OK(ks_server_set_authority(S, ball, "bo"));
    UNTIL(same(info(bo->session, ball)->authority, "bo"));
    for (int i = 0; i <= 20; i++, step()) OK(ks_player_set_state(bo->session, NULL, ball, number(i)));
    UNTIL(state(cy, ball) == 20);
    CHECK(same(last(&server, KS_EVENT_STATE)->player, "bo") && cy->unreliable_messages > 0);

    OK(ks_player_set_state(bo->session, NULL, ball, number(-1)));
    OK(ks_server_set_authority(S, ball, "cy"));
    settle();
    CHECK(state(&server, ball) == 20 && state(bo, ball) == 20 && same(last(bo, KS_EVENT_AUTHORITY)->player, "cy"));
    OK(ks_server_set_authority(S, ball, NULL));
    CHECK(!info(S, ball)->authority);

    OK(ks_server_set_authority(S, ball, "cy"));
    OK(ks_server_remove_player(S, "cy"));
    CHECK(!info(S, ball)->authority);
    FAILS(NOT_FOUND, "cy", ks_server_set_authority(S, ball, "cy"));
}

static ks_verdict keep_in_bounds(void *user, ks_question *question) {
    double x = number_in(question->state);
    (void)user;
    if (x > 10) OK(ks_value_set_floats(question->state, &(float){10}, 1));
    if (x == -2) OK(ks_value_copy(NULL, question->state));
    return x == -1 ? KS_REFUSE : KS_ALLOW;
}

static void the_server_vets_and_corrects_state(void) {
    PLAIN_SERVER();
    ks_entity ball = spawn(S, KS_HOST, "ball");
    OK(ks_server_hook(S, KS_HOOK_VALIDATE_STATE, keep_in_bounds, NULL));
    peer *bo = join("bo");
    OK(ks_server_set_authority(S, ball, "bo"));
    settle();
    double tries[] = {99, -1, -2};
    for (size_t i = 0; i < COUNT(tries); i++) {
        OK(ks_player_set_state(bo->session, NULL, ball, number(tries[i])));
        settle();
        CHECK(state(&server, ball) == 10 && state(bo, ball) == 10);
    }

    OK(ks_player_set_state(bo->session, NULL, ball, number(3)));
    OK(ks_server_correct_state(S, ball, number(5)));
    settle();
    CHECK(state(&server, ball) == 5 && state(bo, ball) == 5 && same(info(S, ball)->authority, "bo"));
    CHECK(last(bo, KS_EVENT_STATE)->event.cause == KS_CAUSE_CORRECTION);
    OK(ks_server_correct_state(S, ball, NULL));
    UNTIL(isnan(state(bo, ball)));
}

static void presence_and_playback_reach_everyone(void) {
    const char *by = "";
    ks_value *value = number(0);
    PLAIN_SERVER();
    peer *bo = join("bo"), *cy = join("cy");
    OK(ks_session_playback(cy->session, value, &by));
    CHECK(!by && equal(value, NULL));
    OK(ks_player_set_presence(bo->session, NULL, number(24)));
    OK(ks_player_set_playback(bo->session, NULL, text("play"), NULL));
    settle();
    OK(ks_session_presence(cy->session, "bo", value));
    CHECK(number_in(value) == 24 && same(last(cy, KS_EVENT_PRESENCE)->player, "bo"));
    OK(ks_session_playback(cy->session, value, &by));
    CHECK(equal(value, text("play")) && same(by, "bo") && same(last(cy, KS_EVENT_PLAYBACK)->player, "bo"));
    OK(ks_session_presence(cy->session, "ada", value));
    CHECK(equal(value, NULL));
}

static double drawn(const peer *who, ks_entity entity) {
    ks_value *value = nil();
    OK(ks_session_sample_state(who->session, entity, value));
    return number_in(value);
}

static void a_slow_senders_state_is_blended_until_it_teleports(void) {
    ks_entity ball;
    PLAIN_SERVER();
    OK(ks_player_spawn(S, KS_HOST, DESC(ks_spawn_desc, .state = number(0)), &ball, NULL));
    peer *bo = join("bo");
    CHECK(drawn(bo, ball) == 0);
    int blended = 0;
    for (int i = 1; i <= 200; i++, step()) {
        double x = i + (i >= 160 ? 10 : 0);
        if (i % 4 == 0) OK((i == 160 ? ks_player_teleport : ks_player_set_state)(S, KS_HOST, ball, number(x)));
        if (i % 4 == 0) OK(ks_player_set_presence(S, "ada", number(x)));
        CHECK(drawn(&server, ball) == state(&server, ball));
        double seen = drawn(bo, ball);
        CHECK(seen <= state(bo, ball) && !(seen > 156 && seen < 170));
        blended += fmod(seen, 4) != 0 && seen < 156;
    }
    CHECK(blended > 80);
    ks_value *presence = nil();
    OK(ks_session_sample_presence(bo->session, "ada", presence));
    CHECK(number_in(presence) > 180 && number_in(presence) < 206);
    FAILS(NOT_FOUND, "", ks_session_sample_state(bo->session, ball + 1, presence));
}

static void a_precision_rounds_what_peers_get(void) {
    SERVER(KS_NUMBER("state_precision.position", 0.125), KS_NUMBER("state_precision.rotation", 4));
    ks_entity ball = spawn(S, KS_HOST, "ball");
    peer *bo = join("bo");
    ks_value *value = nil();
    OK(ks_player_set_state(S, KS_HOST, ball, pose(1.3f, 91)));
    settle();
    OK(ks_session_get_state(bo->session, ball, value));
    CHECK(equal(value, pose(1.25f, 90)));
    OK(ks_session_get_state(S, ball, value));
    CHECK(equal(value, pose(1.3f, 91)));
}

CASES(CASE(authority_passes_from_the_server_to_clients_and_back), CASE(the_server_vets_and_corrects_state),
      CASE(presence_and_playback_reach_everyone), CASE(a_slow_senders_state_is_blended_until_it_teleports),
      CASE(a_precision_rounds_what_peers_get));
