/* Keystage's side of the comparison, through its C API as an engine would use it. keystage.rs declares these. */

#include "keystage.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { EDITORS = 10, TRACKS = 10 };

static const char *const NAMES[TRACKS] = {"position", "physbones", "bones", "flex",       "eyetarget",
                                          "color",    "bodygroup", "skin",  "modelscale", "poseparameter"};
static const char *const PLAYERS[EDITORS] = {"a", "b", "c", "d", "e", "f", "g", "h", "i", "j"};

static ks_session *source, *server, *client;
static ks_entity ragdolls[EDITORS];
/* One pose, whose floats are refilled for each edit. */
static ks_value *pose[TRACKS];
static size_t counts[TRACKS];
static double now;
static uint64_t traffic;

static void check(ks_status status) {
    if (status == KS_OK) return;
    fprintf(stderr, "%s\n", ks_last_error());
    exit(1);
}

static const ks_result *await(ks_session *session) {
    for (;; usleep(100)) {
        const ks_event *events;
        size_t count;
        check(ks_session_tick(session, now));
        check(ks_session_events(session, &events, &count));
        for (size_t i = 0; i < count; i++) {
            if (events[i].kind != KS_EVENT_DONE) continue;
            check(events[i].status);
            return events[i].result;
        }
    }
}

void source_open(const char *dir) {
    ks_option options[] = {KS_FLAG("exit_saves", false)};
    ks_session_desc desc = {.size = sizeof desc, .dir = dir, .options = options, .option_count = 1};
    check(ks_server_new(&desc, &source));
    check(ks_player_load(source, KS_HOST, "scene.dat", NULL, NULL));
    const ks_result *loaded = await(source);
    for (int i = 0; i < EDITORS; i++) ragdolls[i] = loaded->entities[i].entity;
    for (int i = 0; i < TRACKS; i++) check(ks_value_new(&pose[i]));
}

size_t source_read(size_t ragdoll, size_t track, int32_t frame, float *floats, size_t capacity) {
    check(ks_session_get_key(source, ragdolls[ragdoll], NAMES[track], frame, pose[track], NULL));
    check(ks_value_get_floats(pose[track], floats, capacity, &counts[track]));
    return counts[track];
}

void source_close(void) { ks_session_free(source); }

static bool send_down(void *user, const char *player, const uint8_t *data, size_t size, bool reliable) {
    traffic += size;
    return ks_client_receive(client, data, size) == KS_OK;
}

static bool send_up(void *user, const char *player, const uint8_t *data, size_t size, bool reliable) {
    traffic += size;
    return ks_server_receive(server, "guest", data, size) == KS_OK;
}

void scene_open(void) {
    ks_session_desc desc = {.size = sizeof desc, .send = send_down};
    check(ks_server_new(&desc, &server));
    /* No peer is given an observer either. */
    check(ks_session_off(server, KS_EVENT_KEYS));
    check(ks_session_off(server, KS_EVENT_ACCEPTED));
    for (int i = 0; i < EDITORS; i++) {
        check(ks_server_add_player(server, PLAYERS[i], NULL));
        check(ks_player_spawn(server, PLAYERS[i], NULL, &ragdolls[i], NULL));
    }
}

void scene_set(size_t editor, int32_t frame, const float *floats) {
    ks_track_value tracks[TRACKS];
    for (int i = 0; i < TRACKS; floats += counts[i++]) {
        check(ks_value_set_floats(pose[i], floats, counts[i]));
        tracks[i] = (ks_track_value){NAMES[i], pose[i]};
    }
    check(ks_player_set_pose(server, PLAYERS[editor], ragdolls[editor], frame, tracks, TRACKS, NULL, NULL));
}

void scene_move(size_t editor, int32_t from, int32_t to) {
    ks_selection selection = {.size = sizeof selection, .frames = &from, .frame_count = 1};
    ks_destination destination = {.size = sizeof destination, .by = to - from};
    check(ks_player_move_keys(server, PLAYERS[editor], ragdolls[editor], &selection, &destination, NULL));
}

size_t scene_read(size_t editor, size_t track, int32_t frame, float *floats, size_t capacity) {
    size_t count;
    check(ks_session_get_key(server, ragdolls[editor], NAMES[track], frame, pose[track], NULL));
    check(ks_value_get_floats(pose[track], floats, capacity, &count));
    return count;
}

uint64_t scene_save(void) {
    check(ks_player_export(server, KS_HOST, NULL, NULL));
    return await(server)->bytes;
}

uint64_t scene_join(void) {
    ks_session_desc desc = {.size = sizeof desc, .send = send_up};
    check(ks_client_new(&desc, &client));
    check(ks_server_add_player(server, "guest", NULL));
    for (ks_client_phase phase = 0; phase != KS_CLIENT_LIVE; now += 0.015, usleep(50)) {
        check(ks_session_tick(server, now));
        check(ks_session_tick(client, now));
        check(ks_client_state(client, &phase));
    }
    ks_digest ours, theirs;
    check(ks_session_digest(server, &ours));
    check(ks_session_digest(client, &theirs));
    if (strcmp(ours.text, theirs.text) != 0) abort();
    return traffic;
}
