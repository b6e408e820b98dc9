-- Checks that the file which the tutorial exports plays as the scene that it saves.

local ks = require("keystage")

local server = ks.server({ dir = "saves", journal = false })

local function load(name)
  local id
  assert(server:host():load(name, {}, function(result, message)
    id = select(2, next(assert(result, message).entities))
  end))
  repeat
    server:tick(os.clock())
  until id
  return id
end

local function hand(id, frame)
  return server:sample_pose(id, frame, { space = "model" }).hand.position
end

local saved, exported = load("wave"), load("wave.glb")
assert(hand(saved, 0).x > 1.9 and hand(saved, 30).y > 1.8, "the arm does not rise")
for frame = 0, 30 do
  local a, b = hand(saved, frame), hand(exported, frame)
  assert(math.abs(a.x - b.x) + math.abs(a.y - b.y) + math.abs(a.z - b.z) < 1e-3, "they differ at " .. frame)
end
