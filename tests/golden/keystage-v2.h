// The declarations of keystage.h at version 2 of the C API, in release 0.2.0.
#ifndef KEYSTAGE_H
#define KEYSTAGE_H
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#define KS_VERSION "0.2.0"
#define KS_HOST "@host"
#define KS_EVERYONE "*"
#define KS_NUMBER(name, number) {(name), KS_KIND_NUMBER, (double)(number), NULL}
#define KS_FLAG(name, flag) {(name), KS_KIND_BOOL, (flag) ? 1.0 : 0.0, NULL}
#define KS_TEXT(name, text) {(name), KS_KIND_STRING, 0.0, (text)}
#define KS_ABI_VERSION 2
#define KS_ROOT 0
#define KS_KEEP -1.0
#define KS_JOINT_FLOATS 10
enum ks_status
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : int32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    KS_OK = 0,
    KS_ERR_MISUSE = 1,
    KS_ERR_INTERNAL = 2,
    KS_ERR_CLOSED = 3,
    KS_ERR_DENIED = 4,
    KS_ERR_NOT_FOUND = 5,
    KS_ERR_EXISTS = 6,
    KS_ERR_LIMIT = 7,
    KS_ERR_BUSY = 8,
    KS_ERR_STALE = 9,
    KS_ERR_CONFLICT = 10,
    KS_ERR_EMPTY = 11,
    KS_ERR_BAD_NAME = 12,
    KS_ERR_NO_DISK = 13,
    KS_ERR_TOO_SOON = 14,
    KS_ERR_QUOTA = 15,
    KS_ERR_DISK_FULL = 16,
    KS_ERR_READ_ONLY = 17,
    KS_ERR_IO = 18,
    KS_ERR_LOCKED = 19,
    KS_ERR_DAMAGED = 20,
    KS_ERR_FORMAT = 21,
    KS_ERR_VERSION = 22,
    KS_ERR_DISCONNECTED = 23,
    KS_ERR_REJECTED = 24,
    KS_ERR_DIFFERENT_SCENE = 25,
    KS_ERR_TIMEOUT = 26,
    KS_ERR_CANCELLED = 27,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum ks_status ks_status;
#else
typedef int32_t ks_status;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus
enum ks_log_level
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : int32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    KS_LOG_ERROR = 1,
    KS_LOG_WARNING = 2,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum ks_log_level ks_log_level;
#else
typedef int32_t ks_log_level;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus
enum ks_kind
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : int32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    KS_KIND_NIL = 0,
    KS_KIND_BOOL = 1,
    KS_KIND_NUMBER = 2,
    KS_KIND_VECTOR = 3,
    KS_KIND_ANGLE = 4,
    KS_KIND_QUAT = 5,
    KS_KIND_STRING = 6,
    KS_KIND_TABLE = 7,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum ks_kind ks_kind;
#else
typedef int32_t ks_kind;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus
enum ks_event_kind
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : int32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    KS_EVENT_NONE = 0,
    KS_EVENT_KEYS = 1,
    KS_EVENT_SPAWNED = 2,
    KS_EVENT_DESPAWNED = 3,
    KS_EVENT_CHANGED = 4,
    KS_EVENT_OWNER = 5,
    KS_EVENT_ACCESS = 6,
    KS_EVENT_REQUEST = 7,
    KS_EVENT_AUTHORITY = 8,
    KS_EVENT_STATE = 9,
    KS_EVENT_ACCEPTED = 10,
    KS_EVENT_REFUSED = 11,
    KS_EVENT_JOINING = 12,
    KS_EVENT_JOINED = 13,
    KS_EVENT_LEFT = 14,
    KS_EVENT_ROSTER = 15,
    KS_EVENT_PRESENCE = 16,
    KS_EVENT_PLAYBACK = 17,
    KS_EVENT_STREAM = 18,
    KS_EVENT_PROGRESS = 19,
    KS_EVENT_SAVED = 20,
    KS_EVENT_RECOVERABLE = 21,
    KS_EVENT_ERROR = 22,
    KS_EVENT_DONE = 23,
    KS_EVENT_FILE = 24,
    KS_EVENT_DELIVERY = 25,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum ks_event_kind ks_event_kind;
