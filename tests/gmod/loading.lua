-- Loading and spawning from saves, SMH's own included.

local harness = require("harness")
local t = require("t")
local studio = require("tests.gmod.support.studio")

local function scene(frames)
  local world = studio.open()
  world:put_save("old.txt", studio.crate_save("box", frames or 3))
  return world, world:join("Ada"), world:spawn(studio.CRATE)
end

t.case("an existing .txt lists, describes itself and loads, with no JSON on the game's thread", function()
  local world, ada, crate = scene()
  t.eq(ada:ask("GetServerSavesResponse", "Send", "GetServerSaves"), { {}, { "old" }, "smh/" })
  t.eq(ada:ask("GetModelListResponse", "Send", "GetModelList", "old"), { { "box" }, "gm_construct" })
  t.eq(
    ada:ask("GetModelInfoResponse", "Send", "GetModelInfo", "old", "box"),
    { studio.CRATE, "prop_physics" }
  )
  ada:key(crate, 50)
  ada:load("old", "box", crate)
  t.eq({ ada:frames(), ada:scrub(2, crate), world:entity("box").owner }, { { 0, 1, 2 }, 2, ada.id })
  t.eq(
    world.server:run(function()
      return stand_in.counts.json
    end),
    nil
  )
  ada:say("keystage_undo")
  t.eq(ada:frames(), { 50 })
end)

t.case("every generation of SMH's files loads", function()
  local world, ada, crate = scene()
  for _, generation in ipairs({ "v2", "v3", "v4" }) do
    world:put_save(generation .. ".txt", harness.read("tests/fixtures/smh/" .. generation .. ".txt"))
    local name = ada:ask("GetModelListResponse", "Send", "GetModelList", generation)[1][1]
    ada:load(generation, name, crate)
    t.eq(ada:frames()[1], world:entity(name).from)
  end
end)

t.case("SMH's tables fill over many ticks", function()
  local world, ada, crate = scene(20000)
  ada:select(crate)
  ada:run(function()
    SMH.Controller.Load("old", "box")
  end)
  local sizes = {}
  world:wait("the filling", function()
    local size = world.server:run(function(ply, entity)
      local own = SMH.KeyframeData.Players[Entity(ply)]
      return #(own and own.Entities[Entity(entity)] or {})
    end, ada.index, crate)
    sizes[#sizes + 1] = size ~= sizes[#sizes] and size or nil
    return size == 20000
  end)
  assert(#sizes > 5, #sizes)
  t.eq(ada:scrub(19999, crate), 19999)
end)

t.case("a load that fails names the cause, and claims and changes nothing", function()
  local world, ada, crate = scene()
  local bo = world:join("Bo")
  world:put_save("cut.txt", studio.crate_save("box", 3):sub(1, -20))
  ada:select(crate)
  for complaint, request in pairs({
    ["line 1"] = { "cut", "box" },
    ["no save called lost"] = { "lost", "box" },
    ["no entity called lid"] = { "old", "lid" },
  }) do
    ada:control("Load", unpack(request))
    ada:hears("refusals", complaint)
  end
  t.eq(world:session("entities"), {})
  ada:key(crate, 50)
  bo:run(function(index)
    SMH.State.Entity = { [Entity(index)] = true }
  end, crate)
  bo:control("Load", "old", "box")
  bo:hears("refusals", "may not record")
  t.eq(ada:frames(), { 50 })
end)

t.case("a spawned entity has its keys, moved by the offset as SMH would move them", function()
  local world, ada, ragdoll = scene()
  world:remove(ragdoll)
  ragdoll = world:spawn()
  ada:key(ragdoll, 0, 10)
  ada:key(ragdoll, 10, 30)
  ada:save("take")
  world:remove(ragdoll)
  ada:control("Send", "OffsetPos", Vector(100, 0, 0))
  ada:control("Send", "OffsetAng", Angle(0, 90, 0))
  ada:control("Spawn", "take", "kleiner.mdl")
  ada:hears("news", "loaded kleiner.mdl")
  world:pass(0.25)
  local spawned = world:find(studio.RAGDOLL)
  spawned = spawned[#spawned]
  t.near(ada:scrub(10, spawned), 110, 1e-3)
  local root, yaw = world.server:run(function(index)
    return Entity(index):GetPhysicsObjectNum(0):GetPos(), Entity(index):GetAngles().y
  end, spawned)
  t.near(root:Distance(Vector(110, 20, 0)), 0, 1e-3)
  t.near(yaw, 90, 1e-3)
  t.eq({ world:entity("kleiner.mdl").owner, #world:session("entities") }, { ada.id, 2 })
end)

t.case("a save cannot spawn what its player could not", function()
  local world, ada, crate = scene()
  world:remove(crate)
  world:put_save("odd.txt", studio.crate_save("box", 3, "lua_run"))
  ada:control("Send", "SetSpawnGhost", true)
  ada:control("Send", "SpawnEntity", "odd", "box", {})
  ada:hears("refusals", "you may not spawn a lua_run")
  world.server:run(function()
    hook.Add("PlayerSpawnProp", "test", function()
      return false
    end)
  end)
  ada:control("Send", "SpawnEntity", "old", "box", {})
  ada:hears("refusals", "you may not spawn " .. studio.CRATE)
  t.eq({ world:find(studio.CRATE), world:session("entities") }, { {}, {} })
end)

t.case("a player who leaves in mid-load leaves nothing half done", function()
  local world, ada, crate = scene(20000)
  ada:select(crate)
  ada:run(function()
    stand_in.hands.Spawn("old", "box")
    SMH.Controller.Load("old", "box")
  end)
  world:pass(0.1)
  world:disconnect(ada)
  ada = world:join("Ada")
  ada:load("old", "box", crate)
  ada:await_markers(20000)
  t.eq(#world:session("entities"), 1)
end)

t.case("the spawn dialog shows and spawns nothing that a hook keeps from loading", function()
  local world, ada, crate = scene()
  world:remove(crate)
  ada:control("Send", "SetSpawnOrigin", "old", "box")
  world:wait("the first pose to be read", function()
    return world.server:run(function(index)
      return SMH.Spawner.OriginData[Entity(index)] ~= nil
    end, ada.index)
  end)
  world:put_save("other.txt", studio.crate_save("box", 3))
  world.server:run(function()
    hook.Add("KeystageCanLoad", "test", function(asked)
      stand_in.count("asked")
      return false, ("%s may not load %s (%d)"):format(asked.ply:Nick(), asked.name, stand_in.counts.asked)
    end)
    hook.Add("OnEntityCreated", "test", function()
      stand_in.log("made", "an entity")
    end)
  end)
  ada:control("Send", "SetSpawnGhost", true)
  for _, save in ipairs({ "old", "other" }) do
    for _, request in ipairs({ "SetPreviewEntity", "SpawnEntity" }) do
      ada:control("Send", request, save, "box", {})
      ada:hears("refusals", "Ada may not load " .. save .. ".txt")
    end
  end
  t.eq(world.server:take("made"), "")
end)
