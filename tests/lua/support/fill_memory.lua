-- Asks for more memory than there is, and prints the last refusal. Its caller limits the process's memory.

local stage = require("stage")({ exit_saves = false })
local t = require("t")

local server, host = stage.server, stage.server:host()

-- In a glTF file, each of these eased joints has a key wherever the first has.
local crowd, joints = assert(host:spawn()), {}
for i = 1, 2048 do
  joints[i] = { name = "j" .. i }
end
assert(host:set_rig(crowd, { joints = joints }))
for frame = 0, 4096 do
  local poses = {}
  for i = 1, frame % 4096 == 0 and #joints or 1 do
    poses["j" .. i] = { position = t.ks.vector(frame, 0, 0) }
  end
  assert(host:set_joints(crowd, frame, poses, { ease_in = 1, ease_out = 1 }))
end
t.contains(t.refused("limit", stage:await(host, "export", { format = "glb" })), "too little memory")

-- Each player's long edits take a thread, and they all double a track until that is refused.
local refusals, heroes = t.record(server, "refused"), {}
for i = 1, 12 do
  local player = stage:player("player" .. i)
  heroes[player] = assert(player:spawn())
  t.ramp(player, heroes[player], "x", 2048)
end
local keys = 2048
while not refusals[1] do
  for player, hero in pairs(heroes) do
    assert(player:copy_keys(hero, {}, { by = keys }))
  end
  stage:settle()
  keys = keys * 2
end
print(refusals[1].code)
assert(server:close())