#else
typedef int32_t ks_event_kind;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus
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
    KS_CAUSE_SYNC = 14,
    KS_CAUSE_ROLLBACK = 15,
    KS_CAUSE_SPAWN = 16,
    KS_CAUSE_DESPAWN = 17,
    KS_CAUSE_GRANT = 18,
    KS_CAUSE_TRANSFER = 19,
    KS_CAUSE_REQUEST = 20,
    KS_CAUSE_RELEASE = 21,
    KS_CAUSE_SUCCESSION = 22,
    KS_CAUSE_ABANDONED = 23,
    KS_CAUSE_HIDDEN = 24,
    KS_CAUSE_HOST = 25,
    KS_CAUSE_CORRECTION = 26,
    KS_CAUSE_LEFT = 27,
    KS_CAUSE_REVERSE = 28,
    KS_CAUSE_REDUCE = 29,
    KS_CAUSE_OUT_OF_RANGE = 30,
    KS_CAUSE_DENIED = 31,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum ks_cause ks_cause;
#else
typedef int32_t ks_cause;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus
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
enum ks_blend
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : int32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    KS_BLEND_LINEAR = 0,
    KS_BLEND_STEP = 1,
    KS_BLEND_CUBIC = 2,
    KS_BLEND_EVENT = 3,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum ks_blend ks_blend;
#else
typedef int32_t ks_blend;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus
enum ks_version_kind
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : int32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    KS_VERSION_OF_SAVE = 1,
    KS_VERSION_OF_AUTOSAVE = 2,
    KS_VERSION_OF_EXIT_SAVE = 3,
    KS_VERSION_OF_MARK = 4,
    KS_VERSION_OF_RUN = 5,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum ks_version_kind ks_version_kind;
#else
typedef int32_t ks_version_kind;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus
enum ks_role
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : int32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    KS_ROLE_USER = 1,
    KS_ROLE_ADMIN = 2,
    KS_ROLE_SUPERADMIN = 3,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum ks_role ks_role;
#else
typedef int32_t ks_role;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus
enum ks_visibility
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : int32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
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
enum ks_client_phase
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : int32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    KS_CLIENT_CONNECTING = 1,
    KS_CLIENT_JOINING = 2,
    KS_CLIENT_LIVE = 3,
    KS_CLIENT_CLOSED = 4,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum ks_client_phase ks_client_phase;
#else
typedef int32_t ks_client_phase;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus
enum ks_hook
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : int32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    KS_HOOK_CAN_JOIN = 1,
    KS_HOOK_CAN_SELECT = 2,
    KS_HOOK_CAN_KEYFRAME = 3,
    KS_HOOK_CAN_LOAD = 4,
    KS_HOOK_CAN_SAVE = 5,
    KS_HOOK_IS_FRIEND = 6,
    KS_HOOK_VALIDATE_STATE = 7,
    KS_HOOK_CAN_SET_PLAYBACK = 8,
    KS_HOOK_CAN_TAKE_AUTHORITY = 9,
    KS_HOOK_CAN_SPAWN = 10,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum ks_hook ks_hook;
#else
typedef int32_t ks_hook;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus
enum ks_verdict
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : int32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    KS_ABSTAIN = 0,
    KS_ALLOW = 1,
    KS_REFUSE = 2,
    KS_LATER = 3,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum ks_verdict ks_verdict;
#else
typedef int32_t ks_verdict;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus
enum ks_smoothing
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : int32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    KS_SMOOTH_CORNERS = 0,
    KS_SMOOTH_AVERAGE = 1,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum ks_smoothing ks_smoothing;
#else
typedef int32_t ks_smoothing;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus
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
enum ks_space
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : int32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    KS_SPACE_LOCAL = 0,
    KS_SPACE_MODEL = 1,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum ks_space ks_space;
#else
typedef int32_t ks_space;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus
enum ks_format
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : int32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    KS_FORMAT_NATIVE = 0,
    KS_FORMAT_SMH_2 = 2,
    KS_FORMAT_SMH_3 = 3,
    KS_FORMAT_SMH_4 = 4,
    KS_FORMAT_GLB = 5,
    KS_FORMAT_GLTF = 6,
    KS_FORMAT_BVH = 7,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum ks_format ks_format;
