local harness = require("harness")
local new_stage = require("stage")
local t = require("t")

local function setup(options)
  options = options or {}
  options.dir = options.dir or harness.tempdir()
  local stage = new_stage(options)
  local ada, hero, server = stage:cast()
  t.key(ada, hero, "a", { 10, 20, 30 })
  return stage, ada, hero, server, options.dir
end

local function versions(stage, player, filter)
  return assert(stage:await(player, "versions", filter))
end

local function numbers(stage, player, filter)
  return t.pluck(versions(stage, player, filter), "version")
end

-- The hero's track in a version.
local function hero_in(stage, player, version)
  local id = assert(stage:await(player, "load_version", version, { only = "hero" })).entities.hero
  local track = t.track(stage.server, id, "a")
  assert(player:undo())
  stage:settle()
  return track
end

local function autosave(stage)
  local saved = t.record(stage.server, "saved")
  stage.server:configure({ autosave_interval = 1 })
  stage:leap(2)
  stage:hear(saved)
  stage.server:configure({ autosave_interval = 0 })
end

t.case("saves, marks, autosaves and exit saves become versions", function()
  local stage, ada, hero, server = setup()
  local bo = stage:player("bo")
  t.eq(versions(stage, ada), {})
  assert(stage:await(ada, "save", "Act 1/Вальс", { format = "smh" }))
  t.key(ada, hero, "a", { 11 })
  ada:spawn({ name = "hat" })
  t.eq(stage:await(ada, "mark_version", "With a hat ☂"), { version = 2, warnings = {} })
  autosave(stage)
  server:remove_player("ada")
  stage:settle()

  local listed = versions(stage, bo)
  for _, version in ipairs(listed) do
    t.near(version.time, os.time(), 600)
    version.time = nil
  end
  t.eq(listed, {
    { version = 4, what = "exit_save", save = "exit/ada-000001", player = "ada", entities = 2, keys = 3 },
    { version = 3, what = "autosave", save = "autosave/scene-000001", entities = 2, keys = 3 },
    { version = 2, what = "mark", label = "With a hat ☂", player = "ada", entities = 2, keys = 3 },
    { version = 1, what = "save", save = "act 1/вальс", player = "ada", entities = 1, keys = 3 },
  })
  t.eq(numbers(stage, bo, { save = "ACT 1/Вальс.dat" }), { 1 })
  t.eq(numbers(stage, bo, { entity = "hat" }), { 4, 3, 2 })
  t.eq(numbers(stage, bo, { entity = "hero", before = 4, limit = 2 }), { 3, 2 })
  t.eq(numbers(stage, bo, { entity = "cape" }), {})
  t.eq({ hero_in(stage, bo, 1), hero_in(stage, bo, 2) }, { { 10, 20, 30 }, { 11, 20, 30 } })
end)

t.case("what is overwritten, appended to or deleted can be loaded after a restart", function()
  local stage, ada, hero = setup()
  for take, options in ipairs({ {}, { append = true }, { precision = 0.5 } }) do
    t.key(ada, hero, "a", { take + 0.125 })
    assert(stage:await(ada, "save", "film", options))
  end
  assert(stage:await(ada, "delete_save", "film"))
  assert(stage.server:close())
  stage:start(stage.options)
  ada = stage:player("ada")
  t.eq(numbers(stage, ada, { save = "film" }), { 3, 2, 1 })
  for take = 1, 3 do
    t.eq(hero_in(stage, ada, take), { take + 0.125, 20, 30 })
  end
end)

