// keystage.h: shared keyframe animation for game hosts.
//
// Several players animate one scene. Keystage knows who owns what, holds the keys, saves them on its own threads and
// syncs them over your channel in paced chunks. No call but a close waits for the disk.
//
// EXAMPLE
//
//     ks_session *server;
//     ks_server_new(&(ks_session_desc){.size = sizeof(ks_session_desc), .dir = "saves"}, &server);
//     ks_server_add_player(server, "ada", NULL);
//
//     ks_entity hero;
//     ks_player_spawn(server, "ada", NULL, &hero, NULL);
//
//     ks_builder *builder;
//     ks_value *value;
//     ks_builder_new(&builder);
//     ks_value_new(&value);
//     ks_builder_vector(builder, 9, 0, 0);
//     ks_builder_finish(builder, value);
//     if (ks_player_set_key(server, "ada", hero, "position", 30, value, NULL, NULL) != KS_OK)
//         puts(ks_last_error());
//
//     ks_request save;
//     ks_player_save(server, "ada", "take1", NULL, &save);
//
//     // Every frame:
//     const ks_event *events;
//     size_t count;
//     ks_session_tick(server, now);
//     ks_session_events(server, &events, &count);
//     for (size_t i = 0; i < count; i++)
//         if (events[i].kind == KS_EVENT_DONE && events[i].request == save)
//             puts(events[i].status == KS_OK ? events[i].result->path : events[i].message);
//     ks_session_sample(server, hero, "position", playhead, value);  // For a whole entity, see ks_sampler.
//
// CALLS
//
//     A call takes its object, its inputs and then its outputs, and gives a ks_status. A failure leaves the outputs
//     alone and ks_last_error() says why. Strings are UTF-8 and end in a NUL. Times are in seconds. A call copies
//     what it keeps. An output that is a ks_request may be NULL.
//
//     ks_session_* calls work on a server and on a client. ks_player_* calls act for one player. On a server that is
//     a player's id or KS_HOST, and never NULL. On a client, pass NULL for its own player.
//
// DESCS
//
//     Set `size` in any struct that has one to the struct's size. A field left at zero takes its default, and NULL for
//     the whole struct takes them all. A list is a pointer and a count. Where a NULL list means "all", an empty list
//     means "none", so take care that an empty list's pointer is not NULL.
//
// EDITS AND REQUESTS
//
//     An edit that is not refused at once ends in a KS_EVENT_ACCEPTED or a KS_EVENT_REFUSED with its number. On a
//     server a short edit lands inside the call, and a long one in a later tick. A client shows its edit at once, and
//     takes it back if it is refused. Work on files and streams end in exactly one KS_EVENT_DONE.
//
// LIFETIMES
//
//     Free what a ks_*_new made. Every other pointer from a session (events, lists, strings, infos and the values in
//     them) is lent until that session's next tick or its free.
//
// THREADS AND CALLBACKS
//
//     Use each object on one thread at a time. Your `send` and your hooks run only inside your own calls, on your
//     thread. They may make any call but a tick of their own session, even a close or a free. They must return: no
//     exception or longjmp may pass through the library. Only a ks_log_fn may run on Keystage's own threads.
//
// cbindgen makes this file from src/ffi. To refresh it: KEYSTAGE_WRITE_GOLDEN=1 cargo test --test bindings fresh

#ifndef KEYSTAGE_H
#define KEYSTAGE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// The version of Keystage that this header came with.
#define KS_VERSION "0.2.0"

// The server's own player, who has every right and no delay or quota.
#define KS_HOST "@host"

// In a grant, every player who has none of their own.
#define KS_EVERYONE "*"

// Initialisers for a `ks_option`.
#define KS_NUMBER(name, number) {(name), KS_KIND_NUMBER, (double)(number), NULL}
#define KS_FLAG(name, flag) {(name), KS_KIND_BOOL, (flag) ? 1.0 : 0.0, NULL}
#define KS_TEXT(name, text) {(name), KS_KIND_STRING, 0.0, (text)}

// The version of the binary interface that this header describes. It rises when the interface grows.
#define KS_ABI_VERSION 2

// The part that is the whole value.
#define KS_ROOT 0

// In a `ks_ease`, keeps the key's own, which is 0 on a new key.
#define KS_KEEP -1.0

// How many floats a sampler writes for each joint. They are laid out as a `ks_joint_pose`.
#define KS_JOINT_FLOATS 10

// How a call or a request ended. The numbers are permanent, and later versions may add more.
enum ks_status
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : int32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    KS_OK = 0,
    // The call can never work: a NULL, a number out of range, a call of the wrong kind of session.
    KS_ERR_MISUSE = 1,
    // A bug in Keystage. The session is retired.
    KS_ERR_INTERNAL = 2,
    // The session is closed.
    KS_ERR_CLOSED = 3,
    // The player lacks the right, or a hook said no.
    KS_ERR_DENIED = 4,
    // No such entity, player, save or stream.
    KS_ERR_NOT_FOUND = 5,
    // The name or id is taken.
    KS_ERR_EXISTS = 6,
    // A limit would be passed. The message names it.
    KS_ERR_LIMIT = 7,
    // Too much is waiting already. Try again in a later tick.
    KS_ERR_BUSY = 8,
    // The entity changed hands while the edit was on its way.
    KS_ERR_STALE = 9,
    // The request does not fit the scene as it is now.
    KS_ERR_CONFLICT = 10,
    // There is nothing to undo, redo, save or recover.
    KS_ERR_EMPTY = 11,
    // The name cannot be used for a save.
    KS_ERR_BAD_NAME = 12,
    // The session has no `dir`.
    KS_ERR_NO_DISK = 13,
    // The player must wait before saving again. The message says how long.
    KS_ERR_TOO_SOON = 14,
    // The player's saves would pass their quota.
    KS_ERR_QUOTA = 15,
    // The disk is full.
    KS_ERR_DISK_FULL = 16,
    // The disk or folder cannot be written.
    KS_ERR_READ_ONLY = 17,
    // Any other failure of the disk.
    KS_ERR_IO = 18,
    // Another session holds the journal.
    KS_ERR_LOCKED = 19,
    // A file or message fails its checks.
    KS_ERR_DAMAGED = 20,
    // A file is not an animation, or its text cannot be parsed.
    KS_ERR_FORMAT = 21,
    // A file or peer is from another version of Keystage.
    KS_ERR_VERSION = 22,
    // The other side is not connected, or went away.
    KS_ERR_DISCONNECTED = 23,
    // The server turned the join down.
    KS_ERR_REJECTED = 24,
    // The server holds another scene than the client's replica.
    KS_ERR_DIFFERENT_SCENE = 25,
    // Nothing happened for too long.
    KS_ERR_TIMEOUT = 26,
    // One side cancelled the stream.
    KS_ERR_CANCELLED = 27,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum ks_status ks_status;
#else
typedef int32_t ks_status;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// How grave a message is. Later versions may add higher numbers, which are less grave.
enum ks_log_level
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : int32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    // A bug in Keystage, or work that was lost with no call left to say so.
    KS_LOG_ERROR = 1,
    // A failure that Keystage carried on from.
    KS_LOG_WARNING = 2,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum ks_log_level ks_log_level;
#else
typedef int32_t ks_log_level;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// What a value is.
enum ks_kind
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : int32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    // No value: a missing key, or props that were never set.
    KS_KIND_NIL = 0,
    KS_KIND_BOOL = 1,
    // A `double`.
    KS_KIND_NUMBER = 2,
    // x, y and z.
    KS_KIND_VECTOR = 3,
    // Pitch, yaw and roll, in degrees.
    KS_KIND_ANGLE = 4,
    // x, y, z and w.
    KS_KIND_QUAT = 5,
    // Any bytes.
    KS_KIND_STRING = 6,
    // Values under integers and names.
    KS_KIND_TABLE = 7,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum ks_kind ks_kind;
