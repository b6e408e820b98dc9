-- Scrubbing and playback. PEAK's follows the links between keyframes and remembers what it found, so it goes
-- wrong if an addon leaves either stale.

SMH.PlaybackManager, SMH.WorldKeyframesManager = {}, {}

local remembered = {}

if SMH.IS_PEAK then
  function SMH.PlaybackManager.UpdateCacheFor(ply, entity)
    (remembered[ply] or {})[entity] = nil
  end
end

local function chain(ply, entity, list)
  remembered[ply] = remembered[ply] or {}
  if not remembered[ply][entity] then
    local keyframes = { list[1] }
    while keyframes[1] and keyframes[#keyframes].Next do
      assert(keyframes[#keyframes].Next.Previous == keyframes[#keyframes], "the links disagree")
      table.insert(keyframes, keyframes[#keyframes].Next)
    end
    remembered[ply][entity] = keyframes
  end
  return remembered[ply][entity]
end

local function pose(entity, keyframes, frame)
  for name, modifier in pairs(SMH.Modifiers) do
    local before, after
    for _, key in ipairs(keyframes) do
      if key.Modifiers[name] and key.Frame <= frame and (not before or key.Frame > before.Frame) then
        before = key
      elseif key.Modifiers[name] and key.Frame > frame and (not after or key.Frame < after.Frame) then
        after = key
      end
    end
    if before and after then
      local along = (frame - before.Frame) / (after.Frame - before.Frame)
      local share = math.EaseInOut(along, before.EaseOut[name], after.EaseIn[name])
      modifier:LoadBetween(entity, before.Modifiers[name], after.Modifiers[name], share)
    elseif before or after then
      modifier:Load(entity, (before or after).Modifiers[name])
    end
  end
end

function SMH.WorldKeyframesManager.Load(ply, frame, keyframes)
  for _, key in ipairs(keyframes) do
    if key.Frame == frame and key.Modifiers.world.Console ~= "" then
      ply:ConCommand(key.Modifiers.world.Console)
    end
  end
end

local manager, playbacks = SMH.PlaybackManager, {}

local function show(ply, frame, settings, ignored)
  local fires = SMH.IS_PEAK and tobool(ply:GetInfo("smh_enableworldkeyframes")) or settings.EnableWorld
  for entity, list in pairs((SMH.KeyframeData.Players[ply] or {}).Entities or {}) do
    if entity ~= ply and not (ignored or {})[entity] then
      pose(entity, SMH.IS_PEAK and chain(ply, entity, list) or list, frame)
    elseif entity == ply and fires and not ignored then
      SMH.WorldKeyframesManager.Load(ply, frame, list)
    end
  end
end

manager.SetFrame, manager.SetFrameIgnore, manager.SelectFrame = show, show, SMH.IS_PEAK and show or nil

function manager.StartPlayback(ply, first, last, rate, settings)
  playbacks[ply] = { frame = first, last = last, rate = rate, settings = settings }
  manager.SetFrame(ply, first, settings)
end

function manager.StopPlayback(ply)
  playbacks[ply] = nil
end

-- Only upstream's plain playback goes through the manager's table, where an addon could see it.
hook.Add("Think", "SMHPlaybackManagerThink", function()
  for ply, playback in pairs(playbacks) do
    local play = (SMH.IS_PEAK or playback.settings.SmoothPlayback) and show or manager.SetFrame
    playback.frame = (playback.frame + FrameTime() * playback.rate) % (playback.last + 1)
    play(ply, math.floor(playback.frame), playback.settings)
  end
end)
