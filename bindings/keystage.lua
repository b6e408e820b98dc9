---@meta keystage
-- Annotations for the Lua language server. Add this folder to `workspace.library`. The types are in
-- keystage_types.lua, and docs/lua.md is the manual.
--
-- A refusal returns `nil, message, code`. Misuse raises an error that names the argument.

-- Session

---@class keystage.Session
local Session = {}

---Works, runs callbacks and sends, for as long as `tick_budget` allows.
---@param now number In seconds.
---@return true? ok, string? message, keystage.Code? code
function Session:tick(now) end

---Finishes the saves and ends the threads. A refusal lists what is unsaved.
---@return true? ok, string? message, keystage.Code? code
function Session:close() end

---@return keystage.Stats? stats, string? message, keystage.Code? code
function Session:stats() end

---Adds a listener.
---@param event keystage.EventName
---@param fn fun(event: any)
---@return true? ok, string? message, keystage.Code? code
---@overload fun(self: keystage.Session, event: "keys", fn: fun(event: keystage.KeysEvent)): true?
---@overload fun(self: keystage.Session, event: "spawned"|"despawned"|"changed"|"owner"|"access"|"request"|"authority"|"state", fn: fun(event: keystage.EntityEvent)): true?
---@overload fun(self: keystage.Session, event: "accepted"|"refused", fn: fun(event: keystage.EditEvent)): true?
---@overload fun(self: keystage.Session, event: "joining"|"joined"|"left"|"roster"|"presence"|"playback", fn: fun(event: keystage.PlayerEvent)): true?
---@overload fun(self: keystage.Session, event: "stream", fn: fun(event: keystage.StreamEvent)): true?
---@overload fun(self: keystage.Session, event: "file", fn: fun(event: keystage.FileEvent)): true?
---@overload fun(self: keystage.Session, event: "delivery", fn: fun(event: keystage.DeliveryEvent)): true?
---@overload fun(self: keystage.Session, event: "progress", fn: fun(event: keystage.ProgressEvent)): true?
---@overload fun(self: keystage.Session, event: "saved", fn: fun(event: keystage.SavedEvent)): true?
---@overload fun(self: keystage.Session, event: "error", fn: fun(event: keystage.ErrorEvent)): true?
function Session:on(event, fn) end

---@param event keystage.EventName
---@param fn function
---@return true? ok, string? message, keystage.Code? code
function Session:off(event, fn) end

---Ends a stream or a file with `cancelled`.
---@param stream integer
---@return true? ok, string? message, keystage.Code? code
function Session:cancel(stream) end

---Takes peers' files into a folder under `dir`, which may hold `max_bytes` in all, by default 1 GiB.
---@param opts { folder: string, max_bytes: integer? }
---@return true? ok, string? message, keystage.Code? code
function Session:accept_files(opts) end

---Refuses every file again, and stops those that are arriving.
---@return true? ok, string? message, keystage.Code? code
function Session:refuse_files() end

---@return string? digest, string? message, keystage.Code? code
function Session:digest() end

---The form that every spelling of a save's name shares: case-folded, with composed accents and no extension.
---@param name string
---@return string? name, string? message, keystage.Code? code
function Session:save_name(name) end

---@param filter? keystage.EntityFilter
---@return integer[]? ids, string? message, keystage.Code? code
function Session:entities(filter) end

---@param name string
---@return integer? id, string? message, keystage.Code? code
function Session:find(name) end

---@param id integer
---@param options? { joints: boolean? } `joints = false` leaves out the rig's joints, which are slow to copy.
---@return keystage.Entity? entity, string? message, keystage.Code? code
function Session:entity(id, options) end

---By frame, and then by track.
---@param id integer
---@param filter? keystage.KeyFilter
---@return keystage.Key[]? keys, string? message, keystage.Code? code
function Session:keys(id, filter) end

---Gives nil where there is no key.
---@param id integer
---@param track string
---@param frame integer
---@param into? any Refilled, where it fits.
---@return any value
---@return number ease_in
---@return number ease_out
---@return string author
function Session:get_key(id, track, frame, into) end