#else
typedef int32_t ks_kind;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// What an event tells of. Pass over any kind that you do not know.
enum ks_event_kind
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : int32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    KS_EVENT_NONE = 0,
    // Keys were written or removed.
    KS_EVENT_KEYS = 1,
    // An entity was added to the scene, or came into view.
    KS_EVENT_SPAWNED = 2,
    // An entity was removed from the scene, or went out of view.
    KS_EVENT_DESPAWNED = 3,
    // An entity's name, props, parent or blends changed.
    KS_EVENT_CHANGED = 4,
    // The player, or nobody, now owns the entity.
    KS_EVENT_OWNER = 5,
    // An entity's grants or rooms changed.
    KS_EVENT_ACCESS = 6,
    // The player asks for an entity that has an owner.
    KS_EVENT_REQUEST = 7,
    // The player, or the server, now has authority over the entity.
    KS_EVENT_AUTHORITY = 8,
    // An entity's live state changed.
    KS_EVENT_STATE = 9,
    // An edit has landed.
    KS_EVENT_ACCEPTED = 10,
    // An edit was turned down.
    KS_EVENT_REFUSED = 11,
    // A player's client was let in, and is receiving the scene.
    KS_EVENT_JOINING = 12,
    // A player's client has all of the scene that it may see.
    KS_EVENT_JOINED = 13,
    // A player's link has ended.
    KS_EVENT_LEFT = 14,
    // A player was added, described afresh or removed.
    KS_EVENT_ROSTER = 15,
    // A player's presence or selection changed.
    KS_EVENT_PRESENCE = 16,
    // A player set the shared playback.
    KS_EVENT_PLAYBACK = 17,
    // A stream, or a piece of one, has come from a player or the server.
    KS_EVENT_STREAM = 18,
    // Long work has come further.
    KS_EVENT_PROGRESS = 19,
    // An autosave or an exit save is durable.
    KS_EVENT_SAVED = 20,
    // The journal holds the work of a run that did not close. See `ks_server_recover` and
    // `ks_server_dismiss_recovery`.
    KS_EVENT_RECOVERABLE = 21,
    // A failure that no request owns, such as an autosave's.
    KS_EVENT_ERROR = 22,
    // Work on files, or a stream, has ended.
    KS_EVENT_DONE = 23,
    // A file from a player or the server is whole on the disk.
    KS_EVENT_FILE = 24,
    // A server's stream or file has reached one of its targets, or has failed for them.
    KS_EVENT_DELIVERY = 25,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum ks_event_kind ks_event_kind;
#else
typedef int32_t ks_event_kind;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// Why something changed.
enum ks_cause
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : int32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    KS_CAUSE_NONE = 0,
    KS_CAUSE_SET = 1,
    KS_CAUSE_EASE = 2,
    KS_CAUSE_MOVE = 3,
    KS_CAUSE_COPY = 4,
    KS_CAUSE_DELETE = 5,
    KS_CAUSE_STRETCH = 6,
    KS_CAUSE_SMOOTH = 7,
    KS_CAUSE_OFFSET = 8,
    KS_CAUSE_BATCH = 9,
    KS_CAUSE_LOAD = 10,
    KS_CAUSE_UNDO = 11,
    KS_CAUSE_REDO = 12,
    KS_CAUSE_RECOVER = 13,
    // A replica caught up, and does not know who did what.
    KS_CAUSE_SYNC = 14,
    // A client took back an edit that the server refused.
    KS_CAUSE_ROLLBACK = 15,
    KS_CAUSE_SPAWN = 16,
    KS_CAUSE_DESPAWN = 17,
    KS_CAUSE_GRANT = 18,
    KS_CAUSE_TRANSFER = 19,
    KS_CAUSE_REQUEST = 20,
    KS_CAUSE_RELEASE = 21,
    KS_CAUSE_SUCCESSION = 22,
    // Its owner left, and nobody inherited it.
    KS_CAUSE_ABANDONED = 23,
    // It is still on the server, but no longer reaches this client.
    KS_CAUSE_HIDDEN = 24,
    // The server's host moved it to other rooms, or handed its authority over.
    KS_CAUSE_HOST = 25,
    KS_CAUSE_CORRECTION = 26,
    // The player who had authority left.
    KS_CAUSE_LEFT = 27,
    KS_CAUSE_REVERSE = 28,
    KS_CAUSE_REDUCE = 29,
    // It is too far from the player's sphere of interest to reach their client.
    KS_CAUSE_OUT_OF_RANGE = 30,
    // The player who had authority lost the right to it.
    KS_CAUSE_DENIED = 31,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum ks_cause ks_cause;
#else
typedef int32_t ks_cause;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// Work that takes a while.
enum ks_activity
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : int32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    KS_ACTIVITY_NONE = 0,
    KS_ACTIVITY_JOIN = 1,
    KS_ACTIVITY_STREAM = 2,
    KS_ACTIVITY_SAVE = 3,
    KS_ACTIVITY_LOAD = 4,
    KS_ACTIVITY_EXPORT = 5,
    KS_ACTIVITY_IMPORT = 6,
    KS_ACTIVITY_LIST_SAVES = 7,
    KS_ACTIVITY_SAVE_INFO = 8,
    KS_ACTIVITY_DELETE_SAVE = 9,
    KS_ACTIVITY_AUTOSAVE = 10,
    KS_ACTIVITY_EXIT_SAVE = 11,
    KS_ACTIVITY_RECOVER = 12,
    KS_ACTIVITY_DISMISS_RECOVERY = 13,
    KS_ACTIVITY_SHARE_SAVE = 14,
    KS_ACTIVITY_FILE = 15,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum ks_activity ks_activity;
#else
typedef int32_t ks_activity;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// How a track gets from key to key.
enum ks_blend
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : int32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    // Numbers and vectors go straight, rotations take the shortest way, and everything else holds.
    KS_BLEND_LINEAR = 0,
    // Holds each key until the next.
    KS_BLEND_STEP = 1,
    // A smooth curve through the keys, which overshoots none of them.
    KS_BLEND_CUBIC = 2,
    // A key fires when the playhead crosses it, and is never held.
    KS_BLEND_EVENT = 3,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum ks_blend ks_blend;
#else
typedef int32_t ks_blend;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// What made a version.
enum ks_version_kind
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : int32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    KS_VERSION_OF_SAVE = 1,
    KS_VERSION_OF_AUTOSAVE = 2,
    KS_VERSION_OF_EXIT_SAVE = 3,
    KS_VERSION_OF_MARK = 4,
    // The last state of one run of the server.
    KS_VERSION_OF_RUN = 5,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum ks_version_kind ks_version_kind;
#else
typedef int32_t ks_version_kind;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// A player's standing on the server.
enum ks_role
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : int32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    KS_ROLE_USER = 1,
    // Inherits what nobody else does, if the option `admin_inherits` is on.
    KS_ROLE_ADMIN = 2,
    // May do anything.
    KS_ROLE_SUPERADMIN = 3,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum ks_role ks_role;
#else
typedef int32_t ks_role;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// Whether an entity reaches a player who may view it.
enum ks_visibility
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : int32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    // If they share a room, or it is in none.
    KS_VISIBLE_BY_ROOMS = 0,
    KS_VISIBLE_ALWAYS = 1,
    KS_VISIBLE_NEVER = 2,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum ks_visibility ks_visibility;
#else
typedef int32_t ks_visibility;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// How far a client has come.
enum ks_client_phase
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : int32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    // Waiting for the server to answer, for the first time or again.
    KS_CLIENT_CONNECTING = 1,
    // Welcomed, and receiving the scene.
    KS_CLIENT_JOINING = 2,
    KS_CLIENT_LIVE = 3,
    // Closed by the host, or turned away by the server.
    KS_CLIENT_CLOSED = 4,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum ks_client_phase ks_client_phase;
#else
typedef int32_t ks_client_phase;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// What a hook is asked. None is asked about `KS_HOST`.
enum ks_hook
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : int32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    // May `player`'s client join?
    KS_HOOK_CAN_JOIN = 1,
    // May `player` select `entity`?
    KS_HOOK_CAN_SELECT = 2,
    // May `player` write or remove the key of `entity` on `track` at `frame`?
    KS_HOOK_CAN_KEYFRAME = 3,
    // May `player` load `name`? An import has no name.
    KS_HOOK_CAN_LOAD = 4,
    // May `player` save `name`? An export has no name.
    KS_HOOK_CAN_SAVE = 5,
    // May `player` inherit from `owner`, as a friend or a group's admin?
    KS_HOOK_IS_FRIEND = 6,
    // May `player` give `entity` this `state`?
    KS_HOOK_VALIDATE_STATE = 7,
    // May `player` set the shared playback to `state`?
    KS_HOOK_CAN_SET_PLAYBACK = 8,
    // May `player` take the authority over `entity`?
    KS_HOOK_CAN_TAKE_AUTHORITY = 9,
    // May `player` add `entity` with these `props` and this `parent`, or change it to have them?
    KS_HOOK_CAN_SPAWN = 10,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum ks_hook ks_hook;
#else
typedef int32_t ks_hook;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// A hook's answer. Any other number refuses.
enum ks_verdict
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : int32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    // No opinion, which allows everything but a friendship.
    KS_ABSTAIN = 0,
    KS_ALLOW = 1,
    KS_REFUSE = 2,
    // From `KS_HOOK_CAN_JOIN`: `ks_server_answer_join` will say. From any other hook it refuses.
    KS_LATER = 3,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum ks_verdict ks_verdict;
#else
typedef int32_t ks_verdict;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// How keys are smoothed.
enum ks_smoothing
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : int32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    // As in Stop Motion Helper: a key gives way to the poses one frame before and after it.
    KS_SMOOTH_CORNERS = 0,
    // A key moves halfway to the line between its neighbours. This calms a recording's jitter.
    KS_SMOOTH_AVERAGE = 1,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum ks_smoothing ks_smoothing;
#else
typedef int32_t ks_smoothing;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// What a player may do with an entity. Each brings `KS_RIGHT_VIEW` with it.
enum ks_right
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : int32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    KS_RIGHT_VIEW = 1,
    KS_RIGHT_PLAY = 2,
    KS_RIGHT_RECORD = 4,
    KS_RIGHT_SAVE = 8,
    KS_RIGHT_MANAGE = 16,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum ks_right ks_right;
