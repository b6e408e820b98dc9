// Authority on request, interest by distance, and subtrees.
#include "support.h"

static bool holds(const peer *who, ks_entity entity) {
    const ks_entity_info *found;
    return ks_session_entity(who->session, entity, &found) == KS_OK;
}

static ks_verdict anyone_but_cy(void *user, ks_question *question) {
    CHECK(question->entity == *(ks_entity *)user);
    return same(question->player, "cy") ? KS_REFUSE : KS_ALLOW;
}

static void a_client_asks_for_authority_and_gives_it_back(void) {
    ks_request edit;
    ks_value *state = nil();
    PLAIN_SERVER();
    ks_entity ball = spawn(S, KS_HOST, "ball");
    FAILS(DENIED, "take authority", ks_player_request_authority(S, "ada", ball, NULL));
    OK(ks_player_release(S, KS_HOST, ball, NULL));
    OK(ks_server_hook(S, KS_HOOK_CAN_TAKE_AUTHORITY, anyone_but_cy, &ball));
    FAILS(DENIED, "rules refuse", ks_player_request_authority(S, "cy", ball, NULL));

    peer *bo = join("bo");
    OK(ks_player_request_authority(bo->session, NULL, ball, &edit));
    CHECK(answer(bo, edit)->event.kind == KS_EVENT_ACCEPTED);
    OK(ks_player_set_state(bo->session, NULL, ball, number(4)));
    FAILS(CONFLICT, "bo has authority", ks_player_request_authority(S, "ada", ball, NULL));
    OK(ks_player_release_authority(bo->session, NULL, ball, &edit));
    CHECK(answer(bo, edit)->event.kind == KS_EVENT_ACCEPTED);
    OK(ks_session_get_state(S, ball, state));
    CHECK(number_in(state) == 4 && !info(S, ball)->authority);
}

static void a_client_holds_what_is_in_its_sphere(void) {
    const float here[] = {1, 2, 3}, there[] = {1, 2, 300};
    PLAIN_SERVER();
    ks_entity near = spawn(S, KS_HOST, "near"), far = spawn(S, KS_HOST, "far");
    OK(ks_server_set_location(S, near, here));
    OK(ks_server_set_location(S, far, there));
    OK(ks_server_set_interest(S, "bo", here, 10));
    peer *bo = join("bo");
    CHECK(holds(bo, near) && heard(bo, KS_EVENT_SPAWNED) == 1);
    OK(ks_server_set_interest(S, "bo", there, 10));
    settle();
    CHECK(!holds(bo, near) && holds(bo, far) && last(bo, KS_EVENT_DESPAWNED)->event.cause == KS_CAUSE_OUT_OF_RANGE);

    FAILS(MISUSE, "radius", ks_server_set_interest(S, "bo", here, NAN));
    FAILS(MISUSE, "location", ks_server_set_location(S, far, (float[]){0, NAN, 0}));
    OK(ks_server_set_location(S, near, NULL));
    OK(ks_server_set_location(S, far, here));
    settle();
    CHECK(holds(bo, near) && !holds(bo, far));
    OK(ks_server_set_interest(S, "bo", NULL, 0));
    UNTIL(holds(bo, far));
}

static void children_are_listed_and_go_with_their_parent(void) {
    const ks_entity *ids;
    size_t count;
    PLAIN_SERVER();
    ks_entity hero = spawn(S, "ada", "hero"), hat = spawn(S, "ada", "hat"), other = spawn(S, "ada", "other");
    OK(ks_player_set_parent(S, "ada", hat, hero, NULL));
    OK(ks_session_entities(S, DESC(ks_entity_filter, .parent = hero), &ids, &count));
    CHECK(count == 1 && ids[0] == hat);
    OK(ks_session_entities(S, DESC(ks_entity_filter, .parent = hero, .after = UINT64_MAX), &ids, &count));
    CHECK(count == 0);
    OK(ks_player_despawn_subtree(S, "ada", hero, NULL));
    OK(ks_session_entities(S, NULL, &ids, &count));
    CHECK(count == 1 && ids[0] == other);
    OK(ks_player_undo(S, "ada", NULL));
    CHECK(info(S, hat)->parent == hero);
}

CASES(CASE(a_client_asks_for_authority_and_gives_it_back), CASE(a_client_holds_what_is_in_its_sphere),
      CASE(children_are_listed_and_go_with_their_parent));
