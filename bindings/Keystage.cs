// Keystage's C API, declared for C# 7 and later. Compile it with unsafe code allowed. keystage.h is the reference.
//
// A string argument is marshalled as UTF-8. In a struct, a string is a byte*, a bool is a byte and a function is an
// IntPtr. Keep each delegate alive while a session may call it, and let no exception out of it.
//
// This file is made from the header. To refresh it: KEYSTAGE_WRITE_GOLDEN=1 cargo test --test bindings fresh
using System;
using System.Runtime.InteropServices;

namespace Keystage
{
    public enum ks_status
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
    }

    public enum ks_kind
    {
        KS_KIND_NIL = 0,
        KS_KIND_BOOL = 1,
        KS_KIND_NUMBER = 2,
        KS_KIND_VECTOR = 3,
        KS_KIND_ANGLE = 4,
        KS_KIND_QUAT = 5,
        KS_KIND_STRING = 6,
        KS_KIND_TABLE = 7,
    }

    public enum ks_event_kind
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
    }

    public enum ks_cause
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
    }

    public enum ks_activity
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
    }

    public enum ks_blend
    {
        KS_BLEND_LINEAR = 0,
        KS_BLEND_STEP = 1,
        KS_BLEND_CUBIC = 2,
        KS_BLEND_EVENT = 3,
    }

    public enum ks_version_kind
    {
        KS_VERSION_OF_SAVE = 1,
        KS_VERSION_OF_AUTOSAVE = 2,
        KS_VERSION_OF_EXIT_SAVE = 3,
        KS_VERSION_OF_MARK = 4,
        KS_VERSION_OF_RUN = 5,
    }

    public enum ks_role
    {
        KS_ROLE_USER = 1,
        KS_ROLE_ADMIN = 2,
        KS_ROLE_SUPERADMIN = 3,
    }

    public enum ks_visibility
    {
        KS_VISIBLE_BY_ROOMS = 0,
        KS_VISIBLE_ALWAYS = 1,
        KS_VISIBLE_NEVER = 2,
    }

    public enum ks_client_phase
    {
        KS_CLIENT_CONNECTING = 1,
        KS_CLIENT_JOINING = 2,
        KS_CLIENT_LIVE = 3,
        KS_CLIENT_CLOSED = 4,
    }

    public enum ks_hook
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
    }

    public enum ks_verdict
    {
        KS_ABSTAIN = 0,
        KS_ALLOW = 1,
        KS_REFUSE = 2,
        KS_LATER = 3,
    }

    public enum ks_smoothing
    {
        KS_SMOOTH_CORNERS = 0,
        KS_SMOOTH_AVERAGE = 1,
    }

    public enum ks_right
    {
        KS_RIGHT_VIEW = 1,
        KS_RIGHT_PLAY = 2,
        KS_RIGHT_RECORD = 4,
        KS_RIGHT_SAVE = 8,
        KS_RIGHT_MANAGE = 16,
    }

    public enum ks_space
    {
        KS_SPACE_LOCAL = 0,
        KS_SPACE_MODEL = 1,
    }

    public enum ks_format
    {
        KS_FORMAT_NATIVE = 0,
        KS_FORMAT_SMH_2 = 2,
        KS_FORMAT_SMH_3 = 3,
        KS_FORMAT_SMH_4 = 4,
        KS_FORMAT_GLB = 5,
        KS_FORMAT_GLTF = 6,
        KS_FORMAT_BVH = 7,
    }

    public enum ks_save_to
    {
        KS_TO_SERVER = 1,
        KS_TO_PLAYER = 2,
    }

    public unsafe struct ks_builder
    {
    }

    public unsafe struct ks_sampler
    {
    }

    public unsafe struct ks_session
    {
    }

    public unsafe struct ks_value
    {
    }

    public unsafe struct ks_item
    {
        public ks_kind kind;
        public uint part;
        public uint end;
        public byte boolean;
        public double number;
        public fixed float floats[4];
        public byte* @string;
        public UIntPtr string_size;
        public byte* name;
        public UIntPtr name_size;
        public long index;
    }

    public unsafe struct ks_range
    {
        public int from;
        public int to;
    }

    public unsafe struct ks_named_entity
    {
        public byte* name;
        public ulong entity;
    }

    public unsafe struct ks_save_entry
    {
        public byte* name;
        public byte* path;
        public byte* owner;
        public byte folder;
        public byte is_private;
        public ulong bytes;
        public double modified;
        public fixed ulong reserved[2];
    }

    public unsafe struct ks_track_info
    {
        public byte* name;
        public ulong key_count;
        public ks_blend blend;
        public ks_range range;
        public byte loops;
        public byte per_joint;
        public fixed byte reserved[6];
    }

    public unsafe struct ks_saved_entity
    {
        public byte* name;
        public byte* parent;
        public ks_value* props;
        public ks_track_info* tracks;
        public UIntPtr track_count;
        public fixed ulong reserved[2];
    }

    public unsafe struct ks_digest
    {
        public fixed byte text[33];
    }

    public unsafe struct ks_save_info
    {
        public byte* owner;
        public ks_saved_entity* entities;
        public UIntPtr entity_count;
        public double precision;
        public uint version;
        public ks_digest digest;
    }

    public unsafe struct ks_version_entry
    {
        public ulong version;
        public double time;
        public ulong entities;
        public ulong keys;
        public byte* save;
        public byte* player;
        public byte* label;
        public ks_version_kind what;
        public fixed ulong reserved[2];
    }

    public unsafe struct ks_result
    {
        public ulong bytes;
        public byte* path;
        public byte* data;
        public byte** warnings;
        public UIntPtr warning_count;
        public ks_named_entity* entities;
        public UIntPtr entity_count;
        public ks_save_entry* saves;
        public UIntPtr save_count;
        public ks_save_info* info;
        public ks_version_entry* versions;
        public UIntPtr version_count;
        public ulong version;
    }

    public unsafe struct ks_event
    {
        public ks_event_kind kind;
        public ks_status status;
        public ks_cause cause;
        public ks_activity what;
        public ulong request;
        public ulong entity;
        public ks_range range;
        public ulong offset;
        public ulong done;
        public ulong total;
        public byte* player;
        public byte* message;
        public byte** tracks;
        public UIntPtr track_count;
        public byte* channel;
        public byte* data;
        public UIntPtr size;
        public ks_result* result;
        public fixed ulong reserved[4];
    }

    public unsafe struct ks_option
    {
        public byte* name;
        public ks_kind kind;
        public double number;
        public byte* text;
    }

    public unsafe struct ks_session_desc
    {
        public UIntPtr size;
        public IntPtr send;
        public void* user;
        public byte* dir;
        public byte journal;
        public byte text_safe;
        public uint max_message;
        public uint max_unreliable;
        public uint window;
        public double bytes_per_second;
        public double tick_budget;
        public ks_option* options;
        public UIntPtr option_count;
    }

    public unsafe struct ks_player_desc
    {
        public UIntPtr size;
        public byte* name;
        public ks_role role;
    }

    public unsafe struct ks_question
    {
        public ks_hook hook;
        public int frame;
        public ulong entity;
        public ks_session* session;
        public byte* player;
        public byte* track;
        public byte* name;
        public byte* owner;
        public ks_value* state;
        public fixed byte reason[512];
    }

    public unsafe struct ks_stream_desc
    {
        public UIntPtr size;
        public double timeout;
        public byte pieces;
        public byte to_all;
    }

    public unsafe struct ks_deletion
    {
        public ulong number;
        public byte* player;
        public ulong* entities;
        public UIntPtr entity_count;
        public int from;
        public int to;
    }

    public unsafe struct ks_spawn_desc
    {
        public UIntPtr size;
        public byte* name;
        public ks_value* props;
        public ulong parent;
    }

    public unsafe struct ks_ease
    {
        public double ease_in;
        public double ease_out;
    }

    public unsafe struct ks_track_value
    {
        public byte* track;
        public ks_value* value;
    }

    public unsafe struct ks_joint_pose
    {
        public fixed float position[3];
        public fixed float rotation[4];
        public fixed float scale[3];
    }

    public unsafe struct ks_joint
    {
        public byte* name;
        public byte* parent;
        public ks_joint_pose* rest;
    }

    public unsafe struct ks_rig
    {
        public UIntPtr size;
        public double frame_rate;
        public ks_joint* joints;
        public UIntPtr joint_count;
    }

    public unsafe struct ks_joint_id
    {
        public byte* name;
        public long index;
    }

    public unsafe struct ks_selection
    {
        public UIntPtr size;
        public byte** tracks;
        public UIntPtr track_count;
        public ks_range* range;
        public int* frames;
        public UIntPtr frame_count;
        public ks_joint_id* joints;
        public UIntPtr joint_count;
    }

    public unsafe struct ks_destination
    {
        public UIntPtr size;
        public int by;
        public int* to;
        public UIntPtr to_count;
    }

    public unsafe struct ks_stretch_desc
    {
        public UIntPtr size;
        public double scale;
        public int* origin;
    }

    public unsafe struct ks_smooth_desc
    {
        public UIntPtr size;
        public ks_smoothing method;
        public uint passes;
    }

    public unsafe struct ks_reduce_desc
    {
        public UIntPtr size;
        public double error;
        public double degrees;
        public double reach;
    }

    public unsafe struct ks_offset_desc
    {
        public UIntPtr size;
        public fixed float move[3];
        public fixed float turn_angle[3];
        public fixed float turn_quat[4];
        public fixed float pivot[3];
        public double add;
        public byte** fields;
        public UIntPtr field_count;
    }

    public unsafe struct ks_grant
    {
        public UIntPtr size;
        public uint rights;
        public byte own_keys;
        public byte** tracks;
        public UIntPtr track_count;
        public ks_range* range;
        public ks_joint_id* joints;
        public UIntPtr joint_count;
    }

    public unsafe struct ks_defaults
    {
        public UIntPtr size;
        public ks_grant* rights;
        public byte** allowlist;
        public UIntPtr allowlist_count;
        public byte* successor;
    }

    public unsafe struct ks_entity_filter
    {
        public UIntPtr size;
        public byte* owner;
        public ulong after;
        public UIntPtr limit;
        public ulong parent;
    }

    public unsafe struct ks_grant_info
    {
        public byte* player;
        public ks_grant* grant;
    }

    public unsafe struct ks_entity_info
    {
        public ulong id;
        public ulong parent;
        public ulong epoch;
        public ulong key_count;
        public ks_range range;
        public byte* name;
        public byte* owner;
        public byte* authority;
        public ks_value* props;
        public ks_track_info* tracks;
        public UIntPtr track_count;
        public ks_grant_info* grants;
        public UIntPtr grant_count;
        public byte** rooms;
        public UIntPtr room_count;
        public ks_rig* rig;
    }

    public unsafe struct ks_player_info
    {
        public byte* id;
        public byte* name;
        public ks_role role;
        public byte linked;
        public byte lite;
        public ulong* selection;
        public UIntPtr selection_count;
    }

    public unsafe struct ks_stats
    {
        public ulong entities;
        public ulong players;
        public ulong memory;
        public ulong pending_edits;
        public ulong pending_tasks;
        public ulong pending_events;
        public ulong pending_updates;
        public ulong bytes_sent;
        public ulong bytes_received;
        public ulong messages_sent;
        public ulong messages_received;
        public ulong bytes_queued;
        public double longest_tick;
    }

    public unsafe struct ks_key
    {
        public int frame;
        public double ease_in;
        public double ease_out;
        public byte* track;
        public byte* author;
        public ks_value* value;
        public fixed ulong reserved[1];
    }

    public unsafe struct ks_key_filter
    {
        public UIntPtr size;
        public byte** tracks;
        public UIntPtr track_count;
        public ks_range* range;
        public byte* after_track;
        public UIntPtr limit;
        public ks_joint_id* joints;
        public UIntPtr joint_count;
    }

    public unsafe struct ks_neighbors
    {
        public byte found;
        public int previous;
        public int next;
        public double fraction;
    }

    public unsafe struct ks_trust
    {
        public UIntPtr size;
        public byte everyone;
        public byte** players;
        public UIntPtr player_count;
    }

    public unsafe struct ks_sampler_desc
    {
        public UIntPtr size;
        public ks_space space;
        public byte skip_joints;
        public byte** tracks;
        public UIntPtr track_count;
    }

    public unsafe struct ks_layout
    {
        public ulong id;
        public UIntPtr float_count;
        public UIntPtr joint_count;
    }

    public unsafe struct ks_save_desc
    {
        public UIntPtr size;
        public ulong* entities;
        public UIntPtr entity_count;
        public double precision;
        public ks_format format;
        public ks_save_to to;
        public byte no_overwrite;
        public byte append;
        public double frame_rate;
        public double scale;
        public byte* animation;
    }

    public unsafe struct ks_load_desc
    {
        public UIntPtr size;
        public byte** only;
        public UIntPtr only_count;
        public ulong onto;
        public ks_named_entity* onto_named;
        public UIntPtr onto_named_count;
        public ks_offset_desc* offset;
        public int offset_frames;
        public byte replace;
        public byte salvage;
        public fixed byte reserved[2];
        public byte trust;
        public ks_range* frames;
        public double frame_rate;
        public double scale;
        public byte* animation;
    }

    public unsafe struct ks_share_desc
    {
        public UIntPtr size;
        public byte read;
        public byte write;
    }

    public unsafe struct ks_versions_desc
    {
        public UIntPtr size;
        public byte* save;
        public byte* entity;
        public ulong before;
        public ulong limit;
    }

    [UnmanagedFunctionPointer(CallingConvention.Cdecl)]
    [return: MarshalAs(UnmanagedType.I1)]
    public unsafe delegate bool ks_send_fn(void* user, byte* player, byte* data, UIntPtr size, [MarshalAs(UnmanagedType.I1)] bool reliable);

    [UnmanagedFunctionPointer(CallingConvention.Cdecl)]
    public unsafe delegate ks_verdict ks_hook_fn(void* user, ks_question* question);

    public static unsafe class Native
    {
        /// <summary>Copies a string that the library has lent. NULL gives null.</summary>
        public static string Text(byte* text)
        {
            if (text == null) return null;
            int length = 0;
            while (text[length] != 0) length++;
            return System.Text.Encoding.UTF8.GetString(text, length);
        }

        public const string KS_HOST = "@host";
        public const string KS_EVERYONE = "*";
        public const uint KS_ABI_VERSION = 2;
        public const uint KS_ROOT = 0;
        public const double KS_KEEP = -1.0;
        public const uint KS_JOINT_FLOATS = 10;

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern uint ks_abi_version();

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern byte* ks_last_error();

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern byte* ks_status_name(ks_status status);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_builder_new(ks_builder** out_builder);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern void ks_builder_free(ks_builder* builder);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_builder_bool(ks_builder* builder, [MarshalAs(UnmanagedType.I1)] bool boolean);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_builder_number(ks_builder* builder, double number);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_builder_vector(ks_builder* builder, float x, float y, float z);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_builder_angle(ks_builder* builder, float pitch, float yaw, float roll);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_builder_quat(ks_builder* builder, float x, float y, float z, float w);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_builder_string(ks_builder* builder, void* data, UIntPtr size);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_builder_copy(ks_builder* builder, ks_value* value, uint part);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_builder_begin_table(ks_builder* builder);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_builder_field(ks_builder* builder, [MarshalAs(UnmanagedType.LPUTF8Str)] string name);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_builder_field_bytes(ks_builder* builder, void* name, UIntPtr size);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_builder_index(ks_builder* builder, long index);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_builder_end_table(ks_builder* builder);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_builder_finish(ks_builder* builder, ks_value* into);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_value_new(ks_value** out_value);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern void ks_value_free(ks_value* value);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_value_copy(ks_value* value, ks_value* into);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_value_equal(ks_value* a, ks_value* b, bool* out_equal);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_value_read(ks_value* value, uint part, ks_item* out_item);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_value_field(ks_value* value, uint table, [MarshalAs(UnmanagedType.LPUTF8Str)] string name, ks_item* out_item);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_value_index(ks_value* value, uint table, long index, ks_item* out_item);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_value_get_floats(ks_value* value, float* out_floats, UIntPtr capacity, UIntPtr* out_count);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_value_set_floats(ks_value* value, float* floats, UIntPtr count);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_value_float_offset(ks_value* value, uint part, UIntPtr* out_offset);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_value_shape(ks_value* value, ulong* out_shape);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_session_tick(ks_session* session, double now);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_session_events(ks_session* session, ks_event** out_events, UIntPtr* out_count);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_session_off(ks_session* session, ks_event_kind kind);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_session_on(ks_session* session, ks_event_kind kind);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_session_configure(ks_session* session, ks_option* options, UIntPtr count);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_session_close(ks_session* session);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern void ks_session_free(ks_session* session);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_server_new(ks_session_desc* desc, ks_session** out_session);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_server_add_player(ks_session* session, [MarshalAs(UnmanagedType.LPUTF8Str)] string player, ks_player_desc* desc);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_server_set_player(ks_session* session, [MarshalAs(UnmanagedType.LPUTF8Str)] string player, ks_player_desc* desc);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_server_remove_player(ks_session* session, [MarshalAs(UnmanagedType.LPUTF8Str)] string player);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_server_receive(ks_session* session, [MarshalAs(UnmanagedType.LPUTF8Str)] string player, void* data, UIntPtr size);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_server_set_rooms(ks_session* session, ulong entity, byte** rooms, UIntPtr count);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_server_set_player_rooms(ks_session* session, [MarshalAs(UnmanagedType.LPUTF8Str)] string player, byte** rooms, UIntPtr count);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_server_set_visible(ks_session* session, ulong entity, [MarshalAs(UnmanagedType.LPUTF8Str)] string player, ks_visibility visibility);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_server_resync(ks_session* session, [MarshalAs(UnmanagedType.LPUTF8Str)] string player);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_server_recover(ks_session* session, ulong* out_request);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_server_dismiss_recovery(ks_session* session, ulong* out_request);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_client_new(ks_session_desc* desc, ks_session** out_session);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_client_receive(ks_session* session, void* data, UIntPtr size);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_client_state(ks_session* session, ks_client_phase* out_phase);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_client_resync(ks_session* session, [MarshalAs(UnmanagedType.I1)] bool accept);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_server_hook(ks_session* session, ks_hook hook, ks_hook_fn function, void* user);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_server_answer_join(ks_session* session, [MarshalAs(UnmanagedType.LPUTF8Str)] string player, [MarshalAs(UnmanagedType.I1)] bool allow, [MarshalAs(UnmanagedType.LPUTF8Str)] string reason);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_server_stream(ks_session* session, byte** targets, UIntPtr target_count, [MarshalAs(UnmanagedType.LPUTF8Str)] string channel, void* data, UIntPtr size, ks_stream_desc* desc, ulong* out_request);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_client_stream(ks_session* session, [MarshalAs(UnmanagedType.LPUTF8Str)] string channel, void* data, UIntPtr size, ks_stream_desc* desc, ulong* out_request);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_session_cancel(ks_session* session, ulong stream);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_player_id(ks_session* session, [MarshalAs(UnmanagedType.LPUTF8Str)] string player, byte** out_id);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_player_begin_batch(ks_session* session, [MarshalAs(UnmanagedType.LPUTF8Str)] string player);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_player_end_batch(ks_session* session, [MarshalAs(UnmanagedType.LPUTF8Str)] string player, ulong* out_edit);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_player_cancel_batch(ks_session* session, [MarshalAs(UnmanagedType.LPUTF8Str)] string player);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_player_undo(ks_session* session, [MarshalAs(UnmanagedType.LPUTF8Str)] string player, ulong* out_edit);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_player_redo(ks_session* session, [MarshalAs(UnmanagedType.LPUTF8Str)] string player, ulong* out_edit);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_player_begin_step(ks_session* session, [MarshalAs(UnmanagedType.LPUTF8Str)] string player, [MarshalAs(UnmanagedType.LPUTF8Str)] string label);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_player_end_step(ks_session* session, [MarshalAs(UnmanagedType.LPUTF8Str)] string player);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_player_step_labels(ks_session* session, [MarshalAs(UnmanagedType.LPUTF8Str)] string player, byte** out_undo, byte** out_redo);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_player_history(ks_session* session, [MarshalAs(UnmanagedType.LPUTF8Str)] string player, UIntPtr* out_undo, UIntPtr* out_redo);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_player_deletions(ks_session* session, [MarshalAs(UnmanagedType.LPUTF8Str)] string player, ks_deletion** out_deletions, UIntPtr* out_count);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_player_take_back(ks_session* session, [MarshalAs(UnmanagedType.LPUTF8Str)] string player, ulong number, ulong* out_edit);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_player_spawn(ks_session* session, [MarshalAs(UnmanagedType.LPUTF8Str)] string player, ks_spawn_desc* desc, ulong* out_entity, ulong* out_edit);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_player_despawn(ks_session* session, [MarshalAs(UnmanagedType.LPUTF8Str)] string player, ulong entity, ulong* out_edit);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_player_despawn_subtree(ks_session* session, [MarshalAs(UnmanagedType.LPUTF8Str)] string player, ulong entity, ulong* out_edit);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_player_rename(ks_session* session, [MarshalAs(UnmanagedType.LPUTF8Str)] string player, ulong entity, [MarshalAs(UnmanagedType.LPUTF8Str)] string name, ulong* out_edit);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_player_set_props(ks_session* session, [MarshalAs(UnmanagedType.LPUTF8Str)] string player, ulong entity, ks_value* props, ulong* out_edit);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_player_set_parent(ks_session* session, [MarshalAs(UnmanagedType.LPUTF8Str)] string player, ulong entity, ulong parent, ulong* out_edit);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_player_set_key(ks_session* session, [MarshalAs(UnmanagedType.LPUTF8Str)] string player, ulong entity, [MarshalAs(UnmanagedType.LPUTF8Str)] string track, int frame, ks_value* value, ks_ease* ease, ulong* out_edit);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_player_set_pose(ks_session* session, [MarshalAs(UnmanagedType.LPUTF8Str)] string player, ulong entity, int frame, ks_track_value* tracks, UIntPtr count, ks_ease* ease, ulong* out_edit);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_player_set_track(ks_session* session, [MarshalAs(UnmanagedType.LPUTF8Str)] string player, ulong entity, [MarshalAs(UnmanagedType.LPUTF8Str)] string track, ks_blend blend, ulong* out_edit);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_player_set_rig(ks_session* session, [MarshalAs(UnmanagedType.LPUTF8Str)] string player, ulong entity, ks_rig* rig, ulong* out_edit);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_player_set_joints(ks_session* session, [MarshalAs(UnmanagedType.LPUTF8Str)] string player, ulong entity, int frame, ks_value* poses, ks_ease* ease, ulong* out_edit);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_player_set_track_loop(ks_session* session, [MarshalAs(UnmanagedType.LPUTF8Str)] string player, ulong entity, [MarshalAs(UnmanagedType.LPUTF8Str)] string track, [MarshalAs(UnmanagedType.I1)] bool loops, ulong* out_edit);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_player_set_track_per_joint(ks_session* session, [MarshalAs(UnmanagedType.LPUTF8Str)] string player, ulong entity, [MarshalAs(UnmanagedType.LPUTF8Str)] string track, [MarshalAs(UnmanagedType.I1)] bool per_joint, ulong* out_edit);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_player_set_ease(ks_session* session, [MarshalAs(UnmanagedType.LPUTF8Str)] string player, ulong entity, ks_selection* selection, ks_ease* ease, ulong* out_edit);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_player_move_keys(ks_session* session, [MarshalAs(UnmanagedType.LPUTF8Str)] string player, ulong entity, ks_selection* selection, ks_destination* destination, ulong* out_edit);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_player_copy_keys(ks_session* session, [MarshalAs(UnmanagedType.LPUTF8Str)] string player, ulong entity, ks_selection* selection, ks_destination* destination, ulong* out_edit);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_player_delete_keys(ks_session* session, [MarshalAs(UnmanagedType.LPUTF8Str)] string player, ulong entity, ks_selection* selection, ulong* out_edit);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_player_stretch(ks_session* session, [MarshalAs(UnmanagedType.LPUTF8Str)] string player, ulong entity, ks_selection* selection, ks_stretch_desc* desc, ulong* out_edit);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_player_reverse(ks_session* session, [MarshalAs(UnmanagedType.LPUTF8Str)] string player, ulong entity, ks_selection* selection, ulong* out_edit);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_player_smooth(ks_session* session, [MarshalAs(UnmanagedType.LPUTF8Str)] string player, ulong entity, ks_selection* selection, ks_smooth_desc* desc, ulong* out_edit);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_player_reduce(ks_session* session, [MarshalAs(UnmanagedType.LPUTF8Str)] string player, ulong entity, ks_selection* selection, ks_reduce_desc* desc, ulong* out_edit);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_player_offset(ks_session* session, [MarshalAs(UnmanagedType.LPUTF8Str)] string player, ulong entity, ks_selection* selection, ks_offset_desc* desc, ulong* out_edit);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_player_grant(ks_session* session, [MarshalAs(UnmanagedType.LPUTF8Str)] string player, ulong entity, [MarshalAs(UnmanagedType.LPUTF8Str)] string grantee, ks_grant* grant, ulong* out_edit);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_player_revoke(ks_session* session, [MarshalAs(UnmanagedType.LPUTF8Str)] string player, ulong entity, [MarshalAs(UnmanagedType.LPUTF8Str)] string grantee, ulong* out_edit);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_player_transfer(ks_session* session, [MarshalAs(UnmanagedType.LPUTF8Str)] string player, ulong entity, [MarshalAs(UnmanagedType.LPUTF8Str)] string owner, ulong* out_edit);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_player_request(ks_session* session, [MarshalAs(UnmanagedType.LPUTF8Str)] string player, ulong entity, ulong* out_edit);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_player_release(ks_session* session, [MarshalAs(UnmanagedType.LPUTF8Str)] string player, ulong entity, ulong* out_edit);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_player_set_defaults(ks_session* session, [MarshalAs(UnmanagedType.LPUTF8Str)] string player, ks_defaults* defaults, ulong* out_edit);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_player_can(ks_session* session, [MarshalAs(UnmanagedType.LPUTF8Str)] string player, ks_right right, ulong entity);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_player_select(ks_session* session, [MarshalAs(UnmanagedType.LPUTF8Str)] string player, ulong* entities, UIntPtr count, ulong* out_edit);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_player_subscribe(ks_session* session, [MarshalAs(UnmanagedType.LPUTF8Str)] string player, ulong entity, [MarshalAs(UnmanagedType.I1)] bool on, ulong* out_edit);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_player_set_state(ks_session* session, [MarshalAs(UnmanagedType.LPUTF8Str)] string player, ulong entity, ks_value* state);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_session_get_state(ks_session* session, ulong entity, ks_value* into);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_server_set_authority(ks_session* session, ulong entity, [MarshalAs(UnmanagedType.LPUTF8Str)] string player);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_server_correct_state(ks_session* session, ulong entity, ks_value* state);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_player_set_presence(ks_session* session, [MarshalAs(UnmanagedType.LPUTF8Str)] string player, ks_value* presence);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_session_presence(ks_session* session, [MarshalAs(UnmanagedType.LPUTF8Str)] string player, ks_value* into);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_player_set_playback(ks_session* session, [MarshalAs(UnmanagedType.LPUTF8Str)] string player, ks_value* playback, ulong* out_edit);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_session_playback(ks_session* session, ks_value* into, byte** out_player);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_player_request_authority(ks_session* session, [MarshalAs(UnmanagedType.LPUTF8Str)] string player, ulong entity, ulong* out_edit);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_player_release_authority(ks_session* session, [MarshalAs(UnmanagedType.LPUTF8Str)] string player, ulong entity, ulong* out_edit);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_server_set_interest(ks_session* session, [MarshalAs(UnmanagedType.LPUTF8Str)] string player, float* center, float radius);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_server_set_location(ks_session* session, ulong entity, float* location);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_session_time(ks_session* session, double* out_time);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_session_playhead(ks_session* session, double* out_frame);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_session_entities(ks_session* session, ks_entity_filter* filter, ulong** out_entities, UIntPtr* out_count);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_session_find(ks_session* session, [MarshalAs(UnmanagedType.LPUTF8Str)] string name, ulong* out_entity);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_session_entity(ks_session* session, ulong entity, ks_entity_info** out_info);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_session_players(ks_session* session, byte*** out_players, UIntPtr* out_count);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_session_player_info(ks_session* session, [MarshalAs(UnmanagedType.LPUTF8Str)] string player, ks_player_info** out_info);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_session_digest(ks_session* session, ks_digest* out_digest);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_session_stats(ks_session* session, ks_stats** out_stats);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_session_sample(ks_session* session, ulong entity, [MarshalAs(UnmanagedType.LPUTF8Str)] string track, double frame, ks_value* into);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_session_get_key(ks_session* session, ulong entity, [MarshalAs(UnmanagedType.LPUTF8Str)] string track, int frame, ks_value* into, ks_key** out_key);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_session_keys(ks_session* session, ulong entity, ks_key_filter* filter, ks_key** out_keys, UIntPtr* out_count);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_session_neighbors(ks_session* session, ulong entity, [MarshalAs(UnmanagedType.LPUTF8Str)] string track, double frame, ks_neighbors* out_neighbors);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_session_events_between(ks_session* session, ulong entity, double from, double to, ks_key** out_keys, UIntPtr* out_count);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_player_events_between(ks_session* session, [MarshalAs(UnmanagedType.LPUTF8Str)] string player, ulong entity, double from, double to, ks_trust* trust, ks_key** out_keys, UIntPtr* out_count);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_sampler_new(ks_session* session, ulong entity, ks_sampler_desc* desc, ks_sampler** out_sampler);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern void ks_sampler_free(ks_sampler* sampler);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_sampler_sample(ks_sampler* sampler, double frame, float* out_floats, UIntPtr capacity, ks_layout* out_layout);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_sampler_track_floats(ks_sampler* sampler, [MarshalAs(UnmanagedType.LPUTF8Str)] string track, UIntPtr* out_offset, UIntPtr* out_count);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_session_save_name(ks_session* session, [MarshalAs(UnmanagedType.LPUTF8Str)] string name, byte** out_name);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_player_save(ks_session* session, [MarshalAs(UnmanagedType.LPUTF8Str)] string player, [MarshalAs(UnmanagedType.LPUTF8Str)] string name, ks_save_desc* desc, ulong* out_request);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_client_save_local(ks_session* session, [MarshalAs(UnmanagedType.LPUTF8Str)] string name, ks_save_desc* desc, ulong* out_request);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_player_load(ks_session* session, [MarshalAs(UnmanagedType.LPUTF8Str)] string player, [MarshalAs(UnmanagedType.LPUTF8Str)] string name, ks_load_desc* desc, ulong* out_request);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_player_export(ks_session* session, [MarshalAs(UnmanagedType.LPUTF8Str)] string player, ks_save_desc* desc, ulong* out_request);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_player_import(ks_session* session, [MarshalAs(UnmanagedType.LPUTF8Str)] string player, void* data, UIntPtr size, ks_load_desc* desc, ulong* out_request);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_player_list_saves(ks_session* session, [MarshalAs(UnmanagedType.LPUTF8Str)] string player, [MarshalAs(UnmanagedType.LPUTF8Str)] string folder, ulong* out_request);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_player_save_info(ks_session* session, [MarshalAs(UnmanagedType.LPUTF8Str)] string player, [MarshalAs(UnmanagedType.LPUTF8Str)] string name, ulong* out_request);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_player_delete_save(ks_session* session, [MarshalAs(UnmanagedType.LPUTF8Str)] string player, [MarshalAs(UnmanagedType.LPUTF8Str)] string name, ulong* out_request);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_player_share_save(ks_session* session, [MarshalAs(UnmanagedType.LPUTF8Str)] string player, [MarshalAs(UnmanagedType.LPUTF8Str)] string name, [MarshalAs(UnmanagedType.LPUTF8Str)] string other, ks_share_desc* desc, ulong* out_request);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_player_versions(ks_session* session, [MarshalAs(UnmanagedType.LPUTF8Str)] string player, ks_versions_desc* desc, ulong* out_request);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_player_load_version(ks_session* session, [MarshalAs(UnmanagedType.LPUTF8Str)] string player, ulong version, ks_load_desc* desc, ulong* out_request);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_player_mark_version(ks_session* session, [MarshalAs(UnmanagedType.LPUTF8Str)] string player, [MarshalAs(UnmanagedType.LPUTF8Str)] string label, ulong* out_request);

        [DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]
        public static extern ks_status ks_player_purge_save(ks_session* session, [MarshalAs(UnmanagedType.LPUTF8Str)] string player, [MarshalAs(UnmanagedType.LPUTF8Str)] string name, ulong* out_request);
    }
}