#else
typedef int32_t ks_right;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// What a joint's pose is relative to.
enum ks_space
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : int32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    // The joint's parent.
    KS_SPACE_LOCAL = 0,
    // The entity.
    KS_SPACE_MODEL = 1,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum ks_space ks_space;
#else
typedef int32_t ks_space;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// A kind of file.
enum ks_format
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : int32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    // `NAME.dat`.
    KS_FORMAT_NATIVE = 0,
    // `NAME.txt`, as Stop Motion Helper 2.x writes it.
    KS_FORMAT_SMH_2 = 2,
    KS_FORMAT_SMH_3 = 3,
    KS_FORMAT_SMH_4 = 4,
    // `NAME.glb`: glTF 2.0, as one binary file.
    KS_FORMAT_GLB = 5,
    // `NAME.gltf`: the same, as one file of JSON.
    KS_FORMAT_GLTF = 6,
    // `NAME.bvh`: motion capture of one entity.
    KS_FORMAT_BVH = 7,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum ks_format ks_format;
#else
typedef int32_t ks_format;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// Whose disk a save goes to.
enum ks_save_to
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : int32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    KS_TO_SERVER = 1,
    KS_TO_PLAYER = 2,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum ks_save_to ks_save_to;
#else
typedef int32_t ks_save_to;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// Makes values, one after another. Inside a table, a name or an index goes before each value. Entries come in
// any order, and of two in the same place the later wins.
//
// After a failure every call gives that failure until `ks_builder_finish`, so it is enough to check that one.
typedef struct ks_builder ks_builder;

// Plays one entity into your floats, in one call for each frame. It holds no part of the scene, so every sample is of
// the entity as it is then. Use it on its session's thread.
typedef struct ks_sampler ks_sampler;

// A server or a client.
typedef struct ks_session ks_session;

// Holds one value, or nil. A call that reads a value refills one of these, and a call that takes one shares
// its content, so neither copies any and a few can serve a whole program.
typedef struct ks_value ks_value;

// Runs on any thread, Keystage's own too, and maybe on several at once. It must not call Keystage. The message is
// one line with no newline, and lasts until the function returns.
typedef void (*ks_log_fn)(void *user, ks_log_level level, const char *message);

// One part of a value. Parts are numbered in reading order: a table, then its entries under integers
// ascending, then those under names by their bytes. To visit the entries of `table`:
//
// ```c
// for (uint32_t part = table.part + 1; part < table.end; part = entry.end)
//     ks_value_read(value, part, &entry);
// ```
//
// `name` and `string` do not end in a NUL, and last until the value is changed or freed.
typedef struct {
    ks_kind kind;
    uint32_t part;
    // The first part that is not inside this one.
    uint32_t end;
    bool boolean;
    double number;
    // The components of a vector, an angle or a quaternion.
    float floats[4];
    const char *string;
    size_t string_size;
    // The name under which it sits in its table, or NULL if that is `index`.
    const char *name;
    size_t name_size;
    int64_t index;
} ks_item;

// Names an edit, a stream or a piece of work on files in the event that ends it. 0 is none.
typedef uint64_t ks_request;

// An entity's id. It is never reused within a scene, and 0 is none.
typedef uint64_t ks_entity;

// A place on the timeline.
typedef int32_t ks_frame;

// Frames, with both ends included.
typedef struct {
    ks_frame from;
    ks_frame to;
} ks_range;

// An entity of the scene, and its name in a file.
typedef struct {
    const char *name;
    ks_entity entity;
} ks_named_entity;

// A save or a folder in a listing.
typedef struct {
    // What to ask for to get this very one.
    const char *name;
    const char *path;
    // NULL if it has none.
    const char *owner;
    bool folder;
    // Whether it held something hidden when it was made. A client is not told, and finds this false.
    bool is_private;
    uint64_t bytes;
    // In seconds since 1970.
    double modified;
    uint64_t reserved[2];
} ks_save_entry;

// A track of an entity, in the scene or in a save.
typedef struct {
    const char *name;
    uint64_t key_count;
    ks_blend blend;
    // The first keyed frame and the last, if there are keys.
    ks_range range;
    bool loops;
    // Whether each part of each joint blends between its own keys.
    bool per_joint;
    uint8_t reserved[6];
} ks_track_info;

// An entity in a save.
typedef struct {
    const char *name;
    // Its parent's name, or NULL.
    const char *parent;
    // NULL if it has none.
    const ks_value *props;
    const ks_track_info *tracks;
    size_t track_count;
    uint64_t reserved[2];
} ks_saved_entity;

// One hash of a scene's names, props, rigs, parents, track settings and keys, the same on every platform.
typedef struct {
    // 32 hexadecimal digits and a NUL.
    char text[33];
} ks_digest;

// What a save holds.
typedef struct {
    // NULL if it has none.
    const char *owner;
    // Ascending by name.
    const ks_saved_entity *entities;
    size_t entity_count;
    // The most that a number may be off by. 0 is lossless.
    double precision;
    // Of the format. A file of Stop Motion Helper's has 0.
    uint32_t version;
    // Of the scene as it loads.
    ks_digest digest;
} ks_save_info;

// A version in a listing.
typedef struct {
    uint64_t version;
    // In seconds since 1970.
    double time;
    uint64_t entities;
    uint64_t keys;
    // The name that it was saved under, or NULL.
    const char *save;
    // Who saved or marked it, or NULL.
    const char *player;
    // NULL unless it is a mark.
    const char *label;
    ks_version_kind what;
    uint64_t reserved[2];
} ks_version_entry;

// How a file ended for one target.
typedef struct {
    // The bytes that they had already, and that did not travel.
    uint64_t spared;
    // NULL is the server.
    const char *player;
    // NULL if they have the file.
    const char *message;
    ks_status status;
    uint64_t reserved[2];
} ks_delivery;

// What came of a request. Each call says which fields its result has, and the rest are NULL or 0.
typedef struct {
    // The size of the file, of `data` or of the stream.
    uint64_t bytes;
    // Relative to `dir`.
    const char *path;
    const uint8_t *data;
    // What a format could not hold, a damaged file had lost, or a listing left out.
    const char *const *warnings;
    size_t warning_count;
    const ks_named_entity *entities;
    size_t entity_count;
    const ks_save_entry *saves;
    size_t save_count;
    const ks_save_info *info;
    const ks_version_entry *versions;
    size_t version_count;
    // The number of a version that was marked.
    uint64_t version;
    // How a file ended for each of its targets.
    const ks_delivery *deliveries;
    size_t delivery_count;
} ks_result;

// Something that happened. Its kind says which fields it has, and the rest are NULL or 0.
//
// - `KEYS`: `entity`, `tracks`, `range`, `player`, `cause`.
// - `SPAWNED` to `STATE`: `entity`, `player`, `cause`.
// - `ACCEPTED`, `REFUSED`: `request`, `player`, and for a refusal `status` and `message`.
// - `JOINING` to `PLAYBACK`: `player`, and for `LEFT` `status` and `message`.
// - `STREAM`: `player`, `channel`, `data`, `size`, `offset`, `total`.
// - `PROGRESS`: `what`, `done`, `total`, and where they apply `request`, `player` and `channel`. A file has
//   `spared` too, and a `result` with its `path`.
// - `SAVED`: `what`, `player`, and a `result` with `path` and `bytes`.
// - `ERROR`: `status`, `message`, `player`.
// - `DONE`: `request`, `status`, and a `result` or else a `message`.
// - `FILE`: `player`, and a `result` with `path` and `bytes`.
// - `DELIVERY`: `request`, `player`, `status`, and `spared` or else a `message`.
typedef struct {
    ks_event_kind kind;
    ks_status status;
    ks_cause cause;
    ks_activity what;
    ks_request request;
    ks_entity entity;
    ks_range range;
    // Where `data` starts within its stream.
    uint64_t offset;
    // With `total`: in bytes for a stream or a file, and otherwise in a unit of the work's own.
    uint64_t done;
    uint64_t total;
    // NULL if it is the server, nobody, or not known.
    const char *player;
    const char *message;
    const char *const *tracks;
    size_t track_count;
    const char *channel;
    const uint8_t *data;
    size_t size;
    const ks_result *result;
    // The bytes of a file that its receiver had already.
    uint64_t spared;
    uint64_t reserved[3];
} ks_event;

// One option, under its name in Lua. Write it with `KS_NUMBER`, `KS_FLAG` or `KS_TEXT`.
typedef struct {
    const char *name;
    // `KS_KIND_NUMBER`, `KS_KIND_BOOL` (true unless `number` is 0) or `KS_KIND_STRING`.
    ks_kind kind;
    double number;
    const char *text;
} ks_option;

// Carries one message to a peer, which must pass it to its `receive`. On a client, `player` is NULL.
//
// A `reliable` message must arrive once and in order. Return false if there is no room for it now, and it is
// offered again in a later tick. `data` lasts until this returns.
typedef bool (*ks_send_fn)(void *user, const char *player, const uint8_t *data, size_t size, bool reliable);

