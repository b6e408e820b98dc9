-- The page in the spawn menu.

local t = require("t")
local panel = require("tests.gmod.support.panel")
local studio = require("tests.gmod.support.studio")

local use = panel.use

local function scene()
  local world = studio.open()
  local ada, crate = world:join("Ada"), world:spawn(studio.CRATE)
  local function act(...)
    ada:run(use, ...)
    world:pass(1)
  end
  ada:run(panel.open)
  ada:key(crate, 0)
  ada:key(crate, 10)
  return world, ada, crate, act
end

t.case("it lists players and entities as they change, and shares, revokes and transfers", function()
  local world, ada, _, act = scene()
  local bo = world:join("[1 2 3]\t100%s", { steam_id = "76561198000000002" })
  act("Let this player edit")
  ada:hears("refusals", "first choose")
  act("Let this player edit them")
  act("Player", "[1 2 3]100%s")
  act("Let this player play back")
  t.eq(ada:run(use, "Entity"), { { "crate.mdl", "Ada", "[1 2 3]100%s (play)" } })
  act("Stop sharing with this player")
  act("Let everyone edit")
  t.eq(ada:run(use, "Entity"), { { "crate.mdl", "Ada", "everyone (edit)" } })
  ada:take("printed")
  ada:command("keystage_list")
  t.eq(ada:take("printed"), "crate.mdl: owned by Ada, shared with everyone (edit)")
  act("Stop sharing with everyone")
  act("Give to this player")
  t.eq({ ada:run(use, "Entity"), world:entity("crate.mdl").owner }, { {}, bo.id })
  ada:key(world:spawn(), 0)
  t.eq(world:entity("kleiner.mdl").grants, {})
end)

t.case("it undoes, saves to the player's disk, loads, and spawns what is waiting", function()
  local world, ada, crate, act = scene()
  act("Undo")
  t.eq(ada:frames(), { 0 })
  act("Redo")
  for _, item in ipairs({ "Save name", "Save to my disk" }) do
    act(item, "mine")
  end
  ada:hears("news", "saved data")
  world:remove(crate)
  world:pass(1)
  act("Animation", "crate.mdl")
  act("Discard")
  act("Save", "mine")
  act("Load")
  ada:hears("news", "loaded 1")
  world:pass(1)
  t.eq(ada:run(use, "Animation", "crate.mdl"), { { "crate.mdl", studio.CRATE } })
  act("Spawn")
  t.eq({ ada:run(use, "Animation"), ada:scrub(5, world:find(studio.CRATE)[1]) }, { {}, 5 })
end)
