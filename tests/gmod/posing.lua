-- An entity follows one playhead at a time, and a pose that is not keyed yet is safe from the others.

local t = require("t")
local studio = require("tests.gmod.support.studio")

-- Ada is posing the ragdoll on frame 30.
local function posing()
  local world, ada, bo, ragdoll = studio.pair()
  ada:control("SetFrame", 30)
  world:place(ragdoll, 777)
  return world, ada, bo, ragdoll
end

t.case("a collaborator's scrub leaves a pose alone until it is keyed", function()
  local _, ada, bo, ragdoll = posing()
  t.eq(bo:scrub(5, ragdoll), -1)
  bo:hears("news", "your playhead cannot move kleiner.mdl: Ada is posing")
  ada:control("Record")
  t.eq({ bo:scrub(5, ragdoll), ada:scrub(30, ragdoll) }, { 5, 777 })
end)

t.case("so does their work on another entity, which goes on", function()
  local world, _, bo, ragdoll = posing()
  local crate = world:spawn(studio.CRATE)
  bo:key(crate, 0)
  bo:key(crate, 10)
  t.eq({ bo:scrub(5, crate), world:x_of(ragdoll) }, { 5, 777 })
end)

for name, disturb in pairs({
  selection = function(bo, ragdoll)
    bo:select(ragdoll)
  end,
  playback = function(bo)
    bo:say("+smh_playback")
  end,
  ["smooth playback"] = function(bo)
    bo:act("UpdateSettings", { SmoothPlayback = true })
    bo:say("+smh_playback")
  end,
  undo = function(bo)
    bo:control("Delete", { 10 })
    bo:say("keystage_undo")
  end,
  ["physics recorder"] = function(bo)
    bo:select(bo.world:spawn(studio.CRATE))
    bo:control("ToggleRecorder", 5)
  end,
  ["own key"] = function(bo, ragdoll)
    bo:control("Record", 5)
    bo:scrub(0, ragdoll)
  end,
}) do
  t.case("a pose is safe from a collaborator's " .. name, function()
    local world, _, bo, ragdoll = posing()
    disturb(bo, ragdoll)
    world:pass(0.5)
    t.eq(world:x_of(ragdoll), 777)
  end)
end

t.case("any tool's change is a pose", function()
  local world, ada, bo, ragdoll = studio.pair()
  for _, change in ipairs({
    { "SetFlexWeight", 3, 0.02 },
    { "ManipulateBoneAngles", 40, Angle(0, 1, 0) },
    { "SetSkin", 2 },
    { "SetBodygroup", 0, 1 },
  }) do
    ada:control("SetFrame", 30)
    world.server:run(function(index, method, ...)
      Entity(index)[method](Entity(index), ...)
    end, ragdoll, unpack(change))
    t.eq({ change[1], bo:scrub(5, ragdoll) }, { change[1], -1 })
  end
end)

for name, give_up in pairs({
  ["moves on"] = function(ada)
    ada:control("SetFrame", 31)
  end,
  ["selects something else"] = function(ada)
    ada:select(ada.index)
  end,
  ["lets go"] = function(ada)
    ada:say("keystage_let_go")
  end,
  leaves = function(ada)
    ada.world:disconnect(ada)
  end,
  ["gives it away"] = function(ada)
    ada:say("keystage_transfer", "Bo")
  end,
}) do
  t.case("a pose is given up when its player " .. name, function()
    local _, ada, bo, ragdoll = posing()
    t.eq(bo:scrub(4, ragdoll), -1)
    give_up(ada)
    t.eq(bo:scrub(5, ragdoll), 5)
  end)
end

t.case("a pose is safe while its player adds to their selection, if it is open to everyone too", function()
  local world, ada, bo, ragdoll = studio.pair()
  ada:say("keystage_revoke", "Bo")
  ada:say("keystage_share", "*")
  bo:select(ragdoll)
  world:place(ragdoll, 777)
  bo:select(ragdoll, world:spawn(studio.CRATE))
  t.eq({ ada:scrub(5, ragdoll), world:x_of(ragdoll) }, { -1, 777 })
end)

t.case("an entity follows whoever last selected, scrubbed or played it, and the others are told", function()
  local world, ada, bo, ragdoll = studio.pair()
  t.eq(bo:scrub(5, ragdoll), 5)
  t.eq(ada:scrub(15, ragdoll), 15)
  bo:hears("news", "Ada's playhead has kleiner.mdl now")
  world:pass(1)
  bo:command("keystage_list")
  t.contains(bo:take("printed"), "follows Ada's playhead")
  bo:select(ragdoll)
  t.eq(world:x_of(ragdoll), 5)
  bo:say("+smh_playback")
  assert(world:x_of(ragdoll) > 6)
  ada:control("SetFrame", 2)
  for _ = 1, 10 do
    world:step()
    t.eq(world:x_of(ragdoll), 2)
  end
end)

t.case("a key never holds the frame of another's playhead", function()
  local _, ada, bo, ragdoll = studio.pair()
  ada:control("SetFrame", 15)
  bo:control("SetFrame", 5)
  ada:control("Record")
  t.eq({ ada:frames(), ada:scrub(15, ragdoll) }, { { 0, 10, 15, 20 }, 15 })
end)

t.case("nor of one that has let the entity go", function()
  for _, is_selected in ipairs({ true, false }) do
    local _, ada, bo, ragdoll = studio.pair()
    ada:select(is_selected and ragdoll or ada.index)
    ada:control("SetFrame", 15)
    bo:control("SetFrame", 5)
    bo:select(bo.index)
    if not is_selected then
      ada:select(ragdoll)
    end
    ada:control("Record")
    t.eq(ada:scrub(15, ragdoll), 15)
  end
end)