// How to start a session. The link's fields govern what this end sends.
typedef struct {
    size_t size;
    // A client needs one. A server with none has local players only.
    ks_send_fn send;
    // Passed to `send`.
    void *user;
    // The folder for saves. With none, the session has no disk.
    const char *dir;
    // On a server: insists on a journal, and so on a `dir`. A server with a `dir` keeps one anyway, unless the
    // named option `journal` is false.
    bool journal;
    // Whether every byte sent must be printable ASCII.
    bool text_safe;
    // The bytes in one reliable message, at least 64. Default 16,384.
    uint32_t max_message;
    // The bytes in one unreliable message. By default there is no such channel.
    uint32_t max_unreliable;
    // The reliable bytes that may be on their way to one peer. Default 65,536.
    uint32_t window;
    // The rate to each peer. Default 48,000.
    double bytes_per_second;
    // The seconds after which a tick starts no more work. Default 0.0005, or up to 0.0009 while peers wait.
    double tick_budget;
    // Any option at all, applied after the fields above. Here a zero is a zero.
    const ks_option *options;
    size_t option_count;
} ks_session_desc;

// Describes a player. In `ks_server_set_player`, what is left out stays as it is.
typedef struct {
    size_t size;
    // What messages call them. By default, their id.
    const char *name;
    // By default, a user.
    ks_role role;
} ks_player_desc;

// What does not apply to the hook is NULL or 0. It all lasts until the hook returns.
typedef struct {
    ks_hook hook;
    ks_frame frame;
    ks_entity entity;
    ks_session *session;
    const char *player;
    const char *track;
    const char *name;
    const char *owner;
    // Change this to alter the state. Making it nil refuses.
    ks_value *state;
    // Write here why you refuse, for the player to read.
    char reason[512];
    // For `KS_HOOK_CAN_SPAWN`, which may change it as it might `state`. It is nil if the entity would have none.
    ks_value *props;
    // The parent that it would have.
    ks_entity parent;
} ks_question;

// Runs inside a tick, or inside the local call that it is asked about. It may call the API.
typedef ks_verdict (*ks_hook_fn)(void *user, ks_question *question);

// How a stream travels.
typedef struct {
    size_t size;
    // The seconds that it may wait with nothing moving. By default, twice the session's `timeout`.
    double timeout;
    // Whether the receiver gets it piece by piece instead of whole.
    bool pieces;
    // On a client: whether it goes on to every peer, the sender included, and ends on all in the same order.
    // The server needs its option `relay`, and never relays a channel that starts with `keystage/`.
    bool to_all;
} ks_stream_desc;

// How a file is sent.
typedef struct {
    size_t size;
    // Its name in the receiver's folder. By default, the name that it has here.
    const char *save_as;
    // The seconds that it may wait for a target with nothing moving. By default, twice the session's `timeout`.
    double timeout;
} ks_send_file_desc;

// One step of another player's that left some of an owner's entities with fewer keys.
typedef struct {
    // For `ks_player_take_back`. Higher for each later one.
    uint64_t number;
    // Who deleted the keys.
    const char *player;
    const ks_entity *entities;
    size_t entity_count;
    // The first frame that the step changed on those entities.
    ks_frame from;
    // The last such frame.
    ks_frame to;
} ks_deletion;

// A new entity.
typedef struct {
    size_t size;
    // Default "entity". A name that is taken gains a counter.
    const char *name;
    // Whatever the host needs to make the object again, such as its model.
    const ks_value *props;
    ks_entity parent;
    // Its first live state, which peers have by the time they hear of it.
    const ks_value *state;
} ks_spawn_desc;

// Each side is from 0 to 1, or `KS_KEEP`. NULL keeps both.
typedef struct {
    // The share of the way from the previous key that is spent slowing down.
    double ease_in;
    // The share of the way to the next key that is spent speeding up.
    double ease_out;
} ks_ease;

// One track's part of a pose.
typedef struct {
    const char *track;
    const ks_value *value;
} ks_track_value;

// Where a joint is.
typedef struct {
    float position[3];
    // A quaternion: x, y, z and w.
    float rotation[4];
    float scale[3];
} ks_joint_pose;

// One joint of a rig.
typedef struct {
    // At most 200 bytes.
    const char *name;
    // The name of another joint, listed before or after this one, or NULL.
    const char *parent;
    // Its pose, relative to its parent, in every part that has no key. NULL is no move, no turn and a scale of 1.
    const ks_joint_pose *rest;
} ks_joint;

// An entity's frame rate and skeleton.
typedef struct {
    size_t size;
    // Frames in a second. 0 leaves it unsaid.
    double frame_rate;
    // At most 4,096.
    const ks_joint *joints;
    size_t joint_count;
} ks_rig;

// A joint in a selection, a filter or a grant.
typedef struct {
    // NULL for a joint that goes by `index`, as Stop Motion Helper's bones do.
    const char *name;
    int64_t index;
} ks_joint_id;

// Some of an entity's keys. A part that is NULL means all, so a NULL selection is every key.
typedef struct {
    size_t size;
    const char *const *tracks;
    size_t track_count;
    // Give this or `frames`.
    const ks_range *range;
    const ks_frame *frames;
    size_t frame_count;
    // Only these joints, and so only per-joint tracks.
    const ks_joint_id *joints;
    size_t joint_count;
} ks_selection;

// Where keys go. They move together, and replace any that they land on.
typedef struct {
    size_t size;
    // Added to each frame. Give this or `to`.
    ks_frame by;
    // One frame for each of the selection's `frames`, or else for each selected frame that has a key, ascending.
    const ks_frame *to;
    size_t to_count;
} ks_destination;

// Moves frame `f` to `origin + floor((f - origin) * scale)`. Of keys that land together, the earliest stays.
typedef struct {
    size_t size;
    // Above 0. It has no default.
    double scale;
    // By default, the first selected frame.
    const ks_frame *origin;
} ks_stretch_desc;

// How much to smooth, and how.
typedef struct {
    size_t size;
    ks_smoothing method;
    // At most 100. Default 1.
    uint32_t passes;
} ks_smooth_desc;

// How far a take may stray from the original on any whole frame, when its keys are reduced.
typedef struct {
    size_t size;
    // The most that a number may change by, and that a vector or a rig's joint may move in model space.
    double error;
    // The most that a rotation outside a rig may turn by. By default, `error` taken as degrees.
    double degrees;
    // `error` also holds for the points this far from each joint along its own axes. By default, the mean length
    // of the rig's bones at rest, and at least 1.
    double reach;
} ks_reduce_desc;

// A rigid move of the points and rotations in values, and a shift of their numbers.
typedef struct {
    size_t size;
    // Added to vectors, after the turn.
    float move[3];
    // Turns vectors about `pivot`, and rotations with them. Give this or `turn_quat`.
    float turn_angle[3];
    float turn_quat[4];
    float pivot[3];
    // Added to numbers.
    double add;
    // The fields that change, at any depth: by default, `Pos` and `Ang`. A value that is no table always does.
    const char *const *fields;
    size_t field_count;
} ks_offset_desc;

// One player's rights to one entity. The limits bind recording, and NULL is no limit.
typedef struct {
    size_t size;
    // `ks_right`s, joined with `|`. With none, the entity is hidden from the player.
    uint32_t rights;
    // Whether they may change only keys of their own making.
    bool own_keys;
    const char *const *tracks;
    size_t track_count;
    const ks_range *range;
    // Only these joints, and so only per-joint tracks.
    const ks_joint_id *joints;
    size_t joint_count;
} ks_grant;

// What happens to the entities that a player comes to own.
typedef struct {
    size_t size;
    // Granted to the allowlist, or to everyone if there is none.
    const ks_grant *rights;
    // With no `rights`, these players may play, record and save.
    const char *const *allowlist;
    size_t allowlist_count;
    // The first choice of heir.
    const char *successor;
} ks_defaults;

// Which entities to list. What is left out means all.
typedef struct {
    size_t size;
    const char *owner;
    // Only higher ids. For the next page, pass the last id of this one.
    ks_entity after;
    size_t limit;
    // Only this entity's children.
    ks_entity parent;
} ks_entity_filter;

// A grant on an entity.
typedef struct {
    // A player's id, or `KS_EVERYONE`.
    const char *player;
    const ks_grant *grant;
} ks_grant_info;

// An entity, without its keys.
typedef struct {
    ks_entity id;
    ks_entity parent;
    // Rises with every change of owner.
    uint64_t epoch;
    uint64_t key_count;
    // The first keyed frame and the last, if there are keys.
    ks_range range;
    const char *name;
    // NULL if it has none.
    const char *owner;
    // Who sets its live state. NULL is the server.
    const char *authority;
    // NULL if it has none.
    const ks_value *props;
    // Ascending by name.
    const ks_track_info *tracks;
    size_t track_count;
    const ks_grant_info *grants;
    size_t grant_count;
    const char *const *rooms;
    size_t room_count;
    // NULL if it has none.
    const ks_rig *rig;
} ks_entity_info;

