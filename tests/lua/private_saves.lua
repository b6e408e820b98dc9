-- Who may open a save.

local harness = require("harness")
local new_stage = require("stage")
local t = require("t")

local HIDE = {
  function(_, ada, hero)
    assert(ada:grant(hero, "*", { view = false }))
  end,
  function(_, ada, hero)
    assert(ada:grant(hero, "eve", { view = false }))
  end,
  function(server, _, hero)
    assert(server:set_rooms(hero, { "far" }))
  end,
  function(server, _, hero)
    assert(server:set_visible(hero, "eve", false))
  end,
}

local function studio(dir)
  local stage = new_stage({ dir = dir or harness.tempdir() })
  local ada, hero = stage:cast()
  ada:set_key(hero, "a", 0, 1)
  return stage, ada, hero, select(2, stage:join("eve"))
end

-- Whether a save opens for a player. Every call must agree.
local function opens(stage, player, path)
  local listed = false
  for _, file in ipairs(stage:await(player, "list_saves", path:match("(.*)/") or "")) do
    listed = listed or file.path == path
  end
  local info, _, code = stage:await(player, "save_info", path)
  local loaded, _, load_code = stage:await(player, "load", path, {})
  t.eq(
    { info ~= nil, loaded ~= nil, code, load_code },
    { listed, listed, not listed and "denied" or nil, code }
  )
  if loaded then
    assert(player:undo())
    stage:settle()
  end
  return listed
end

t.case("a save that hides nothing is open to all", function()
  local stage, ada, _, eve = studio()
  assert(stage:await(ada, "save", "open", {}))
  assert(opens(stage, eve, "open.dat"))
end)

t.case("every save of something hidden opens only for its owner, the host and superadmins", function()
  for _, hide in ipairs(HIDE) do
    local dir = harness.tempdir()
    local stage, ada, hero = studio(dir)
    hide(stage.server, ada, hero)
    assert(stage:await(ada, "save", "wip", {}))
    assert(stage:await(ada, "save", "text", { format = "smh" }))
    assert(stage.server:close())

    stage = new_stage({ dir = dir })
    local eve, su = select(2, stage:join("eve")), stage:player("su", { role = "superadmin" })
    local players = { stage.server:host(), su, stage:player("ada"), eve }
    for _, path in ipairs({ "wip.dat", "text.txt", "exit/ada-000001.dat", "autosave/scene-000001.dat" }) do
      local found = {}
      for i, player in ipairs(players) do
        found[i] = opens(stage, player, path)
      end
      t.eq(found, { true, true, not path:find("autosave"), false })
    end
  end
end)

t.case("a save is closed to a player once its entity is hidden from them", function()
  for _, hide in ipairs(HIDE) do
    local stage, ada, hero, eve = studio()
    assert(stage:await(ada, "save", "wip", {}))
    hide(stage.server, ada, hero)
    assert(not opens(stage, eve, "wip.dat"))
  end
end)

t.case("an owner shares a save for reading or for writing, and takes that back", function()
  local stage, ada, hero, eve = studio()
  HIDE[1](stage.server, ada, hero)
  assert(stage:await(ada, "save", "wip", {}))
  t.refused("denied", stage:await(eve, "share_save", "wip", "eve", { read = true }))
  t.refused("not_found", stage:await(ada, "share_save", "nothing", "eve", { read = true }))
  t.eq(stage:await(ada, "share_save", "wip", "*", { read = true }).path, "wip.dat")
  assert(stage:await(ada, "save", "wip", {}))
  assert(opens(stage, eve, "wip.dat"))
  local prop = eve:spawn({ name = "prop" })
  t.refused("denied", stage:await(eve, "save", "wip", {}))

  assert(stage:await(ada, "share_save", "wip", "*", {}))
  assert(stage:await(ada, "share_save", "wip", "eve", { write = true }))
  assert(not opens(stage, eve, "wip.dat"))
  t.refused("denied", stage:await(eve, "save", "wip", { append = true }))
  t.refused("denied", stage:await(eve, "delete_save", "wip"))
  assert(stage:await(eve, "save", "wip", {}))
  t.eq(stage:await(ada, "save_info", "wip").owner, "ada")
  eve:grant(prop, "ada", { view = false })
  t.contains(t.refused("denied", stage:await(eve, "save", "wip", {})), "hidden")
end)