---@param id integer
---@param track string
---@param frame number
---@param into? any Refilled, where it fits.
---@return any value, string? message, keystage.Code? code
function Session:sample(id, track, frame, into) end

---From each track's name to its value. A track that has none at that frame is left out.
---@param id integer
---@param frame number
---@param into? any Refilled, where it fits.
---@return table<string, any>? values, string? message, keystage.Code? code
function Session:sample_all(id, frame, into) end

---From each joint's name to its pose, which has all three parts. What has no key is at rest.
---@param id integer
---@param frame number
---@param options? { space: keystage.Space? } The default is "local".
---@param into? any Refilled, where it fits.
---@return table<string, keystage.JointPose>? poses, string? message, keystage.Code? code
function Session:sample_pose(id, frame, options, into) end

---The fastest way to play an entity, which need not be there yet.
---@param id integer
---@param options? { sparse: string[]? } The tracks that `sample_changes` gives only the changes of.
---@return keystage.Sampler? sampler, string? message, keystage.Code? code
function Session:sampler(id, options) end

---Gives nil for a track with no keys.
---@param id integer
---@param track string
---@param frame number
---@return integer? previous
---@return integer next
---@return number fraction After easing.
function Session:neighbors(id, track, frame) end

---The event keys that a playhead crosses, whoever made them.
---@param id integer
---@param from number
---@param to number
---@return keystage.EventKey[]? keys, string? message, keystage.Code? code
function Session:events_between(id, from, to) end

---@param id integer
---@param into? any Refilled, where it fits.
---@return any state, string? message, keystage.Code? code
function Session:get_state(id, into) end

---The live state to draw now: blended, and a little behind `time()` unless this session sets it.
---@param id integer
---@param into? any Refilled, where it fits.
---@return any state, string? message, keystage.Code? code
function Session:sample_state(id, into) end

---A player's presence, blended as `sample_state` blends a state.
---@param player_id string
---@param into? any Refilled, where it fits.
---@return any presence, string? message, keystage.Code? code
function Session:sample_presence(player_id, into) end

---@param player_id string
---@param into? any Refilled, where it fits.
---@return any presence, string? message, keystage.Code? code
function Session:presence(player_id, into) end

---@param into? any Refilled, where it fits.
---@return any value
---@return string? player_id Who set it.
function Session:playback(into) end

---The server's clock in seconds, as this session best knows it. A client's goes back only if it is over two
---seconds ahead, as after a restart of the server.
---@return number? seconds, string? message, keystage.Code? code
function Session:time() end

---The frame that the shared playback has reached, or nil if nobody has set one.
---@return number? frame, string? message, keystage.Code? code
function Session:playhead() end

---@return string[]? ids, string? message, keystage.Code? code
function Session:players() end

---@param id string
---@return keystage.PlayerInfo? info, string? message, keystage.Code? code
function Session:player_info(id) end

-- Sampler

---@class keystage.Sampler
local Sampler = {}

---What `sample_all` gives, in a table that the sampler keeps and refills. Change nothing in it.
---@param frame number
---@param hold? boolean Gives each track's last key at or before the frame, with no blending.
---@return table<string, any>? values, string? message, keystage.Code? code
function Sampler:sample(frame, hold) end

---The same, but the tables of the `sparse` tracks lack whatever is as it was in this sampler's last sample.
---@param frame number
---@param hold? boolean
---@return table<string, any>? values, string? message, keystage.Code? code
function Sampler:sample_changes(frame, hold) end

-- Server

---@class keystage.Server: keystage.Session
local Server = {}

---@param options keystage.ServerSettings
---@return true? ok, string? message, keystage.Code? code
function Server:configure(options) end

---@param id string
---@param opts? keystage.PlayerOptions
---@return keystage.Player? player, string? message, keystage.Code? code
function Server:add_player(id, opts) end

