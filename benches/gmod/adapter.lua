-- Saves and loads a recorded ragdoll through the addon, on the stand-in: adapter.lua GAME_FOLDER POSES RUNS
--
-- Prints a line for each run: what it did, and the CPU seconds of the server's longest tick.

local harness = require("harness")
local studio = require("tests.gmod.support.studio")

local root, poses, runs = ...
poses, runs = tonumber(poses), tonumber(runs)

local world = studio.world({ root = root })
local ada, ragdoll = world:join("Ada"), world:spawn()

local function record(ply, index, frame)
  local entity = Entity(index)
  local function wave(lane)
    return math.sin(frame / (7 + lane % 13) + lane) * 40
  end
  entity:SetPos(Vector(wave(1), wave(2), 0))
  for i = 0, entity:GetPhysicsObjectCount() - 1 do
    entity:GetPhysicsObjectNum(i):SetPos(Vector(wave(i), wave(i + 20), wave(i + 40)))
    entity:GetPhysicsObjectNum(i):SetAngles(Angle(wave(i + 60), wave(i + 80), wave(i + 100)))
  end
  for i = 0, 19 do
    entity:ManipulateBoneAngles(i, Angle(wave(i + 120), 0, 0))
    entity:SetFlexWeight(i, wave(i + 140) / 80 + 0.5)
  end
  SMH.KeyframeManager.Create(Entity(ply), { entity }, frame, 1)
end

for frame = 0, poses - 1 do
  world.server:run(record, ada.index, ragdoll, frame)
  world:step()
end

local function measure(what, work)
  world.server.longest_tick = 0
  work()
  harness.show(("%s %.9f\n"):format(what, world.server.longest_tick))
end

local function save()
  ada:save("take")
end

for _ = 1, runs do
  measure("save", save)
  -- A new ragdoll has none of the keys already, and the old one's go.
  world:remove(ragdoll)
  ada:say("keystage_discard", "*")
  ragdoll = world:spawn()
  measure("load", function()
    ada:ask("GetModelListResponse", "Send", "GetModelList", "take")
    ada:load("take", "kleiner.mdl", ragdoll)
    ada:await_markers(poses)
  end)
  assert(math.abs(ada:scrub(poses - 1, ragdoll) - math.sin((poses - 1) / 8 + 1) * 40) < 1e-3)
end

world:close()
