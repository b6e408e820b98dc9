-- A timeline shows the server's keys whatever collaborators do, and a gesture survives their edits.

local t = require("t")
local studio = require("tests.gmod.support.studio")

local RAGDOLL = "kleiner.mdl"

-- Bo has also keyed a crate at these frames, and has both selected.
local function with_crate(...)
  local world, ada, bo, ragdoll = studio.pair()
  local crate = world:spawn(studio.CRATE)
  for _, frame in ipairs({ ... }) do
    bo:key(crate, frame)
  end
  bo:select(crate, ragdoll)
  return world, ada, bo, ragdoll, crate
end

t.case(
  "a collaborator's move takes only its own key off a shared marker, even after a click on it",
  function()
    local world, ada, bo, ragdoll, crate = with_crate(10)
    bo:control("Click", 10)
    ada:control("Move", { 10 }, 15)
    t.eq(bo:act("keyframes"), { [ragdoll] = { 0, 15, 20 }, [crate] = { 10 } })
    bo:control("Delete", { 15 })
    t.eq({ world:frames(RAGDOLL), world:frames("crate.mdl") }, { { 0, 20 }, { 10 } })
  end
)

t.case("a marker that is dropped or copied onto another entity's stands for both, and parts again", function()
  for _, gesture in ipairs({ "Move", "Copy" }) do
    local world, ada, bo, ragdoll, crate = with_crate(5)
    bo:control(gesture, { 5 }, 10)
    local crate_frames = world:frames("crate.mdl")
    t.eq(bo:act("keyframes"), { [ragdoll] = { 0, 10, 20 }, [crate] = crate_frames })
    ada:control("Delete", { 10 })
    t.eq(bo:act("keyframes"), { [ragdoll] = { 0, 20 }, [crate] = crate_frames })
  end
end)

t.case("a marker stays in the hand while a collaborator edits its key", function()
  local world, ada, bo = studio.pair()
  ada:control("SetFrame", 10)
  bo:act("Press", "move", { 10 })
  ada:control("Ease", "EaseIn", 0.5)
  ada:control("Record")
  ada:control("Move", { 10 }, 12)
  bo:control("Drop", 15)
  t.eq({ world:frames(RAGDOLL), bo:frames() }, { { 0, 15, 20 }, { 0, 15, 20 } })
  bo:control("SetFrame", 15)
  t.eq(bo:act("ease", "EaseIn"), 0.5)
end)

t.case("a copy or a move goes on with the keys that a collaborator has left", function()
  for purpose, frames in pairs({ copy = { 10, 20, 50 }, move = { 20, 50 } }) do
    local world, ada, bo = studio.pair()
    bo:act("Press", purpose, { 10, 0 })
    ada:control("Delete", { 0 })
    bo:control("Drop", 50)
    t.eq({ world:frames(RAGDOLL), bo:frames(), bo:take("refusals") }, { frames, frames, "" })
  end
end)

t.case("a player whose whole gesture has been deleted is told", function()
  local _, ada, bo = studio.pair()
  bo:act("Press", "move", { 10 })
  ada:control("Delete", { 10 })
  bo:control("Drop", 15)
  bo:hears("refusals", "just been deleted")
  t.eq(bo:frames(), { 0, 20 })
end)

t.case("a gesture survives the timeline being sent afresh", function()
  local world, ada, bo, ragdoll = studio.pair()
  local crate = world:spawn(studio.CRATE)
  ada:key(crate, 5)
  ada:say("keystage_share", "Bo")
  bo:select(ragdoll, crate)
  bo:act("Press", "copy", { 10 })
  ada:say("keystage_revoke", "Bo")
  bo:control("Drop", 30)
  t.eq(bo:act("keyframes"), { [ragdoll] = { 0, 10, 20, 30 } })
end)

t.case("a click, or a drop beside it, does not take back a collaborator's move", function()
  local world, ada, bo = with_crate(5)
  bo:act("Press", "move", { 10 })
  ada:control("Move", { 10 }, 15)
  bo:control("Drop", 10)
  bo:act("Press", "copy", { 5 })
  ada:control("Move", { 20 }, 25)
  bo:control("Drop", 20)
  t.eq({ world:frames(RAGDOLL), world:frames("crate.mdl") }, { { 0, 15, 25 }, { 5, 20 } })
end)

t.case("a held marker keeps to its own keys when a collaborator moves those of another timeline", function()
  local world, ada, bo = studio.pair()
  for _, player in ipairs({ ada, bo }) do
    player:control("SetTimelines", { { "position", "physbones" }, { "skin" } })
  end
  ada:control("TurnTo", 2)
  bo:act("Press", "move", { 10 })
  ada:control("Move", { 10 }, 20)
  bo:control("Drop", 15)
  t.eq({ world:frames(RAGDOLL), world:frames(RAGDOLL, "skin") }, { { 0, 15, 20 }, { 0, 20 } })
  t.eq({ bo:frames(), ada:frames() }, { { 0, 15, 20 }, { 0, 20 } })
end)

