// A server and ada's client, wired together. Hooks and `send` make calls of their own.
#include "calls.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SERVER, CLIENT };
enum { DISK = 1, JOURNAL = 2, UNRELIABLE = 4, TEXT_SAFE = 8 };

static ks_session *sessions[2];
static ks_builder *builder;
static ks_value *values[4];
static uint8_t setup;
static char folder[4096];
static double now;
static int depth;
static size_t successes;
// The latest entity to be spawned, request to be made and file to be exported.
static ks_entity newest;
static ks_request request;
static const uint8_t *exported;
static size_t exported_size;

static void call(void);

static void check(ks_status status, const char *message) {
    if (status == KS_ERR_INTERNAL) {
        fprintf(stderr, "%s: %s\n", ks_status_name(status), message);
        abort();
    }
}

static void try(ks_status status) {
    check(status, ks_last_error());
    successes += status == KS_OK;
}

static void call_back(void) {
    if (depth < 3 && rarely()) {
        depth++;
        call();
        depth--;
    }
}

static bool send(void *user, const char *player, const uint8_t *data, size_t size, bool reliable) {
    (void)user;
    if (!player) try(ks_server_receive(sessions[SERVER], "ada", data, size));
    if (player && !strcmp(player, "ada")) try(ks_client_receive(sessions[CLIENT], data, size));
    call_back();
    return !reliable || byte() != 255;
}

static ks_value *value(void) { return byte() == 255 ? NULL : values[byte() % COUNT(values)]; }

static ks_verdict hook(void *user, ks_question *question) {
    (void)user;
    if (rarely()) memset(question->reason, byte(), sizeof question->reason);
    if (rarely()) try(ks_value_copy(value(), question->state));
    call_back();
    return rarely() ? choice(0, 3) : KS_ALLOW;
}

static void start(int side, const ks_option *more, size_t count) {
    char dir[sizeof folder + 16];
    snprintf(dir, sizeof dir, "%s/%d/saves", folder, side);
    ks_option all[4 + MAX_LIST] = {KS_NUMBER("max_memory", 2 << 20), KS_NUMBER("max_value", 64 << 10),
                                   KS_NUMBER("max_stream", 256 << 10), KS_NUMBER("tick_budget", 60)};
    for (size_t i = 0; more && i < count; i++) all[4 + i] = more[i];
    ks_session_desc desc = {.size = sizeof desc, .send = send, .dir = setup & DISK ? dir : NULL,
                            .journal = side == SERVER && setup & DISK && setup & JOURNAL,
                            .text_safe = setup & TEXT_SAFE, .max_unreliable = setup & UNRELIABLE ? 300 : 0,
                            .bytes_per_second = 2e6, .options = all, .option_count = 4 + (more ? count : 0)};
    try((side == SERVER ? ks_server_new : ks_client_new)(&desc, &sessions[side]));
    if (side == SERVER) {
        try(ks_server_add_player(sessions[SERVER], "ada", NULL));
        try(ks_server_add_player(sessions[SERVER], "bo", NULL));
    }
}

static void stop(int side) {
    ks_session *session = sessions[side];
    sessions[side] = NULL;
    ks_session_free(session);
}

static void tick(int side) {
    const ks_event *events;
    size_t count = 0;
    try(ks_session_tick(sessions[side], now));
    try(ks_session_events(sessions[side], &events, &count));
    for (size_t i = 0; i < count; i++) {
        const ks_result *result = events[i].result;
        check(events[i].status, events[i].message);
        if (result && result->data) exported = keep(result->data, exported_size = result->bytes);
    }
}

static void pass(size_t ticks) {
    while (ticks--) {
        now += 0.25;
        tick(CLIENT);
        tick(SERVER);
    }
}

static ks_entity entity(void) {
    uint8_t which = byte();
    return which < 128 ? 1u + which % 2u : which < 224 ? newest : integer();
}

static const ks_entity *entities(void) { return LIST(ks_entity, entity()); }

static const ks_save_desc *save_desc(void) {
    const ks_entity *list = MAYBE(entities());
    return DESC(ks_save_desc, list, count_of(list), flag() ? number() : 0, flag() ? choice(2, 7) : 0, choice(0, 2),
                rarely(), rarely(), rarely() ? number() : 0, rarely() ? number() : 0, rarely() ? name() : NULL);
}