// A player who is present.
typedef struct {
    const char *id;
    const char *name;
    ks_role role;
    // Whether their client has joined.
    bool linked;
    // Whether that client is a lite peer, which holds no scene.
    bool lite;
    const ks_entity *selection;
    size_t selection_count;
} ks_player_info;

// A session's figures. Those of the link are totals over all peers.
typedef struct {
    uint64_t entities;
    uint64_t players;
    // The bytes that count under `max_memory`.
    uint64_t memory;
    // Edits that have been neither accepted nor refused.
    uint64_t pending_edits;
    // Work on files, and streams, that have not ended.
    uint64_t pending_tasks;
    // Events that wait for a tick.
    uint64_t pending_events;
    // Entities, live states and answers that peers are still owed.
    uint64_t pending_updates;
    uint64_t bytes_sent;
    uint64_t bytes_received;
    uint64_t messages_sent;
    uint64_t messages_received;
    // Unacknowledged messages and unfinished streams.
    uint64_t bytes_queued;
    // In seconds, callbacks included.
    double longest_tick;
} ks_stats;

// A key.
typedef struct {
    ks_frame frame;
    double ease_in;
    double ease_out;
    const char *track;
    const char *author;
    // Set only by `events_between`.
    const ks_value *value;
    uint64_t reserved[1];
} ks_key;

// Which keys to list. What is left out means all.
typedef struct {
    size_t size;
    const char *const *tracks;
    size_t track_count;
    const ks_range *range;
    // At the range's first frame, only tracks that sort after this. For the next page, start the range at the
    // last key's frame and pass its track.
    const char *after_track;
    // It may be passed, since the keys of a per-joint track on one frame are never cut apart.
    size_t limit;
    // Only these joints, and so only per-joint tracks.
    const ks_joint_id *joints;
    size_t joint_count;
} ks_key_filter;

// The keys on either side of a moment. On a key, or beyond either end of the track, both are one key.
typedef struct {
    // False if the track has no keys.
    bool found;
    ks_frame previous;
    ks_frame next;
    // How far the value has come from one to the other, after easing.
    double fraction;
} ks_neighbors;

// Whose event keys fire for a player, besides their own.
typedef struct {
    size_t size;
    bool everyone;
    const char *const *players;
    size_t player_count;
} ks_trust;

// What a sampler writes. The default is the rig's joints, in local space.
typedef struct {
    size_t size;
    ks_space space;
    bool skip_joints;
    // The tracks whose floats follow the joints', in this order. NULL is none.
    const char *const *tracks;
    size_t track_count;
} ks_sampler_desc;

// What a sample's floats are.
typedef struct {
    // A hash of the rig and of each track's shape. While it stays the same, so does the meaning of every float.
    uint64_t id;
    size_t float_count;
    // How many joints the floats begin with, in the rig's order.
    size_t joint_count;
} ks_layout;

// What goes into a file, and how. An export takes neither `to`, `no_overwrite` nor `append`.
typedef struct {
    size_t size;
    // By default, all that the player may save.
    const ks_entity *entities;
    size_t entity_count;
    // The most that a number may be off by. By default a save is lossless.
    double precision;
    ks_format format;
    // By default the server's disk, if the server allows that.
    ks_save_to to;
    // Whether a save of that name gives `KS_ERR_EXISTS`. Another player's is never overwritten.
    bool no_overwrite;
    // Whether to keep those of the file's entities whose names are not among the new ones.
    bool append;
    // For glTF and BVH: the frames in a second of entities whose rig does not say. By default 30.
    double frame_rate;
    // For glTF and BVH: multiplies every position.
    double scale;
    // For glTF: the name to give the animation.
    const char *animation;
} ks_save_desc;

// What to take from a file, and where to put it.
typedef struct {
    size_t size;
    // The names, in the file, of the entities to load. By default, all.
    const char *const *only;
    size_t only_count;
    // Takes the keys of the one entity that is loaded, or else of its namesake. Give this or `onto_named`.
    ks_entity onto;
    // Each takes the keys of the file's entity of that name. The file's others are added as usual.
    const ks_named_entity *onto_named;
    size_t onto_named_count;
    // Applied to every key.
    const ks_offset_desc *offset;
    // Added to every frame.
    ks_frame offset_frames;
    // Whether an entity that is loaded onto loses its own keys first.
    bool replace;
    // Whether to load what is intact of a damaged file.
    bool salvage;
    // Ignored.
    uint8_t reserved[2];
    // Whether the file's event keys become the player's own, and so fire for them.
    bool trust;
    // The file's frames to load, before any offset. With `replace`, only those are replaced. By default, all.
    const ks_range *frames;
    // For glTF and BVH: the frames in a second to resample to. By default, those that the file has its keys on.
    double frame_rate;
    // For glTF and BVH: multiplies every position.
    double scale;
    // For glTF: the name of the animation to load. By default, the first.
    const char *animation;
} ks_load_desc;

// What another player may do with a save. With neither, it is no longer shared with them.
typedef struct {
    size_t size;
    // Whether they may open it even if it holds hidden work.
    bool read;
    // Whether they may overwrite it. It stays its owner's.
    bool write;
} ks_share_desc;

// Which versions to list. A field that is NULL or 0 lets all through.
typedef struct {
    size_t size;
    // The name that they were saved under.
    const char *save;
    // The name of an entity that they hold.
    const char *entity;
    // Only versions with lower numbers.
    uint64_t before;
    uint64_t limit;
} ks_versions_desc;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The library's `KS_ABI_VERSION`. A program works with any library whose version is at least its header's.
uint32_t ks_abi_version(void);

// The library's `KS_VERSION`, to show to people. It is `ks_abi_version` that says whether a program will work.
const char *ks_version(void);

// Sets the one function in the process that hears what no status or event can report. With NULL, as at the start,
// errors go to stderr. Once this returns, the earlier function is not running and is never called again.
ks_status ks_set_log(ks_log_fn function, void *user);

// A sentence about the last call that failed on this thread, fit to show to a player. The pointer is good for
// as long as the thread is, and the next failure there replaces the text.
const char *ks_last_error(void);

// The permanent name of a status, which is the code that Lua sees: "ok", "denied", "not_found" and so on.
// A number that is no status gives "unknown".
const char *ks_status_name(ks_status status);

// Makes a builder. It belongs to no session: each holds a value to its own limits when it is given one.
ks_status ks_builder_new(ks_builder **out_builder);

// NULL is allowed.
void ks_builder_free(ks_builder *builder);

// Adds a boolean.
ks_status ks_builder_bool(ks_builder *builder, bool boolean);

// Adds a number.
ks_status ks_builder_number(ks_builder *builder, double number);

// Adds a vector.
ks_status ks_builder_vector(ks_builder *builder, float x, float y, float z);

// Adds an angle, in degrees about y, z and x. Roll is applied first, as in the Source engine.
ks_status ks_builder_angle(ks_builder *builder, float pitch, float yaw, float roll);

// Adds a quaternion.
ks_status ks_builder_quat(ks_builder *builder, float x, float y, float z, float w);

// Adds a string of any bytes.
ks_status ks_builder_string(ks_builder *builder, const void *data, size_t size);

// Adds a copy of one part of another value, with all that is inside it.
ks_status ks_builder_copy(ks_builder *builder, const ks_value *value, uint32_t part);

// Opens a table.
ks_status ks_builder_begin_table(ks_builder *builder);

// Puts the next value under a name.
ks_status ks_builder_field(ks_builder *builder, const char *name);

// Puts the next value under a name of any bytes, such as a `ks_item`'s.
ks_status ks_builder_field_bytes(ks_builder *builder, const void *name, size_t size);

// Puts the next value under an integer.
ks_status ks_builder_index(ks_builder *builder, int64_t index);

// Closes the innermost table.
ks_status ks_builder_end_table(ks_builder *builder);

// Puts the value in `into`. The builder is then ready for another, even after a failure.
ks_status ks_builder_finish(ks_builder *builder, ks_value *into);

// Makes a value that is nil.
ks_status ks_value_new(ks_value **out_value);

// Frees what `ks_value_new` made. NULL is allowed.
void ks_value_free(ks_value *value);

// Makes `into` equal to `value`, or nil if that is NULL. Use it to keep a value that a session lent.
ks_status ks_value_copy(const ks_value *value, ks_value *into);

// Compares content, bit for bit: -0 differs from 0, and NaN equals NaN. NULL counts as nil.
ks_status ks_value_equal(const ks_value *a, const ks_value *b, bool *out_equal);

// Reads one part. The `KS_ROOT` of nil has the kind `KS_KIND_NIL`.
ks_status ks_value_read(const ks_value *value, uint32_t part, ks_item *out_item);

// Reads the entry of part `table` that has a name, or gives `KS_ERR_NOT_FOUND`.
ks_status ks_value_field(const ks_value *value, uint32_t table, const char *name, ks_item *out_item);

// Reads the entry of part `table` that is under an integer, or gives `KS_ERR_NOT_FOUND`.
ks_status ks_value_index(const ks_value *value, uint32_t table, int64_t index, ks_item *out_item);

