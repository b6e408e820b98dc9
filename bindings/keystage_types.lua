---@meta _
-- The values, options, results and events of the calls in keystage.lua.

-- Values

---@class keystage.Vector
---@field x number
---@field y number
---@field z number

---In degrees.
---@class keystage.Angle
---@field p number
---@field y number
---@field r number

---@class keystage.Quat
---@field x number
---@field y number
---@field z number
---@field w number

---A table's keys are integers and strings, and its values are values.
---@alias keystage.Value boolean|number|string|keystage.Vector|keystage.Angle|keystage.Quat|table

---@alias keystage.Blend "linear"|"step"|"cubic"|"event"
---@alias keystage.Role "user"|"admin"|"superadmin"
---@alias keystage.Space "local"|"model"
---@alias keystage.Right "view"|"play"|"record"|"save"|"manage"
---@alias keystage.Disks "server"|"player"|"both"
---@alias keystage.Cause "set"|"ease"|"move"|"copy"|"delete"|"stretch"|"smooth"|"offset"|"batch"|"load"|"undo"|"redo"|"recover"|"sync"|"rollback"|"spawn"|"despawn"|"grant"|"transfer"|"request"|"release"|"succession"|"abandoned"|"hidden"|"host"|"correction"|"left"|"reverse"|"reduce"|"out_of_range"|"denied"
---@alias keystage.Activity "join"|"stream"|"save"|"load"|"export"|"import"|"list_saves"|"save_info"|"delete_save"|"autosave"|"exit_save"|"recover"|"dismiss_recovery"|"share_save"|"file"
---@alias keystage.Code "misuse"|"internal"|"closed"|"denied"|"not_found"|"exists"|"limit"|"busy"|"stale"|"conflict"|"empty"|"bad_name"|"no_disk"|"too_soon"|"quota"|"disk_full"|"read_only"|"io"|"locked"|"damaged"|"format"|"version"|"disconnected"|"rejected"|"different_scene"|"timeout"|"cancelled"

-- Options

---What either session takes, at the start or through `configure`.
---@class keystage.Settings
---@field tick_budget? number The seconds after which `tick` starts no more work.
---@field state_precision? { position: number?, rotation: number? } The most that live state may be off by on the wire.
---@field close_timeout? number The seconds that `close` may wait for the disk.
---@field autosave_interval? number In seconds, or 0 for none.
---@field autosaves_kept? integer 0 keeps all.
---@field history_quota? integer The bytes that one player's earlier versions may fill.
---@field max_pending? integer One player's requests that have no answer yet.
---@field max_entities? integer
---@field max_memory? integer In bytes.

---What a server takes, at the start or through `configure`.
---@class keystage.ServerSettings: keystage.Settings
---@field grace? number The seconds that an owner may be away before their entities pass on.
---@field admin_inherits? boolean Whether an admin inherits what nobody else does.
---@field save_delay? number The seconds between any two players' saves.
---@field player_save_delay? number The seconds between one player's saves.
---@field player_quota? integer The bytes that one player's saves may fill, and likewise their uploads.
---@field save_to? keystage.Disks
---@field autosave_to? keystage.Disks
---@field exit_saves? boolean
---@field exit_saves_kept? integer For each player. 0 keeps all.
---@field max_players? integer
---@field requests_per_second? integer For each remote player.
---@field player_share? number The part of `max_memory` that one player may fill.
---@field undo_steps? integer
---@field undo_memory? integer In bytes, for each player.

---What either session takes at the start only.
---@class keystage.FixedOptions
---@field dir? string The folder for saves. Without it the session has no disk.
---@field max_message? integer The bytes in one reliable message, from 64.
---@field max_unreliable? integer The bytes in one unreliable message, or 0 if the host has no such channel.
---@field bytes_per_second? number To each peer.
---@field window? integer The bytes that may be on their way to one peer.
---@field messages_per_tick? integer To each peer.
---@field text_safe? boolean Whether every byte sent is printable ASCII.
---@field timeout? number The seconds of silence that end a connection.
---@field max_depth? integer How deeply a value may nest.
---@field max_value? integer The bytes in one value.
---@field max_stream? integer The bytes in one stream.
---@field max_edit? integer The bytes in one edit from a client.
---@field max_tracks? integer On one entity.