t.case("a file that Keystage did not write is kept before it is replaced, deleted or rotated", function()
  local stage, ada, hero, server, dir = setup({ autosaves_kept = 2 })
  local host = server:host()
  autosave(stage)
  local native, text = stage:await(ada, "export", {}), stage:await(ada, "export", { format = "smh" })
  harness.write(dir .. "/Old.dat", native)
  harness.write(dir .. "/text.txt", text)
  harness.write(dir .. "/junk.dat", "not a save")
  harness.write(dir .. "/autosave/scene-000001.dat", text)
  harness.write(dir .. "/autosave/scene-000002.dat", native)
  ada:despawn(hero)
  t.key(ada, ada:spawn({ name = "prop" }), "a", { 1 })

  assert(stage:await(host, "save", "old", {}))
  assert(stage:await(host, "delete_save", "text"))
  assert(stage:await(host, "save", "junk", {}))
  autosave(stage)
  local kept = versions(stage, host, { entity = "hero" })
  local autosaves = "autosave/scene-00000"
  t.eq(t.pluck(kept, "save"), { autosaves .. 2, autosaves .. 1, "text", "old", autosaves .. 1 })
  for _, version in ipairs(kept) do
    t.eq(hero_in(stage, host, version.version), { 10, 20, 30 })
  end
  t.refused("format", stage:await(host, "load_version", numbers(stage, host, { save = "junk" })[2], {}))
end)

t.case("a file stays if the history cannot take it, unless it is purged", function()
  local stage, _, _, server, dir = setup()
  local host, errors = server:host(), stage:expect_errors()
  assert(stage:await(host, "save", "first", {}))
  assert(harness.rename(dir .. "/.keystage/history", dir .. "/aside"))
  harness.write(dir .. "/.keystage/history", "in the way")
  local saved = assert(stage:await(host, "save", "second", {}))
  stage:wait(function()
    return table.concat(t.pluck(errors, "message")):find("second.dat is saved, but is not in the history")
  end)
  t.contains(t.refused("io", stage:await(host, "save", "second", {})), "second.dat stays")
  t.refused("io", stage:await(host, "delete_save", "second"))
  t.eq(stage:await(host, "save_info", "second").bytes, saved.bytes)
  assert(harness.remove(dir .. "/.keystage/history"))
  assert(stage:await(host, "delete_save", "second", { purge = true }))
  t.eq(versions(stage, host), {})
end)

t.case("some frames come back onto an entity as one step of undo", function()
  local stage, ada, hero, server = setup()
  local _, remote = stage:join("bo")
  assert(ada:grant(hero, "bo", { record = true }))
  t.key(ada, hero, "a", { [5] = 50 })
  local version = stage:await(ada, "mark_version", "good").version
  assert(stage:await(ada, "save", "good", {}))
  local file = stage:await(ada, "export", {})
  t.key(ada, hero, "a", { 1, 2, 3, 4, 5, 6 })
  t.key(ada, hero, "b", { 1, [3] = 3 })
  local spoiled = server:digest()
  local cases = {
    { { from = 2, to = 4, replace = true }, { 1, 20, 30, [5] = 5, [6] = 6 }, { 1 } },
    { { from = 2, to = 4 }, { 1, 20, 30, 4, 5, 6 }, { 1, [3] = 3 } },
    { { from = 3, replace = true }, { 1, 2, 30, [5] = 50 }, { 1 } },
    { { to = 1, replace = true, offset = 1 }, { [2] = 10, [3] = 3, [4] = 4, [5] = 5, [6] = 6 }, { [3] = 3 } },
    { { from = 3, to = 4, replace = true, offset = 2 }, { 1, 2, 3, 4, 30 }, { 1, [3] = 3 } },
  }
  for _, player in ipairs({ ada, remote }) do
    for method, source in pairs({ load_version = version, load = "good", import = file }) do
      for _, case in ipairs(cases) do
        case[1].onto = hero
        assert(stage:await(player, method, source, case[1]))
        t.eq({ t.track(server, hero, "a"), t.track(server, hero, "b") }, { case[2], case[3] })
        assert(player:undo())
        stage:converge()
        t.eq(server:digest(), spoiled)
      end
    end
  end
  local beside = assert(stage:await(ada, "load_version", version, { from = 3, to = 99 })).entities.hero
  t.eq(t.track(server, beside, "a"), { [3] = 30, [5] = 50 })
end)