// Copies out every number, component and boolean (as 0 or 1) in reading order. Numbers are rounded to `float`.
//
// With NULL for `out_floats` it only counts them. Too small a `capacity` is `KS_ERR_LIMIT`. Nil has none.
ks_status ks_value_get_floats(const ks_value *value, float *out_floats, size_t capacity, size_t *out_count);

// Replaces all that `ks_value_get_floats` gives, and keeps the value's tables, names and strings. Build a pose
// once, then refill it this way for each frame.
ks_status ks_value_set_floats(ks_value *value, const float *floats, size_t count);

// Where a part's floats begin among those of `ks_value_get_floats`.
ks_status ks_value_float_offset(const ks_value *value, uint32_t part, size_t *out_offset);

// A hash of all but the floats, or 0 for nil. While it stays the same, so do part numbers and offsets.
ks_status ks_value_shape(const ks_value *value, uint64_t *out_shape);

// Does the session's work, sends its messages and gathers its events, until `tick_budget` is spent. Call it
// every frame, with any clock in seconds. All that the session lent before is gone.
//
// From a callback it is `KS_ERR_BUSY`, and takes nothing back. After a close it gathers the last events and
// gives `KS_ERR_CLOSED`.
ks_status ks_session_tick(ks_session *session, double now);

// The events of the last tick, in order. Any call but a tick or a free may be made while walking them.
ks_status ks_session_events(ks_session *session, const ks_event **out_events, size_t *out_count);

// Stops making events of one kind, which saves their cost. All start on, and `KS_EVENT_DONE` stays on.
ks_status ks_session_off(ks_session *session, ks_event_kind kind);

// Makes events of one kind again.
ks_status ks_session_on(ks_session *session, ks_event_kind kind);

// Changes options of a running session: all of them, or none.
ks_status ks_session_configure(ks_session *session, const ks_option *options, size_t count);

// Autosaves the scene, makes the other saves, says goodbye through `send` and ends the threads.
// This waits for the disk, up to `close_timeout`. A failure's message lists what is unsaved.
//
// From a callback, the close happens as the outermost call returns, and its failure is a `KS_EVENT_ERROR`.
ks_status ks_session_close(ks_session *session);

// Frees a session, after closing it with no goodbyes if it is open. No callback runs from now on. NULL is allowed.
//
// The library may be unloaded once every session is freed. If a thread is stuck on the disk, it stays in memory.
void ks_session_free(ks_session *session);

// Starts a server.
ks_status ks_server_new(const ks_session_desc *desc, ks_session **out_session);

// Makes a player present, under an id that the host vouches for and that is the same on their next visit.
// The server can act for them at once, and their client can join.
ks_status ks_server_add_player(ks_session *session, const char *player, const ks_player_desc *desc);

// Changes a player's name or role.
ks_status ks_server_set_player(ks_session *session, const char *player, const ks_player_desc *desc);

// Drops a player's link. What they own passes on after `grace` seconds, unless they are added again.
ks_status ks_server_remove_player(ks_session *session, const char *player);

// Queues one message from a player's client, for the next tick.
ks_status ks_server_receive(ks_session *session, const char *player, const void *data, size_t size);

// Puts an entity in rooms, so that it reaches only players in one of them. With none it reaches everyone.
ks_status ks_server_set_rooms(ks_session *session, ks_entity entity, const char *const *rooms, size_t count);

// Says which rooms a player is in.
ks_status ks_server_set_player_rooms(ks_session *session, const char *player, const char *const *rooms, size_t count);

// Shows or hides an entity for one player, whatever the rooms.
ks_status ks_server_set_visible(ks_session *session, ks_entity entity, const char *player, ks_visibility visibility);

// Checks a player's replica against the scene, or everyone's with NULL, and sends what differs.
ks_status ks_server_resync(ks_session *session, const char *player);

// Brings back the entities, ids, owners and grants of a run that did not close. Ends in a `KS_EVENT_DONE` whose
// result has `entities` and `warnings`.
ks_status ks_server_recover(ks_session *session, ks_request *out_request);

// Stops offering the crashed run that `ks_server_recover` would bring back. Ends in a `KS_EVENT_DONE`.
ks_status ks_server_dismiss_recovery(ks_session *session, ks_request *out_request);

// Starts a client, which says hello in its first tick.
ks_status ks_client_new(const ks_session_desc *desc, ks_session **out_session);

// Queues one message from the server, for the next tick.
ks_status ks_client_receive(ks_session *session, const void *data, size_t size);

// This works after a close too.
ks_status ks_client_state(ks_session *session, ks_client_phase *out_phase);

// Checks the replica against the server's scene, and fetches what differs.
//
// After `KS_ERR_DIFFERENT_SCENE` the replica may be the last copy, so it is dropped only if `accept` is true.
ks_status ks_client_resync(ks_session *session, bool accept);

// Sets the one function that answers a hook, or removes it with NULL.
ks_status ks_server_hook(ks_session *session, ks_hook hook, ks_hook_fn function, void *user);

// Answers a join for which the hook said `KS_LATER`. `reason` is for a refusal, and may be NULL.
ks_status ks_server_answer_join(ks_session *session, const char *player, bool allow, const char *reason);

// Sends bytes to players, who get a `KS_EVENT_STREAM`. Streams arrive in order within a channel. Ends in a
// `KS_EVENT_DONE` whose result has `bytes`, once every target has it all. Each target's end is a
// `KS_EVENT_DELIVERY`.
ks_status ks_server_stream(ks_session *session,
                           const char *const *targets,
                           size_t target_count,
                           const char *channel,
                           const void *data,
                           size_t size,
                           const ks_stream_desc *desc,
                           ks_request *out_request);

// As `ks_server_stream`, to the server.
ks_status ks_client_stream(ks_session *session,
                           const char *channel,
                           const void *data,
                           size_t size,
                           const ks_stream_desc *desc,
                           ks_request *out_request);

// Stops a stream or a file, which then ends with `KS_ERR_CANCELLED`.
ks_status ks_session_cancel(ks_session *session, ks_request stream);

// Sends a file from under `dir` to players whose clients accept files. Only what they lack of it travels.
//
// Each target's end is a `KS_EVENT_DELIVERY`. After the last comes a `KS_EVENT_DONE`, whose result has `bytes` and
// `deliveries`. That fails only if no target has the file, or the whole call was stopped.
ks_status ks_server_send_file(ks_session *session,
                              const char *const *targets,
                              size_t target_count,
                              const char *name,
                              const ks_send_file_desc *desc,
                              ks_request *out_request);

// As `ks_server_send_file`, to the server.
ks_status ks_client_send_file(ks_session *session,
                              const char *name,
                              const ks_send_file_desc *desc,
                              ks_request *out_request);

// Takes peers' files into a folder under `dir`, which may hold `max_bytes` in all, or 1 GiB if that is 0. On a
// server each player has a folder of their own in it. A `KS_EVENT_FILE` follows each file that is whole.
ks_status ks_session_accept_files(ks_session *session, const char *folder, uint64_t max_bytes);

// Refuses every file again, as a new session does, and stops those that are arriving.
ks_status ks_session_refuse_files(ks_session *session);

// A player's id. Pass NULL on a client to learn its own, which is `KS_ERR_DISCONNECTED` until it is welcomed.
ks_status ks_player_id(ks_session *session, const char *player, const char **out_id);

// Starts to gather the player's changes to entities and keys into one edit, which lands whole or not at all and
// is one step of undo. Reads do not see them yet. Batches nest, and all must end before the next tick.
ks_status ks_player_begin_batch(ks_session *session, const char *player);

// Makes the edit. If a call in the batch failed, this gives that failure and changes nothing.
ks_status ks_player_end_batch(ks_session *session, const char *player, ks_request *out_edit);

// Ends a batch and drops its changes. Any batch around it will fail.
ks_status ks_player_cancel_batch(ks_session *session, const char *player);

// Takes back the player's last edit, under today's rights. Keys that others have changed since are left alone.
ks_status ks_player_undo(ks_session *session, const char *player, ks_request *out_edit);

// Makes the last edit that was undone again.
ks_status ks_player_redo(ks_session *session, const char *player, ks_request *out_edit);

// On a server: makes one step of undo of the edits and loads that the player asks for from now on, over any number
// of ticks. The next `ks_player_begin_step`, `ks_player_end_step`, undo or redo ends it.
ks_status ks_player_begin_step(ks_session *session, const char *player, const char *label);

// On a server: ends the player's step, if one has begun.
ks_status ks_player_end_step(ks_session *session, const char *player);

// On a server: the labels of the player's next undo and next redo, or NULL for one that has none. Either output may
// be NULL.
ks_status ks_player_step_labels(ks_session *session, const char *player, const char **out_undo, const char **out_redo);

// On a server: how many steps the player can undo and redo. Either output may be NULL.
ks_status ks_player_history(ks_session *session, const char *player, size_t *out_undo, size_t *out_redo);

// On a server: the steps by which other players have deleted keys from this player's entities, newest first.
ks_status ks_player_deletions(ks_session *session,
                              const char *player,
                              const ks_deletion **out_deletions,
                              size_t *out_count);