static const ks_load_desc *load_desc(void) {
    const char *const *only = MAYBE(names());
    const ks_named_entity *named = MAYBE(LIST(ks_named_entity, ((ks_named_entity){name(), entity()})));
    return DESC(ks_load_desc, only, count_of(only), flag() ? entity() : 0, named, count_of(named), MAYBE(offset_desc()),
                frame(), flag(), flag(), {0}, flag(), range(), rarely() ? number() : 0, rarely() ? number() : 0,
                rarely() ? name() : NULL);
}

static const ks_versions_desc *versions_desc(void) {
    return DESC(ks_versions_desc, MAYBE(save_name()), MAYBE(name()), few(), few());
}

static void call_on_values(void) {
    ks_item item;
    float floats[MAX_LIST];
    size_t count = 0;
    switch (byte() % 26) {
    case 0: try(ks_builder_bool(builder, flag())); break;
    case 1: try(ks_builder_number(builder, number())); break;
    case 2: try(ks_builder_vector(builder, number(), number(), number())); break;
    case 3: try(ks_builder_angle(builder, number(), number(), number())); break;
    case 4: try(ks_builder_quat(builder, number(), number(), number(), number())); break;
    case 5: try(ks_builder_string(builder, bytes(), byte())); break;
    case 6: try(ks_builder_copy(builder, value(), integer())); break;
    case 7: try(ks_builder_begin_table(builder)); return;
    case 8: try(ks_builder_field(builder, name())); return;
    case 9: try(ks_builder_field_bytes(builder, bytes(), byte())); return;
    case 10: try(ks_builder_index(builder, integer())); return;
    case 11: try(ks_builder_end_table(builder)); break;
    case 12: try(ks_value_copy(value(), value())); return;
    case 13: try(ks_value_equal(value(), value(), &(bool){0})); return;
    case 14: try(ks_value_read(value(), integer(), &item)); return;
    case 15: try(ks_value_field(value(), integer(), name(), &item)); return;
    case 16: try(ks_value_index(value(), integer(), integer(), &item)); return;
    case 17: try(ks_value_get_floats(value(), floats, few(), &count)); return;
    case 18: try(ks_value_float_offset(value(), integer(), &count)); return;
    case 19: try(ks_value_shape(value(), &(uint64_t){0})); return;
    default: try(ks_value_set_floats(value(), LIST(float, number()), few())); return;
    }
    if (flag()) try(ks_builder_finish(builder, value()));
}

static void call_to_edit(ks_session *s, const char *player) {
    ks_request *out = &request;
    ks_entity e = entity();
    switch (byte() % 25) {
    case 0: try(ks_player_spawn(s, player, DESC(ks_spawn_desc, name(), MAYBE(value()), flag() ? e : 0), &newest, out)); break;
    case 1: try(flag() ? ks_player_despawn(s, player, e, out) : ks_player_despawn_subtree(s, player, e, out)); break;
    case 2: try(ks_player_rename(s, player, e, name(), out)); break;
    case 3: try(ks_player_set_props(s, player, e, value(), out)); break;
    case 4: try(ks_player_set_parent(s, player, e, entity(), out)); break;
    case 5: try(ks_player_set_track(s, player, e, name(), choice(0, 3), out)); break;
    case 6: try(ks_player_set_ease(s, player, e, selection(), ease(), out)); break;
    case 7: try(ks_player_move_keys(s, player, e, selection(), destination(), out)); break;
    case 8: try(ks_player_copy_keys(s, player, e, selection(), destination(), out)); break;
    case 9: try(ks_player_delete_keys(s, player, e, selection(), out)); break;
    case 10: try(ks_player_stretch(s, player, e, selection(), DESC(ks_stretch_desc, number(), MAYBE(frames())), out)); break;
    case 11: try(ks_player_smooth(s, player, e, selection(), DESC(ks_smooth_desc, choice(0, 1), integer()), out)); break;
    case 12: try(ks_player_offset(s, player, e, selection(), offset_desc(), out)); break;
    case 13: try(ks_player_undo(s, player, out)); break;
    case 14: try(ks_player_redo(s, player, out)); break;
    case 15: try(ks_player_begin_batch(s, player)); break;
    case 16: try(rarely() ? ks_player_cancel_batch(s, player) : ks_player_end_batch(s, player, out)); break;
    case 17: {
        const ks_track_value *pose = LIST(ks_track_value, ((ks_track_value){name(), value()}));
        try(ks_player_set_pose(s, player, e, frame(), pose, few(), ease(), out));
        break;
    }
    case 18: try(ks_player_reverse(s, player, e, selection(), out)); break;
    case 19: try(ks_player_reduce(s, player, e, selection(), DESC(ks_reduce_desc, number(), number(), number()), out)); break;
    case 20: try(ks_player_set_rig(s, player, e, rig(), out)); break;
    case 21: try(ks_player_set_joints(s, player, e, frame(), value(), ease(), out)); break;
    case 22: try(ks_player_set_track_loop(s, player, e, name(), flag(), out)); break;
    case 23: try(ks_player_set_track_per_joint(s, player, e, name(), flag(), out)); break;
    default: try(ks_player_set_key(s, player, e, name(), frame(), value(), ease(), out));
    }
}

