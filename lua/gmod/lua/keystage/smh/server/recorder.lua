-- A take of SMH's physics recorder is one step of undo, and nobody else's playhead disturbs it.
--
-- A player pays for starting a take. Its keys are then the server's own work, and are not rationed.

local channels = Keystage.import("smh.channels") --[[@as keystage.gmod.channels]]
local notices = Keystage.import("host.server.notices") --[[@as keystage.gmod.notices]]
local roster = Keystage.import("host.server.roster") --[[@as keystage.gmod.roster]]
local throttle = Keystage.import("host.server.throttle") --[[@as keystage.gmod.throttle]]
local cast = Keystage.import("smh.server.cast") --[[@as keystage.gmod.cast]]
local edits = Keystage.import("smh.server.edits") --[[@as keystage.gmod.edits]]
local playback = Keystage.import("smh.server.playback") --[[@as keystage.gmod.playback]]
local playheads = Keystage.import("smh.server.playheads") --[[@as keystage.gmod.playheads]]
local steps = Keystage.import("smh.server.steps") --[[@as keystage.gmod.steps]]

---@class keystage.gmod.recorder
local recorder = {}

---The name of SMH's timer for each take that is running.
---@type table<keystage.gmod.Member, string>
local takes = {}

---@param member keystage.gmod.Member
---@param upcoming table<Entity, any>? What the recorder has from now on.
local function finish(member, upcoming)
  if takes[member] then
    timer.Remove(takes[member])
    takes[member] = nil
    steps.close(member, recorder)
  end
  playheads.reserve(member, upcoming or {})
end

---A take has ended when its timer has, whether it ran out, was stopped or raised an error.
function recorder.tick()
  for member, name in pairs(takes) do
    if not timer.Exists(name) then
      finish(member)
    end
  end
end

---The entities that were valid when the take was asked for, each once.
---@param timelines table<Entity, integer>
---@return Entity[]
local function entities_in(timelines)
  local entities = {}
  for entity in pairs(timelines) do
    entities[#entities + 1] = entity
  end
  table.sort(entities, function(a, b)
    return a:EntIndex() < b:EntIndex()
  end)
  return entities
end

---SMH drops the selection as it starts to count down, which would give up the pose that the take starts from.
---@param ply Player
local function on_countdown(_, ply)
  local member, upcoming = throttle.admit(ply), {}
  if not member then
    return
  end
  for puppet in pairs(playheads.of(member).selected) do
    if puppet.driver == member and member.api:can("record", puppet.id) then
      upcoming[puppet.entity] = true
      cast.visit(puppet, member, "edited")
    end
  end
  finish(member, upcoming)
end

---Brings a take's entities to its first frame, and leaves out those that stay with another player.
---@param member keystage.gmod.Member
---@param timelines table<Entity, integer>
---@param frame integer
local function gather(member, timelines, frame)
  local puppets, left_out = {}, {}
  for entity in pairs(timelines) do
    local puppet = cast.by_entity[entity]
    if puppet then
      puppets[#puppets + 1] = puppet
      cast.visit(puppet, member, "edited")
    end
  end
  playback.take_up(member, puppets, frame)
  for _, puppet in ipairs(puppets) do
    if (puppet.driver or member) ~= member then
      left_out[#left_out + 1], timelines[puppet.entity] = puppet, nil
    end
  end
  if #left_out > 0 then
    notices.refuse(
      member,
      ("the take leaves out %s, which another player has"):format(cast.describe(left_out))
    )
  end
end

function recorder.install()
  local start, stop = SMH.PhysRecord.RecordStart, SMH.PhysRecord.RecordStop
  function SMH.PhysRecord.RecordStart(ply, count, interval, frame, rate, length, _, timelines, settings)
    local member = throttle.admit(ply)
    local is_paid = member and throttle.charge(member, edits.POSE_COST * table.Count(timelines))
    if member and is_paid then
      gather(member, timelines, frame)
    end
    if roster.members[ply] then
      finish(roster.members[ply], is_paid and timelines or nil)
    end
    if not (member and is_paid and next(timelines)) then
      return SMH.Controller.StopPhysicsRecordResponse(ply)
    end
    playback.take_all(member)
    takes[member] = "SMH_Recording_Timer" .. ply:EntIndex()
    steps.open(member, recorder, ("the physics recording from frame %d"):format(frame))
    start(ply, count, interval, frame, rate, length, entities_in(timelines), timelines, settings)
  end
  function SMH.PhysRecord.RecordStop(ply)
    if roster.members[ply] then
      finish(roster.members[ply])
    end
    return stop(ply)
  end
  util.AddNetworkString(channels.COUNTDOWN)
  net.Receive(channels.COUNTDOWN, on_countdown)
  hook.Add("KeystagePlayerLeaving", "KeystageSMHRecorder", finish)
end

return recorder