// On a server: undoes the one of `ks_player_deletions` that has this number, as an edit of this player's. Keys that
// anyone has changed since are left alone.
ks_status ks_player_take_back(ks_session *session, const char *player, uint64_t number, ks_request *out_edit);

// Adds an entity, which the player owns. A client can spawn once it is welcomed. Either output may be NULL.
ks_status ks_player_spawn(ks_session *session,
                          const char *player,
                          const ks_spawn_desc *desc,
                          ks_entity *out_entity,
                          ks_request *out_edit);

// Removes an entity with all its keys.
ks_status ks_player_despawn(ks_session *session, const char *player, ks_entity entity, ks_request *out_edit);

// Removes an entity and its descendants as one edit, unless the player may not despawn one of them. Any that is hidden
// from the player stays, with its own descendants.
ks_status ks_player_despawn_subtree(ks_session *session, const char *player, ks_entity entity, ks_request *out_edit);

// A name that is taken gains a counter.
ks_status ks_player_rename(ks_session *session,
                           const char *player,
                           ks_entity entity,
                           const char *name,
                           ks_request *out_edit);

// NULL or nil removes the props.
ks_status ks_player_set_props(ks_session *session,
                              const char *player,
                              ks_entity entity,
                              const ks_value *props,
                              ks_request *out_edit);

// 0 removes the parent.
ks_status ks_player_set_parent(ks_session *session,
                               const char *player,
                               ks_entity entity,
                               ks_entity parent,
                               ks_request *out_edit);

// Records a key, in place of any at that frame. The first player to key an entity with no owner comes to own it.
ks_status ks_player_set_key(ks_session *session,
                            const char *player,
                            ks_entity entity,
                            const char *track,
                            ks_frame frame,
                            const ks_value *value,
                            const ks_ease *ease,
                            ks_request *out_edit);

// Records keys on several tracks at one frame, as one edit.
ks_status ks_player_set_pose(ks_session *session,
                             const char *player,
                             ks_entity entity,
                             ks_frame frame,
                             const ks_track_value *tracks,
                             size_t count,
                             const ks_ease *ease,
                             ks_request *out_edit);

// Sets a track's blend, which starts as linear.
ks_status ks_player_set_track(ks_session *session,
                              const char *player,
                              ks_entity entity,
                              const char *track,
                              ks_blend blend,
                              ks_request *out_edit);

// Sets an entity's frame rate and skeleton, or removes them if `rig` is NULL. The keys of joints that it lacks stay,
// unused.
ks_status ks_player_set_rig(ks_session *session,
                            const char *player,
                            ks_entity entity,
                            const ks_rig *rig,
                            ks_request *out_edit);

// Keys some joints of an entity's rig. `poses` is a table from their names to tables of any of `position`, `rotation`
// and `scale`. Every other joint and part is left as it is. For a capture, build `poses` once and refill it with
// `ks_value_set_floats`.
ks_status ks_player_set_joints(ks_session *session,
                               const char *player,
                               ks_entity entity,
                               ks_frame frame,
                               const ks_value *poses,
                               const ks_ease *ease,
                               ks_request *out_edit);

// Sets whether a cubic track leaves its first key as it reaches its last, so that it can be played on a loop.
ks_status ks_player_set_track_loop(ks_session *session,
                                   const char *player,
                                   ks_entity entity,
                                   const char *track,
                                   bool loops,
                                   ks_request *out_edit);

// Sets whether each part of each joint of a track blends between its own keys. Its values must be tables from joints
// to tables of parts. A rig's track, "joints", always is.
ks_status ks_player_set_track_per_joint(ks_session *session,
                                        const char *player,
                                        ks_entity entity,
                                        const char *track,
                                        bool per_joint,
                                        ks_request *out_edit);

// Sets the easing of keys.
ks_status ks_player_set_ease(ks_session *session,
                             const char *player,
                             ks_entity entity,
                             const ks_selection *selection,
                             const ks_ease *ease,
                             ks_request *out_edit);

// Moves keys to other frames.
ks_status ks_player_move_keys(ks_session *session,
                              const char *player,
                              ks_entity entity,
                              const ks_selection *selection,
                              const ks_destination *destination,
                              ks_request *out_edit);

// Copies keys to other frames.
ks_status ks_player_copy_keys(ks_session *session,
                              const char *player,
                              ks_entity entity,
                              const ks_selection *selection,
                              const ks_destination *destination,
                              ks_request *out_edit);

// Removes keys.
ks_status ks_player_delete_keys(ks_session *session,
                                const char *player,
                                ks_entity entity,
                                const ks_selection *selection,
                                ks_request *out_edit);

// Slows keys down or speeds them up.
ks_status ks_player_stretch(ks_session *session,
                            const char *player,
                            ks_entity entity,
                            const ks_selection *selection,
                            const ks_stretch_desc *desc,
                            ks_request *out_edit);

// Mirrors keys in time, and swaps each one's eases. The selection's first and last frames change places. If it has
// neither `range` nor `frames`, or its range reaches `INT32_MIN` or `INT32_MAX`, its first and last keys do.
ks_status ks_player_reverse(ks_session *session,
                            const char *player,
                            ks_entity entity,
                            const ks_selection *selection,
                            ks_request *out_edit);

// Smooths keys, on all but step and event tracks. A client sees the result once the server has worked it out.
ks_status ks_player_smooth(ks_session *session,
                           const char *player,
                           ks_entity entity,
                           const ks_selection *selection,
                           const ks_smooth_desc *desc,
                           ks_request *out_edit);

// Removes the keys that a take can do without, on all but event tracks. A client sees the result once the server
// has worked it out.
ks_status ks_player_reduce(ks_session *session,
                           const char *player,
                           ks_entity entity,
                           const ks_selection *selection,
                           const ks_reduce_desc *desc,
                           ks_request *out_edit);

// Moves keys through space. A client sees the result once the server has worked it out.
ks_status ks_player_offset(ks_session *session,
                           const char *player,
                           ks_entity entity,
                           const ks_selection *selection,
                           const ks_offset_desc *desc,
                           ks_request *out_edit);

// Sets the rights of `grantee`, who may be `KS_EVERYONE`. With no grant, others may view and nothing more.
ks_status ks_player_grant(ks_session *session,
                          const char *player,
                          ks_entity entity,
                          const char *grantee,
                          const ks_grant *grant,
                          ks_request *out_edit);

// Removes a grant.
ks_status ks_player_revoke(ks_session *session,
                           const char *player,
                           ks_entity entity,
                           const char *grantee,
                           ks_request *out_edit);

// Gives an entity to another player.
ks_status ks_player_transfer(ks_session *session,
                             const char *player,
                             ks_entity entity,
                             const char *owner,
                             ks_request *out_edit);

// Takes an entity that has no owner, or else asks for it with a `KS_EVENT_REQUEST`.
ks_status ks_player_request(ks_session *session, const char *player, ks_entity entity, ks_request *out_edit);

// Leaves an entity with no owner, for the first who keys it.
ks_status ks_player_release(ks_session *session, const char *player, ks_entity entity, ks_request *out_edit);

// Replaces all of the player's defaults.
ks_status ks_player_set_defaults(ks_session *session,
                                 const char *player,
                                 const ks_defaults *defaults,
                                 ks_request *out_edit);

// `KS_OK` if the player has a right, even if only on some tracks or frames. A refusal says why not.
ks_status ks_player_can(ks_session *session, const char *player, ks_right right, ks_entity entity);

// Replaces the player's selection, which everyone sees. It takes the right to play or record each entity.
ks_status ks_player_select(ks_session *session,
                           const char *player,
                           const ks_entity *entities,
                           size_t count,
                           ks_request *out_edit);

// Says whether an entity should reach the player's client, as each does at first.
ks_status ks_player_subscribe(ks_session *session, const char *player, ks_entity entity, bool on, ks_request *out_edit);

// Sets an entity's live state, such as a drag in progress. Only its authority's counts. While that is the server,
// the host may set it, and so may a player on the server who may play or record the entity.
ks_status ks_player_set_state(ks_session *session, const char *player, ks_entity entity, const ks_value *state);

// As `ks_player_set_state`, but the entity is drawn jumping to this state, however near it is.
ks_status ks_player_teleport(ks_session *session, const char *player, ks_entity entity, const ks_value *state);

// An entity's live state as it should be drawn now, or nil. It is blended, and as far behind the clock as the link
// and the sender's rate need. A state that this session sets has no delay.
ks_status ks_session_sample_state(ks_session *session, ks_entity entity, ks_value *into);

// An entity's latest live state, or nil.
ks_status ks_session_get_state(ks_session *session, ks_entity entity, ks_value *into);

// Lets one player set an entity's live state, or with NULL takes that back for the server.
ks_status ks_server_set_authority(ks_session *session, ks_entity entity, const char *player);

// Overrides an entity's live state, or clears it with NULL, and leaves the authority where it is. Updates that are
// already on their way cannot undo this.
ks_status ks_server_correct_state(ks_session *session, ks_entity entity, const ks_value *state);