---@param id string
---@param opts keystage.PlayerOptions
---@return true? ok, string? message, keystage.Code? code
function Server:set_player(id, opts) end

---@param id string
---@return keystage.Player? player, string? message, keystage.Code? code
function Server:player(id) end

---Starts the grace period of the player's entities.
---@param id string
---@return true? ok, string? message, keystage.Code? code
function Server:remove_player(id) end

---A player with every right, and no delay or quota.
---@return keystage.Player
function Server:host() end

---Queues a message from a player's client.
---@param id string
---@param bytes string
---@return true? ok, string? message, keystage.Code? code
function Server:receive(id, bytes) end

---@param targets string|string[]
---@param channel string
---@param bytes string
---@param opts? keystage.StreamOptions
---@param done? fun(result: { bytes: integer }?, message: string?, code: keystage.Code?)
---@return integer? stream, string? message, keystage.Code? code
function Server:stream(targets, channel, bytes, opts, done) end

---Sends a file from under `dir`. It fails only if no target gets it.
---@param targets string|string[]
---@param name string
---@param opts? keystage.SendOptions
---@param done? fun(result: keystage.SentFile?, message: string?, code: keystage.Code?)
---@return integer? request, string? message, keystage.Code? code
function Server:send_file(targets, name, opts, done) end

---Sets or removes a hook. `false, reason` refuses.
---@param name keystage.HookName
---@param fn? fun(question: keystage.Question): any, any
---@return true? ok, string? message, keystage.Code? code
function Server:hook(name, fn) end

---Follows a `can_join` that returned `ks.later`.
---@param id string
---@param allow boolean
---@param reason? string
---@return true? ok, string? message, keystage.Code? code
function Server:answer_join(id, allow, reason) end

---@param id integer
---@param player_id? string Nil is the server.
---@return true? ok, string? message, keystage.Code? code
function Server:set_authority(id, player_id) end

---Sets the live state, and leaves the authority.
---@param id integer
---@param value? keystage.Value
---@return true? ok, string? message, keystage.Code? code
function Server:correct_state(id, value) end

---@param id integer
---@param rooms string[]
---@return true? ok, string? message, keystage.Code? code
function Server:set_rooms(id, rooms) end

---@param player_id string
---@param rooms string[]
---@return true? ok, string? message, keystage.Code? code
function Server:set_player_rooms(player_id, rooms) end

---@param id integer
---@param player_id string
---@param visible? boolean Nil leaves it to the rooms.
---@return true? ok, string? message, keystage.Code? code
function Server:set_visible(id, player_id, visible) end

---Sends a player only those located entities that are in a sphere. It hides nothing.
---@param player_id string
---@param sphere? keystage.Sphere Nil sends them all again.
---@return true? ok, string? message, keystage.Code? code
function Server:set_interest(player_id, sphere) end

---@param id integer
---@param location? keystage.Vector With nil the entity follows its parent, or else reaches everyone.
---@return true? ok, string? message, keystage.Code? code
function Server:set_location(id, location) end

---@param player_id? string Nil is everyone.
---@return true? ok, string? message, keystage.Code? code
function Server:resync(player_id) end

---Brings back the crashed run that is on offer, or else the last run.
---@param done? fun(result: keystage.Loaded?, message: string?, code: keystage.Code?)
---@return integer? request, string? message, keystage.Code? code
function Server:recover(done) end

---Stops offering the crashed run that `recover` would bring back.
---@param done? fun(result: true?, message: string?, code: keystage.Code?)
---@return integer? request, string? message, keystage.Code? code
function Server:dismiss_recovery(done) end

-- Client

---@class keystage.Client: keystage.Session
local Client = {}

---@param options keystage.Settings
---@return true? ok, string? message, keystage.Code? code
function Client:configure(options) end

---@return keystage.Player
function Client:player() end

---@return "connecting"|"joining"|"live"|"closed"
function Client:state() end

---Queues a message from the server.
---@param bytes string
---@return true? ok, string? message, keystage.Code? code
function Client:receive(bytes) end

