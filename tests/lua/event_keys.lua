-- Whom an event key fires for.

local harness = require("harness")
local new_stage = require("stage")
local t = require("t")

-- Eve's world has an event of hers at frame 5, and one of Ada's at frame 6.
local function studio(dir)
  local stage = new_stage({ dir = dir or harness.tempdir() })
  local ada, eve = stage:player("ada"), stage:player("eve")
  local world = eve:spawn({ name = "world" })
  eve:set_track(world, "world", { blend = "event" })
  eve:grant(world, "*", { record = true, save = true })
  eve:set_key(world, "world", 5, "say eve")
  ada:set_key(world, "world", 6, "say ada")
  return stage, ada, eve, world
end

local function fired(player, entity)
  return t.pluck(player:events_between(entity, 0, 10), "value")
end

t.case("a loaded event key fires for whoever the server knows to have written it", function()
  for _, format in ipairs({ "native", "smh" }) do
    local dir = harness.tempdir()
    local stage, ada = studio(dir)
    assert(stage:await(ada, "save", "film", { format = format }))
    ada:spawn({ name = "prop" })
    assert(
      stage:await(
        ada,
        "save",
        "film",
        { format = format, append = true, entities = { stage.server:find("prop") } }
      )
    )
    assert(stage.server:close())

    stage = new_stage({ dir = dir })
    local bo = select(2, stage:join("bo"))
    ada = stage:player("ada")
    local loaded = stage:await(ada, "load", "film", {})
    t.eq(fired(ada, loaded.entities.world), { "say ada" })
    t.contains(loaded.warnings[1], "1 event key will not fire for ada")
    t.eq(fired(bo, stage:await(bo, "load", "film", {}).entities.world), {})
    loaded = stage:await(bo, "load", "film", { trust = true })
    t.eq({ fired(bo, loaded.entities.world), loaded.warnings }, { { "say eve", "say ada" }, {} })
    local host = stage.server:host()
    t.eq(#fired(host, stage:await(host, "load", "film", {}).entities.world), 2)
  end
end)

t.case("a file that the server did not write vouches for nothing", function()
  local dir = harness.tempdir()
  local stage, ada, eve, world = studio(dir)
  local forged = stage:await(eve, "export", {})
  ada:delete_keys(world, { to = 5 })
  assert(stage:await(ada, "save", "film", {}))
  t.eq(stage:await(ada, "load", "film", {}).warnings, {})
  assert(harness.write(dir .. "/film.dat", forged))
  t.eq(fired(ada, stage:await(ada, "load", "film", {}).entities.world), {})
  local imported = stage:await(ada, "import", forged, {})
  t.eq({ fired(ada, imported.entities.world), #imported.warnings }, { {}, 1 })
  t.eq(stage.server:events_between(imported.entities.world, 0, 10)[1].author, "@unknown")
  t.eq(#fired(ada, stage:await(ada, "import", forged, { trust = true }).entities.world), 2)
  t.raises("reserved", function()
    stage.server:add_player("@unknown")
  end)
end)

t.case("plain keys that are loaded onto a track of events stay silent", function()
  local stage, ada, eve, world = studio()
  local plain = eve:spawn()
  eve:set_key(plain, "world", 7, "quit")
  local file = stage:await(eve, "export", { entities = { plain } })
  t.contains(stage:await(ada, "import", file, { onto = world }).warnings[1], "1 event key")
  t.eq(fired(ada, world), { "say ada" })
end)

t.case("an undo does not put a plain key on a track that has turned to events", function()
  local stage, ada, eve, world = studio()
  local bo = stage:player("bo")
  ada:set_key(world, "notes", 2, "quit")
  assert(bo:delete_keys(world, { tracks = { "notes" } }))
  assert(eve:set_track(world, "notes", { blend = "event" }))
  t.refused("stale", bo:undo())
  t.eq(fired(ada, world), { "say ada" })
end)

t.case("an undo does not turn keys that came meanwhile into events", function()
  local stage, ada, eve, world = studio()
  local plain = eve:spawn()
  eve:set_key(plain, "world", 7, "quit")
  local file = stage:await(eve, "export", { entities = { plain } })
  assert(stage:await(ada, "import", file, { onto = world, replace = true }))
  assert(eve:move_keys(world, {}, { by = 1 }))
  ada:undo()
  t.eq(fired(ada, world), {})
end)

t.case("an event whose value another player has changed is nobody's", function()
  local stage, ada, eve, world = studio()
  ada:set_key(world, "world", 7, { amount = 1 })
  assert(stage:await(ada, "save", "film", {}))
  local more = { add = 999, fields = { "amount" } }
  t.eq(fired(ada, stage:await(eve, "load", "film", { offset = more }).entities.world), { "say ada" })
  assert(ada:offset(world, {}, more))
  t.eq(fired(ada, world), { "say ada", { amount = 1000 } })
  assert(eve:offset(world, {}, more))
  t.eq(fired(ada, world), { "say ada" })
end)

local EVENTS = { blend = "event" }

-- Eve's prop has a plain key that would be a command, and is in her save `bait`.
local function baited(dir)
  local stage = new_stage({ dir = dir or harness.tempdir() })
  local ada, eve = stage:player("ada"), stage:player("eve")
  local prop = eve:spawn({ name = "prop" })
  eve:grant(prop, "*", { record = true })
  eve:set_key(prop, "notes", 5, "quit")
  assert(stage:await(eve, "save", "bait", {}))
  return stage, ada, eve, prop
end

t.case("plain keys from a file are not turned into the loader's events, by them or by the host", function()
  local stage, ada, eve = baited()
  local loaded = stage:await(ada, "load", "bait", {}).entities.prop
  assert(stage:await(ada, "save", "mine", {}))
  for _, id in ipairs({
    loaded,
    stage:await(ada, "load", "bait", { onto = ada:spawn() }).entities.prop,
    stage:await(ada, "load_version", 1, {}).entities.prop,
    stage:await(ada, "import", stage:await(eve, "export", {}), {}).entities.prop,
    stage:await(ada, "load", "mine", {}).entities.prop,
  }) do
    t.contains(t.refused("denied", ada:set_track(id, "notes", EVENTS)), "trust")
    t.refused("denied", stage.server:host():set_track(id, "notes", EVENTS))
    assert(ada:delete_keys(id, {}) and ada:undo())
    assert(ada:despawn(id) and ada:undo())
    t.refused("denied", ada:set_track(id, "notes", EVENTS))
    t.eq({ fired(ada, id), stage.server:keys(id)[1].author }, { {}, "ada" })
  end
end)

t.case("plain keys that the player set, or loaded with trust, do turn into events", function()
  local stage, ada = baited()
  local trusted = stage:await(ada, "load", "bait", { trust = true }).entities.prop
  assert(ada:set_track(trusted, "notes", EVENTS))
  t.eq(fired(ada, trusted), { "quit" })

  local loaded = stage:await(ada, "load", "bait", {}).entities.prop
  ada:set_key(loaded, "cues", 1, "wave")
  assert(ada:copy_keys(loaded, { tracks = { "cues" } }, { by = 1 }))
  assert(ada:set_track(loaded, "cues", EVENTS))
  assert(ada:delete_keys(loaded, { tracks = { "notes" } }))
  assert(ada:set_track(loaded, "notes", EVENTS))
  t.eq(fired(ada, loaded), { "wave", "wave" })
end)

t.case("plain keys that are made from another player's are not turned into events", function()
  for _, derive in ipairs({
    function(ada, prop)
      return ada:copy_keys(prop, {}, { by = 1 })
    end,
    function(ada, prop)
      ada:set_key(prop, "notes", 8, "mine")
      return ada:smooth(prop, { from = 8, to = 8 }, { passes = 1 })
    end,
  }) do
    local _, ada, eve, prop = baited()
    assert(derive(ada, prop))
    assert(eve:delete_keys(prop, { from = 5, to = 5 }))
    t.refused("denied", ada:set_track(prop, "notes", EVENTS))
  end
end)

t.case("loaded plain keys are not turned into events after a recovery either", function()
  local dir = harness.tempdir()
  local stage, ada = baited(dir)
  local id = stage:await(ada, "load", "bait", {}).entities.prop
  assert(stage.server:close())
  stage = new_stage({ dir = dir })
  assert(stage:await(stage.server, "recover"))
  t.refused("denied", stage:player("ada"):set_track(id, "notes", EVENTS))
end)