// Sets what everyone sees of the player, such as their playhead.
ks_status ks_player_set_presence(ks_session *session, const char *player, const ks_value *presence);

// A player's presence, or nil.
ks_status ks_session_presence(ks_session *session, const char *player, ks_value *into);

// A player's presence, blended as `ks_session_sample_state` blends a state, or nil.
ks_status ks_session_sample_presence(ks_session *session, const char *player, ks_value *into);

// Sets the one shared play or pause, which each player may follow.
ks_status ks_player_set_playback(ks_session *session,
                                 const char *player,
                                 const ks_value *playback,
                                 ks_request *out_edit);

// The shared playback and who set it, or nil and NULL. `out_player` may be NULL.
ks_status ks_session_playback(ks_session *session, ks_value *into, const char **out_player);

// Asks to be the one who sets an entity's live state. It takes the right to play or record the entity, and is refused
// with `KS_ERR_CONFLICT` while another player has it. Once it is accepted, `ks_player_set_state` counts.
ks_status ks_player_request_authority(ks_session *session, const char *player, ks_entity entity, ks_request *out_edit);

// Gives the authority over an entity back to the server, with the state that the player last set.
ks_status ks_player_release_authority(ks_session *session, const char *player, ks_entity entity, ks_request *out_edit);

// Sends a player only those located entities that are in a sphere. This saves bandwidth, and hides nothing. `center`
// is x, y and z, or NULL to send them all again.
ks_status ks_server_set_interest(ks_session *session, const char *player, const float *center, float radius);

// Says where an entity is, for `ks_server_set_interest`. `location` is x, y and z. With NULL the entity follows its
// parent, or else reaches everyone.
ks_status ks_server_set_location(ks_session *session, ks_entity entity, const float *location);

// The server's clock in seconds, as this session best knows it at its latest tick. On a client it is 0 until the
// server has welcomed it, and goes back only if it is over two seconds ahead, as after a restart of the server.
ks_status ks_session_time(ks_session *session, double *out_time);

// The frame that the shared playback has reached. Fails with `KS_ERR_EMPTY` if nobody has set one, and with
// `KS_ERR_FORMAT` if it is not a table of `playing`, `frame`, `rate`, `from`, `to` and `loop`.
ks_status ks_session_playhead(ks_session *session, double *out_frame);

// The ids of entities, ascending.
ks_status ks_session_entities(ks_session *session,
                              const ks_entity_filter *filter,
                              const ks_entity **out_entities,
                              size_t *out_count);

// The entity that has a name, or 0.
ks_status ks_session_find(ks_session *session, const char *name, ks_entity *out_entity);

// Describes an entity.
ks_status ks_session_entity(ks_session *session, ks_entity entity, const ks_entity_info **out_info);

// The ids of the players who are present, ascending, without `KS_HOST`.
ks_status ks_session_players(ks_session *session, const char *const **out_players, size_t *out_count);

// Describes a player.
ks_status ks_session_player_info(ks_session *session, const char *player, const ks_player_info **out_info);

// The scene's digest. It leaves out ids, owners and authors, so equal content has an equal digest.
ks_status ks_session_digest(ks_session *session, ks_digest *out_digest);

// The session's figures.
ks_status ks_session_stats(ks_session *session, const ks_stats **out_stats);

// A track's value at any moment, blended and eased. It is nil if the track has no keys, and on an event track
// everywhere but on a key.
ks_status ks_session_sample(ks_session *session, ks_entity entity, const char *track, double frame, ks_value *into);

// The key at exactly one frame, or nil and NULL. `out_key` may be NULL.
ks_status ks_session_get_key(ks_session *session,
                             ks_entity entity,
                             const char *track,
                             ks_frame frame,
                             ks_value *into,
                             const ks_key **out_key);

// An entity's keys without their values, by frame and then by track.
ks_status ks_session_keys(ks_session *session,
                          ks_entity entity,
                          const ks_key_filter *filter,
                          const ks_key **out_keys,
                          size_t *out_count);

// For a host that blends values itself.
ks_status ks_session_neighbors(ks_session *session,
                               ks_entity entity,
                               const char *track,
                               double frame,
                               ks_neighbors *out_neighbors);

// The event keys that a playhead crosses, in that order, on its way from just past `from` to `to`. These are
// everyone's: to run them, use `ks_player_events_between`.
ks_status ks_session_events_between(ks_session *session,
                                    ks_entity entity,
                                    double from,
                                    double to,
                                    const ks_key **out_keys,
                                    size_t *out_count);

// Those of `ks_session_events_between` that the player made, or whose authors they trust.
ks_status ks_player_events_between(ks_session *session,
                                   const char *player,
                                   ks_entity entity,
                                   double from,
                                   double to,
                                   const ks_trust *trust,
                                   const ks_key **out_keys,
                                   size_t *out_count);

// Binds a sampler to an entity, which need not be there yet.
ks_status ks_sampler_new(ks_session *session, ks_entity entity, const ks_sampler_desc *desc, ks_sampler **out_sampler);

// Frees what `ks_sampler_new` made, before or after its session. NULL is allowed.
void ks_sampler_free(ks_sampler *sampler);

// Writes each joint's pose, and then each track's floats as `ks_value_get_floats` would. A part of a joint that has
// no key is at rest, and a track that has no value has no floats. `out_layout` may be NULL.
//
// With NULL for `out_floats` it gives only the layout. Too small a `capacity` is `KS_ERR_LIMIT`, and may leave some
// floats written. It is `KS_ERR_NOT_FOUND` while the entity is not there, and `KS_ERR_CLOSED` once the session is
// freed.
ks_status ks_sampler_sample(ks_sampler *sampler,
                            double frame,
                            float *out_floats,
                            size_t capacity,
                            ks_layout *out_layout);

// Where the floats of one of the desc's tracks were in the last sample. `out_count` may be NULL.
ks_status ks_sampler_track_floats(ks_sampler *sampler, const char *track, size_t *out_offset, size_t *out_count);

// The form that every spelling of a save's name shares: case-folded, with composed accents and no extension.
// It does not touch the disk.
ks_status ks_session_save_name(ks_session *session, const char *name, const char **out_name);

// Saves the scene as it is now, on another thread. `name` may have subfolders, and cannot leave `dir`.
// The result has `path`, `bytes` and `warnings`.
ks_status ks_player_save(ks_session *session,
                         const char *player,
                         const char *name,
                         const ks_save_desc *desc,
                         ks_request *out_request);

// As `ks_player_save`, from a client's replica to its own `dir`. This works with the server gone.
ks_status ks_client_save_local(ks_session *session,
                               const char *name,
                               const ks_save_desc *desc,
                               ks_request *out_request);

// Adds a save's entities to the scene as the player's, renaming on a clash. It tries `name`, and then the
// newer of `name.dat` and `name.txt`, and tells the format by content. The result has `entities` and `warnings`.
ks_status ks_player_load(ks_session *session,
                         const char *player,
                         const char *name,
                         const ks_load_desc *desc,
                         ks_request *out_request);

// As `ks_player_save`, to bytes. The result has `data`, `bytes` and `warnings`.
ks_status ks_player_export(ks_session *session, const char *player, const ks_save_desc *desc, ks_request *out_request);

// As `ks_player_load`, from bytes.
ks_status ks_player_import(ks_session *session,
                           const char *player,
                           const void *data,
                           size_t size,
                           const ks_load_desc *desc,
                           ks_request *out_request);

// Lists a folder of saves, or `dir` itself with NULL or "". The result has `saves` and `warnings`.
ks_status ks_player_list_saves(ks_session *session, const char *player, const char *folder, ks_request *out_request);

// Describes a save without loading it. The result has `path`, `bytes` and `info`.
ks_status ks_player_save_info(ks_session *session, const char *player, const char *name, ks_request *out_request);

// Deletes one of the player's saves. The result has `path` and `bytes`.
ks_status ks_player_delete_save(ks_session *session, const char *player, const char *name, ks_request *out_request);

// Says what another player, or "*" for everyone, may do with one of the player's saves. The result has `path`
// and `bytes`.
ks_status ks_player_share_save(ks_session *session,
                               const char *player,
                               const char *name,
                               const char *other,
                               const ks_share_desc *desc,
                               ks_request *out_request);

// Lists the versions that the player may open, newest first. The result has `versions`.
ks_status ks_player_versions(ks_session *session,
                             const char *player,
                             const ks_versions_desc *desc,
                             ks_request *out_request);

// As `ks_player_load`, from a version.
ks_status ks_player_load_version(ks_session *session,
                                 const char *player,
                                 uint64_t version,
                                 const ks_load_desc *desc,
                                 ks_request *out_request);

// Makes a version of all that the player may save, which age never removes. The result has `version` and
// `warnings`.
ks_status ks_player_mark_version(ks_session *session, const char *player, const char *label, ks_request *out_request);

// As `ks_player_delete_save`, and erases the save's versions too. The save may have been deleted already.
ks_status ks_player_purge_save(ks_session *session, const char *player, const char *name, ks_request *out_request);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* KEYSTAGE_H */