---@param channel string
---@param bytes string
---@param opts? keystage.ClientStreamOptions
---@param done? fun(result: { bytes: integer }?, message: string?, code: keystage.Code?)
---@return integer? stream, string? message, keystage.Code? code
function Client:stream(channel, bytes, opts, done) end

---Sends the server a file from under `dir`.
---@param name string
---@param opts? keystage.SendOptions
---@param done? fun(result: keystage.SentFile?, message: string?, code: keystage.Code?)
---@return integer? request, string? message, keystage.Code? code
function Client:send_file(name, opts, done) end

---@param opts? { accept: boolean? } `accept` gives up the replica for a server's different scene.
---@return true? ok, string? message, keystage.Code? code
function Client:resync(opts) end

---Saves the replica, with no help from the server.
---@param name string
---@param opts? keystage.SaveOptions
---@param done? fun(result: keystage.Saved?, message: string?, code: keystage.Code?)
---@return integer? request, string? message, keystage.Code? code
function Client:save_local(name, opts, done) end

-- Player

---@class keystage.Player
local Player = {}

---@return string? id, string? message, keystage.Code? code
function Player:id() end

---@param opts? keystage.SpawnOptions
---@return integer? id
---@return integer|string edit Or the message.
---@return keystage.Code? code
function Player:spawn(opts) end

---@param id integer
---@param opts? { children?: boolean } With `children`, its descendants go too.
---@return integer? edit, string? message, keystage.Code? code
function Player:despawn(id, opts) end

---@param id integer
---@param name string
---@return integer? edit, string? message, keystage.Code? code
function Player:rename(id, name) end

---@param id integer
---@param props? keystage.Value
---@return integer? edit, string? message, keystage.Code? code
function Player:set_props(id, props) end

---@param id integer
---@param parent? integer
---@return integer? edit, string? message, keystage.Code? code
function Player:set_parent(id, parent) end

---@param id integer
---@param track string
---@param frame integer
---@param value keystage.Value
---@param ease? keystage.Ease
---@return integer? edit, string? message, keystage.Code? code
function Player:set_key(id, track, frame, value, ease) end

---Keys several tracks at one frame.
---@param id integer
---@param frame integer
---@param tracks table<string, keystage.Value>
---@param ease? keystage.Ease
---@return integer? edit, string? message, keystage.Code? code
function Player:set_pose(id, frame, tracks, ease) end

---@param id integer
---@param track string
---@param opts keystage.TrackSettings
---@return integer? edit, string? message, keystage.Code? code
function Player:set_track(id, track, opts) end

---@param id integer
---@param rig keystage.Rig? Nil removes it.
---@return integer? edit, string? message, keystage.Code? code
function Player:set_rig(id, rig) end

---Keys only the joints that `poses` names, and only the parts that it gives.
---@param id integer
---@param frame integer
---@param poses table<string, keystage.JointPose>
---@param ease? keystage.Ease
---@return integer? edit, string? message, keystage.Code? code
function Player:set_joints(id, frame, poses, ease) end

---@param id integer
---@param selection keystage.Selection
---@param ease keystage.Ease
---@return integer? edit, string? message, keystage.Code? code
function Player:set_ease(id, selection, ease) end

---@param id integer
---@param selection keystage.Selection
---@param opts keystage.Destination
---@return integer? edit, string? message, keystage.Code? code
function Player:move_keys(id, selection, opts) end

---@param id integer
---@param selection keystage.Selection
---@param opts keystage.Destination
---@return integer? edit, string? message, keystage.Code? code
function Player:copy_keys(id, selection, opts) end

---@param id integer
---@param selection keystage.Selection
---@return integer? edit, string? message, keystage.Code? code
function Player:delete_keys(id, selection) end

---@param id integer
---@param selection keystage.Selection
---@param opts { scale: number, origin: integer? }
---@return integer? edit, string? message, keystage.Code? code
function Player:stretch(id, selection, opts) end

