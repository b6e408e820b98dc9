-- One animator's edits, from SMH's timeline to the session and back to SMH's playback.

local t = require("t")
local studio = require("tests.gmod.support.studio")

-- A crate whose x is its frame.
local function animated(...)
  local world = studio.open()
  local ada, crate = world:join("Ada"), world:spawn(studio.CRATE)
  for _, frame in ipairs({ ... }) do
    ada:key(crate, frame)
  end
  return world, ada, crate
end

t.case("the first key makes an owner, and plays back", function()
  local world, ada, crate = animated(0, 10)
  local info = world:entity("crate.mdl")
  t.eq({ info.owner, info.tracks.position, info.blends.skin }, { ada.id, 2, "step" })
  t.eq({ info.props.model, info.props.class }, { studio.CRATE, "prop_physics" })
  t.eq(ada:frames(), { 0, 10 })
  t.near(ada:scrub(4, crate), 4)
  ada:key(crate, 10, 100)
  t.eq(ada:frames(), { 0, 10 })
  t.near(ada:scrub(4, crate), 40)
end)

t.case("markers move together, keep their ids and stay selected", function()
  local _, ada, crate = animated(1, 2, 3, 9)
  local id = ada:marker(1).ID
  ada:act("Press", "move", { 1, 2, 3 })
  ada:run(function()
    stand_in.keys[KEY_LCONTROL] = true
  end)
  ada:control("Drop", 7)
  t.eq(ada:frames(), { 7, 8, 9 })
  t.eq({ ada:marker(7).ID, ada:marker(8).IsSelected }, { id, true })
  t.eq({ ada:scrub(7, crate), ada:scrub(8, crate), ada:scrub(9, crate) }, { 1, 2, 3 })
  ada:control("Move", { 7, 8 }, 8)
  t.eq({ ada:frames(), ada:scrub(8, crate), ada:scrub(9, crate) }, { { 8, 9 }, 1, 2 })
end)

t.case("copy, delete and ease", function()
  local _, ada, crate = animated(0, 10)
  ada:control("Copy", { 0, 10 }, 20)
  ada:control("Delete", { 0, 10 })
  t.eq(ada:frames(), { 20, 30 })
  ada:control("SetFrame", 20)
  ada:control("Ease", "EaseOut", 1)
  t.near(ada:scrub(25, crate), 2.5)
  ada:control("SetFrame", 20)
  t.eq(ada:act("ease", "EaseOut"), 1)
end)

t.case("a copy onto a marker leaves one there, though only its value has changed", function()
  local _, ada, crate = animated(0, 10)
  ada:control("Copy", { 0 }, 10)
  t.eq({ ada:frames(), ada:scrub(10, crate) }, { { 0, 10 }, 0 })
end)

t.case("one recording can start many entities", function()
  local world, ada = animated()
  local crates = {}
  for i = 1, 120 do
    crates[i] = world:spawn(studio.CRATE)
  end
  ada:select(unpack(crates))
  ada:control("Record", 3)
  world:wait("the keys", function()
    return (world:entity("crate.mdl119") or {}).to == 3
  end)
  world:wait("the timeline", function()
    return #ada:run(function()
      return SMH.UI.GetKeyframesOnFrame(3) or {}
    end) == 120
  end)
end)

t.case("an edit touches only the modifiers of the timeline in use", function()
  local world, ada, crate = animated(0, 10)
  ada:control("SetTimelines", { { "position", "physbones" }, { "skin" } })
  ada:control("TurnTo", 2)
  ada:control("Move", { 10 }, 20)
  ada:control("Record", 30)
  t.eq(ada:frames(), { 0, 20, 30 })
  ada:control("TurnTo", 1)
  t.eq(ada:frames(), { 0, 10 })
  ada:control("Delete", { 0 })
  t.eq(ada:frames(), { 10 })
  t.eq({ world:entity("crate.mdl").tracks.skin, ada:scrub(0, crate) }, { 3, 10 })
end)

t.case("undo and redo reach the timeline and the playback, back to before the first key", function()
  local world, ada, crate = animated(0, 10)
  ada:control("Move", { 10 }, 40)
  ada:say("keystage_undo")
  t.eq({ ada:frames(), ada:scrub(10, crate) }, { { 0, 10 }, 10 })
  for _ = 1, 3 do
    ada:say("keystage_undo")
  end
  t.eq({ ada:frames(), ada:scrub(10, crate), world:session("entities") }, { {}, -1, {} })
  ada:say("keystage_undo")
  ada:hears("refusals", "undo")
  for _ = 1, 4 do
    ada:say("keystage_redo")
  end
  t.eq(ada:frames(), { 0, 40 })
  t.near(ada:scrub(20, crate), 5)
end)

