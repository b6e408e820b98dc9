-- A take of SMH's physics recorder is one step of undo, and nobody else's playhead disturbs it.
--
-- A player pays for starting a take. Its keys are then the server's own work, and are not rationed.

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
local function finish(member)
  if takes[member] then
    timer.Remove(takes[member])
    takes[member], playheads.of(member).recorded = nil, {}
    steps.close(member, recorder)
  end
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

function recorder.install()
  local start = SMH.PhysRecord.RecordStart
  function SMH.PhysRecord.RecordStart(ply, count, interval, frame, rate, length, _, timelines, settings)
    local member, entities = throttle.admit(ply), entities_in(timelines)
    if not (member and throttle.charge(member, edits.POSE_COST * #entities)) then
      return SMH.Controller.StopPhysicsRecordResponse(ply)
    end
    finish(member)
    for _, entity in ipairs(entities) do
      if cast.by_entity[entity] then
        cast.visit(cast.by_entity[entity], member, "edited")
      end
    end
    playback.take_all(member)
    takes[member], playheads.of(member).recorded = "SMH_Recording_Timer" .. ply:EntIndex(), timelines
    steps.open(member, recorder, ("the physics recording from frame %d"):format(frame))
    start(ply, count, interval, frame, rate, length, entities, timelines, settings)
  end
  hook.Add("KeystagePlayerLeaving", "KeystageSMHRecorder", finish)
end

return recorder