---@class keystage.ServerOptions: keystage.FixedOptions, keystage.ServerSettings
---@field send? fun(player_id: string, bytes: string, reliable: boolean): boolean? False has the message offered again.
---@field relay? boolean Whether a client may send a stream to every peer. False by default.
---@field journal? boolean Whether edits are logged for `recover`. True by default wherever there is a `dir`.

---@class keystage.ClientOptions: keystage.FixedOptions, keystage.Settings
---@field send fun(bytes: string, reliable: boolean): boolean? False has the message offered again.

---@class keystage.PlayerOptions
---@field name? string What messages call the player.
---@field role? keystage.Role

---@class keystage.SpawnOptions
---@field name? string A name that is taken gains a counter.
---@field props? keystage.Value
---@field parent? integer
---@field state? keystage.Value Its first live state.

---A side that is left out keeps the key's own.
---@class keystage.Ease
---@field ease_in? number From 0 to 1.
---@field ease_out? number From 0 to 1.

---A part that is left out means all.
---@class keystage.Selection
---@field tracks? string[]
---@field joints? (string|integer)[] Only these joints, and so only per-joint tracks.
---@field frames? integer[] Not together with `from` or `to`.
---@field from? integer
---@field to? integer

---What is left out stays as it is.
---@class keystage.TrackSettings
---@field blend? keystage.Blend
---@field loop? boolean Whether a cubic curve leaves the first key as it reaches the last.
---@field per_joint? boolean Whether each part of each joint blends between its own keys.

---@class keystage.JointPose
---@field position? keystage.Vector
---@field rotation? keystage.Quat|keystage.Angle It is kept as a quaternion.
---@field scale? keystage.Vector

---@class keystage.Joint
---@field name string
---@field parent? string
---@field rest? keystage.JointPose

---@class keystage.Rig
---@field frame_rate? number
---@field joints? keystage.Joint[]

---Takes one of the two.
---@class keystage.Destination
---@field by? integer
---@field to? integer[] One frame for each that is selected.

---@class keystage.Transform
---@field move? keystage.Vector Added to vectors, after the turn.
---@field turn? keystage.Angle|keystage.Quat
---@field pivot? keystage.Vector
---@field add? number Added to numbers.
---@field fields? string[] The fields that change, at any depth. `Pos` and `Ang` by default.

---@class keystage.LoadOffset: keystage.Transform
---@field frames? integer

---@class keystage.Rights
---@field view? boolean True by default.
---@field play? boolean
---@field record? boolean
---@field save? boolean
---@field manage? boolean
---@field tracks? string[] Limits `record` to these.
---@field joints? (string|integer)[] Only these joints, and so only per-joint tracks.
---@field frames? [integer, integer] Limits `record` to this first and last frame.
---@field own_keys? boolean Limits `record` to the player's own keys.

---@class keystage.Defaults
---@field rights? keystage.Rights Granted to the allowlist, or to everyone if there is none.
---@field allowlist? string[] With no `rights`, these players may play, record and save.
---@field successor? string The first choice of heir.

---@class keystage.Sphere
---@field center keystage.Vector
---@field radius number

---@class keystage.EntityFilter
---@field owner? string
---@field parent? integer Only this entity's children.
---@field after? integer Only higher ids.
---@field limit? integer

---@class keystage.KeyFilter
---@field tracks? string[]
---@field joints? (string|integer)[] Only these joints, and so only per-joint tracks.
---@field from? integer
---@field to? integer
---@field after_track? string At frame `from`, only the tracks that sort after this.
---@field limit? integer