t.case("only its owner or a superadmin purges a save", function()
  local stage, ada, _, server, dir = setup()
  local bo, boss = stage:player("bo"), stage:player("boss", { role = "superadmin" })
  for _, name in ipairs({ "film", "film", "other", "gone" }) do
    assert(stage:await(ada, "save", name, {}))
  end
  assert(stage:await(ada, "delete_save", "gone", { purge = false }))
  t.refused("denied", stage:await(bo, "delete_save", "film", { purge = true }))
  t.refused("not_found", stage:await(bo, "delete_save", "gone", { purge = true }))
  t.eq(numbers(stage, ada), { 4, 3, 2, 1 })

  t.eq(stage:await(ada, "delete_save", "film", { purge = true }).path, "film.dat")
  t.eq({ numbers(stage, ada), (harness.stat(dir .. "/film.dat")) }, { { 4, 3 } })
  t.refused("not_found", stage:await(ada, "load_version", 1, {}))

  -- Whoever takes a name that is free again gets no hold on its earlier versions.
  bo:spawn({ name = "prop" })
  assert(stage:await(bo, "save", "gone", {}))
  assert(stage:await(bo, "delete_save", "gone", { purge = true }))
  t.eq(numbers(stage, ada), { 4, 3 })
  assert(stage:await(boss, "delete_save", "gone", { purge = true }))
  t.eq({ numbers(stage, server:host()), hero_in(stage, ada, 3) }, { { 3 }, { 10, 20, 30 } })
end)

