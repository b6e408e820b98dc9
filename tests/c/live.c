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

CASES(CASE(authority_passes_from_the_server_to_clients_and_back), CASE(the_server_vets_and_corrects_state),
      CASE(presence_and_playback_reach_everyone));