---@class keystage.StreamOptions
---@field timeout? number The seconds that it may wait with nothing moving.
---@field pieces? boolean Whether it arrives piece by piece.

---@class keystage.ClientStreamOptions: keystage.StreamOptions
---@field to? "server"|"all" "all" reaches every peer, the sender included, if the server has `relay` on.

---@class keystage.SendOptions
---@field save_as? string Its name in the receiver's folder.
---@field timeout? number The seconds that it may wait for a target with nothing moving.

---@class keystage.ExportOptions
---@field entities? integer[] By default, all that the player may save.
---@field precision? number The most that a number may be off by.
---@field format? "native"|"smh"|"glb"|"gltf"|"bvh"
---@field smh_version? 2|3|4
---@field frame_rate? number For glTF and BVH: that of entities whose rig has none. 30 by default.
---@field scale? number For glTF and BVH: multiplies every position.
---@field animation? string For glTF: the name to give the animation.

---@class keystage.SaveOptions: keystage.ExportOptions
---@field to? "server"|"player"
---@field overwrite? boolean True by default.
---@field append? boolean Keeps the file's other entities.

---@class keystage.LoadOptions
---@field only? string|string[] By name in the file.
---@field onto? integer|table<string, integer> Entities that take the keys, in place of new ones.
---@field replace? boolean Whether those lose their own keys first.
---@field offset? integer|keystage.LoadOffset
---@field salvage? boolean Loads what is intact of a damaged file.
---@field trust? boolean Makes the file's event keys the player's own, so that they fire for them.
---@field from? integer The first of the file's frames to load, and to replace.
---@field to? integer The last.
---@field frame_rate? number For glTF and BVH: the rate to resample to.
---@field scale? number For glTF and BVH: multiplies every position.
---@field animation? string For glTF: the name of the animation to load.

---@class keystage.VersionFilter
---@field save? string The name that they were saved under.
---@field entity? string The name of an entity that they hold.
---@field before? integer Only versions with lower numbers.
---@field limit? integer

---With neither, the save is no longer shared with that player.
---@class keystage.Share
---@field read? boolean Whether they may open it even if it holds hidden work.
---@field write? boolean Whether they may overwrite it. It stays its owner's.

-- Results

---@class keystage.Entity
---@field id integer
---@field name string
---@field owner? string
---@field epoch integer Rises with each change of owner.
---@field authority? string Nil is the server.
---@field parent? integer
---@field props? any
---@field tracks table<string, integer> The number of keys on each.
---@field blends table<string, keystage.Blend>
---@field loops? table<string, true> The tracks that loop, if any do.
---@field per_joint? table<string, true> The tracks that are per-joint, if any are.
---@field rig? keystage.Rig
---@field grants table<string, keystage.Rights>
---@field rooms string[]
---@field from? integer The first frame with a key.
---@field to? integer The last.

---@class keystage.Key
---@field frame integer
---@field track string
---@field ease_in number
---@field ease_out number
---@field author string

---@class keystage.EventKey
---@field frame integer
---@field track string
---@field value any
---@field author string

---@class keystage.PlayerInfo
---@field id string
---@field name string
---@field role keystage.Role
---@field linked boolean Whether their client has joined.
---@field lite boolean Whether it is a lite peer.
---@field selection integer[]

---@class keystage.Version
---@field version integer
---@field time number In seconds since 1970.
---@field what "save"|"autosave"|"exit_save"|"mark"|"run"
---@field save? string The name that it was saved under.
---@field player? string Who saved or marked it.
---@field label? string
---@field entities integer How many it holds.
---@field keys integer

---@class keystage.Deletion
---@field number integer Higher for each later one.
---@field player string Who deleted the keys.
---@field entities integer[]
---@field from integer The first frame that the step changed on them.
---@field to integer

---@class keystage.Marked
---@field version integer
---@field warnings string[]