t.case("a move of more markers than one message holds moves them all", function()
  local world, ada, crate = animated()
  world:put_save("long.txt", studio.crate_save("box", 700))
  ada:load("long", "box", crate)
  ada:await_markers(700)
  local from, to = {}, {}
  for i = 1, 700 do
    from[i], to[i] = i - 1, i + 349
  end
  ada:control("Move", from, 350)
  world:wait("the move", function()
    return ada:scrub(1049, crate) == 699 and ada:scrub(350, crate) == 0
  end)
  world:pass(2)
  t.eq(ada:frames(), to)
end)

t.case("random edits leave the timeline and the playback equal to the session", function()
  local world, ada, crate = animated(0)
  math.randomseed(8)
  for _ = 1, 120 do
    local frames, choice = ada:frames(), math.random(6)
    local some, other = frames[math.random(math.max(#frames, 1))], math.random(0, 30)
    if choice == 1 or not some then
      ada:key(crate, other, math.random(100))
    elseif choice <= 3 then
      ada:control(choice == 2 and "Move" or "Copy", { some }, other)
    elseif choice == 4 then
      ada:control("Delete", { some })
    else
      ada:say(choice == 5 and "keystage_undo" or "keystage_redo")
    end
    local id, kept = world:session("find", "crate.mdl"), {}
    for i, key in ipairs(id and world:session("keys", id, { tracks = { "position" } }) or {}) do
      kept[i] = key.frame
    end
    t.eq(ada:frames(), kept)
    t.near(ada:scrub(other, crate), kept[1] and world:session("sample", id, "position", other).Pos.x or -1)
  end
end)

t.case("names are the session's, and a clash gains a counter", function()
  local world, ada = animated(0)
  t.eq(ada:ask("ApplyEntityNameResponse", "Rename", "box"), { "box" })
  ada:key(world:spawn(studio.CRATE), 0)
  t.eq(ada:ask("ApplyEntityNameResponse", "Rename", "box"), { "box1" })
  t.eq(ada:ask("ApplyEntityNameResponse", "Rename", "\255"), { "box1" })
end)

t.case("a removed entity's keys wait for another", function()
  local world, ada, crate = animated(0, 10)
  world:remove(crate)
  local other = world:spawn(studio.CRATE)
  ada:select(other)
  t.eq(ada:frames(), {})
  ada:say("keystage_bind", "crate.mdl")
  t.eq({ ada:frames(), ada:scrub(5, other) }, { { 0, 10 }, 5 })
  ada:say("keystage_unbind")
  t.eq({ ada:frames(), ada:scrub(5, other) }, { {}, -1 })
  for frame = 1, 2 do
    ada:key(other, frame)
    ada:say("keystage_unbind")
  end
  t.eq({ #world:session("entities"), world:entity("crate.mdl").from }, { 3, 2 })
  ada:say("keystage_discard", "crate.mdl")
  t.eq(#world:session("entities"), 2)
end)

t.case("a pasted dupe's animation is recorded over several ticks, from where it was pasted", function()
  local world, ada, crate = animated()
  world:place(crate, 1000)
  world.server:run(function(ply, entity, save)
    duplicator.EntityModifiers.SMHPackage(Entity(ply), Entity(entity), util.JSONToTable(save).Entities[1])
  end, ada.index, crate, studio.crate_save("box", 600))
  ada:select(crate)
  ada:await_markers(600)
  world:wait("the offset", function()
    return ada:scrub(599, crate) == 1599
  end)
  t.eq({ world:entity("box").owner, ada:scrub(0, crate) }, { ada.id, 1000 })
end)

t.case("a skeleton stays out of Lua, yet can be indexed, copied and posed with", function()
  local world, ada = animated()
  local ragdoll = world:spawn()
  ada:key(ragdoll, 0, 10)
  ada:key(ragdoll, 10, 20)
  ada:scrub(5, ragdoll)
  local seen = world.server:run(function(ply, entity)
    local held = SMH.KeyframeData.Players[Entity(ply)].Entities[Entity(entity)][2].Modifiers.physbones
    collectgarbage()
    local posed = Entity(entity):GetPhysicsObjectNum(0):GetPos().x
    return { rawget(held, 0) == nil, held[0].Pos.x, table.Copy(held)[0].Pos.x, posed }
  end, ada.index, ragdoll)
  t.eq(seen, { true, 20, 20, 15 })
end)

t.case("PEAK's new session sets the player's entities aside", function()
  local world, ada, crate = animated(0, 10)
  if world.is_peak then
    ada:say("smh_resetsession")
    t.eq(ada:scrub(5, crate), -1)
    ada:select(crate)
    ada:say("keystage_bind", "crate.mdl")
  end
  t.eq({ ada:frames(), ada:scrub(5, crate) }, { { 0, 10 }, 5 })
end)
