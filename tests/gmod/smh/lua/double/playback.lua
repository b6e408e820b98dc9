-- Scrubbing. PEAK's follows the links between keyframes and remembers what it found, so it goes wrong if an
-- addon leaves either stale.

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

function SMH.PlaybackManager.SetFrame(ply, frame)
  for entity, list in pairs((SMH.KeyframeData.Players[ply] or {}).Entities or {}) do
    if entity == ply then
      SMH.WorldKeyframesManager.Load(ply, frame, list)
    else
      pose(entity, SMH.IS_PEAK and chain(ply, entity, list) or list, frame)
    end
  end
end
