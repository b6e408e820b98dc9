#include "calls.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define ONE_OF(array) (array)[byte() % COUNT(array)]

static const uint8_t *next, *end;

// A block for each argument, so that Valgrind sees a read past its end.
static struct kept {
    struct kept *earlier;
    uint64_t data[];
} *latest;

void begin_arguments(const uint8_t *input, size_t size) { next = input, end = input + size; }

void end_arguments(void) {
    for (struct kept *earlier; latest; latest = earlier) {
        earlier = latest->earlier;
        free(latest);
    }
}

void *keep(const void *data, size_t size) {
    struct kept *block = malloc(sizeof *block + size);
    block->earlier = latest;
    latest = block;
    return memcpy(block->data, data, size);
}

bool has_input(void) { return next < end; }
uint8_t byte(void) { return has_input() ? *next++ : 0; }
bool flag(void) { return byte() & 1; }
bool rarely(void) { return byte() % 16 == 15; }
size_t few(void) { return (byte() + 1u) % (MAX_LIST + 1); }
size_t count_of(const void *list) { return list ? few() : 0; }
size_t size_of(size_t size) { return byte() == 255 ? byte() % size : size; }

static void fill(void *out, size_t size) {
    for (size_t i = 0; i < size; i++) ((uint8_t *)out)[i] = byte();
}

uint64_t integer(void) {
    static const uint64_t edges[] = {INT32_MAX, 1u << 31, UINT32_MAX, INT64_MAX, 1ull << 63, UINT64_MAX, INT32_MAX - 1};
    uint64_t any = byte();
    if (any < 224) return any % 8;
    if (any < 248) return ONE_OF(edges);
    fill(&any, sizeof any);
    return any;
}

int32_t choice(int32_t first, int32_t last) {
    uint8_t which = byte();
    return which == 255 ? (int32_t)integer() : first + which % (last - first + 1);
}

ks_frame frame(void) {
    uint8_t which = byte();
    return which < 224 ? which % 32 - 4 : (ks_frame)integer();
}

double number(void) {
    static const double edges[] = {NAN,   INFINITY, -INFINITY, DBL_MAX,   -DBL_MAX,  5e-324, -0.0, -1, FLT_MAX,
                                   1e-30, 1e9,      1e18,      INT32_MAX, INT32_MIN, 180,    1e5,  64, 1e-3};
    uint8_t which = byte();
    if (which < 160) return which % 5 / 4.0;
    if (which < 208) return which - 168;
    if (which < 248) return ONE_OF(edges);
    double any;
    fill(&any, sizeof any);
    return any;
}

static const char *text(const char *const *usual, size_t count) {
    uint8_t which = byte();
    if (which < 248) return usual[which % count];
    if (which == 255) return NULL;
    char any[300] = {0};
    if (which == 254) memset(any, 'n', 45 + byte() % 255);
    fill(any, byte() % 8);
    return keep(any, strlen(any) + 1);
}

const char *name(void) {
    static const char *const usual[] = {"x", "position", "x", "hero"};
    return text(usual, COUNT(usual));
}

const char *player_id(void) {
    static const char *const usual[] = {"ada", "bo", KS_HOST, "ada", "bo", KS_HOST, "cy", KS_EVERYONE};
    return text(usual, COUNT(usual));
}

// Not even a broken check could lead one of these out of the run's own folder.
const char *save_name(void) {
    static const char *const all[] = {"a", "a", "a", "b", "in/a", "in", "a.txt", "A", "../a", "", "con", ".keystage", NULL};
    return ONE_OF(all);
}

const char *const *names(void) { return LIST(const char *, name()); }
const char *const *player_ids(void) { return LIST(const char *, player_id()); }
const ks_frame *frames(void) { return LIST(ks_frame, frame()); }
const ks_joint_id *joint_ids(void) { return LIST(ks_joint_id, ((ks_joint_id){MAYBE(name()), frame()})); }

// All but those that keep a run in its folder and within its memory, and see its threads end.
static ks_option option(void) {
    static const char *const numbers[] = {
        "tick_budget", "autosave_interval", "autosaves_kept", "max_pending", "max_entities", "grace", "save_delay",
        "player_save_delay", "player_quota", "exit_saves_kept", "max_players", "requests_per_second", "player_share",
        "undo_steps", "undo_memory", "max_message", "bytes_per_second", "window", "messages_per_tick",
        "max_unreliable", "timeout", "max_depth", "max_tracks"};
    static const char *const flags[] = {"admin_inherits", "exit_saves", "text_safe"};
    static const char *const disks[] = {"server", "player", "both", "", NULL};
    switch (byte() % 8) {
    case 5: return (ks_option)KS_FLAG(ONE_OF(flags), flag());
    case 6: return (ks_option)KS_TEXT(flag() ? "save_to" : "autosave_to", ONE_OF(disks));
    case 7: return (ks_option){ONE_OF(numbers), choice(0, 7), number(), name()};
    default: return (ks_option)KS_NUMBER(ONE_OF(numbers), number());
    }
}

const ks_option *options(void) { return LIST(ks_option, option()); }

const uint8_t *bytes(void) {
    uint8_t any[255] = {0};
    fill(any, byte() % 32);
    return keep(any, sizeof any);
}

const ks_range *range(void) { return MAYBE(NEW(ks_range, frame(), frame())); }
const ks_ease *ease(void) { return flag() ? NEW(ks_ease, number(), number()) : NULL; }

const ks_selection *selection(void) {
    const char *const *tracks = MAYBE(names());
    const ks_frame *list = MAYBE(frames());
    const ks_joint_id *joints = MAYBE(joint_ids());
    return DESC(ks_selection, tracks, count_of(tracks), range(), list, count_of(list), joints, count_of(joints));
}

const ks_destination *destination(void) {
    const ks_frame *to = MAYBE(frames());
    return DESC(ks_destination, to && flag() ? 0 : frame(), to, count_of(to));
}

const ks_offset_desc *offset_desc(void) {
    const char *const *fields = MAYBE(names());
    ks_offset_desc *desc = DESC(ks_offset_desc, .add = number(), fields, count_of(fields));
    if (!desc) return NULL;
    float *parts[] = {desc->move, desc->turn_angle, desc->pivot, desc->turn_quat};
    for (size_t left = few(); left--;) {
        size_t part = byte() % COUNT(parts);
        parts[part][byte() % (part == 3 ? 4 : 3)] = (float)number();
    }
    return desc;
}

const ks_grant *grant(void) {
    const char *const *tracks = MAYBE(names());
    const ks_joint_id *joints = MAYBE(joint_ids());
    return DESC(ks_grant, choice(0, 31), flag(), tracks, count_of(tracks), range(), joints, count_of(joints));
}

static ks_joint joint(void) {
    const ks_joint_pose *rest = NEW(ks_joint_pose, {(float)number()}, {(float)number()}, {(float)number()});
    return (ks_joint){name(), MAYBE(name()), MAYBE(rest)};
}

const ks_rig *rig(void) {
    const ks_joint *joints = LIST(ks_joint, joint());
    return DESC(ks_rig, number(), joints, count_of(joints));
}

const ks_player_desc *player_desc(void) { return DESC(ks_player_desc, name(), choice(0, 3)); }
const ks_stream_desc *stream_desc(void) { return DESC(ks_stream_desc, number(), flag(), flag()); }

const ks_send_file_desc *send_file_desc(void) { return DESC(ks_send_file_desc, MAYBE(save_name()), number()); }
