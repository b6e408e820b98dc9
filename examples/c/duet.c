// Two players animate one scene. Ada plays on the server and records a walk. Bo joins late from a client, is given
// authority over a ball, throws it, keys where it lands, and saves the scene.
//
//     cargo build --release
//     cc -Iinclude examples/c/duet.c -Ltarget/release -lkeystage -o duet
//     LD_LIBRARY_PATH=target/release ./duet saves
//
// Both sessions are in one process here. In a game, each `send` would hand its bytes to the network.
#define _POSIX_C_SOURCE 200809L

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "keystage.h"

#ifdef _WIN32
#include <windows.h>
#define sleep_ms(ms) Sleep(ms)
#else
#include <time.h>
#define sleep_ms(ms) nanosleep(&(struct timespec){.tv_nsec = (ms) * 1000000}, NULL)
#endif

typedef struct {
    ks_session *server, *client;
    ks_builder *builder;
    ks_value *value;
    double now;
    // The request of Bo's that has not ended yet.
    ks_request awaited;
} game;

static void check(ks_status status) {
    if (status == KS_OK) return;
    fprintf(stderr, "%s: %s\n", ks_status_name(status), ks_last_error());
    exit(1);
}

static bool send_to_client(void *user, const char *player, const uint8_t *data, size_t size, bool reliable) {
    (void)player, (void)reliable;
    ks_client_receive(((game *)user)->client, data, size);
    return true;
}

static bool send_to_server(void *user, const char *player, const uint8_t *data, size_t size, bool reliable) {
    (void)player, (void)reliable;
    ks_server_receive(((game *)user)->server, "bo", data, size);
    return true;
}

// The server's rule: whatever a client says, the ball stays above the floor.
static ks_verdict keep_above_the_floor(void *user, ks_question *question) {
    float position[3];
    size_t count;
    (void)user;
    if (ks_value_get_floats(question->state, position, 3, &count) != KS_OK || count != 3) return KS_REFUSE;
    if (position[2] < 0) {
        position[2] = 0;
        ks_value_set_floats(question->state, position, 3);
    }
    return KS_ALLOW;
}

static void show(game *g, const ks_event *event) {
    switch (event->kind) {
    case KS_EVENT_PROGRESS:
        if (event->what == KS_ACTIVITY_JOIN && event->total > 0)
            printf("joining: %.0f%%\n", 100.0 * (double)event->done / (double)event->total);
        break;
    case KS_EVENT_AUTHORITY:
        printf("%s has the ball\n", event->player ? event->player : "the server");
        break;
    case KS_EVENT_REFUSED:
    case KS_EVENT_ERROR:
        printf("%s\n", event->message);
        break;
    case KS_EVENT_DONE:
        if (event->status == KS_OK) printf("saved %s, %.0f bytes\n", event->result->path, (double)event->result->bytes);
        else printf("the save failed: %s\n", event->message);
        break;
    default:
        break;
    }
    if (event->request == g->awaited && event->kind != KS_EVENT_PROGRESS) g->awaited = 0;
}

static void run_frame(game *g) {
    const ks_event *events;
    size_t count;
    // The rest of the game's frame, at eight times the speed.
    sleep_ms(2);
    g->now += 1.0 / 60;
    check(ks_session_tick(g->server, g->now));
    check(ks_session_tick(g->client, g->now));
    check(ks_session_events(g->client, &events, &count));
    for (size_t i = 0; i < count; i++) show(g, &events[i]);
}

static void await_request(game *g) {
    while (g->awaited) run_frame(g);
}

