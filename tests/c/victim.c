// A server that recovers its journal and then, given a seed, edits until it is killed.
//
// It prints a line for what it recovered, and then one for each state before the journal can learn of it: the time,
// the digest, the id that it spawned or 0, and a hash of every id, owner and grant.
#define _POSIX_C_SOURCE 200809L

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "keystage.h"

static const char *const players[] = {"ada", "bo", "cy"};
static ks_session *server;
static ks_builder *builder;
static ks_value *value;
static uint64_t seed, hash;

static void ok(ks_status status) {
    if (status == KS_OK) return;
    fprintf(stderr, "%s\n", ks_last_error());
    exit(1);
}

static uint32_t below(size_t limit) {
    seed = seed * 6364136223846793005u + 1442695040888963407u;
    return (uint32_t)((seed >> 33) % limit);
}

static double seconds(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void mix(uint64_t number) { hash = (hash ^ number) * 1099511628211u; }

static void mix_text(const char *text) {
    do mix((uint8_t)*text);
    while (*text++);
}

static void print_state(ks_entity spawned) {
    const ks_entity *ids;
    const ks_entity_info *info;
    size_t count;
    ks_digest digest;
    hash = 1;
    ok(ks_session_entities(server, NULL, &ids, &count));
    for (size_t i = 0; i < count; i++) {
        ok(ks_session_entity(server, ids[i], &info));
        mix(info->id), mix_text(info->name), mix_text(info->owner);
        for (const ks_grant_info *it = info->grants; it < info->grants + info->grant_count; it++)
            mix_text(it->player), mix(it->grant->rights), mix(it->grant->range ? (uint64_t)it->grant->range->to : 100);
    }
    ok(ks_session_digest(server, &digest));
    printf("%.4f %s %" PRIu64 " %" PRIx64 "\n", seconds(), digest.text, spawned, hash);
    fflush(stdout);
}

// Gives whether a request ended. The only failure that is allowed is to find no journal.
static bool run_frame(void) {
    const ks_event *events;
    size_t count;
    bool is_done = false;
    nanosleep(&(struct timespec){.tv_nsec = 5000000}, NULL);
    ok(ks_session_tick(server, seconds()));
    ok(ks_session_events(server, &events, &count));
    for (size_t i = 0; i < count; i++) {
        is_done |= events[i].kind == KS_EVENT_DONE;
        if (events[i].status == KS_OK || events[i].status == KS_ERR_EMPTY) continue;
        fprintf(stderr, "%s\n", events[i].message);
        exit(1);
    }
    return is_done;
}

// Makes a few edits, of which the last gives the scene a digest that it has never had. Gives what it spawned.
static ks_entity edit(void) {
    const ks_entity *ids;
    const ks_entity_info *info;
    size_t count;
    ks_entity spawned = 0;
    ok(ks_session_entities(server, NULL, &ids, &count));
    if (count < 8) ok(ks_player_spawn(server, players[below(3)], NULL, &spawned, NULL));
    ks_entity entity = spawned ? spawned : ids[below(count)];
    ok(ks_session_entity(server, entity, &info));
    const char *other = players[below(3)];
    bool is_owner = other[0] == info->owner[0];
    ks_grant grant = {.size = sizeof grant, .rights = 1 + below(31), .range = &(ks_range){0, (ks_frame)below(99)}};
    uint32_t choice = below(12);
    if (choice == 0 && !is_owner) ok(ks_player_transfer(server, info->owner, entity, other, NULL));
    if (choice == 1 && !is_owner) ok(ks_player_grant(server, info->owner, entity, other, &grant, NULL));
    if (choice == 2 && !spawned && ids[0] != entity) ok(ks_player_despawn(server, KS_HOST, ids[0], NULL));

    // Enough bytes that the journal takes new checkpoints too.
    uint8_t noise[12000];
    size_t size = 16 + below(sizeof noise - 16);
    for (size_t i = 0; i < size; i++) noise[i] = (uint8_t)below(256);
    ks_builder_string(builder, noise, size);
    ok(ks_builder_finish(builder, value));
    ok(ks_player_set_key(server, KS_HOST, entity, "noise", (ks_frame)below(8), value, NULL, NULL));
    return spawned;
}

int main(int argc, char **argv) {
    alarm(120);
    ok(ks_builder_new(&builder));
    ok(ks_value_new(&value));
    ok(ks_server_new(&(ks_session_desc){.size = sizeof(ks_session_desc), .dir = argv[1], .journal = true}, &server));
    for (int i = 0; i < 3; i++) ok(ks_server_add_player(server, players[i], NULL));
    ok(ks_server_recover(server, NULL));
    while (!run_frame()) {}
    print_state(0);
    if (argc < 3) _exit(0);
    for (seed = strtoull(argv[2], NULL, 10);; run_frame()) print_state(edit());
}
