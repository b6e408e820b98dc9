-- Holds SMH's scrubbing and playback to the entities that each player drives.
--
-- SMH poses everything in a player's table of keyframes, so the rest is taken out of it while SMH runs.

local notices = Keystage.import("host.server.notices") --[[@as keystage.gmod.notices]]
local roster = Keystage.import("host.server.roster") --[[@as keystage.gmod.roster]]
local cast = Keystage.import("smh.server.cast") --[[@as keystage.gmod.cast]]
local playheads = Keystage.import("smh.server.playheads") --[[@as keystage.gmod.playheads]]
local poses = Keystage.import("smh.server.poses") --[[@as keystage.gmod.poses]]

---@class keystage.gmod.playback
local playback = {}

local THINK_HOOK = "SMHPlaybackManagerThink"

---@type table<keystage.gmod.Member, true>
local playing = {}
---The entities to pose again once their keys are current, with the player who asked.
---@type table<keystage.gmod.Puppet, keystage.gmod.Member>
local waiting = {}
local is_running = false

---SMH's own function for a scrub.
---@type fun(ply: Player, frame: integer, settings: table)
local scrub

---@param member keystage.gmod.Member
---@return table<Entity, keystage.gmod.Keyframe[]>
local function lists_of(member)
  return (SMH.KeyframeData.Players[member.ply] or {}).Entities or {}
end

---Runs a function of SMH's on only the entities that some players drive.
---@param members table<keystage.gmod.Member, true>
---@param only table<Entity, true>? Narrows that further, and keeps world keys from firing.
---@param run function
---@param ... any
local function confine(members, only, run, ...)
  local hidden = {}
  for member in pairs(members) do
    local lists = lists_of(member)
    for entity, list in pairs(lists) do
      local puppet = entity ~= member.ply and cast.by_entity[entity] or nil
      if (only and not only[entity]) or (puppet and puppet.driver ~= member) then
        hidden[#hidden + 1], lists[entity] = { member, entity, list, puppet }, nil
      elseif puppet then
        puppet.placed_by = member.id
        poses.accept(puppet)
      end
    end
  end
  is_running = true
  local is_sound, problem = xpcall(run, debug.traceback, ...)
  is_running = false
  for _, entry in ipairs(hidden) do
    local member, entity, list, puppet = unpack(entry)
    if not puppet or puppet.viewers[member] then
      lists_of(member)[entity] = list
    end
  end
  if not is_sound then
    error(problem, 0)
  end
end

---Makes a player the driver of all that their SMH lists, as far as they may be.
---@param member keystage.gmod.Member
---@param is_modest boolean? Takes only what has no driver.
function playback.take_all(member, is_modest)
  local wanted = {}
  for entity in pairs(lists_of(member)) do
    local puppet = cast.by_entity[entity]
    if puppet and not is_modest then
      playheads.move_on(member, puppet)
    end
    if puppet and puppet.driver ~= member and not (is_modest and puppet.driver) then
      wanted[#wanted + 1] = puppet
    end
  end
  playheads.take(member, wanted)
end

---Poses those of some entities that a player drives.
---@param member keystage.gmod.Member
---@param puppets keystage.gmod.Puppet[]
---@param frame integer? Their playhead's, if left out.
function playback.pose(member, puppets, frame)
  local head, only = playheads.of(member), {}
  for _, puppet in ipairs(puppets) do
    only[puppet.entity] = not puppet.is_world or nil
  end
  if next(only) and not is_running then
    confine({ [member] = true }, only, scrub, member.ply, frame or head.frame, head.settings)
  end
end

---Takes some entities, and poses those that stand where another player left them.
---@param member keystage.gmod.Member
---@param puppets keystage.gmod.Puppet[]
---@param frame integer? Their playhead's, if left out.
function playback.take_up(member, puppets, frame)
  local astray = {}
  playheads.take(member, puppets)
  for _, puppet in ipairs(puppets) do
    if
      puppet.driver == member
      and (puppet.placed_by or member.id) ~= member.id
      and not poses.is_changed(puppet)
    then
      astray[#astray + 1] = puppet
    end
  end
  playback.pose(member, astray, frame)
end

---Poses an entity at a player's playhead as soon as SMH has its latest keys.
---@param member keystage.gmod.Member
---@param puppet keystage.gmod.Puppet
function playback.pose_again(member, puppet)
  waiting[puppet] = member
end

function playback.tick()
  local ready = {}
  for puppet, member in pairs(waiting) do
    if #puppet.outdated == 0 then
      ready[member], waiting[puppet] = ready[member] or {}, nil
      table.insert(ready[member], puppet)
      playheads.move_on(member, puppet)
    end
  end
  for member, puppets in pairs(ready) do
    playheads.take(member, puppets)
    -- SMH raises on keys that were made for another skeleton.
    local is_posed, problem = pcall(playback.pose, member, puppets)
    if not is_posed then
      local text = "SMH could not pose %s, whose keys may be another model's: %s"
      notices.refuse(member, text:format(cast.describe(puppets), tostring(problem):match("[^\n]*")))
    end
  end
end

---Confines a function of SMH's playback manager that takes a player, a frame and settings.
---@param name string
---@param prepare fun(member: keystage.gmod.Member, frame: integer, settings: table)?
local function confine_method(name, prepare)
  local method = SMH.PlaybackManager[name]
  SMH.PlaybackManager[name] = function(ply, ...)
    local member = Keystage.server and not is_running and roster.members[ply]
    if not member then
      return method(ply, ...)
    elseif prepare then
      prepare(member, ...)
    end
    confine({ [member] = true }, nil, method, ply, ...)
  end
end

---@param member keystage.gmod.Member
---@param frame integer
---@param settings table
local function on_scrub(member, frame, settings)
  local head = playheads.of(member)
  head.frame, head.settings = frame, settings
  playback.take_all(member)
end

---@param ply Player
---@param entity Entity?
local function on_touch(ply, entity)
  local member, puppet = roster.members[ply], cast.by_entity[entity or NULL]
  if member and puppet then
    playheads.touch(member, puppet)
  end
end

function playback.install()
  local manager = SMH.PlaybackManager
  local think, stop = hook.GetTable().Think[THINK_HOOK], manager.StopPlayback
  scrub = manager.SelectFrame or manager.SetFrame
  for _, name in ipairs({ "SetFrame", manager.SelectFrame and "SelectFrame" }) do
    confine_method(name, on_scrub)
  end
  confine_method("SetFrameIgnore")
  -- Only its start takes entities from others, so they can take them back while it runs.
  confine_method("StartPlayback", function(member)
    playing[member] = true
    playback.take_all(member)
  end)
  function manager.StopPlayback(ply)
    playing[roster.members[ply] or ply] = nil
    return stop(ply)
  end
  hook.Add("Think", THINK_HOOK, function()
    for member in pairs(playing) do
      playback.take_all(member, true)
    end
    confine(playing, nil, think)
  end)
  hook.Add("OnPhysgunPickup", "KeystageSMH", on_touch)
  hook.Add("CanTool", "KeystageSMH", function(ply, trace)
    on_touch(ply, type(trace) == "table" and trace.Entity or nil)
  end)
  hook.Add("KeystagePlayerLeaving", "KeystageSMHPlayback", function(member)
    manager.StopPlayback(member.ply)
  end)
end

return playback
