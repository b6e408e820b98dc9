-- Invents the poses of a ragdoll, in the tracks that Stop Motion Helper records.

local ks = require("keystage") or rawget(_G, "keystage")
local sin = math.sin

local PHYSICS_BONES, BONES, FLEXES = 15, 30, 20

local function sway(time, phase, reach)
  return reach * (sin(time * 2.1 + phase) + 0.3 * sin(time * 5.3 + 2 * phase))
end

return function(dancer, frame)
  local time = frame / 30 + dancer * 7
  local x, y = sway(time / 9, 0, 200), sway(time / 7, 1, 200)
  local physbones, bones, weights = {}, {}, {}
  for bone = 0, PHYSICS_BONES - 1 do
    physbones[bone] = {
      Pos = ks.vector(x + sway(time, bone, 9), y + sway(time, -bone, 9), 4 * bone + sway(time, 3, 2)),
      Ang = ks.angle(sway(time, bone, 30), sway(time / 3, bone, 120), sway(time, 2 * bone, 15)),
      Moveable = false,
    }
  end
  for bone = 0, BONES - 1 do
    local bend = bone % 3 == 0 and sway(time, bone, 20) or 0
    bones[bone] = { Pos = ks.vector(0, 0, 0), Ang = ks.angle(0, bend, 0), Scale = ks.vector(1, 1, 1) }
  end
  for flex = 0, FLEXES - 1 do
    weights[flex] = 0
  end
  return {
    position = { Pos = ks.vector(x, y, 36), Ang = ks.angle(0, sway(time / 3, 0, 120), 0) },
    physbones = physbones,
    bones = bones,
    flex = { Scale = 1, Weights = weights },
    eyetarget = { EyeTarget = ks.vector(180, 0, 0) },
    color = { Color = { r = 255, g = 255, b = 255, a = 255 } },
    skin = 0,
  }
end
