-- Stages with a rigged hero, and poses for its joints.

local new_stage = require("stage")
local ks = require("t").ks

local JOINTS = { "hip", "knee", "foot", "head", "jaw" }

local function rig()
  local joints = {}
  for i, name in ipairs(JOINTS) do
    joints[i] = { name = name, parent = JOINTS[i - 1], rest = { position = ks.vector(0, i, 0) } }
  end
  return { frame_rate = 30, joints = joints }
end

local function setup(options)
  local stage = new_stage(options)
  local ada, hero, server = stage:cast()
  assert(ada:set_rig(hero, rig()))
  return stage, ada, hero, server
end

local function at(x)
  return { position = ks.vector(x, 0, 0) }
end

-- Keys every joint on every frame, with the frame for its x.
local function capture(player, id, last)
  for frame = 0, last do
    local poses = {}
    for _, name in ipairs(JOINTS) do
      poses[name] = { position = ks.vector(frame, 0, 0), rotation = ks.quat(0, 0, 0, 1) }
    end
    assert(player:set_joints(id, frame, poses))
  end
end

local function x(session, id, joint, frame)
  return session:sample(id, "joints", frame)[joint].position.x
end

-- A rig of roots named j1, j2 and so on, on which Bo may record too.
local function crowd(count, options)
  local stage, ada, hero, server = setup(options)
  local joints = {}
  for i = 1, count do
    joints[i] = { name = "j" .. i }
  end
  assert(ada:set_rig(hero, { joints = joints }))
  assert(ada:grant(hero, "bo", { record = true }))
  return stage, ada, stage:player("bo"), hero, server
end

local function some(first, last, n)
  local poses = {}
  for i = first, last do
    poses["j" .. i] = at(n)
  end
  return poses
end

local function names_of(first, last)
  local names = {}
  for i = first, last do
    names[#names + 1] = "j" .. i
  end
  return names
end

return {
  rig = rig,
  setup = setup,
  at = at,
  capture = capture,
  x = x,
  crowd = crowd,
  some = some,
  names_of = names_of,
}
