// Hooks, and all that they may do to the session that is asking.
#include "support.h"

static ks_entity hero_with(ks_hook hook, ks_hook_fn function, void *user) {
    SERVER(DISK);
    OK(ks_server_hook(S, hook, function, user));
    return spawn(S, "ada", "hero");
}

static ks_verdict no_late_frames(void *calls, ks_question *question) {
    ++*(int *)calls;
    CHECK(question->hook == KS_HOOK_CAN_KEYFRAME && question->session == S && same(question->track, "x"));
    CHECK(same(info(S, question->entity)->owner, question->player) && !question->name && !question->state);
    snprintf(question->reason, sizeof question->reason, "frame %d is too late", (int)question->frame);
    return question->frame > 100 ? KS_REFUSE : KS_ABSTAIN;
}

static void a_hook_refuses_with_its_reason(void) {
    int calls = 0;
    ks_request edit;
    ks_entity hero = hero_with(KS_HOOK_CAN_KEYFRAME, no_late_frames, &calls);
    OK(key(S, "ada", hero, 100, 1));
    FAILS(DENIED, "frame 101 is too late", key(S, "ada", hero, 101, 1));
    OK(key(S, KS_HOST, hero, 102, 1));
    CHECK(calls == 2);

    peer *ada = join("ada");
    OK(ks_player_set_key(ada->session, NULL, hero, "x", 103, number(1), NULL, &edit));
    CHECK(strstr(answer(ada, edit)->message, "frame 103 is too late") != NULL);
    OK(ks_server_hook(S, KS_HOOK_CAN_KEYFRAME, NULL, NULL));
    OK(key(S, "ada", hero, 104, 1));
    TIMELINE(S, hero, "100=1 102=1 104=1");
    FAILS(MISUSE, "hook cannot be 0", ks_server_hook(S, 0, no_late_frames, NULL));
}

static ks_verdict answer_with(void *verdict, ks_question *question) {
    // A reason with no end and no meaning must do no harm.
    memset(question->reason, 0xff, sizeof question->reason);
    return *(ks_verdict *)verdict;
}

static void anything_but_a_yes_or_no_opinion_refuses(void) {
    ks_verdict verdict = KS_ALLOW;
    ks_entity hero = hero_with(KS_HOOK_CAN_SELECT, answer_with, &verdict);
    for (verdict = KS_REFUSE; verdict < 6; verdict++) FAILS(DENIED, "", ks_player_select(S, "ada", &hero, 1, NULL));
    verdict = KS_ALLOW;
    OK(ks_player_select(S, "ada", &hero, 1, NULL));
}

static ks_verdict only_public(void *user, ks_question *question) {
    (void)user;
    return same(question->name, "public") ? KS_ALLOW : KS_REFUSE;
}

static void saves_and_loads_are_asked_about_by_name(void) {
    ks_request request;
    hero_with(KS_HOOK_CAN_SAVE, only_public, NULL);
    OK(ks_server_hook(S, KS_HOOK_CAN_LOAD, only_public, NULL));
    FAILS(DENIED, "save", ks_player_save(S, "ada", "secret", NULL, NULL));
    FAILS(DENIED, "save", ks_player_export(S, "ada", NULL, NULL));
    FAILS(DENIED, "load", ks_player_load(S, "ada", "secret", NULL, NULL));
    OK(ks_player_save(S, "ada", "public", NULL, &request));
    result(&server, request);
    OK(ks_player_load(S, "ada", "public", NULL, &request));
    CHECK(result(&server, request)->entity_count == 1);
}

static ks_verdict small_children(void *parent, ks_question *question) {
    CHECK(question->entity && question->props && !question->state);
    if (question->parent != *(ks_entity *)parent) return KS_REFUSE;
    if (equal(question->props, number(9))) OK(ks_value_copy(number(1), question->props));
    return KS_ALLOW;
}

static void a_spawn_is_refused_or_gets_other_props(void) {
    ks_entity parent = 0, child;
    parent = hero_with(KS_HOOK_CAN_SPAWN, small_children, &parent);
    CHECK(!info(S, parent)->props);
    FAILS(DENIED, "refuse the entity", ks_player_spawn(S, "ada", NULL, &child, NULL));
    OK(ks_player_spawn(S, "ada", DESC(ks_spawn_desc, .props = number(9), .parent = parent), &child, NULL));
    CHECK(equal(info(S, child)->props, number(1)));
}

static ks_verdict later(void *asked, ks_question *question) {
    *(int *)asked += question->hook == KS_HOOK_CAN_JOIN;
    return KS_LATER;
}