t.case("the quota says what it forces out, and spares marks and other players", function()
  local stage, ada, hero = setup({ history_quota = 500000 })
  local errors, bo = stage:expect_errors(), stage:player("bo")
  bo:spawn({ name = "prop" })
  assert(stage:await(bo, "save", "prop", {}))
  assert(stage:await(ada, "mark_version", "first"))
  for take = 1, 6 do
    assert(ada:set_key(hero, "noise", 0, t.noise(100000, take)))
    assert(stage:await(ada, "save", "film", {}))
  end
  local notice = stage:hear(errors)
  t.eq({ notice.code, notice.player }, { "quota", "ada" })
  t.contains(notice.message, "history_quota")
  local left = numbers(stage, bo)
  t.eq({ left[1], left[#left - 1], left[#left], #left < 8 }, { 8, 2, 1, true })
end)

t.case("the hooks on loads and saves hold for versions", function()
  local stage, ada, _, server = setup()
  local _, remote = stage:join("bo")
  assert(stage:await(ada, "save", "secret/plan", {}))
  assert(stage:await(ada, "mark_version", "open"))
  server:hook("can_load", function(question)
    return question.name ~= "secret/plan"
  end)
  for _, player in ipairs({ ada, remote }) do
    t.refused("denied", stage:await(player, "load_version", 1, {}))
    t.refused("not_found", stage:await(player, "load_version", 9, {}))
    assert(stage:await(player, "load_version", 2, {}))
  end
  server:configure({ save_to = "player" })
  t.refused("denied", stage:await(ada, "mark_version", "no"))
  server:configure({ save_to = "both" })
  server:hook("can_save", function()
    return false
  end)
  t.refused("denied", stage:await(ada, "mark_version", "no"))
end)

t.case("a client uses the server's history, and keeps one of its own saves", function()
  local stage = setup()
  local dir = harness.tempdir()
  local client, bo = stage:join("bo", { dir = dir })
  local prop = bo:spawn({ name = "prop" })
  t.key(bo, prop, "a", { 1 })
  t.eq(stage:await(bo, "mark_version", "mine"), { version = 1, warnings = {} })
  assert(stage:await(bo, "save", "prop", {}))
  t.eq(t.pluck(versions(stage, bo, { entity = "prop" }), "what"), { "save", "mark" })
  t.eq(t.track(client, stage:await(bo, "load_version", 1, {}).entities.prop, "a"), { 1 })
  assert(stage:await(bo, "delete_save", "prop", { purge = true }))
  t.eq(numbers(stage, bo), { 1 })

  assert(stage:await(bo, "save", "local", { to = "player" }))
  assert(stage:await(client, "save_local", "local", {}))
  local own = new_stage({ dir = dir })
  t.eq(t.pluck(versions(own, own.server:host(), { save = "local" }), "entities"), { 3, 2 })
end)

t.case("a mistake is named", function()
  local stage, ada = setup()
  t.raises("version must be an integer", function()
    ada:load_version("1")
  end)
  t.raises("from (3) is after its to (2)", function()
    ada:load_version(1, { from = 3, to = 2 })
  end)
  t.raises('unknown option "player"', function()
    ada:versions({ player = "ada" })
  end)
  t.raises("label must be a string", function()
    ada:mark_version()
  end)
  for _, label in ipairs({ "", ("x"):rep(256), "\255" }) do
    t.contains(t.refused("bad_name", ada:mark_version(label)), "label")
  end
  t.contains(t.refused("not_found", stage:await(ada, "load_version", 0, {})), "there is no version 0")
  local diskless = new_stage():player("ada")
  t.refused("no_disk", diskless:versions())
  t.refused("no_disk", diskless:mark_version("a"))
  t.refused("no_disk", diskless:load_version(1))
end)

t.case("a run's last state is a version, whether it closed or crashed", function()
  local stage, _, _, server, dir = setup({ exit_saves = false })
  assert(server:close())
  stage:start(stage.options)
  local ada = stage:player("ada")
  t.eq(t.pluck(versions(stage, ada), "what"), { "run", "autosave" })
  t.eq(hero_in(stage, ada, 2), { 10, 20, 30 })

  -- A copy of a journal that is still open is what a crash would leave.
  local hero = ada:spawn({ name = "hero" })
  assert(ada:set_key(hero, "a", 1, "last words"))
  local journal = stage:wait(function()
    local bytes = harness.read(dir .. "/.keystage/journal/000002.open")
    return bytes and bytes:find("last words") and bytes
  end)
  local crashed = harness.tempdir()
  harness.mkdir(crashed .. "/.keystage")
  harness.mkdir(crashed .. "/.keystage/journal")
  harness.write(crashed .. "/.keystage/journal/000001.open", journal)
  for _ = 1, 2 do
    local later = new_stage({ dir = crashed })
    later:hear(t.record(later.server, "recoverable"))
    t.eq(t.pluck(versions(later, later.server:host()), "what"), { "run" })
    t.eq(hero_in(later, later.server:host(), 1), { "last words" })
    t.eq(versions(later, later:player("bo")), {})
    assert(later.server:close())
  end
end)

t.case("a version that holds hidden work opens only as its save would", function()
  local stage, ada, hero, server = setup()
  local bo, boss = stage:player("bo"), stage:player("boss", { role = "superadmin" })
  assert(stage:await(ada, "mark_version", "in the open"))
  t.eq(numbers(stage, bo), { 1 })
  assert(server:set_visible(hero, "bo", false))
  assert(stage:await(ada, "mark_version", "secret"))
  autosave(stage)
  for take = 1, 2 do
    t.key(ada, hero, "a", { take })
    assert(stage:await(ada, "save", "film", {}))
  end
  t.eq({ numbers(stage, bo), numbers(stage, bo, { entity = "hero" }) }, { {}, {} })
  t.eq({ numbers(stage, ada), numbers(stage, boss) }, { { 5, 4, 2, 1 }, { 5, 4, 3, 2, 1 } })
  for version = 1, 5 do
    t.refused("denied", stage:await(bo, "load_version", version, {}))
  end

  -- A share opens what the save holds from then on, and only for as long as it lasts.
  assert(stage:await(ada, "share_save", "film", "bo", { read = true }))
  t.eq(numbers(stage, bo), { 5 })
  assert(stage:await(ada, "save", "film", { precision = 0.5 }))
  t.eq({ numbers(stage, bo, { limit = 1 }), hero_in(stage, bo, 6) }, { { 6 }, { 2, 20, 30 } })
  assert(stage:await(ada, "share_save", "film", "bo", {}))
  t.eq(numbers(stage, bo), {})

  assert(server:close())
  stage:start(stage.options)
  t.refused("denied", stage:await(stage:player("bo"), "load_version", 2, {}))
end)

t.case("a mark leaves out what the host hides, and says so", function()
  local stage, ada, hero, server = setup()
  local bo = stage:player("bo")
  assert(ada:grant(hero, "bo", { save = true }))
  bo:spawn({ name = "prop" })
  assert(server:set_visible(hero, "bo", false))
  t.contains(stage:await(bo, "mark_version", "mine").warnings[1], "1 entity was left out")
  t.eq(numbers(stage, server:host(), { entity = "hero" }), {})
end)

t.case("a version's event keys fire only for their author, or with trust", function()
  local stage, ada, hero = setup()
  local bo = stage:player("bo")
  assert(ada:set_track(hero, "cues", { blend = "event" }))
  assert(ada:set_key(hero, "cues", 5, "bang"))
  assert(stage:await(ada, "mark_version", "loud"))
  for _, case in ipairs({ { ada, {}, 1, 0 }, { bo, {}, 0, 1 }, { bo, { trust = true }, 1, 0 } }) do
    local loaded = assert(stage:await(case[1], "load_version", 1, case[2]))
    t.eq({ #case[1]:events_between(loaded.entities.hero, 0, 9), #loaded.warnings }, { case[3], case[4] })
  end
end)

t.case("saving over a shared save uses the saver's quota, and leaves the purge to its owner", function()
  local stage, ada = setup()
  local bo = stage:player("bo")
  bo:spawn({ name = "prop" })
  assert(stage:await(ada, "save", "film", {}))
  assert(stage:await(ada, "share_save", "film", "bo", { write = true }))
  assert(stage:await(bo, "save", "film", {}))
  assert(stage:await(ada, "save", "film", {}))
  t.eq(t.pluck(versions(stage, ada), "player"), { "ada", "bo", "ada" })
  t.refused("denied", stage:await(bo, "delete_save", "film", { purge = true }))
  assert(stage:await(ada, "delete_save", "film", { purge = true }))
  t.eq(versions(stage, bo), {})
end)

t.case("a share of a new save opens no version of an old one that had its name", function()
  local stage, ada, hero = setup()
  local bo = stage:player("bo")
  ada:grant(hero, "*", { view = false })
  assert(stage:await(ada, "save", "wip", {}))
  assert(stage:await(ada, "share_save", "wip", "*", { read = true }))
  assert(stage:await(ada, "save", "wip", {}))
  assert(stage:await(ada, "delete_save", "wip"))
  ada:despawn(hero)
  ada:spawn()
  assert(stage:await(ada, "save", "wip", {}))
  assert(stage:await(ada, "share_save", "wip", "bo", { read = true }))
  t.eq(numbers(stage, bo, {}), { 3 })
end)

t.case("a flood of small entities does not push out the last version of another player's", function()
  local stage, ada, hero, server = setup({ history_quota = 600000, autosave_interval = 100 })
  local bo, saved = stage:player("bo"), t.record(server, "saved")
  stage:expect_errors()
  t.ramp(ada, hero, "a", 3000)
  for round = 1, 17 do
    stage:leap(101)
    stage:hear(saved, round)
    server:host():despawn(server:entities()[1])
    t.ramp(bo, bo:spawn(), "a", 2)
    stage:settle()
  end
  t.eq(#versions(stage, server:host(), { entity = "hero" }), 1)
  assert(#versions(stage, server:host(), {}) < 17)
end)

t.case("a purge takes no other save's versions", function()
  local stage, ada, _, server, dir = setup()
  local host, saved = server:host(), t.record(server, "saved")
  local file = stage:await(ada, "export", {})
  assert(harness.write(dir .. "/straße.dat", file) and harness.write(dir .. "/strasse.dat", file))
  assert(stage:await(host, "save", "strasse", {}))
  assert(stage:await(host, "delete_save", "straße.dat", { purge = true }))
  t.eq(#versions(stage, host, { save = "strasse" }), 2)

  for visit, options in ipairs({ {}, { purge = true } }) do
    server:remove_player("ada")
    assert(stage:await(stage:player("ada"), "delete_save", stage:hear(saved, visit).path, options))
  end
  t.eq(#versions(stage, host, { save = saved[1].path }), 1)
end)