#else
typedef int32_t ks_format;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus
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
typedef struct ks_builder ks_builder;
typedef struct ks_sampler ks_sampler;
typedef struct ks_session ks_session;
typedef struct ks_value ks_value;
typedef void (*ks_log_fn)(void *user, ks_log_level level, const char *message);
typedef struct {
    ks_kind kind;
    uint32_t part;
    uint32_t end;
    bool boolean;
    double number;
    float floats[4];
    const char *string;
    size_t string_size;
    const char *name;
    size_t name_size;
    int64_t index;
} ks_item;
typedef uint64_t ks_request;
typedef uint64_t ks_entity;
typedef int32_t ks_frame;
typedef struct {
    ks_frame from;
    ks_frame to;
} ks_range;
typedef struct {
    const char *name;
    ks_entity entity;
} ks_named_entity;
typedef struct {
    const char *name;
    const char *path;
    const char *owner;
    bool folder;
    bool is_private;
    uint64_t bytes;
    double modified;
    uint64_t reserved[2];
} ks_save_entry;
typedef struct {
    const char *name;
    uint64_t key_count;
    ks_blend blend;
    ks_range range;
    bool loops;
    bool per_joint;
    uint8_t reserved[6];
} ks_track_info;
typedef struct {
    const char *name;
    const char *parent;
    const ks_value *props;
    const ks_track_info *tracks;
    size_t track_count;
    uint64_t reserved[2];
} ks_saved_entity;
typedef struct {
    char text[33];
} ks_digest;
typedef struct {
    const char *owner;
    const ks_saved_entity *entities;
    size_t entity_count;
    double precision;
    uint32_t version;
    ks_digest digest;
} ks_save_info;
typedef struct {
    uint64_t version;
    double time;
    uint64_t entities;
    uint64_t keys;
    const char *save;
    const char *player;
    const char *label;
    ks_version_kind what;
    uint64_t reserved[2];
} ks_version_entry;
typedef struct {
    uint64_t spared;
    const char *player;
    const char *message;
    ks_status status;
    uint64_t reserved[2];
} ks_delivery;
typedef struct {
    uint64_t bytes;
    const char *path;
    const uint8_t *data;
    const char *const *warnings;
    size_t warning_count;
    const ks_named_entity *entities;
    size_t entity_count;
    const ks_save_entry *saves;
    size_t save_count;
    const ks_save_info *info;
    const ks_version_entry *versions;
    size_t version_count;
    uint64_t version;
    const ks_delivery *deliveries;
    size_t delivery_count;
} ks_result;
typedef struct {
    ks_event_kind kind;
    ks_status status;
    ks_cause cause;
    ks_activity what;
    ks_request request;
    ks_entity entity;
    ks_range range;
    uint64_t offset;
    uint64_t done;
    uint64_t total;
    const char *player;
    const char *message;
    const char *const *tracks;
    size_t track_count;
    const char *channel;
    const uint8_t *data;
    size_t size;
    const ks_result *result;
    uint64_t spared;
    uint64_t reserved[3];
} ks_event;
typedef struct {
    const char *name;
    ks_kind kind;
    double number;
    const char *text;
} ks_option;
typedef bool (*ks_send_fn)(void *user, const char *player, const uint8_t *data, size_t size, bool reliable);
typedef struct {
    size_t size;
    ks_send_fn send;
    void *user;
    const char *dir;
    bool journal;
    bool text_safe;
    uint32_t max_message;
    uint32_t max_unreliable;
    uint32_t window;
    double bytes_per_second;
    double tick_budget;
    const ks_option *options;
    size_t option_count;
} ks_session_desc;
typedef struct {
    size_t size;
    const char *name;
    ks_role role;
} ks_player_desc;
typedef struct {
    ks_hook hook;
    ks_frame frame;
    ks_entity entity;
    ks_session *session;
    const char *player;
    const char *track;
    const char *name;
    const char *owner;
    ks_value *state;
    char reason[512];
    ks_value *props;
    ks_entity parent;
} ks_question;
typedef ks_verdict (*ks_hook_fn)(void *user, ks_question *question);
typedef struct {
    size_t size;
    double timeout;
    bool pieces;
    bool to_all;
} ks_stream_desc;
typedef struct {
    size_t size;
    const char *save_as;
    double timeout;
} ks_send_file_desc;
typedef struct {
    uint64_t number;
    const char *player;
    const ks_entity *entities;
    size_t entity_count;
    ks_frame from;
    ks_frame to;
} ks_deletion;
typedef struct {
    size_t size;
    const char *name;
    const ks_value *props;
    ks_entity parent;
    const ks_value *state;
} ks_spawn_desc;
typedef struct {
    double ease_in;
    double ease_out;
} ks_ease;
typedef struct {
    const char *track;
    const ks_value *value;
} ks_track_value;
typedef struct {
    float position[3];
    float rotation[4];
    float scale[3];
} ks_joint_pose;
typedef struct {
    const char *name;
    const char *parent;
    const ks_joint_pose *rest;
} ks_joint;
typedef struct {
    size_t size;
    double frame_rate;
    const ks_joint *joints;
    size_t joint_count;
} ks_rig;
typedef struct {
    const char *name;
    int64_t index;
} ks_joint_id;
typedef struct {
    size_t size;
    const char *const *tracks;
    size_t track_count;
    const ks_range *range;
    const ks_frame *frames;
    size_t frame_count;
    const ks_joint_id *joints;
    size_t joint_count;
} ks_selection;
typedef struct {
    size_t size;
    ks_frame by;
    const ks_frame *to;
    size_t to_count;
} ks_destination;
typedef struct {
    size_t size;
    double scale;
    const ks_frame *origin;
} ks_stretch_desc;
typedef struct {
    size_t size;
    ks_smoothing method;
    uint32_t passes;
} ks_smooth_desc;
typedef struct {
    size_t size;
    double error;
    double degrees;
    double reach;
} ks_reduce_desc;
typedef struct {
    size_t size;
    float move[3];
    float turn_angle[3];
    float turn_quat[4];
    float pivot[3];
    double add;
    const char *const *fields;
    size_t field_count;
} ks_offset_desc;
typedef struct {
    size_t size;
    uint32_t rights;
    bool own_keys;
    const char *const *tracks;
    size_t track_count;
    const ks_range *range;
    const ks_joint_id *joints;
    size_t joint_count;
} ks_grant;
typedef struct {
    size_t size;
    const ks_grant *rights;
    const char *const *allowlist;
    size_t allowlist_count;
    const char *successor;
} ks_defaults;
typedef struct {
    size_t size;
    const char *owner;
    ks_entity after;
    size_t limit;
    ks_entity parent;
} ks_entity_filter;
typedef struct {
    const char *player;
    const ks_grant *grant;
} ks_grant_info;
typedef struct {
    ks_entity id;
    ks_entity parent;
    uint64_t epoch;
    uint64_t key_count;
    ks_range range;
    const char *name;
    const char *owner;
    const char *authority;
    const ks_value *props;
    const ks_track_info *tracks;
    size_t track_count;
    const ks_grant_info *grants;
    size_t grant_count;
    const char *const *rooms;
    size_t room_count;
    const ks_rig *rig;
} ks_entity_info;
typedef struct {
    const char *id;
    const char *name;
    ks_role role;
    bool linked;
    bool lite;
    const ks_entity *selection;
    size_t selection_count;
} ks_player_info;
typedef struct {
    uint64_t entities;
    uint64_t players;
    uint64_t memory;
    uint64_t pending_edits;
    uint64_t pending_tasks;
    uint64_t pending_events;
    uint64_t pending_updates;
    uint64_t bytes_sent;
    uint64_t bytes_received;
    uint64_t messages_sent;
    uint64_t messages_received;
    uint64_t bytes_queued;
    double longest_tick;
} ks_stats;
typedef struct {
    ks_frame frame;
    double ease_in;
    double ease_out;
    const char *track;
    const char *author;
    const ks_value *value;
    uint64_t reserved[1];
} ks_key;
typedef struct {
    size_t size;
    const char *const *tracks;
    size_t track_count;
    const ks_range *range;
    const char *after_track;
    size_t limit;
    const ks_joint_id *joints;
    size_t joint_count;
} ks_key_filter;
typedef struct {
    bool found;
    ks_frame previous;
    ks_frame next;
    double fraction;
} ks_neighbors;
typedef struct {
    size_t size;
    bool everyone;
    const char *const *players;
    size_t player_count;
} ks_trust;
typedef struct {
    size_t size;
    ks_space space;
    bool skip_joints;
    const char *const *tracks;
    size_t track_count;
} ks_sampler_desc;
typedef struct {
    uint64_t id;
    size_t float_count;
    size_t joint_count;
} ks_layout;
typedef struct {
    size_t size;
    const ks_entity *entities;
    size_t entity_count;
    double precision;
    ks_format format;
    ks_save_to to;
    bool no_overwrite;
    bool append;
    double frame_rate;
    double scale;
    const char *animation;
} ks_save_desc;
typedef struct {
    size_t size;
    const char *const *only;
    size_t only_count;
    ks_entity onto;
    const ks_named_entity *onto_named;
    size_t onto_named_count;
    const ks_offset_desc *offset;
    ks_frame offset_frames;
    bool replace;
    bool salvage;
    uint8_t reserved[2];
    bool trust;
    const ks_range *frames;
    double frame_rate;
    double scale;
    const char *animation;
} ks_load_desc;
typedef struct {
    size_t size;
    bool read;
    bool write;
} ks_share_desc;
typedef struct {
    size_t size;
    const char *save;
    const char *entity;
    uint64_t before;
    uint64_t limit;
} ks_versions_desc;
#ifdef __cplusplus
extern "C" {
#endif // __cplusplus
uint32_t ks_abi_version(void);
const char *ks_version(void);
ks_status ks_set_log(ks_log_fn function, void *user);
const char *ks_last_error(void);
const char *ks_status_name(ks_status status);
ks_status ks_builder_new(ks_builder **out_builder);
void ks_builder_free(ks_builder *builder);
ks_status ks_builder_bool(ks_builder *builder, bool boolean);
ks_status ks_builder_number(ks_builder *builder, double number);
ks_status ks_builder_vector(ks_builder *builder, float x, float y, float z);
ks_status ks_builder_angle(ks_builder *builder, float pitch, float yaw, float roll);
ks_status ks_builder_quat(ks_builder *builder, float x, float y, float z, float w);
ks_status ks_builder_string(ks_builder *builder, const void *data, size_t size);
ks_status ks_builder_copy(ks_builder *builder, const ks_value *value, uint32_t part);
ks_status ks_builder_begin_table(ks_builder *builder);
ks_status ks_builder_field(ks_builder *builder, const char *name);
ks_status ks_builder_field_bytes(ks_builder *builder, const void *name, size_t size);
ks_status ks_builder_index(ks_builder *builder, int64_t index);
ks_status ks_builder_end_table(ks_builder *builder);
ks_status ks_builder_finish(ks_builder *builder, ks_value *into);
ks_status ks_value_new(ks_value **out_value);
void ks_value_free(ks_value *value);
ks_status ks_value_copy(const ks_value *value, ks_value *into);
ks_status ks_value_equal(const ks_value *a, const ks_value *b, bool *out_equal);
ks_status ks_value_read(const ks_value *value, uint32_t part, ks_item *out_item);
ks_status ks_value_field(const ks_value *value, uint32_t table, const char *name, ks_item *out_item);
ks_status ks_value_index(const ks_value *value, uint32_t table, int64_t index, ks_item *out_item);
ks_status ks_value_get_floats(const ks_value *value, float *out_floats, size_t capacity, size_t *out_count);
ks_status ks_value_set_floats(ks_value *value, const float *floats, size_t count);
ks_status ks_value_float_offset(const ks_value *value, uint32_t part, size_t *out_offset);
ks_status ks_value_shape(const ks_value *value, uint64_t *out_shape);
ks_status ks_session_tick(ks_session *session, double now);
ks_status ks_session_events(ks_session *session, const ks_event **out_events, size_t *out_count);
ks_status ks_session_off(ks_session *session, ks_event_kind kind);
ks_status ks_session_on(ks_session *session, ks_event_kind kind);
ks_status ks_session_configure(ks_session *session, const ks_option *options, size_t count);
ks_status ks_session_close(ks_session *session);
void ks_session_free(ks_session *session);
ks_status ks_server_new(const ks_session_desc *desc, ks_session **out_session);
ks_status ks_server_add_player(ks_session *session, const char *player, const ks_player_desc *desc);
ks_status ks_server_set_player(ks_session *session, const char *player, const ks_player_desc *desc);
ks_status ks_server_remove_player(ks_session *session, const char *player);
ks_status ks_server_receive(ks_session *session, const char *player, const void *data, size_t size);
ks_status ks_server_set_rooms(ks_session *session, ks_entity entity, const char *const *rooms, size_t count);
ks_status ks_server_set_player_rooms(ks_session *session, const char *player, const char *const *rooms, size_t count);
ks_status ks_server_set_visible(ks_session *session, ks_entity entity, const char *player, ks_visibility visibility);
ks_status ks_server_resync(ks_session *session, const char *player);
ks_status ks_server_recover(ks_session *session, ks_request *out_request);
ks_status ks_server_dismiss_recovery(ks_session *session, ks_request *out_request);
ks_status ks_client_new(const ks_session_desc *desc, ks_session **out_session);
ks_status ks_client_receive(ks_session *session, const void *data, size_t size);
ks_status ks_client_state(ks_session *session, ks_client_phase *out_phase);
ks_status ks_client_resync(ks_session *session, bool accept);
ks_status ks_server_hook(ks_session *session, ks_hook hook, ks_hook_fn function, void *user);
ks_status ks_server_answer_join(ks_session *session, const char *player, bool allow, const char *reason);
ks_status ks_server_stream(ks_session *session,
                           const char *const *targets,
                           size_t target_count,
                           const char *channel,
                           const void *data,
                           size_t size,
                           const ks_stream_desc *desc,
                           ks_request *out_request);
ks_status ks_client_stream(ks_session *session,
                           const char *channel,
                           const void *data,
                           size_t size,
                           const ks_stream_desc *desc,
                           ks_request *out_request);
ks_status ks_session_cancel(ks_session *session, ks_request stream);
ks_status ks_server_send_file(ks_session *session,
                              const char *const *targets,
                              size_t target_count,
                              const char *name,
                              const ks_send_file_desc *desc,
                              ks_request *out_request);
ks_status ks_client_send_file(ks_session *session,
                              const char *name,
                              const ks_send_file_desc *desc,
                              ks_request *out_request);
ks_status ks_session_accept_files(ks_session *session, const char *folder, uint64_t max_bytes);
ks_status ks_session_refuse_files(ks_session *session);
ks_status ks_player_id(ks_session *session, const char *player, const char **out_id);
ks_status ks_player_begin_batch(ks_session *session, const char *player);
ks_status ks_player_end_batch(ks_session *session, const char *player, ks_request *out_edit);
ks_status ks_player_cancel_batch(ks_session *session, const char *player);
ks_status ks_player_undo(ks_session *session, const char *player, ks_request *out_edit);
ks_status ks_player_redo(ks_session *session, const char *player, ks_request *out_edit);
ks_status ks_player_begin_step(ks_session *session, const char *player, const char *label);
ks_status ks_player_end_step(ks_session *session, const char *player);
ks_status ks_player_step_labels(ks_session *session, const char *player, const char **out_undo, const char **out_redo);
ks_status ks_player_history(ks_session *session, const char *player, size_t *out_undo, size_t *out_redo);
ks_status ks_player_deletions(ks_session *session,
                              const char *player,
                              const ks_deletion **out_deletions,
                              size_t *out_count);
ks_status ks_player_take_back(ks_session *session, const char *player, uint64_t number, ks_request *out_edit);
ks_status ks_player_spawn(ks_session *session,
                          const char *player,
                          const ks_spawn_desc *desc,
                          ks_entity *out_entity,
                          ks_request *out_edit);
ks_status ks_player_despawn(ks_session *session, const char *player, ks_entity entity, ks_request *out_edit);
ks_status ks_player_despawn_subtree(ks_session *session, const char *player, ks_entity entity, ks_request *out_edit);
ks_status ks_player_rename(ks_session *session,
                           const char *player,
                           ks_entity entity,
                           const char *name,
                           ks_request *out_edit);
ks_status ks_player_set_props(ks_session *session,
                              const char *player,
                              ks_entity entity,
                              const ks_value *props,
                              ks_request *out_edit);
ks_status ks_player_set_parent(ks_session *session,
                               const char *player,
                               ks_entity entity,
                               ks_entity parent,
                               ks_request *out_edit);
ks_status ks_player_set_key(ks_session *session,
                            const char *player,
                            ks_entity entity,
                            const char *track,
                            ks_frame frame,
                            const ks_value *value,
                            const ks_ease *ease,
                            ks_request *out_edit);
ks_status ks_player_set_pose(ks_session *session,
                             const char *player,
                             ks_entity entity,
                             ks_frame frame,
                             const ks_track_value *tracks,
                             size_t count,
                             const ks_ease *ease,
                             ks_request *out_edit);
ks_status ks_player_set_track(ks_session *session,
                              const char *player,
                              ks_entity entity,
                              const char *track,
                              ks_blend blend,
                              ks_request *out_edit);
ks_status ks_player_set_rig(ks_session *session,
                            const char *player,
                            ks_entity entity,
                            const ks_rig *rig,
                            ks_request *out_edit);
ks_status ks_player_set_joints(ks_session *session,
                               const char *player,
                               ks_entity entity,
                               ks_frame frame,
                               const ks_value *poses,
                               const ks_ease *ease,
                               ks_request *out_edit);
ks_status ks_player_set_track_loop(ks_session *session,
                                   const char *player,
                                   ks_entity entity,
                                   const char *track,
                                   bool loops,
                                   ks_request *out_edit);
ks_status ks_player_set_track_per_joint(ks_session *session,
                                        const char *player,
                                        ks_entity entity,
                                        const char *track,
                                        bool per_joint,
                                        ks_request *out_edit);
ks_status ks_player_set_ease(ks_session *session,
                             const char *player,
                             ks_entity entity,
                             const ks_selection *selection,
                             const ks_ease *ease,
                             ks_request *out_edit);
ks_status ks_player_move_keys(ks_session *session,
                              const char *player,
                              ks_entity entity,
                              const ks_selection *selection,
                              const ks_destination *destination,
                              ks_request *out_edit);
ks_status ks_player_copy_keys(ks_session *session,
                              const char *player,
                              ks_entity entity,
                              const ks_selection *selection,
                              const ks_destination *destination,
                              ks_request *out_edit);
ks_status ks_player_delete_keys(ks_session *session,
                                const char *player,
                                ks_entity entity,
                                const ks_selection *selection,
                                ks_request *out_edit);
ks_status ks_player_stretch(ks_session *session,
                            const char *player,
                            ks_entity entity,
                            const ks_selection *selection,
                            const ks_stretch_desc *desc,
                            ks_request *out_edit);
ks_status ks_player_reverse(ks_session *session,
                            const char *player,
                            ks_entity entity,
                            const ks_selection *selection,
                            ks_request *out_edit);
ks_status ks_player_smooth(ks_session *session,
                           const char *player,
                           ks_entity entity,
                           const ks_selection *selection,
                           const ks_smooth_desc *desc,
                           ks_request *out_edit);
ks_status ks_player_reduce(ks_session *session,
                           const char *player,
                           ks_entity entity,
                           const ks_selection *selection,
                           const ks_reduce_desc *desc,
                           ks_request *out_edit);
ks_status ks_player_offset(ks_session *session,
                           const char *player,
                           ks_entity entity,
                           const ks_selection *selection,
                           const ks_offset_desc *desc,
                           ks_request *out_edit);
ks_status ks_player_grant(ks_session *session,
                          const char *player,
                          ks_entity entity,
                          const char *grantee,
                          const ks_grant *grant,
                          ks_request *out_edit);
ks_status ks_player_revoke(ks_session *session,
                           const char *player,
                           ks_entity entity,
                           const char *grantee,
                           ks_request *out_edit);
ks_status ks_player_transfer(ks_session *session,
                             const char *player,
                             ks_entity entity,
                             const char *owner,
                             ks_request *out_edit);
ks_status ks_player_request(ks_session *session, const char *player, ks_entity entity, ks_request *out_edit);
ks_status ks_player_release(ks_session *session, const char *player, ks_entity entity, ks_request *out_edit);
ks_status ks_player_set_defaults(ks_session *session,
                                 const char *player,
                                 const ks_defaults *defaults,
                                 ks_request *out_edit);
ks_status ks_player_can(ks_session *session, const char *player, ks_right right, ks_entity entity);
ks_status ks_player_select(ks_session *session,
                           const char *player,
                           const ks_entity *entities,
                           size_t count,
                           ks_request *out_edit);
ks_status ks_player_subscribe(ks_session *session, const char *player, ks_entity entity, bool on, ks_request *out_edit);
ks_status ks_player_set_state(ks_session *session, const char *player, ks_entity entity, const ks_value *state);
ks_status ks_player_teleport(ks_session *session, const char *player, ks_entity entity, const ks_value *state);
ks_status ks_session_sample_state(ks_session *session, ks_entity entity, ks_value *into);
ks_status ks_session_get_state(ks_session *session, ks_entity entity, ks_value *into);
ks_status ks_server_set_authority(ks_session *session, ks_entity entity, const char *player);
ks_status ks_server_correct_state(ks_session *session, ks_entity entity, const ks_value *state);
ks_status ks_player_set_presence(ks_session *session, const char *player, const ks_value *presence);
ks_status ks_session_presence(ks_session *session, const char *player, ks_value *into);
ks_status ks_session_sample_presence(ks_session *session, const char *player, ks_value *into);
ks_status ks_player_set_playback(ks_session *session,
                                 const char *player,
                                 const ks_value *playback,
                                 ks_request *out_edit);
ks_status ks_session_playback(ks_session *session, ks_value *into, const char **out_player);
ks_status ks_player_request_authority(ks_session *session, const char *player, ks_entity entity, ks_request *out_edit);
ks_status ks_player_release_authority(ks_session *session, const char *player, ks_entity entity, ks_request *out_edit);
ks_status ks_server_set_interest(ks_session *session, const char *player, const float *center, float radius);
ks_status ks_server_set_location(ks_session *session, ks_entity entity, const float *location);
ks_status ks_session_time(ks_session *session, double *out_time);
ks_status ks_session_playhead(ks_session *session, double *out_frame);
ks_status ks_session_entities(ks_session *session,
                              const ks_entity_filter *filter,
                              const ks_entity **out_entities,
                              size_t *out_count);
ks_status ks_session_find(ks_session *session, const char *name, ks_entity *out_entity);
ks_status ks_session_entity(ks_session *session, ks_entity entity, const ks_entity_info **out_info);
ks_status ks_session_players(ks_session *session, const char *const **out_players, size_t *out_count);
ks_status ks_session_player_info(ks_session *session, const char *player, const ks_player_info **out_info);
ks_status ks_session_digest(ks_session *session, ks_digest *out_digest);
ks_status ks_session_stats(ks_session *session, const ks_stats **out_stats);
ks_status ks_session_sample(ks_session *session, ks_entity entity, const char *track, double frame, ks_value *into);
ks_status ks_session_get_key(ks_session *session,
                             ks_entity entity,
                             const char *track,
                             ks_frame frame,
                             ks_value *into,
                             const ks_key **out_key);
ks_status ks_session_keys(ks_session *session,
                          ks_entity entity,
                          const ks_key_filter *filter,
                          const ks_key **out_keys,
                          size_t *out_count);
ks_status ks_session_neighbors(ks_session *session,
                               ks_entity entity,
                               const char *track,
                               double frame,
                               ks_neighbors *out_neighbors);
ks_status ks_session_events_between(ks_session *session,
                                    ks_entity entity,
                                    double from,
                                    double to,
                                    const ks_key **out_keys,
                                    size_t *out_count);
ks_status ks_player_events_between(ks_session *session,
                                   const char *player,
                                   ks_entity entity,
                                   double from,
                                   double to,
                                   const ks_trust *trust,
                                   const ks_key **out_keys,
                                   size_t *out_count);
ks_status ks_sampler_new(ks_session *session, ks_entity entity, const ks_sampler_desc *desc, ks_sampler **out_sampler);
void ks_sampler_free(ks_sampler *sampler);
ks_status ks_sampler_sample(ks_sampler *sampler,
                            double frame,
                            float *out_floats,
                            size_t capacity,
                            ks_layout *out_layout);
ks_status ks_sampler_track_floats(ks_sampler *sampler, const char *track, size_t *out_offset, size_t *out_count);
ks_status ks_session_save_name(ks_session *session, const char *name, const char **out_name);
ks_status ks_player_save(ks_session *session,
                         const char *player,
                         const char *name,
                         const ks_save_desc *desc,
                         ks_request *out_request);
ks_status ks_client_save_local(ks_session *session,
                               const char *name,
                               const ks_save_desc *desc,
                               ks_request *out_request);
ks_status ks_player_load(ks_session *session,
                         const char *player,
                         const char *name,
                         const ks_load_desc *desc,
                         ks_request *out_request);
ks_status ks_player_export(ks_session *session, const char *player, const ks_save_desc *desc, ks_request *out_request);
ks_status ks_player_import(ks_session *session,
                           const char *player,
                           const void *data,
                           size_t size,
                           const ks_load_desc *desc,
                           ks_request *out_request);
ks_status ks_player_list_saves(ks_session *session, const char *player, const char *folder, ks_request *out_request);
ks_status ks_player_save_info(ks_session *session, const char *player, const char *name, ks_request *out_request);
ks_status ks_player_delete_save(ks_session *session, const char *player, const char *name, ks_request *out_request);
ks_status ks_player_share_save(ks_session *session,
                               const char *player,
                               const char *name,
                               const char *other,
                               const ks_share_desc *desc,
                               ks_request *out_request);
ks_status ks_player_versions(ks_session *session,
                             const char *player,
                             const ks_versions_desc *desc,
                             ks_request *out_request);
ks_status ks_player_load_version(ks_session *session,
                                 const char *player,
                                 uint64_t version,
                                 const ks_load_desc *desc,
                                 ks_request *out_request);
ks_status ks_player_mark_version(ks_session *session, const char *player, const char *label, ks_request *out_request);
ks_status ks_player_purge_save(ks_session *session, const char *player, const char *name, ks_request *out_request);
#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus
#endif  /* KEYSTAGE_H */
