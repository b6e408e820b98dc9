-- No animation is dropped in silence: not with its entity, not while its owner is away, and not by a crash.

local harness = require("harness")
local t = require("t")
local studio = require("tests.gmod.support.studio")

-- Has a player key some new crates on frame 0.
local function key_crates(world, player, count)
  local crates = {}
  for i = 1, count do
    crates[i] = world:spawn(studio.CRATE)
    world:place(crates[i], i)
  end
  player:select(unpack(crates))
  player:control("Record", 0)
  return crates
end

local function clean_up(world, entities)
  world.server:run(function(indices)
    for _, index in ipairs(indices) do
      Entity(index):Remove()
    end
  end, entities)
  world:pass(0.25)
end

local function await_entities(world, count)
  world:wait(count .. " entities", function()
    return #world:session("entities") == count
  end)
end

t.case("a cleanup of the map keeps every animation, says so once, and one command undoes it", function()
  local world = studio.open()
  local ada = world:join("Ada")
  clean_up(world, key_crates(world, ada, 20))
  t.eq(#world:session("entities"), 20)
  t.eq(
    ada:take("news"),
    "Keystage: 20 animations have no entity now, and are kept. keystage_respawn * spawns them"
  )
  ada:say("keystage_respawn", "*")
  t.eq(ada:take("news"), "Keystage: 20 entities have their animations back")
  local places = {}
  for _, crate in ipairs(world:find(studio.CRATE)) do
    places[world:x_of(crate)] = true
  end
  t.eq(#places, 20)
end)

t.case("collaborators hear of a removal too", function()
  local world, _, bo, ragdoll = studio.pair()
  world:remove(ragdoll)
  t.eq(bo:take("news"), "Keystage: kleiner.mdl has no entity now, and is kept for its owner")
end)

t.case("a save says which of the player's animations it lacks, since they have no entity", function()
  local world, ada, _, ragdoll = studio.pair()
  key_crates(world, ada, 1)
  ada:save("quicksave_ada")
  assert(not ada:take("news"):find("lacks"))
  world:remove(ragdoll)
  ada:save("quicksave_ada")
  ada:hears("news", "the save lacks kleiner.mdl, for want of an entity")
end)

t.case("an animation that undo or redo brings back is a removed entity's still", function()
  local world = studio.open()
  local ada = world:join("Ada")
  clean_up(world, key_crates(world, ada, 1))
  ada:say("keystage_discard", "*")
  ada:say("keystage_undo")
  ada:say("keystage_respawn", "*")
  t.eq(#world:find(studio.CRATE), 1)
  t.contains(ada:take("news"), "undid the discarding of crate.mdl")
  local others = key_crates(world, ada, 1)
  ada:say("keystage_undo")
  clean_up(world, others)
  ada:say("keystage_redo")
  ada:say("keystage_respawn", "*")
  t.eq(#world:find(studio.CRATE), 2)
end)

t.case("a player who inherits a waiting animation is told", function()
  local world, ada, bo, ragdoll = studio.pair({ convars = { keystage_grace = 1 } })
  world:remove(ragdoll)
  world:disconnect(ada)
  world:pass(3)
  t.contains(bo:take("news"), 'kleiner.mdl has no entity now, and is kept. keystage_respawn "kleiner.mdl"')
end)

t.case("hundreds of removed animations can all be reached and discarded, and bar no upload", function()
  local world = studio.open()
  local ada = world:join("Ada")
  for _ = 1, 3 do
    clean_up(world, key_crates(world, ada, 100))
    world:pass(2)
  end
  ada:key(world:spawn(), 7)
  ada:say("keystage_save_local", "take")
  ada:hears("news", "on your disk")
  ada:say("keystage_unbind")
  ada:say("keystage_bind", "kleiner.mdl")
  t.eq(ada:frames(), { 7 })
  ada:say("keystage_load_local", "take")
  ada:hears("news", "loaded 1 entities")
  ada:say("keystage_discard", "*")
  await_entities(world, 2)
end)

t.case(
  "when removed animations fill the server, none is dropped and the player is told what to do",
  function()
    local world = studio.open({ convars = { keystage_max_entities = 20 } })
    local ada, ragdoll = world:join("Ada"), world:spawn()
    clean_up(world, key_crates(world, ada, 20))
    ada:key(ragdoll, 0)
    ada:hears("news", "keystage_discard *")
    t.eq(#world:session("entities"), 20)
    ada:say("keystage_discard", "*")
    ada:key(ragdoll, 0)
    t.eq(ada:frames(), { 0 })
  end
)

t.case("an animation waits even if no hook says that its entity went", function()
  local world = studio.open()
  local ada, ragdoll = world:join("Ada"), world:spawn()
  ada:key(ragdoll, 5)
  world.server:run(function()
    hook.GetTable().EntityRemoved = nil
  end)
  world:remove(ragdoll)
  ada:hears("news", "kleiner.mdl has no entity now")
end)

t.case("a released entity's animation waits for anybody", function()
  local world = studio.open()
  local ada, bo, ragdoll = world:join("Ada"), world:join("Bo"), world:spawn()
  ada:key(ragdoll, 5)
  ada:say("keystage_release")
  world:remove(ragdoll)
  bo:hears("news", 'keystage_respawn "kleiner.mdl"')
  bo:say("keystage_respawn", "kleiner.mdl")
  t.eq({ world:entity("kleiner.mdl").owner, bo:scrub(5, world:find(studio.RAGDOLL)[1]) }, { bo.id, 5 })
end)

t.case("a player who returns late is offered their work, each animation on its own entity", function()
  local world = studio.open({ convars = { keystage_grace = 1 } })
  local ada = world:join("Ada")
  local crates = key_crates(world, ada, 5)
  world:disconnect(ada)
  local bo = world:join("Bo")
  await_entities(world, 0)
  bo:key(world:spawn(studio.CRATE), 9)
  for _ = 1, 2 do
    ada = world:join("Ada")
    t.contains(ada:hears("news", "keystage_restore"), ("exit/%s-000001.dat"):format(ada.id))
    world:disconnect(ada)
  end
  ada = world:join("Ada")
  ada:say("keystage_restore")
  ada:hears("news", "loaded 5 entities")
  world:pass(0.25)
  for i, crate in ipairs(crates) do
    t.eq(ada:scrub(0, crate), i)
  end
  t.eq(world:entity("crate.mdl").owner, bo.id)
end)

t.case("the offer outlasts the map, and is not made to one who kept everything", function()
  local world = studio.open()
  local ada, bo = world:join("Ada"), world:join("Bo")
  ada:key(world:spawn(), 5)
  bo:key(world:spawn(studio.CRATE), 0)
  world:disconnect(ada)
  world:disconnect(bo)
  bo = world:join("Bo")
  world:pass(1)
  t.eq(bo:take("news"), "")
  world:close()

  world = studio.open({ root = world.server.root })
  local ragdoll = world:spawn()
  ada, bo = world:join("Ada"), world:join("Bo")
  ada:hears("news", "your work on kleiner.mdl was put away")
  ada:say("keystage_restore")
  ada:hears("news", "kleiner.mdl has its animation back")
  t.eq({ ada:scrub(5, ragdoll), bo:take("news") }, { 5, "" })
  ada:say("keystage_restore")
  ada:hears("refusals", "nothing that you lack")
  bo:say("keystage_restore")
  bo:hears("news", "loaded 1 entities")
end)

t.case("a player who returns late is told who inherited, and what was lost for good", function()
  local world = studio.open({ convars = { keystage_grace = 1, keystage_exit_saves = 0 } })
  local ada, bo = world:join("Ada"), world:join("Bo")
  ada:key(world:spawn(studio.CRATE), 0)
  ada:key(world:spawn(), 0)
  ada:say("keystage_share", "Bo")
  world:disconnect(ada)
  bo:hears("news", "is yours now")
  await_entities(world, 1)
  local heard = world:join("Ada"):hears("news", "crate.mdl was freed, and has no exit save")
  t.contains(heard, "kleiner.mdl passed to Bo")
end)

-- Runs a map on which Ada keys a model, and leaves its journal as a crash would.
local function crash(root, model)
  local world = studio.open({ root = root })
  world:join("Ada"):key(world:spawn(model), 0)
  world:close()
  local journal = world:path(".keystage/journal/")
  for _, name in ipairs(harness.list(journal)) do
    if name:find("%.closed$") then
      assert(harness.rename(journal .. name, journal .. name:gsub("closed$", "open")))
    end
  end
  return world.server.root
end

t.case("each crashed run is offered on every map, until an admin recovers or dismisses it", function()
  local root = crash(crash(nil, studio.RAGDOLL), studio.CRATE)
  local world = studio.open({ root = root })
  local ada, bo = world:join("Ada"), world:join("Bo", { group = "admin" })
  ada:hears("news", "keystage_dismiss_recovery")
  ada:say("keystage_dismiss_recovery")
  ada:hears("refusals", "keystage_admin")
  bo:say("keystage_dismiss_recovery")
  bo:hears("news", "no longer on offer")
  world:join("Cy"):hears("news", "keystage_recover")
  world:close()

  world = studio.open({ root = root })
  bo = world:join("Bo", { group = "admin" })
  bo:hears("news", "keystage_recover")
  bo:say("keystage_recover")
  bo:hears("news", "recovered the animation of 1 entities")
  assert(world:entity("kleiner.mdl"))
  t.eq(world:join("Cy"):take("news"), "")
end)

t.case("with keystage_auto_recover every crashed run comes back", function()
  local root = crash(crash(nil, studio.RAGDOLL), studio.CRATE)
  local world = studio.open({ root = root, convars = { keystage_auto_recover = 1 } })
  await_entities(world, 2)
  t.eq(world:join("Cy"):take("news"), "")
end)