---Mirrors keys in time, eases too.
---@param id integer
---@param selection keystage.Selection
---@return integer? edit, string? message, keystage.Code? code
function Player:reverse(id, selection) end

---@param id integer
---@param selection keystage.Selection
---@param opts? { method: ("corners"|"average")?, passes: integer? }
---@return integer? edit, string? message, keystage.Code? code
function Player:smooth(id, selection, opts) end

---Removes the keys that a take can do without, so that it strays by at most `error` on any whole frame.
---@param id integer
---@param selection keystage.Selection
---@param opts { error: number, degrees: number?, reach: number? }
---@return integer? edit, string? message, keystage.Code? code
function Player:reduce(id, selection, opts) end

---@param id integer
---@param selection keystage.Selection
---@param opts keystage.Transform
---@return integer? edit, string? message, keystage.Code? code
function Player:offset(id, selection, opts) end

---Makes one edit of all that `fn` does, which lands whole or not at all.
---@param fn fun(player: keystage.Player)
---@return integer? edit, string? message, keystage.Code? code
function Player:batch(fn) end

---@return integer? edit, string? message, keystage.Code? code
function Player:undo() end

---@return integer? edit, string? message, keystage.Code? code
function Player:redo() end

---@param id integer
---@param player_id string "*" is everyone.
---@param rights keystage.Rights
---@return integer? edit, string? message, keystage.Code? code
function Player:grant(id, player_id, rights) end

---@param id integer
---@param player_id string
---@return integer? edit, string? message, keystage.Code? code
function Player:revoke(id, player_id) end

---@param id integer
---@param player_id string
---@return integer? edit, string? message, keystage.Code? code
function Player:transfer(id, player_id) end

---Takes an entity that has no owner, or else asks its owner for it.
---@param id integer
---@return integer? edit, string? message, keystage.Code? code
function Player:request(id) end

---@param id integer
---@return integer? edit, string? message, keystage.Code? code
function Player:release(id) end

---For the entities that the player comes to own.
---@param defaults keystage.Defaults
---@return integer? edit, string? message, keystage.Code? code
function Player:set_defaults(defaults) end

---@param ids integer[]
---@return integer? edit, string? message, keystage.Code? code
function Player:select(ids) end

---@param id integer
---@param on boolean
---@return integer? edit, string? message, keystage.Code? code
function Player:subscribe(id, on) end

---@param value keystage.Value
---@return integer? edit, string? message, keystage.Code? code
function Player:set_playback(value) end

---On a server only.
---@return integer undo_steps
---@return integer redo_steps
---@return string? undo_label
---@return string? redo_label
function Player:history() end

---On a server only. What other players have deleted from this player's entities, newest first.
---@return keystage.Deletion[]
function Player:deletions() end

---On a server only. Undoes one of `deletions`, as an edit of this player's.
---@param number integer
---@return integer? edit, string? message, keystage.Code? code
function Player:take_back(number) end

---On a server only. The player's edits and loads from now on are one step of undo.
---@param label string
---@return true?, string? message, keystage.Code? code
function Player:begin_step(label) end

---On a server only.
---@return true?, string? message, keystage.Code? code
function Player:end_step() end

---@param right keystage.Right
---@param id integer
---@return boolean allowed, string? message, keystage.Code? code
function Player:can(right, id) end

---@param id integer
---@param value keystage.Value
---@return true? ok, string? message, keystage.Code? code
function Player:set_state(id, value) end

---As `set_state`, but the entity is drawn jumping to this state, however near it is.
---@param id integer
---@param value keystage.Value
---@return true? ok, string? message, keystage.Code? code
function Player:teleport(id, value) end

---Asks to be the one who sets the live state. Once it is accepted, `set_state` counts.
---@param id integer
---@return integer? edit, string? message, keystage.Code? code
function Player:request_authority(id) end

---Gives the authority back to the server, with the state that the player last set.
---@param id integer
---@return integer? edit, string? message, keystage.Code? code
function Player:release_authority(id) end