static void call_to_share(ks_session *s, const char *player) {
    ks_request *out = &request;
    ks_entity e = entity();
    switch (byte() % 14) {
    case 0: try(ks_player_grant(s, player, e, player_id(), grant(), out)); break;
    case 1: try(ks_player_revoke(s, player, e, player_id(), out)); break;
    case 2: try(ks_player_transfer(s, player, e, player_id(), out)); break;
    case 3: try(ks_player_request(s, player, e, out)); break;
    case 4: try(ks_player_release(s, player, e, out)); break;
    case 5: try(ks_player_set_defaults(s, player, DESC(ks_defaults, grant(), player_ids(), few(), player_id()), out)); break;
    case 6: try(ks_player_select(s, player, entities(), few(), out)); break;
    case 7: try(ks_player_subscribe(s, player, e, flag(), out)); break;
    case 8: try(ks_player_set_presence(s, player, value())); break;
    case 9: try(ks_player_set_playback(s, player, value(), out)); break;
    case 10: try(ks_player_request_authority(s, player, e, out)); break;
    case 11: try(ks_player_release_authority(s, player, e, out)); break;
    default: try(flag() ? ks_player_teleport(s, player, e, value()) : ks_player_set_state(s, player, e, value()));
    }
}

static void play(ks_session *s, ks_entity e) {
    const char *const *tracks = MAYBE(names());
    ks_sampler *sampler = NULL;
    float floats[64];
    try(ks_sampler_new(s, e, DESC(ks_sampler_desc, choice(0, 1), flag(), tracks, count_of(tracks)), &sampler));
    for (size_t left = few(); left > 0; left--)
        try(ks_sampler_sample(sampler, number(), rarely() ? NULL : floats, byte() % COUNT(floats), &(ks_layout){0}));
    try(ks_sampler_track_floats(sampler, name(), &(size_t){0}, &(size_t){0}));
    ks_sampler_free(sampler);
}

static void call_to_read(ks_session *s, const char *player) {
    const ks_key *keys;
    const char *text, *const *tracks = MAYBE(names());
    size_t count;
    ks_entity e = entity();
    switch (byte() % 23) {
    case 0: try(ks_player_id(s, player, &text)); break;
    case 1:
        try(ks_player_history(s, player, &count, &count));
        try(flag() ? ks_player_begin_step(s, player, MAYBE(name())) : ks_player_end_step(s, player));
        try(ks_player_step_labels(s, player, &(const char *){NULL}, &(const char *){NULL}));
        break;
    case 2: {
        const ks_deletion *deletions;
        try(ks_player_can(s, player, choice(1, 16), e));
        bool is_listed = ks_player_deletions(s, player, &deletions, &count) == KS_OK && count > 0;
        try(ks_player_take_back(s, player, is_listed && flag() ? deletions[0].number : byte(), NULL));
        break;
    }
    case 3: try(flag() ? ks_session_sample_state(s, e, value()) : ks_session_get_state(s, e, value())); break;
    case 4:
        try(flag() ? ks_session_sample_presence(s, player_id(), value())
                   : ks_session_presence(s, player_id(), value()));
        break;
    case 5:
        try(ks_session_playback(s, value(), &text));
        try(ks_session_time(s, &(double){0}));
        try(ks_session_playhead(s, &(double){0}));
        break;
    case 6: {
        const ks_entity_filter *filter = DESC(ks_entity_filter, MAYBE(player_id()), integer(), integer(), flag() ? e : 0);
        try(ks_session_entities(s, filter, &(const ks_entity *){0}, &count));
        break;
    }
    case 7: try(ks_session_find(s, name(), &newest)); break;
    case 8: try(ks_session_entity(s, e, &(const ks_entity_info *){0})); break;
    case 9: try(ks_session_players(s, &tracks, &count)); break;
    case 10: try(ks_session_player_info(s, player_id(), &(const ks_player_info *){0})); break;
    case 11: try(ks_session_digest(s, &(ks_digest){0})); break;
    case 12: try(ks_session_stats(s, &(const ks_stats *){0})); break;
    case 13: try(ks_session_get_key(s, e, name(), frame(), value(), &keys)); break;
    case 14: {
        const ks_joint_id *joints = MAYBE(joint_ids());
        const ks_key_filter *filter =
            DESC(ks_key_filter, tracks, count_of(tracks), range(), MAYBE(name()), integer(), joints, count_of(joints));
        try(ks_session_keys(s, e, filter, &keys, &count));
        break;
    }
    case 15: try(ks_session_neighbors(s, e, name(), number(), &(ks_neighbors){0})); break;
    case 16: try(ks_session_events_between(s, e, number(), number(), &keys, &count)); break;
    case 17: {
        const ks_trust *trust = DESC(ks_trust, flag(), player_ids(), few());
        try(ks_player_events_between(s, player, e, number(), number(), trust, &keys, &count));
        break;
    }
    case 18: try(ks_client_state(s, &(ks_client_phase){0})); break;
    case 19: try(ks_session_save_name(s, save_name(), &text)); break;
    case 20: play(s, e); break;
    default: try(ks_session_sample(s, e, name(), number(), value()));
    }
}

