-- Generated ragdolls, laid out as Stop Motion Helper's are. They move as a hand animator's do: from one held
-- pose to the next, with easing, over a slow sway.

local bench = require("bench")

local ks, sin, random = bench.ks, math.sin, math.random

local motion = {}

--- One number's way through time, rounded to four decimals as the game writes it.
---@param reach number
---@return fun(frame: integer): number
local function channel(reach)
  local stride, sway, phase, goals = random(8, 40), 0.02 + 0.1 * random(), 6 * random(), {}
  return function(frame)
    local at, part = math.floor(frame / stride) + 1, frame % stride / stride
    for i = #goals + 1, at + 1 do
      goals[i] = random() < 0.3 and goals[i - 1] or reach * (2 * random() - 1)
    end
    local eased = goals[at] + (goals[at + 1] - goals[at]) * part * part * (3 - 2 * part)
    return math.floor((eased + reach * 0.05 * sin(frame * sway + phase)) * 1e4 + 0.5) / 1e4
  end
end

---@param make function `ks.vector` or `ks.angle`
---@param reach number
---@return fun(frame: integer): any
local function triple(make, reach)
  local a, b, c = channel(reach), channel(reach), channel(reach)
  return function(frame)
    return make(a(frame), b(frame), c(frame))
  end
end

--- A table of values and of functions of the frame, at one frame.
local function at(rig, frame)
  if type(rig) == "function" then
    return rig(frame)
  elseif type(rig) ~= "table" or getmetatable(rig) then
    return rig
  end
  local value = {}
  for field, part in pairs(rig) do
    value[field] = at(part, frame)
  end
  return value
end

---@return table
local function ragdoll()
  local physbones, bones, weights = {}, {}, {}
  for i = 0, 14 do
    physbones[i] = { Pos = triple(ks.vector, 200), Ang = triple(ks.angle, 80), Moveable = false }
    if i > 0 then
      physbones[i].LocalPos, physbones[i].LocalAng = triple(ks.vector, 10), triple(ks.angle, 40)
    end
  end
  for i = 0, 42 do
    local angle = i % 3 == 1 and triple(ks.angle, 20) or ks.angle(0, 0, 0)
    bones[i] = { Pos = ks.vector(0, 0, 0), Ang = angle, Scale = ks.vector(1, 1, 1) }
  end
  for i = 0, 39 do
    weights[i] = i % 10 == 0 and channel(1) or 0
  end
  return {
    position = { Pos = physbones[0].Pos, Ang = physbones[0].Ang },
    physbones = physbones,
    bones = bones,
    flex = { Scale = 1, Weights = weights },
    eyetarget = { EyeTarget = triple(ks.vector, 180) },
    color = { Color = { r = 255, g = 255, b = 255, a = 255 } },
    bodygroup = { [0] = 0 },
    skin = 0,
    modelscale = { ModelScale = 1 },
    poseparameter = { head_yaw = 0, head_pitch = 0 },
  }
end

---@param player table
---@param ragdolls integer
---@param poses integer
function motion.record(player, ragdolls, poses)
  math.randomseed(1)
  for i = 1, ragdolls do
    local id, rig = assert(player:spawn({ name = "puppet" .. i })), ragdoll()
    for frame = 0, poses - 1 do
      assert(player:set_pose(id, frame, at(rig, frame)))
    end
  end
end

return motion
