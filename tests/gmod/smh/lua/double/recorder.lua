-- The physics recorder. It keys one entity at a time, keys its first and last frames twice, and plays the
-- rest of the player's entities along.

SMH.PhysRecord, SMH.Controller = {}, {}

local function timer_of(ply)
  return "SMH_Recording_Timer" .. ply:EntIndex()
end

function SMH.Controller.StopPhysicsRecordResponse(ply)
  net.Start(SMH.MessageTypes.StopPhysicsRecordResponse)
  net.Send(ply)
end

function SMH.PhysRecord.RecordStop(ply)
  timer.Remove(timer_of(ply))
  ply:ChatPrint("SMH Physics Recorder stopped.")
end

function SMH.PhysRecord.RecordStart(ply, count, _, frame, rate, length, entities, timelines, settings)
  local last = math.min(frame + count, length) - 1
  local function record()
    for _, entity in ipairs(entities) do
      SMH.KeyframeManager.Create(ply, { entity }, frame, timelines[entity])
    end
  end
  record()
  timer.Create(timer_of(ply), 1 / rate, count, function()
    record()
    if frame < last then
      frame = frame + 1
      return SMH.PlaybackManager.SetFrameIgnore(ply, frame, settings, timelines)
    end
    record()
    timer.Remove(timer_of(ply))
    ply:ChatPrint("SMH Physics Recorder stopped.")
    SMH.Controller.StopPhysicsRecordResponse(ply)
  end)
end