static void call_on_files(ks_session *s, const char *player) {
    ks_request *out = &request;
    switch (byte() % 22) {
    case 0: try(ks_player_save(s, player, save_name(), save_desc(), out)); break;
    case 1: try(ks_client_save_local(s, save_name(), save_desc(), out)); break;
    case 2: try(ks_player_load(s, player, save_name(), load_desc(), out)); break;
    case 3: try(ks_player_export(s, player, save_desc(), out)); break;
    case 4: try(ks_player_import(s, player, exported, exported_size, load_desc(), out)); break;
    case 5: try(ks_player_list_saves(s, player, MAYBE(save_name()), out)); break;
    case 6: try(ks_player_save_info(s, player, save_name(), out)); break;
    case 7: try(ks_player_delete_save(s, player, save_name(), out)); break;
    case 8: try(ks_server_recover(s, out)); break;
    case 9: try(ks_server_stream(s, player_ids(), few(), name(), bytes(), byte(), stream_desc(), out)); break;
    case 10: try(ks_client_stream(s, name(), bytes(), byte(), stream_desc(), out)); break;
    case 11: try(ks_server_dismiss_recovery(s, out)); break;
    case 12: try(ks_player_share_save(s, player, save_name(), player, DESC(ks_share_desc, flag(), flag()), out)); break;
    case 13: try(ks_player_versions(s, player, MAYBE(versions_desc()), out)); break;
    case 14: try(ks_player_load_version(s, player, few(), load_desc(), out)); break;
    case 15: try(ks_player_mark_version(s, player, name(), out)); break;
    case 16: try(ks_player_purge_save(s, player, save_name(), out)); break;
    case 17: try(ks_server_send_file(s, player_ids(), few(), save_name(), send_file_desc(), out)); break;
    case 18: try(ks_client_send_file(s, save_name(), send_file_desc(), out)); break;
    case 19: try(ks_session_accept_files(s, save_name(), byte() << 8)); break;
    case 20: try(ks_session_refuse_files(s)); break;
    default: try(ks_session_cancel(s, request - integer()));
    }
}

