// The shared clock and playhead.
#include "support.h"

static double time_of(const peer *who) {
    double time;
    OK(ks_session_time(who->session, &time));
    return time;
}

static ks_status play(const peer *who, const char *player) {
    ks_builder *builder;
    ks_value *playback = nil();
    OK(ks_builder_new(&builder));
    OK(ks_builder_begin_table(builder));
    OK(ks_builder_field(builder, "playing"));
    OK(ks_builder_bool(builder, true));
    OK(ks_builder_end_table(builder));
    OK(ks_builder_finish(builder, playback));
    ks_builder_free(builder);
    return ks_player_set_playback(who->session, player, playback, NULL);
}

static ks_verdict only_bo(void *user, ks_question *question) {
    (void)user;
    return same(question->player, "bo") && question->state ? KS_ALLOW : KS_REFUSE;
}

static void a_playhead_runs_by_the_servers_clock(void) {
    double frame, theirs;
    PLAIN_SERVER();
    OK(ks_server_hook(S, KS_HOOK_CAN_SET_PLAYBACK, only_bo, NULL));
    peer *bo = join("bo");
    for (int i = 0; i < 100; i++) step();
    CHECK(fabs(time_of(&server) - now) < 1e-9 && fabs(time_of(bo) - now) < 0.02);
    FAILS(DENIED, "playback", play(&server, "ada"));
    FAILS(EMPTY, "nobody", ks_session_playhead(S, &frame));

    double pressed = time_of(bo);
    OK(play(bo, NULL));
    for (int i = 0; i < 100; i++) step();
    OK(ks_session_playhead(S, &frame));
    OK(ks_session_playhead(bo->session, &theirs));
    CHECK(fabs(frame - 30 * (now - pressed)) < 0.01 && fabs(frame - theirs) < 0.6);

    OK(ks_player_set_playback(S, KS_HOST, text("play"), NULL));
    FAILS(FORMAT, "not a table", ks_session_playhead(S, &frame));
}

CASES(CASE(a_playhead_runs_by_the_servers_clock));