t.case("a pose that was deselected is still there, if no playhead has moved it since", function()
  local world, ada, _, ragdoll = posing()
  local crate = world:spawn(studio.CRATE)
  ada:select(crate)
  ada:select(ragdoll, crate)
  ada:control("Record")
  t.eq(ada:scrub(30, ragdoll), 777)
end)

t.case("a pose belongs to the player whose tool has taken hold of the entity", function()
  local world, ada, bo, ragdoll = studio.pair()
  for _, event in ipairs({ "OnPhysgunPickup", "CanTool" }) do
    bo:control("SetFrame", 5)
    world.server:run(function(name, ply, index)
      assert(
        hook.Run(name, Entity(ply), name == "CanTool" and { Entity = Entity(index) } or Entity(index)) == nil
      )
    end, event, ada.index, ragdoll)
    world:place(ragdoll, 777)
    t.eq(bo:scrub(6, ragdoll), -1)
    ada:control("SetFrame", 0)
  end
end)

t.case("a pose is safe until every timeline that it touches is keyed", function()
  local world, ada, bo, ragdoll = studio.pair()
  ada:control("SetTimelines", { { "skin" }, { "position", "physbones" } })
  ada:control("SetFrame", 30)
  world:place(ragdoll, 777)
  ada:control("Record")
  t.eq(bo:scrub(5, ragdoll), -1)
  ada:control("TurnTo", 2)
  ada:control("Record")
  t.eq({ bo:scrub(5, ragdoll), ada:scrub(30, ragdoll) }, { 5, 777 })
end)

-- Bo takes hold of what Ada is posing, and poses it further.
local function posing_together()
  local world, ada, bo, ragdoll = posing()
  world.server:run(function(ply, index)
    hook.Run("OnPhysgunPickup", Entity(ply), Entity(index))
  end, bo.index, ragdoll)
  world:place(ragdoll, 888)
  return world, ada, bo, ragdoll
end

t.case("a pose that two have worked on is safe until both have given it up", function()
  for _, is_ada_first in ipairs({ true, false }) do
    local _, ada, bo, ragdoll = posing_together()
    local first, second = is_ada_first and ada or bo, is_ada_first and bo or ada
    t.eq({ first:scrub(4, ragdoll), first:scrub(5, ragdoll), second:scrub(6, ragdoll) }, { -1, -1, 6 })
  end
  local _, ada, bo, ragdoll = posing_together()
  ada:select(ada.index)
  t.eq({ ada:scrub(5, ragdoll), bo:scrub(6, ragdoll) }, { -1, 6 })
end)

t.case("a pose that two have worked on is done with when it is keyed", function()
  local world, ada, _, ragdoll = posing_together()
  ada:control("Record")
  world:place(ragdoll, 999)
  t.eq(ada:scrub(5, ragdoll), 5)
end)

t.case("an editor can take an entity from a player who has forgotten it, and a viewer cannot", function()
  local world, ada, bo, ragdoll = posing()
  ada:say("keystage_share", "Bo", "play")
  t.eq(bo:scrub(5, ragdoll), -1)
  bo:hears("news", "keystage_take")
  bo:say("keystage_take")
  bo:hears("refusals", "may not record")
  t.eq(world:x_of(ragdoll), 777)
  ada:say("keystage_share", "Bo", "edit")
  bo:say("keystage_take")
  t.eq(world:x_of(ragdoll), 5)
  ada:hears("news", "Bo has taken kleiner.mdl")
end)

t.case("a lone animator can pose first and select after", function()
  local world = studio.open()
  local ada, crate = world:join("Ada"), world:spawn(studio.CRATE)
  ada:key(crate, 0)
  ada:select(ada.index)
  ada:control("SetFrame", 10)
  world:place(crate, 777)
  ada:select(crate)
  ada:control("Record")
  t.eq(ada:scrub(10, crate), 777)
end)

t.case("whatever three players do short of posing, each key holds its own frame", function()
  local world = studio.open()
  local players = { world:join("Ada"), world:join("Bo"), world:join("Cy") }
  local crates = { world:spawn(studio.CRATE), world:spawn(studio.CRATE) }
  for _, crate in ipairs(crates) do
    players[1]:key(crate, 0)
    players[1]:key(crate, 40)
    players[1]:say("keystage_share", "Bo")
    players[1]:say("keystage_share", "*")
  end
  players[1]:control("SetFrame", 0)
  local selections = { {}, { crates[1] }, { crates[2] }, crates }
  local commands = { "keystage_let_go", "keystage_take", "keystage_resync", "keystage_undo" }
  math.randomseed(1)
  for _ = 1, 200 do
    local player, action, choice = players[math.random(3)], math.random(7), math.random(4)
    if action <= 2 then
      player:select(unpack(selections[choice]))
    elseif action <= 4 then
      player:control("Record")
    elseif action <= 6 then
      player:control("SetFrame", math.random(0, 40))
    else
      player:say(commands[choice])
      player:say("keystage_redo")
    end
    for _, id in ipairs(world:session("entities")) do
      for _, key in ipairs(world:session("keys", id, { tracks = { "position" } })) do
        local x = world.server:run(function(entity, frame)
          return Keystage.server:sample(entity, "position", frame).Pos.x
        end, id, key.frame)
        t.near(x, key.frame, 0.01)
      end
    end
  end
end)