---@param value keystage.Value
---@return true? ok, string? message, keystage.Code? code
function Player:set_presence(value) end

---The event keys that fire for this player: their own, and those of whom they trust.
---@param id integer
---@param from number
---@param to number
---@param opts? { trust: (boolean|string[])? }
---@return keystage.EventKey[]? keys, string? message, keystage.Code? code
function Player:events_between(id, from, to, opts) end

---@param name string
---@param opts? keystage.SaveOptions
---@param done? fun(result: keystage.Saved?, message: string?, code: keystage.Code?)
---@return integer? request, string? message, keystage.Code? code
function Player:save(name, opts, done) end

---@param name string
---@param opts? keystage.LoadOptions
---@param done? fun(result: keystage.Loaded?, message: string?, code: keystage.Code?)
---@return integer? request, string? message, keystage.Code? code
function Player:load(name, opts, done) end

---@param opts? keystage.ExportOptions
---@param done? fun(bytes: string?, warnings_or_message: string[]|string, code: keystage.Code?)
---@return integer? request, string? message, keystage.Code? code
function Player:export(opts, done) end

---@param bytes string
---@param opts? keystage.LoadOptions
---@param done? fun(result: keystage.Loaded?, message: string?, code: keystage.Code?)
---@return integer? request, string? message, keystage.Code? code
function Player:import(bytes, opts, done) end

---@param folder? string
---@param done? fun(result: keystage.Listing?, message: string?, code: keystage.Code?)
---@return integer? request, string? message, keystage.Code? code
function Player:list_saves(folder, done) end

---@param name string
---@param done? fun(result: keystage.SaveInfo?, message: string?, code: keystage.Code?)
---@return integer? request, string? message, keystage.Code? code
function Player:save_info(name, done) end

---@param name string
---@param opts? { purge: boolean? } With `purge`, its versions are erased too.
---@param done? fun(result: keystage.File?, message: string?, code: keystage.Code?)
---@return integer? request, string? message, keystage.Code? code
---@overload fun(self, name: string, done: fun(result: keystage.File?, message: string?, code: keystage.Code?))
function Player:delete_save(name, opts, done) end

---The versions that this player may open, newest first.
---@param opts? keystage.VersionFilter
---@param done? fun(result: keystage.Version[]?, message: string?, code: keystage.Code?)
---@return integer? request, string? message, keystage.Code? code
function Player:versions(opts, done) end

---@param version integer
---@param opts? keystage.LoadOptions
---@param done? fun(result: keystage.Loaded?, message: string?, code: keystage.Code?)
---@return integer? request, string? message, keystage.Code? code
function Player:load_version(version, opts, done) end

---Makes a version of all that this player may save, which age never removes.
---@param label string
---@param done? fun(result: keystage.Marked?, message: string?, code: keystage.Code?)
---@return integer? request, string? message, keystage.Code? code
function Player:mark_version(label, done) end

---Says what another player may do with one of this player's saves.
---@param name string
---@param player_id string Or "*" for everyone.
---@param rights keystage.Share
---@param done? fun(result: keystage.File?, message: string?, code: keystage.Code?)
---@return integer? request, string? message, keystage.Code? code
function Player:share_save(name, player_id, rights, done) end

-- The module

---@class keystage
---@field version string
---@field later "later" What `can_join` returns to answer later.
local ks = {}

---What has been logged since the last call, from the oldest: the failures that no result or event could report.
---@return { level: "error"|"warning", message: string }[]
function ks.take_log() end

---@param options? keystage.ServerOptions
---@return keystage.Server
function ks.server(options) end

---@param options keystage.ClientOptions
---@return keystage.Client
function ks.client(options) end

---@param x number
---@param y number
---@param z number
---@return keystage.Vector
function ks.vector(x, y, z) end

---@param p number
---@param y number
---@param r number
---@return keystage.Angle
function ks.angle(p, y, r) end

---@param x number
---@param y number
---@param z number
---@param w number
---@return keystage.Quat
function ks.quat(x, y, z, w) end

return ks
