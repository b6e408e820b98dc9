-- One gesture is one step of undo.

local t = require("t")
local studio = require("tests.gmod.support.studio")

-- One undo must bring back the scene from before the gesture, and one redo that from after it.
local function is_one_step(player, label, gesture)
  local world = player.world
  local before = world:session("digest")
  gesture()
  local after = world:session("digest")
  assert(after ~= before, "the gesture changed nothing")
  player:say("keystage_undo")
  player:hears("news", "undid " .. label)
  t.eq(world:session("digest"), before)
  player:say("keystage_redo")
  player:hears("news", "redid " .. label)
  t.eq(world:session("digest"), after)
end

t.case("a click is no step, and keeps redo", function()
  local _, ada = studio.pair()
  ada:control("Delete", { 10 })
  for _ = 1, 3 do
    ada:control("Click", 0, true)
  end
  ada:say("keystage_undo")
  t.eq(ada:frames(), { 0, 10, 20 })
  ada:control("Click", 0)
  ada:control("Copy", { 20 }, 20)
  ada:say("keystage_redo")
  t.eq(ada:frames(), { 0, 20 })
end)

t.case("undo says what it undid", function()
  local _, ada = studio.pair()
  ada:control("SetFrame", 10)
  ada:control("OpenProperties")
  for _, gesture in ipairs({
    { "the easing of kleiner.mdl at frame 10", "Ease", "EaseIn", 0.5 },
    { "the move of kleiner.mdl at frames 10 to 20", "Move", { 10, 20 }, 11 },
    { "the copy of kleiner.mdl at frame 0", "Copy", { 0 }, 5 },
    { "the deletion of kleiner.mdl at frame 5", "Delete", { 5 } },
    { "the recording of kleiner.mdl at frame 40", "Record", 40 },
    { "the renaming of kleiner.mdl", "Rename", "hero" },
  }) do
    is_one_step(ada, gesture[1], function()
      ada:control(unpack(gesture, 2))
    end)
  end
end)

t.case("undo and redo pose the entity again", function()
  local world, ada, bo, ragdoll = studio.pair()
  ada:control("SetFrame", 10)
  world:place(ragdoll, 555)
  ada:control("Record")
  bo:control("SetFrame", 0)
  ada:say("keystage_undo")
  t.eq(world:x_of(ragdoll), 10)
  ada:say("keystage_redo")
  t.eq(world:x_of(ragdoll), 555)
end)

t.case("an undo that a collaborator's key has overtaken says so, and the next goes on", function()
  local _, ada, bo, ragdoll = studio.pair()
  ada:control("SetTimelines", { { "position" } })
  ada:key(ragdoll, 30)
  bo:key(ragdoll, 30, 99)
  ada:take("news")
  ada:say("keystage_undo")
  t.eq({ ada:take("refusals") ~= "", ada:take("news"):find("undid") }, { true })
  ada:say("keystage_undo")
  t.eq(ada:frames(), { 0, 10, 30 })
end)

t.case("an entity with the longest name can be edited", function()
  local _, ada = studio.pair()
  ada:control("Rename", ("n"):rep(255))
  is_one_step(ada, "your edit", function()
    ada:control("Move", { 10 }, 11)
  end)
end)

t.case("the first key of several entities is one step", function()
  local world, ada = studio.pair()
  ada:select(world:spawn(studio.CRATE), world:spawn(studio.CRATE))
  is_one_step(ada, "the recording at frame 3", function()
    ada:control("Record", 3)
  end)
end)

t.case("a load, a delete of many messages, a spawn and a paste are one step each", function()
  local world, ada = studio.pair()
  local crate, frames, save = world:spawn(studio.CRATE), {}, studio.crate_save("box", 300)
  world:put_save("long.txt", save)
  is_one_step(ada, "the loading of box", function()
    ada:load("long", "box", crate)
  end)
  ada:await_markers(300)
  for i = 1, 280 do
    frames[i] = i
  end
  is_one_step(ada, "the deletion of several keys", function()
    ada:control("Delete", frames)
    ada:await_markers(20)
  end)
  ada:save("take")
  is_one_step(ada, "the spawning of kleiner.mdl", function()
    ada:control("Send", "OffsetPos", Vector(100, 0, 0))
    ada:control("Spawn", "take", "kleiner.mdl")
    ada:hears("news", "loaded kleiner.mdl")
    world:pass(1)
  end)
  local pasted = world:spawn(studio.CRATE)
  is_one_step(ada, "the paste", function()
    world.server:run(function(ply, entity, text)
      duplicator.EntityModifiers.SMHPackage(Entity(ply), Entity(entity), util.JSONToTable(text).Entities[1])
    end, ada.index, pasted, save)
    ada:select(pasted)
    ada:await_markers(300)
  end)
end)

t.case("PEAK's stretch and smoothing are one step each", function()
  local world, ada, bo = studio.pair()
  if not world.is_peak then
    return
  end
  is_one_step(ada, "the stretch", function()
    ada:act("Mark", { 0, 10, 20 })
    ada:say("smh_stretch", 2)
    world:pass(0.25)
    t.eq({ ada:frames(), bo:frames() }, { { 0, 20, 40 }, { 0, 20, 40 } })
  end)
  ada:control("SetFrame", 20)
  is_one_step(ada, "the smoothing", function()
    ada:say("smh_smooth", 1)
    world:pass(0.5)
    t.eq(ada:frames(), { 0, 19, 21, 40 })
  end)
end)