---@class keystage.Stats
---@field entities integer
---@field players integer
---@field memory integer The bytes that count under `max_memory`.
---@field pending_edits integer
---@field pending_tasks integer Work on files, and streams.
---@field pending_events integer
---@field pending_updates integer What peers are still owed.
---@field bytes_sent integer
---@field bytes_received integer
---@field bytes_queued integer
---@field messages_sent integer
---@field messages_received integer
---@field longest_tick number In seconds, callbacks included.

---@class keystage.File
---@field path string Relative to `dir`.
---@field bytes integer

---@class keystage.Saved: keystage.File
---@field warnings string[]

---@class keystage.Delivery
---@field ok boolean
---@field spared? integer The bytes that the target had already.
---@field code? keystage.Code
---@field message? string

---@class keystage.SentFile
---@field bytes integer
---@field spared integer Over all targets.
---@field targets table<string, keystage.Delivery>
---@field failed string[]

---@class keystage.Loaded
---@field entities table<string, integer> From the name in the file to the id.
---@field warnings string[]

---@class keystage.Listed: keystage.File
---@field name string What to pass to `load`, or to `list_saves` for a folder.
---@field folder boolean
---@field modified number In seconds since 1970.
---@field owner? string
---@field public private? boolean Whether it held something hidden when it was made. A client is not told.

---@class keystage.Listing
---@field [integer] keystage.Listed
---@field warnings? string[] The files that are left out because no name reaches them, if there are any.

---@class keystage.SaveInfo: keystage.File
---@field owner? string
---@field version integer
---@field digest string
---@field precision? number
---@field entities { name: string, parent: string?, props: any, tracks: table<string, integer> }[]

-- Events and hooks

---@alias keystage.EventName "keys"|"spawned"|"despawned"|"changed"|"owner"|"access"|"request"|"authority"|"state"|"accepted"|"refused"|"joining"|"joined"|"left"|"roster"|"presence"|"playback"|"stream"|"progress"|"saved"|"recoverable"|"error"|"file"|"delivery"

---@class keystage.Event
---@field event keystage.EventName

---@class keystage.KeysEvent: keystage.Event
---@field entity integer
---@field tracks string[]
---@field from integer
---@field to integer
---@field player? string
---@field cause keystage.Cause

---@class keystage.EntityEvent: keystage.Event
---@field entity integer
---@field player? string The new holder for `owner` and `authority`, and otherwise whoever acted.
---@field reason keystage.Cause

---@class keystage.EditEvent: keystage.Event
---@field edit integer
---@field player? string
---@field code? keystage.Code
---@field message? string

---@class keystage.PlayerEvent: keystage.Event
---@field player string
---@field code? keystage.Code Why the player left.
---@field message? string

---@class keystage.StreamEvent: keystage.Event
---@field from? string Nil is the server.
---@field channel string
---@field data string
---@field offset integer
---@field total integer

---@class keystage.ProgressEvent: keystage.Event
---@field what keystage.Activity
---@field done integer
---@field total integer
---@field request? integer
---@field player? string
---@field channel? string
---@field path? string
---@field spared? integer

---@class keystage.FileEvent: keystage.Event
---@field from? string Nil is the server.
---@field path string
---@field bytes integer

---@class keystage.DeliveryEvent: keystage.Event, keystage.Delivery
---@field request integer
---@field player string

---@class keystage.SavedEvent: keystage.Event
---@field what "autosave"|"exit_save"
---@field player? string
---@field path string
---@field bytes integer

---@class keystage.ErrorEvent: keystage.Event
---@field code keystage.Code
---@field message string
---@field player? string

---@alias keystage.HookName "can_join"|"can_select"|"can_keyframe"|"can_load"|"can_save"|"is_friend"|"validate_state"|"can_set_playback"|"can_take_authority"|"can_spawn"

---@class keystage.Question
---@field player string
---@field entity? integer
---@field track? string
---@field frame? integer
---@field name? string Of a save.
---@field state? any
---@field owner? string Whom `player` would inherit from.
---@field props? any
---@field parent? integer