static void a_join_may_be_answered_later(void) {
    int asked = 0;
    hero_with(KS_HOOK_CAN_JOIN, later, &asked);
    peer *bo = dial("bo", NULL, 0), *cy = dial("cy", NULL, 0);
    wait_seconds(3);
    CHECK(asked == 2 && phase(bo) == KS_CLIENT_CONNECTING);
    OK(ks_server_answer_join(S, "bo", true, NULL));
    OK(ks_server_answer_join(S, "cy", false, "the stage is full"));
    FAILS(NOT_FOUND, "", ks_server_answer_join(S, "ada", true, NULL));
    UNTIL(phase(bo) == KS_CLIENT_LIVE && phase(cy) == KS_CLIENT_CLOSED);
    settle();
    const note *why = last(cy, KS_EVENT_ERROR);
    CHECK(why && why->event.status == KS_ERR_REJECTED && strstr(why->message, "the stage is full"));
    CHECK(find(bo->session, "hero") != 0 && stats(cy->session)->entities == 0);
}

static ks_verdict despawn_it(void *user, ks_question *question) {
    (void)user;
    FAILS(BUSY, "callback", ks_session_tick(question->session, now));
    OK(ks_player_despawn(question->session, KS_HOST, question->entity, NULL));
    return KS_ALLOW;
}

static void a_hook_may_despawn_the_entity_in_question(void) {
    ks_entity hero = hero_with(KS_HOOK_CAN_KEYFRAME, despawn_it, NULL);
    FAILS(NOT_FOUND, "", key(S, "ada", hero, 0, 1));
    CHECK(stats(S)->entities == 0);
}

static ks_verdict key_again(void *status, ks_question *question) {
    ks_status inner = key(question->session, question->player, question->entity, question->frame + 1, 0);
    if (inner != KS_OK) *(ks_status *)status = inner;
    return KS_ALLOW;
}

static void hooks_nest_only_so_deep(void) {
    ks_status deepest = KS_OK;
    ks_entity hero = hero_with(KS_HOOK_CAN_KEYFRAME, key_again, &deepest);
    OK(key(S, "ada", hero, 0, 1));
    CHECK(deepest == KS_ERR_DENIED && info(S, hero)->key_count == 16);
}

static ks_verdict close_it(void *user, ks_question *question) {
    (void)user;
    OK(ks_session_close(question->session));
    CHECK(find(question->session, "hero") == question->entity);
    return KS_ALLOW;
}

static void a_close_from_a_hook_waits_for_the_call(void) {
    ks_entity hero = hero_with(KS_HOOK_CAN_KEYFRAME, close_it, NULL);
    OK(key(S, "ada", hero, 0, 1));
    FAILS(CLOSED, "", key(S, "ada", hero, 1, 1));
    UNTIL(last(&server, KS_EVENT_SAVED) != NULL);
}

static ks_verdict free_it(void *calls, ks_question *question) {
    ++*(int *)calls;
    ks_session_free(question->session);
    S = NULL;
    return KS_ALLOW;
}

static void a_hook_may_free_the_session_inside_a_call(void) {
    int calls = 0;
    ks_entity hero = hero_with(KS_HOOK_CAN_KEYFRAME, free_it, &calls);
    FAILS(DENIED, "", ks_player_set_pose(S, "ada", hero, 0, LIST(ks_track_value, {"a", number(1)}, {"b", number(2)}),
        NULL, NULL));
    CHECK(calls == 1);
}

static void a_hook_may_free_the_session_inside_a_tick(void) {
    int calls = 0;
    hero_with(KS_HOOK_CAN_JOIN, free_it, &calls);
    peer *bo = dial("bo", NULL, 0), *cy = dial("cy", NULL, 0);
    for (int i = 0; S && i < 100; i++) {
        OK(ks_session_tick(bo->session, now));
        OK(ks_session_tick(cy->session, now));
        OK(ks_session_tick(S, now += 0.01));
    }
    CHECK(calls == 1);
}

CASES(CASE(a_hook_refuses_with_its_reason), CASE(anything_but_a_yes_or_no_opinion_refuses),
      CASE(saves_and_loads_are_asked_about_by_name), CASE(a_spawn_is_refused_or_gets_other_props),
      CASE(a_join_may_be_answered_later),
      CASE(a_hook_may_despawn_the_entity_in_question), CASE(hooks_nest_only_so_deep),
      CASE(a_close_from_a_hook_waits_for_the_call), CASE(a_hook_may_free_the_session_inside_a_call),
      CASE(a_hook_may_free_the_session_inside_a_tick));