t.case("PEAK's stretch, which takes many frames, survives a collaborator's edit", function()
  local world, ada, bo, ragdoll = studio.pair()
  if not world.is_peak then
    return
  end
  local doubled = {}
  world:put_save("long.txt", studio.crate_save("box", 60))
  ada:load("long", "box", ragdoll)
  ada:await_markers(60)
  bo:control("SetFrame", 5)
  for i, frame in ipairs(ada:frames()) do
    doubled[i] = 2 * frame
  end
  ada:act("Mark", ada:frames())
  ada:command("smh_stretch", 2)
  bo:control("Ease", "EaseIn", 0.5)
  world:pass(2)
  t.eq({ world:frames("box"), ada:frames(), bo:frames() }, { doubled, doubled, doubled })
end)

t.case("markers stay selected through a collaborator's edit", function()
  local world, ada, bo = studio.pair()
  bo:control("Click", 10, true)
  ada:control("SetFrame", 10)
  ada:control("Ease", "EaseOut", 1)
  t.eq({ bo:marker(10).IsSelected, bo:marker(20).IsSelected }, { true, false })
  t.eq(world:frames(RAGDOLL), { 0, 10, 20 })
end)

t.case("a viewer's click is no edit, and is not refused", function()
  local _, ada, bo = studio.pair()
  ada:say("keystage_share", "Bo", "play")
  bo:control("Click", 10, true)
  t.eq({ bo:take("refusals"), bo:marker(10).IsSelected }, { "", true })
end)

t.case("the removal of several selected entities leaves the rest, with no complaint", function()
  local world, _, bo, ragdoll = studio.pair()
  local crates = { world:spawn(studio.CRATE), world:spawn(studio.CRATE) }
  bo:select(ragdoll, unpack(crates))
  world.server:run(function(a, b)
    Entity(a):Remove()
    Entity(b):Remove()
  end, unpack(crates))
  world:pass(0.5)
  t.eq({ bo:selection(), bo:frames(), bo:take("refusals") }, { { ragdoll }, { 0, 10, 20 }, "" })
end)

t.case("markers follow a modifier to another timeline", function()
  local _, ada = studio.pair()
  ada:control("SetTimelines", { { "position" }, { "skin" } })
  ada:control("Move", { 20 }, 30)
  ada:control("UpdateModifier", 1, "skin", true)
  t.eq(ada:frames(), { 0, 10, 20, 30 })
end)

t.case("a collaborator's rename reaches the name box, which does not take it back", function()
  local world, ada, bo = studio.pair()
  ada:say("keystage_share", "Bo", "manage")
  ada:control("OpenProperties")
  bo:control("OpenProperties")
  bo:act("EnterName")
  ada:control("Rename", "hero")
  t.eq(bo:act("names"), { box = "hero", list = { "hero" } })
  -- This time the new name is still on its way.
  ada:act("Rename", "villain")
  world:step()
  bo:control("LeaveName")
  t.eq({ bo:act("names").box, world:entity("villain").owner }, { "villain", ada.id })
end)

t.case("a name that is being typed survives a change to the list, and one that is refused goes", function()
  local world, ada, bo = studio.pair()
  ada:control("OpenProperties")
  bo:control("OpenProperties")
  bo:act("EnterName", "mine")
  ada:control("Rename", "hero")
  t.eq(bo:act("names"), { box = "mine", list = { "hero" } })
  bo:control("LeaveName")
  t.eq({ bo:act("names").box, world:entity("hero").owner }, { "hero", ada.id })
end)

for name, damage in pairs({
  ["lost markers"] = function(ada)
    ada:run(function()
      SMH.UI.DeleteKeyframe(stand_in.hands.marker(10).ID)
    end)
  end,
  ["a stray marker"] = function(ada)
    ada:act("Click", 0)
    ada:run(function()
      stand_in.panels.SMHMenu.FramePanel:CreateFramePointer(Color(0, 0, 0), 0, false):SetFrame(7)
    end)
  end,
  ["a move that is never dropped"] = function(ada)
    ada:act("Press", "move", { 10, 20 })
  end,
  ["a copy that is never dropped"] = function(ada)
    ada:act("Press", "copy", { 10, 20 })
  end,
  ["a lost selection"] = function(ada)
    ada:run(function()
      SMH.State.Entity = {}
      SMH.UI.SetKeyframes({})
      SMH.UI.SetEntityList({})
    end)
  end,
  ["the server's emptied tables"] = function(ada)
    ada.world.server:run(function(index)
      SMH.KeyframeData.Players[Entity(index)] = nil
    end, ada.index)
  end,
}) do
  t.case("resync repairs " .. name, function()
    local world, ada, _, ragdoll = studio.pair()
    damage(ada)
    ada:say("keystage_resync")
    t.eq({ ada:frames(), ada:act("names").box, ada:scrub(5, ragdoll) }, { { 0, 10, 20 }, RAGDOLL, 5 })
    ada:control("Move", { 10, 20 }, 15)
    t.eq({ ada:frames(), world:frames(RAGDOLL) }, { { 0, 15, 25 }, { 0, 15, 25 } })
  end)
end

t.case("a marker that was in the hand when the menu closed is put back when it opens", function()
  local _, ada, bo = studio.pair()
  bo:act("Press", "copy", { 10 })
  ada:control("Delete", { 0 })
  bo:run(function()
    SMH.UI.Open()
  end)
  t.eq(bo:frames(), { 10, 20 })
end)