static void call_as_host(ks_session *s, int side) {
    switch (byte() % 22) {
    case 0: try(ks_server_add_player(s, player_id(), player_desc())); break;
    case 1: try(ks_server_set_player(s, player_id(), player_desc())); break;
    case 2: try(ks_server_remove_player(s, player_id())); break;
    case 3: try(ks_server_set_rooms(s, entity(), names(), few())); break;
    case 4: try(ks_server_set_player_rooms(s, player_id(), names(), few())); break;
    case 5: try(ks_server_set_visible(s, entity(), player_id(), choice(0, 2))); break;
    case 6: try(ks_server_resync(s, MAYBE(player_id()))); break;
    case 7: try(ks_client_resync(s, flag())); break;
    case 8: try(ks_server_answer_join(s, player_id(), flag(), name())); break;
    case 9: try(ks_server_set_authority(s, entity(), player_id())); break;
    case 10: try(ks_server_correct_state(s, entity(), value())); break;
    case 11: try((flag() ? ks_session_on : ks_session_off)(s, choice(1, 23))); break;
    case 12: try(ks_session_configure(s, options(), few())); break;
    case 13: try(flag() ? ks_client_receive(s, bytes(), byte()) : ks_server_receive(s, player_id(), bytes(), byte())); break;
    case 14: try(ks_session_tick(s, flag() ? now += 30 * byte() : number())); break;
    case 15:
        if (rarely()) try(ks_session_close(s));
        break;
    case 16:
        if (flag()) try(ks_session_close(s));
        stop(side);
        start(side, MAYBE(options()), few());
        break;
    case 17: try(ks_server_set_interest(s, player_id(), rarely() ? NULL : (float[]){number(), 0, number()}, number())); break;
    case 18: try(ks_server_set_location(s, entity(), rarely() ? NULL : (float[]){number(), number(), 0})); break;
    default: try(ks_server_hook(s, choice(1, 9), rarely() ? NULL : hook, NULL));
    }
}

static void call(void) {
    uint8_t which = byte();
    int side = which >> 4 & 1;
    ks_session *session = which == 255 ? NULL : sessions[side];
    const char *player = side == CLIENT && !rarely() ? NULL : player_id();
    switch (which % 16) {
    case 0: case 1: call_on_values(); break;
    case 2: case 3: call_to_share(session, player); break;
    case 4: case 5: call_to_read(session, player); break;
    case 6: case 7: call_on_files(session, player); break;
    case 8: case 9: call_as_host(session, side); break;
    case 10: case 11: pass(few()); break;
    default: call_to_edit(session, player);
    }
}

// A number, a vector, a rotation and a table, and two of ada's entities with keys of them.
static void set_the_scene(void) {
    try(ks_builder_new(&builder));
    for (size_t i = 0; i < COUNT(values); i++) try(ks_value_new(&values[i]));
    try(ks_builder_number(builder, 1.5));
    try(ks_builder_finish(builder, values[0]));
    try(ks_builder_vector(builder, 1, 2, 3));
    try(ks_builder_finish(builder, values[1]));
    try(ks_builder_quat(builder, 0, 0, 0, 1));
    try(ks_builder_finish(builder, values[2]));
    try(ks_builder_begin_table(builder));
    try(ks_builder_field(builder, "x"));
    try(ks_builder_angle(builder, 10, 20, 30));
    try(ks_builder_end_table(builder));
    try(ks_builder_finish(builder, values[3]));
    for (size_t i = 0; i < 2; i++) {
        try(ks_player_spawn(sessions[SERVER], "ada", NULL, &newest, NULL));
        for (ks_frame at = 0; at < 9; at += 4)
            try(ks_player_set_key(sessions[SERVER], "ada", newest, "x", at, values[1 + 2 * i], NULL, NULL));
    }
}

static int remove_entry(const char *path, const struct stat *stat, int kind, struct FTW *place) {
    (void)stat, (void)kind, (void)place;
    return remove(path);
}

size_t run_calls(const uint8_t *input, size_t size) {
    if (ks_abi_version() < KS_ABI_VERSION || !ks_version()) abort();
    ks_set_log(NULL, NULL); // With a function, libFuzzer's hook would not see a panic.
    begin_arguments(input, size);
    setup = byte();
    snprintf(folder, sizeof folder, "%s/keystage-calls-XXXXXX", getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp");
    if (setup & DISK && !mkdtemp(folder)) abort();
    now = 0, request = 0, exported = NULL, exported_size = 0;
    start(SERVER, NULL, 0);
    start(CLIENT, NULL, 0);
    set_the_scene();
    pass(setup >> 4);

    successes = 0;
    while (has_input()) call();
    size_t made = successes;

    pass(2);
    stop(CLIENT);
    stop(SERVER);
    ks_builder_free(builder);
    for (size_t i = 0; i < COUNT(values); i++) ks_value_free(values[i]);
    end_arguments();
    if (setup & DISK) nftw(folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    return made;
}

// Noise is enough, since any bytes spell calls.
void make_seed(uint32_t number, uint8_t *input, size_t size) {
    uint64_t state = number;
    for (size_t i = 0; i < size; i++) {
        state = (state + 1) * 6364136223846793005u;
        input[i] = state >> 56;
    }
}
