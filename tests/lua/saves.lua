local harness = require("harness")
local new_stage = require("stage")
local t = require("t")
local ks = t.ks

local function setup(options)
  options = options or {}
  options.dir = options.dir or harness.tempdir()
  local stage = new_stage(options)
  local ada, hero, server = stage:cast()
  t.key(ada, hero, "a", { 1.2345678, 2 })
  return stage, ada, hero, server, options.dir
end

local function names_in(stage, player, name)
  return t.pluck(assert(stage:await(player, "save_info", name)).entities, "name")
end

t.case("a save is a snapshot, which is described, listed, loaded and deleted", function()
  local stage, ada, hero, server, dir = setup()
  ada:spawn({ name = "hat", parent = hero, props = { model = "hat.mdl" } })
  local digest, saved = server:digest(), {}
  assert(ada:save("Act 1/Вальс", {}, function(result)
    saved[1] = result
  end))
  ada:set_key(hero, "a", 3, "too late")
  local path = "act 1/вальс.dat"
  local bytes = stage:hear(saved).bytes
  t.eq(
    { saved[1], harness.stat(dir .. "/" .. path) },
    { { path = path, bytes = bytes, warnings = {} }, "file", bytes }
  )
  t.eq(stage:await(ada, "save_info", "act 1/вальс"), {
    path = path,
    bytes = bytes,
    owner = "ada",
    version = 2,
    digest = digest,
    entities = {
      { name = "hat", parent = "hero", props = { model = "hat.mdl" }, tracks = {} },
      { name = "hero", tracks = { a = 2 } },
    },
  })
  local top, inner = stage:await(ada, "list_saves", ""), stage:await(ada, "list_saves", "act 1")
  t.eq({ #top, top[1].name, top[1].folder }, { 1, "act 1", true })
  t.near(inner[1].modified, os.time(), 600)
  t.eq(inner[1].private, false)
  inner[1].modified, inner[1].private = nil, nil
  t.eq(inner, { { name = "act 1/вальс", path = path, folder = false, bytes = bytes, owner = "ada" } })
  local loaded = assert(stage:await(stage:player("bo"), "load", inner[1].name, {})).entities
  t.eq({ server:entity(loaded.hat).parent, server:entity(loaded.hero).owner }, { loaded.hero, "bo" })
  assert(server:entity(loaded.hero).name ~= "hero")
  t.eq(t.track(server, loaded.hero, "a"), { 1.2345678, 2 })
  t.eq(stage:await(ada, "delete_save", path), { path = path, bytes = bytes })
  t.refused("not_found", stage:await(ada, "load", path, {}))
end)

t.case("every spelling of a name is one save, and one name to a hook", function()
  local stage, ada, _, server = setup()
  local bo, asked = stage:player("bo"), {}
  bo:spawn()
  server:hook("can_load", function(question)
    asked[#asked + 1] = question.name
  end)
  t.eq(assert(stage:await(ada, "save", "E\204\129te\204\129 Straße", {})).path, "été straße.dat")
  t.refused("denied", stage:await(bo, "save", "ÉTÉ STRASSE", {}))
  assert(stage:await(bo, "load", "ÉTÉ STRASSE", {}) and stage:await(bo, "load", "e\204\129té straße", {}))
  t.eq(asked, { "été strasse", "été strasse" })
  t.eq(
    { server:save_name("ÉTÉ Straße.TXT"), stage:join("cy"):save_name("ΟΔΟΣ") },
    { "été strasse", "οδοσ" }
  )
  t.refused("bad_name", server:save_name("a?"))
end)

t.case("a listing warns of a file that it leaves out", function()
  local stage, ada, _, _, dir = setup()
  assert(stage:await(ada, "save", "take", {}))
  harness.write(dir .. "/take~1.txt", "{}")
  for _, player in ipairs({ ada, (select(2, stage:join("bo"))) }) do
    local listing = assert(stage:await(player, "list_saves", nil))
    t.eq({ t.pluck(listing, "name"), #listing.warnings }, { { "take" }, 1 })
    t.contains(listing.warnings[1], "take~1.txt is not listed")
  end
end)

t.case("saving twice gives the same bytes, as does an export", function()
  local stage, ada, _, _, dir = setup()
  assert(stage:await(ada, "save", "one", {}) and stage:await(ada, "save", "two", {}))
  t.eq(harness.read(dir .. "/one.dat"), harness.read(dir .. "/two.dat"))
  t.eq({ stage:await(ada, "export", {}) }, { harness.read(dir .. "/one.dat"), {} })
end)

t.case("a save holds what the player may save, or what is listed, and may append", function()
  local stage, ada, hero = setup()
  local bo = stage:player("bo")
  t.refused("empty", stage:await(bo, "save", "take", {}))
  local crate = bo:spawn({ name = "crate" })
  t.refused("denied", stage:await(bo, "save", "take", { entities = { hero } }))
  assert(stage:await(bo, "save", "take", {}))
  t.eq(names_in(stage, bo, "take"), { "crate" })
  ada:grant(hero, "bo", { save = true })
  assert(stage:await(bo, "save", "take", { entities = { hero }, append = true }))
  t.eq(names_in(stage, bo, "take"), { "crate", "hero" })
  t.refused("exists", stage:await(bo, "save", "take", { overwrite = false }))
  assert(stage:await(bo, "save", "take", { entities = { crate } }))
  t.eq(names_in(stage, bo, "take"), { "crate" })
end)

t.case("a first append in the native format carries over the SMH file that it will hide", function()
  local stage, ada, _, _, dir = setup()
  assert(stage:await(ada, "save", "take", { format = "smh" }))
  local text, crate = harness.read(dir .. "/take.txt"), ada:spawn({ name = "crate" })
  t.eq(stage:await(ada, "save", "take", { entities = { crate }, append = true }).path, "take.dat")
  t.eq(names_in(stage, ada, "take"), { "crate", "hero" })
  t.eq(harness.read(dir .. "/take.txt"), text)
end)

t.case("precision is a true maximum, and makes a smaller file", function()
  local stage, ada, hero, server = setup()
  for frame = 1, 500 do
    ada:set_key(hero, "a", frame, math.sin(frame / 20) * 100)
  end
  local exact, rounded =
    stage:await(ada, "save", "exact", {}), stage:await(ada, "save", "near", { precision = 0.005 })
  assert(rounded.bytes < exact.bytes / 2)
  t.eq(stage:await(ada, "save_info", "near").precision, 0.005)
  local copy = stage:await(ada, "load", "near", {}).entities.hero
  for frame = 1, 500 do
    t.near(server:get_key(copy, "a", frame), server:get_key(hero, "a", frame), 0.005)
  end
end)

t.case("a load takes only, onto, replace and offset, and is undone as one", function()
  local stage, ada, hero, server = setup()
  local hat = ada:spawn({ name = "hat" })
  ada:set_key(hat, "at", 0, { Pos = ks.vector(1, 0, 0) })
  assert(stage:await(ada, "save", "take", {}))
  local digest = server:digest()
  local offset = { frames = 10, move = ks.vector(0, 0, 7) }
  local loaded = assert(stage:await(ada, "load", "take", { only = { "hat" }, offset = offset })).entities
  t.eq({ loaded.hero, t.track(server, loaded.hat, "at") }, { nil, { [10] = { Pos = ks.vector(1, 0, 7) } } })
  assert(ada:undo())
  stage:settle()
  t.eq(server:digest(), digest)
  t.eq(stage:await(ada, "load", "take", { only = "hero", onto = hat, offset = 2 }).entities, { hero = hat })
  t.eq(server:entity(hat).tracks, { a = 2, at = 1 })
  assert(stage:await(ada, "load", "take", { only = "hat", onto = { hat = hero }, replace = true }))
  t.eq(server:entity(hero).tracks, { at = 1 })
  t.refused("not_found", stage:await(ada, "load", "take", { only = "cape" }))
  t.refused("denied", stage:await(stage:player("bo"), "load", "take", { only = "hero", onto = hero }))
end)

t.case("no name leaves the folder", function()
  local stage, ada, _, server, dir = setup({ journal = false })
  for _, name in ipairs({
    "",
    "../up",
    "/tmp/x",
    "a\\b",
    "c:x",
    "con",
    "a/../b",
    ".hidden",
    "a\0",
    "\255",
    ("x"):rep(300),
  }) do
    t.refused("bad_name", ada:save(name))
    t.refused("bad_name", ada:load(name))
    t.refused("bad_name", server:host():delete_save(name))
  end
  stage:settle()
  t.eq(harness.list(dir), {})
end)

t.case("a save is its owner's, and counts towards their quota, even after a restart", function()
  local earlier, saver, _, _, dir = setup({ exit_saves = false })
  assert(earlier:await(saver, "save", "take", {}))
  earlier.server:close()
  local stage, ada, hero, server = setup({ dir = dir, player_quota = 5000 })
  local bo = stage:player("bo")
  bo:spawn()
  t.refused("denied", stage:await(bo, "save", "take", {}))
  t.refused("denied", stage:await(bo, "delete_save", "take"))
  t.contains(t.refused("quota", stage:await(ada, "save", "second", {})), "4096 bytes of a quota of 5000")
  assert(stage:await(ada, "save", "take", {}))
  ada:set_key(hero, "noise", 0, t.noise(10000))
  assert(stage:await(server:host(), "save", "unlimited", {}))
  assert(stage:await(server:host(), "delete_save", "take"))
end)

t.case("a burst of saves from one player is one save, and another's still completes", function()
  local stage, ada, _, _, dir = setup({ player_save_delay = 1e5, exit_saves = false })
  assert(ada:save("first"))
  for i = 2, 100 do
    t.refused("busy", ada:save("take" .. i))
  end
  local bo = stage:player("bo")
  bo:spawn()
  assert(stage:await(bo, "save", "other", {}))
  stage:settle()
  assert(t.refused("too_soon", ada:save("second")):match("%d+"))
  t.eq(t.pluck(stage:await(ada, "list_saves", nil), "name"), { "first", "other" })
  stage:leap(1e5)
  assert(stage:await(ada, "save", "second", {}) and harness.stat(dir .. "/second.dat"))
end)

t.case("players' saves wait their turn behind save_delay, and the host's does not", function()
  local stage, ada, _, server = setup({ save_delay = 1e5 })
  local bo, done = stage:player("bo"), {}
  bo:spawn()
  assert(stage:await(ada, "save", "first", {}))
  assert(bo:save("second", {}, function(result)
    done[1] = result
  end))
  assert(stage:await(server:host(), "save", "host", {}))
  t.eq(done, {})
  stage:leap(1e5)
  t.eq(stage:hear(done).path, "second.dat")
end)

t.case("a damaged save is named, and salvage loads what is intact", function()
  local stage, ada, hero, server, dir = setup()
  ada:set_key(hero, "noise", 0, t.noise(20000))
  assert(stage:await(ada, "save", "take", {}))
  local bytes, digest = harness.read(dir .. "/take.dat"), server:digest()
  harness.write(dir .. "/cut.dat", bytes:sub(1, -20))
  harness.write(dir .. "/hit.dat", bytes:sub(1, 10000) .. "xxxx" .. bytes:sub(10005))
  t.refused("damaged", stage:await(ada, "load", "cut", {}))
  t.contains(t.refused("damaged", stage:await(ada, "load", "hit", {})), "noise")
  t.eq(server:digest(), digest)
  local salvaged = assert(stage:await(ada, "load", "hit", { salvage = true }))
  t.eq(server:entity(salvaged.entities.hero).tracks, { a = 2 })
  t.contains(salvaged.warnings[1], "noise")
  assert(stage:await(ada, "load", "take", {}))
end)

t.case("a folder that cannot be written gives a named error", function()
  local file = harness.tempdir() .. "/file"
  harness.write(file, "")
  local stage, ada = setup({ dir = file .. "/saves", exit_saves = false })
  local errors = stage:expect_errors()
  t.contains(t.refused("io", stage:await(ada, "save", "take", {})), "(os error")
  t.contains(stage:hear(errors).message, "the journal")
end)

t.case("a client saves and loads on the server's disk", function()
  local stage, _, _, server, dir = setup()
  local client, bo = stage:join("bo")
  bo:set_key(bo:spawn({ name = "crate" }), "a", 1, "bo's")
  t.eq(assert(stage:await(bo, "save", "mine", {})).bytes, select(2, harness.stat(dir .. "/mine.dat")))
  t.eq(
    { names_in(stage, bo, "mine"), t.pluck(stage:await(bo, "list_saves", nil), "owner") },
    { { "crate" }, { "bo" } }
  )
  local copy = assert(stage:await(bo, "load", "mine", {})).entities.crate
  t.eq(t.track(client, copy, "a"), { "bo's" })
  local bytes = assert(stage:await(bo, "export", { entities = { copy } }))
  local _, third = next(assert(stage:await(bo, "import", bytes, {})).entities)
  t.eq({ server:entity(third).owner, t.track(client, third, "a") }, { "bo", { "bo's" } })
  assert(stage:await(bo, "delete_save", "mine"))
  t.refused("not_found", stage:await(bo, "save_info", "mine"))
end)

t.case("a save goes to the player's own disk, as the server allows", function()
  local stage, ada, hero, server, dir = setup()
  local home = harness.tempdir()
  local _, bo = stage:join("bo", { dir = home })
  ada:grant(hero, "bo", { save = true })
  stage:settle()
  assert(stage:await(bo, "save", "mine", { to = "player" }))
  t.eq({ (harness.stat(home .. "/mine.dat")), (harness.stat(dir .. "/mine.dat")) }, { "file" })
  server:configure({ save_to = "server" })
  t.refused("denied", stage:await(bo, "save", "mine", { to = "player" }))
  server:configure({ save_to = "player" })
  t.refused("denied", stage:await(bo, "save", "mine", { to = "server" }))
  assert(stage:await(bo, "save", "default", {}) and harness.stat(home .. "/default.dat"))
end)

t.case("a guest rescues the scene with the server gone", function()
  local stage, _, _, server = setup()
  local home = harness.tempdir()
  local client, _, link = stage:join("bo", { dir = home })
  stage:expect_errors()
  link.filter = function() end
  stage:wait(function()
    return client:state() ~= "live"
  end)
  t.eq(assert(stage:await(client, "save_local", "rescue", {})).path, "rescue.dat")
  local rescuer = new_stage({ dir = home })
  assert(rescuer:await(rescuer.server:host(), "load", "rescue", {}))
  t.eq(rescuer.server:digest(), server:digest())
end)

-- Autosaves and exit saves

t.case("autosaves rotate, skip an unchanged scene, and are off at 0", function()
  local stage, ada, hero, server, dir = setup({ autosaves_kept = 2, journal = false })
  local saved = t.record(server, "saved")
  local function elapse()
    stage:settle()
    stage:leap(1e5)
    stage:settle()
  end
  elapse()
  t.eq(harness.list(dir), {})
  server:configure({ autosave_interval = 1e5 })
  for round = 1, 3 do
    ada:set_key(hero, "a", round, "changed")
    elapse()
    t.eq(
      { stage:hear(saved, round).what, saved[round].path:match("^autosave/") },
      { "autosave", "autosave/" }
    )
  end
  elapse()
  t.eq({ #saved, #harness.list(dir .. "/autosave") }, { 3, 2 })
  t.eq(stage:await(server:host(), "save_info", saved[3].path).digest, server:digest())
end)

t.case("autosaves may go to clients only", function()
  local stage, ada, hero, _, dir = setup({ autosave_interval = 5, autosave_to = "player" })
  ada:grant(hero, "bo", { save = true })
  local home = harness.tempdir()
  local saved = t.record((stage:join("bo", { dir = home })), "saved")
  ada:set_key(hero, "a", 9, 9)
  t.eq(
    { (harness.stat(home .. "/" .. stage:hear(saved).path)), (harness.stat(dir .. "/autosave")) },
    { "file" }
  )
end)

t.case("closing saves for every player who has keys, whatever their names", function()
  local dir = harness.tempdir()
  local stage = new_stage({ dir = dir, player_quota = 1 })
  stage:player("idle")
  for _, id in ipairs({ "STEAM_0:1:1", "STEAM_0/1/1" }) do
    local player = stage:player(id, { name = "Twin" })
    player:set_key(player:spawn({ name = id }), "a", 0, id)
  end
  assert(stage.server:close())
  stage = new_stage({ dir = dir })
  local listing = stage:await(stage.server:host(), "list_saves", "exit")
  t.eq(#listing, 2)
  for _, entry in ipairs(listing) do
    t.eq(names_in(stage, stage.server:host(), entry.name), { entry.owner })
  end
end)

t.case("exit saves rotate", function()
  local stage, ada, hero, server, dir = setup({ exit_saves_kept = 2 })
  for visit = 1, 3 do
    ada:set_key(hero, "a", visit, "visit")
    server:remove_player("ada")
    stage:settle()
    stage:player("ada")
  end
  t.eq(#harness.list(dir .. "/exit"), 2)
end)

-- The journal

local function copy_folder(from, to)
  harness.mkdir(to)
  for _, name in ipairs(harness.list(from) or {}) do
    local source, target = from .. "/" .. name, to .. "/" .. name
    if harness.stat(source) == "folder" then
      copy_folder(source, target)
    else
      harness.write(target, harness.read(source) or "")
    end
  end
  return to
end

local function restarting(remains)
  return { dir = copy_folder(remains, harness.tempdir()), journal = true, grace = 1e6 }
end

-- Gives the folder that a crash would leave, once the journal has caught up.
local function crash(stage, dir)
  return stage:wait(function()
    harness.sleep(0.1)
    local remains = copy_folder(dir, harness.tempdir())
    local trial = new_stage(restarting(remains))
    trial:expect_errors()
    trial:await(trial.server, "recover")
    return trial.server:digest() == stage.server:digest() and remains
  end)
end

t.case("what a crash leaves on the disk brings back ids, owners and grants", function()
  local stage, ada, hero, server, dir = setup({ journal = true })
  ada:grant(hero, "bo", { record = true, frames = { 0, 9 } })
  ada:set_key(hero, "a", 3, "last")
  local after = new_stage(restarting(crash(stage, dir)))
  t.eq(after:hear(t.record(after.server, "recoverable")), { event = "recoverable" })
  t.eq(after:await(after.server, "recover").entities, { hero = hero })
  t.eq(after.server:entity(hero), server:entity(hero))
  assert(after:player("bo"):set_key(hero, "a", 9, 1))
  assert(after:player("ada"):spawn() > hero)
end)

t.case("an edit whose answer died with the server lands once", function()
  local stage, _, _, server, dir = setup({ journal = true })
  stage:expect_errors()
  local client, bo, link = stage:join("bo")
  local crate = bo:spawn()
  bo:set_key(crate, "a", 0, 1)
  stage:converge()
  local accepted = t.record(client, "accepted")
  function link.filter(bytes, direction)
    return direction == "up" and bytes or nil
  end
  local edit = bo:move_keys(crate, {}, { by = 10 })
  stage:wait(function()
    return server:entity(crate).to == 10
  end)
  local remains = crash(stage, dir)
  server:close()
  link.filter = nil
  server = stage:start(restarting(remains))
  stage:player("bo")
  assert(stage:await(server, "recover"))
  t.eq(stage:hear(accepted).edit, edit)
  stage:converge()
  t.eq(t.track(server, crate, "a"), { [10] = 1 })
end)

t.case("there is nothing to recover in a new folder, and one session locks the journal", function()
  local dir = harness.tempdir()
  local stage = new_stage({ dir = dir, journal = true })
  t.refused("empty", stage:await(stage.server, "recover"))
  local second = new_stage({ dir = dir, journal = true })
  t.eq(second:hear(second:expect_errors()).code, "locked")
end)