static ks_entity record_a_walk(game *g) {
    ks_entity hero;
    ks_spawn_desc desc = {.size = sizeof desc, .name = "hero"};
    check(ks_player_spawn(g->server, "ada", &desc, &hero, NULL));

    // Build the pose once. From then on only its floats change: Ang's and then Pos's, as names go in order.
    ks_builder_begin_table(g->builder);
    ks_builder_field(g->builder, "Ang");
    ks_builder_angle(g->builder, 0, 0, 0);
    ks_builder_field(g->builder, "Pos");
    ks_builder_vector(g->builder, 0, 0, 0);
    ks_builder_end_table(g->builder);
    check(ks_builder_finish(g->builder, g->value));
    for (ks_frame frame = 0; frame < 600; frame++) {
        float floats[] = {0, (float)frame * 0.6f, 0, (float)frame * 1.5f, 0, (float)(frame % 30) * 0.1f};
        check(ks_value_set_floats(g->value, floats, 6));
        check(ks_player_set_key(g->server, "ada", hero, "body", frame, g->value, NULL, NULL));
    }
    return hero;
}

static void throw_the_ball(game *g, ks_entity ball) {
    const ks_entity_info *info;
    check(ks_server_set_authority(g->server, ball, "bo"));
    do {
        run_frame(g);
        check(ks_session_entity(g->client, ball, &info));
    } while (!info->authority);

    for (int step = 0; step <= 40; step++) {
        ks_builder_vector(g->builder, (float)step, 0, (float)(step * (30 - step)));
        check(ks_builder_finish(g->builder, g->value));
        check(ks_player_set_state(g->client, NULL, ball, g->value));
        run_frame(g);
    }

    // Live state is never saved, so Bo keys where the ball came to rest. Being the first to key it makes it his.
    ks_item rest;
    check(ks_session_get_state(g->server, ball, g->value));
    check(ks_value_read(g->value, KS_ROOT, &rest));
    printf("the ball rests at height %g\n", rest.floats[2]);
    check(ks_player_set_key(g->client, NULL, ball, "position", 40, g->value, NULL, &g->awaited));
    check(ks_server_set_authority(g->server, ball, NULL));
    await_request(g);
}

int main(int argc, char **argv) {
    game g = {0};
    check(ks_builder_new(&g.builder));
    check(ks_value_new(&g.value));

    ks_session_desc desc = {.size = sizeof desc, .send = send_to_server, .user = &g, .max_message = 1200};
    check(ks_client_new(&desc, &g.client));
    desc.send = send_to_client;
    desc.dir = argc > 1 ? argv[1] : "saves";
    check(ks_server_new(&desc, &g.server));
    check(ks_server_hook(g.server, KS_HOOK_VALIDATE_STATE, keep_above_the_floor, NULL));
    check(ks_server_add_player(g.server, "ada", NULL));
    check(ks_server_add_player(g.server, "bo", NULL));

    ks_entity hero = record_a_walk(&g), ball;
    ks_spawn_desc ball_desc = {.size = sizeof ball_desc, .name = "ball"};
    check(ks_player_spawn(g.server, KS_HOST, &ball_desc, &ball, NULL));
    check(ks_player_release(g.server, KS_HOST, ball, NULL));

    ks_client_phase phase;
    do {
        run_frame(&g);
        check(ks_client_state(g.client, &phase));
    } while (phase != KS_CLIENT_LIVE);

    // The hero is Ada's, so Bo's attempt shows at once and is then taken back.
    check(ks_player_delete_keys(g.client, NULL, hero, NULL, &g.awaited));
    await_request(&g);

    throw_the_ball(&g, ball);

    ks_grant may_save = {.size = sizeof may_save, .rights = KS_RIGHT_SAVE};
    check(ks_player_grant(g.server, "ada", hero, "bo", &may_save, NULL));
    check(ks_player_save(g.client, NULL, "duet", NULL, &g.awaited));
    await_request(&g);

    ks_digest ours, theirs;
    check(ks_session_digest(g.server, &ours));
    check(ks_session_digest(g.client, &theirs));
    bool match = strcmp(ours.text, theirs.text) == 0;
    puts(match ? "the digests match" : "the digests differ");

    check(ks_session_close(g.client));
    check(ks_session_close(g.server));
    ks_session_free(g.client);
    ks_session_free(g.server);
    ks_value_free(g.value);
    ks_builder_free(g.builder);
    return !match;
}