t.case("an append to a private save leaves it private", function()
  local stage, ada, hero, eve = studio()
  HIDE[1](stage.server, ada, hero)
  assert(stage:await(ada, "save", "wip", {}))
  ada:despawn(hero)
  ada:spawn({ name = "prop" })
  assert(stage:await(ada, "save", "wip", { append = true }))
  assert(not opens(stage, eve, "wip.dat"))
  t.eq(stage:await(ada, "list_saves", "")[1].private, true)
  assert(stage:await(ada, "save", "wip", {}))
  assert(opens(stage, eve, "wip.dat"))
  t.eq(stage:await(ada, "list_saves", "")[1].private, false)
end)

t.case("a save or an export leaves out what the host hides, with a count", function()
  for way = 3, 4 do
    local stage, ada, hero, eve = studio()
    ada:grant(hero, "*", { save = true })
    local own = eve:spawn({ name = "own" })
    stage:converge()
    HIDE[way](stage.server, ada, hero)
    HIDE[way](stage.server, ada, own)
    for _, options in ipairs({ {}, { entities = { hero, own } } }) do
      t.contains(stage:await(eve, "save", "mine", options).warnings[1], "1 entity was left out")
      t.eq(t.pluck(stage:await(eve, "save_info", "mine").entities, "name"), { "own" })
      local bytes, warnings = stage:await(eve, "export", options)
      t.eq({ #warnings, #bytes }, { 1, stage:await(eve, "save_info", "mine").bytes })
    end
    t.refused("empty", stage:await(eve, "export", { entities = { hero } }))
    assert(not t.refused("denied", stage.server:player("eve"):rename(hero, "x")):find("hero"))
  end
end)

t.case("can_load guards save_info", function()
  local stage, ada = studio()
  assert(stage:await(ada, "save", "wip", {}))
  stage.server:hook("can_load", function()
    return false, "not today"
  end)
  t.eq(t.refused("denied", stage:await(ada, "save_info", "wip")), "not today")
end)

t.case("both formats of a name have one owner, and the newer loads", function()
  local stage, ada, _, eve = studio()
  eve:spawn()
  for _, format in ipairs({ "smh", "native", "smh", "native" }) do
    local path = stage:await(ada, "save", "film", { format = format }).path
    t.eq(stage:await(eve, "save_info", "film").path, path)
    t.eq(stage:await(eve, "list_saves", "")[1].path, path)
    t.refused("denied", stage:await(eve, "save", "film", {}))
    t.refused("denied", stage:await(eve, "save", "film", { format = "smh" }))
  end
  assert(stage:await(stage.server:host(), "save", "film", {}))
  t.eq(t.pluck(stage:await(eve, "list_saves", ""), "owner"), { "@host", "@host" })
end)

t.case("a name is taken, and deleted, in both formats at once", function()
  local stage, ada = studio()
  assert(stage:await(ada, "save", "film", { format = "smh" }))
  t.refused("exists", stage:await(ada, "save", "film", { overwrite = false }))
  assert(stage:await(ada, "save", "film", {}))
  t.eq(stage:await(ada, "delete_save", "film").path, "film.dat")
  t.eq(stage:await(ada, "list_saves", ""), {})
end)

t.case("what a grant hid is hidden again when it is loaded", function()
  for way = 1, 2 do
    local dir = harness.tempdir()
    local stage, ada, hero = studio(dir)
    ada:spawn({ name = "prop" })
    HIDE[way](stage.server, ada, hero)
    ada:grant(hero, "bo", {})
    assert(stage:await(ada, "save", "wip", {}))
    assert(stage.server:close())

    stage = new_stage({ dir = dir })
    local bo, eve = stage:player("bo"), stage:player("eve")
    ada = stage:player("ada")
    ada:set_defaults({ allowlist = { "eve" } })
    for loader, name in pairs({ [ada] = "wip", [stage.server:host()] = "autosave/scene-000001" }) do
      local loaded = stage:await(loader, "load", name, {}).entities
      t.eq({ eve:can("view", loaded.prop), (eve:can("view", loaded.hero)) }, { true, false })
      assert(ada:can("view", loaded.hero) and bo:can("view", loaded.hero))
    end
  end
end)

t.case("a save stays closed once the entity that was hidden after it has left the scene", function()
  for _, restarts in ipairs({ true, false }) do
    local dir = harness.tempdir()
    local stage, ada, hero, eve = studio(dir)
    assert(stage:await(ada, "save", "wip", {}))
    HIDE[2](stage.server, ada, hero)
    if restarts then
      assert(stage.server:close())
      stage = new_stage({ dir = dir })
      eve = stage:player("eve")
    else
      stage.server:configure({ grace = 0 })
      stage.server:remove_player("ada")
      stage:wait(function()
        return not stage.server:entity(hero)
      end)
    end
    assert(not opens(stage, eve, "wip.dat"))
    t.eq(stage:await(eve, "versions", {}), {})
  end
end)

t.case("set_visible makes a save private though that player is away", function()
  local stage, ada, hero = studio()
  HIDE[4](stage.server, ada, hero)
  stage.server:remove_player("eve")
  assert(stage:await(ada, "save", "wip", {}))
  assert(not opens(stage, stage:player("eve"), "wip.dat"))
end)

t.case("a writer gives nothing hidden away through another's shares", function()
  local stage, ada, _, eve = studio()
  assert(stage:await(ada, "save", "team", {}))
  assert(stage:await(ada, "share_save", "team", "*", { read = true, write = true }))
  eve:grant(eve:spawn(), "bo", { view = false })
  t.contains(t.refused("denied", stage:await(eve, "save", "team", { append = true })), "everyone")
end)

t.case("a private save whose record is damaged stays closed", function()
  local dir = harness.tempdir()
  local stage, ada, hero, eve = studio(dir)
  HIDE[1](stage.server, ada, hero)
  assert(stage:await(ada, "save", "wip", {}))
  local path = dir .. "/.keystage/owners.jsonl"
  assert(harness.write(path, harness.read(path):sub(1, -4)))
  eve:spawn()
  assert(stage:await(eve, "save", "own", {}))
  assert(not opens(stage, eve, "wip.dat"))
end)

-- Closes the server and starts another on its folder. Gives the stage and Ada. Eve is there too.
local function next_day(stage)
  assert(stage.server:close())
  stage = new_stage({ dir = stage.options.dir })
  stage:player("eve")
  return stage, stage:player("ada")
end

local function eve(stage)
  return stage.server:player("eve")
end

local function load_hero(stage, player, name, options)
  return assert(stage:await(player, "load", name, options or {})).entities.hero
end

t.case("hiding and despawning at once closes earlier saves and versions for good", function()
  for _, hide in ipairs(HIDE) do
    local stage, ada, hero = studio()
    assert(stage:await(ada, "save", "wip", {}))
    hide(stage.server, ada, hero)
    assert(ada:despawn(hero))
    t.refused("denied", stage:await(eve(stage), "load", "wip", {}))
    t.eq(stage:await(eve(stage), "versions", {}), {})
    stage, ada = next_day(stage)
    t.eq({ opens(stage, eve(stage), "wip.dat"), opens(stage, ada, "wip.dat") }, { false, true })
  end
end)

t.case("an entity that is shown again before it goes closes nothing", function()
  local stage, ada, hero = studio()
  local server = stage.server
  assert(stage:await(ada, "save", "wip", {}))
  for _, hide in ipairs(HIDE) do
    hide(server, ada, hero)
  end
  assert(ada:despawn(hero))
  stage:pass(2)
  assert(not opens(stage, eve(stage), "wip.dat"))
  assert(ada:undo())
  assert(ada:revoke(hero, "*") and ada:revoke(hero, "eve"))
  assert(server:set_rooms(hero, {}) and server:set_visible(hero, "eve", true))
  assert(ada:despawn(hero))
  assert(opens(stage, eve(stage), "wip.dat"))
  stage = next_day(stage)
  assert(opens(stage, eve(stage), "wip.dat"))
end)

t.case("hiding is on the disk with no autosave or close", function()
  local stage, ada, hero = studio()
  assert(stage:await(ada, "save", "wip", {}))
  HIDE[4](stage.server, ada, hero)
  stage:wait(function()
    return harness.stat(stage.options.dir .. "/.keystage/hidden.jsonl")
  end)
  local other = new_stage({ dir = stage.options.dir, journal = false })
  assert(not opens(other, other:player("eve"), "wip.dat"))
end)

t.case("hiding one's own loaded work closes every earlier save of it, and no other", function()
  for way, hide in ipairs(HIDE) do
    local stage, ada, hero = studio()
    local format = way == 2 and "smh" or "native"
    assert(stage:await(ada, "save", "props", { entities = { (ada:spawn({ name = "prop" })) } }))
    assert(stage:await(ada, "save", "alone", { entities = { hero } }))
    assert(stage:await(ada, "save", "monday", { format = format }))
    stage, ada = next_day(stage)
    assert(ada:rename(load_hero(stage, ada, "monday"), "star"))
    assert(stage:await(ada, "save", "tuesday", {}))
    stage, ada = next_day(stage)
    local star = stage:await(ada, "load", "tuesday", {}).entities.star
    assert(opens(stage, eve(stage), "alone.dat"))
    hide(stage.server, ada, star)
    for _ = 1, 2 do
      for _, name in ipairs({ "tuesday", "monday", "alone", "autosave/scene-000001", "exit/ada-000001" }) do
        t.refused("denied", stage:await(eve(stage), "load", name, {}))
      end
      t.eq(t.pluck(stage:await(eve(stage), "versions", {}), "save"), { "props" })
      stage = next_day(stage)
    end
  end
end)

t.case("a version, an autosave, a load onto and an append all lead back to the original", function()
  local ways = {
    function(stage, ada)
      local version = stage:await(ada, "versions", { save = "wip" })[1].version
      return stage:await(ada, "load_version", version, {}).entities.hero
    end,
    function(stage, ada)
      return load_hero(stage, ada, "autosave/scene-000001")
    end,
    function(stage)
      return load_hero(stage, stage.server:host(), "autosave/scene-000001")
    end,
    function(stage, ada)
      return load_hero(stage, ada, "wip", { onto = ada:spawn() })
    end,
    function(stage, ada)
      ada:spawn({ name = "prop" })
      assert(stage:await(ada, "save", "wip", { append = true }))
      return load_hero(stage, ada, "wip")
    end,
  }
  for _, bring_back in ipairs(ways) do
    local stage, ada = studio()
    assert(stage:await(ada, "save", "wip", {}))
    assert(stage:await(ada, "save", "spare", {}))
    stage, ada = next_day(stage)
    assert(stage.server:set_rooms(bring_back(stage, ada), { "far" }))
    t.eq({ opens(stage, eve(stage), "wip.dat"), opens(stage, eve(stage), "spare.dat") }, { false, false })
  end
end)

t.case("hiding a copy of another's work locks nobody out of their files", function()
  local stage, ada, hero = studio()
  local bo = stage:player("bo")
  ada:grant(hero, "bo", { save = true })
  assert(stage:await(ada, "save", "public", {}))
  assert(stage:await(bo, "save", "borrowed", {}))
  stage = next_day(stage)
  bo = stage:player("bo")
  for _, name in ipairs({ "public", "borrowed", "autosave/scene-000001" }) do
    local copy = load_hero(stage, bo, name)
    assert(bo:grant(copy, "*", { view = false }) and bo:despawn(copy))
  end
  assert(stage.server:set_rooms(load_hero(stage, stage.server:host(), "public"), { "far" }))
  for _ = 1, 2 do
    assert(opens(stage, eve(stage), "public.dat") and opens(stage, eve(stage), "autosave/scene-000001.dat"))
    assert(not opens(stage, eve(stage), "borrowed.dat"), "Bo may close a file of his own")
    stage = next_day(stage)
  end
end)

t.case(
  "a hidden copy closes no other save of an original that is in view, nor one shared with all",
  function()
    local stage, ada, hero = studio()
    assert(stage:await(ada, "save", "wip", {}))
    assert(stage:await(ada, "share_save", "wip", "*", { read = true }))
    HIDE[1](stage.server, ada, load_hero(stage, ada, "wip"))
    ada:set_key(hero, "a", 1, 2)
    assert(stage:await(ada, "save", "later", { entities = { hero } }))
    assert(opens(stage, eve(stage), "later.dat") and opens(stage, eve(stage), "wip.dat"))
  end
)

t.case("an append does not open a save that hiding has closed", function()
  local stage, ada, hero = studio()
  assert(stage:await(ada, "save", "wip", {}))
  HIDE[1](stage.server, ada, hero)
  stage, ada = next_day(stage)
  ada:spawn({ name = "prop" })
  assert(stage:await(ada, "save", "wip", { append = true }))
  assert(not opens(stage, eve(stage), "wip.dat"))
end)

t.case("a save from release 0.1.0 closes when its owner hides what they load from it", function()
  local stage, ada = studio()
  local dir = harness.tempdir()
  assert(harness.write(dir .. "/old.dat", (stage:await(ada, "export", {}))))
  assert(harness.mkdir(dir .. "/.keystage"))
  assert(harness.write(dir .. "/.keystage/owners.jsonl", '{"path":"old.dat","owner":"ada"}\n'))
  stage = new_stage({ dir = dir })
  ada = stage:player("ada")
  stage:player("eve")
  HIDE[1](stage.server, ada, load_hero(stage, ada, "old"))
  assert(not opens(stage, eve(stage), "old.dat"))
  assert(stage:await(ada, "delete_save", "old"))
  t.eq(stage:await(eve(stage), "versions", {}), {})
end)

t.case("an entity that a recovery gives a new id is still the one that was saved", function()
  local stage, ada = studio()
  assert(stage:await(ada, "save", "wip", {}))
  stage, ada = next_day(stage)
  ada:spawn({ name = "prop" })
  HIDE[1](stage.server, ada, stage:await(stage.server, "recover").entities.hero)
  assert(not opens(stage, eve(stage), "wip.dat"))
end)
