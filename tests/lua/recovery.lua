-- Runs that crashed, and a save folder that vanishes.

local harness = require("harness")
local new_stage = require("stage")
local t = require("t")

local JOURNAL = "/.keystage/journal/"

local function run(dir, name, props)
  local server = new_stage({ dir = dir }).server
  server:host():set_key(server:host():spawn({ name = name }), "a", 0, 1)
  for _ = 1, props or 0 do
    server:host():spawn()
  end
  assert(server:close())
end

-- The file of a run that crashed differs only in its name.
local function crash(dir, name, props)
  run(dir, name, props)
  local files = harness.list(dir .. JOURNAL)
  table.sort(files)
  local last = files[#files - (files[#files - 1] == "last-id" and 2 or 1)]
  assert(harness.rename(dir .. JOURNAL .. last, dir .. JOURNAL .. last:gsub("closed", "open")))
end

local function start(dir)
  local stage = new_stage({ dir = dir })
  return stage, t.record(stage.server, "recoverable")
end

-- Windows may keep the journal's lock, which is open, and so the folders around it.
local function remove_all(path)
  for _, name in ipairs(harness.stat(path) == "folder" and harness.list(path) or {}) do
    remove_all(path .. "/" .. name)
  end
  local removed, reason = harness.remove(path)
  local holds_lock = path:find("/saves$") or path:find("/%.keystage$") or path:find("/journal$")
  assert(removed or holds_lock and harness.getenv("OS") == "Windows_NT", reason)
end

t.case("each crashed run stays on offer until it is recovered or dismissed", function()
  local dir = harness.tempdir()
  crash(dir, "first")
  crash(dir, "second")
  crash(dir, "third")
  for _ = 1, 7 do
    run(dir, "prop")
  end
  local stage, offers = start(dir)
  stage:hear(offers)
  assert(stage:await(stage.server, "recover").entities.third)
  stage:hear(offers, 2)
  t.eq(stage:await(stage.server, "dismiss_recovery"), true)
  stage:hear(offers, 3)
  assert(stage.server:close())

  stage, offers = start(dir)
  stage:hear(offers)
  assert(stage:await(stage.server, "recover").entities.first)
  assert(stage.server:close())

  stage, offers = start(dir)
  t.refused("empty", stage:await(stage.server, "dismiss_recovery"))
  t.eq(offers, {})
end)

t.case("journal = false keeps none", function()
  local dir = harness.tempdir()
  local _, _, server = new_stage({ dir = dir, journal = false }):cast()
  t.refused("no_disk", server:dismiss_recovery())
  assert(server:close())
  t.eq(harness.stat(dir .. JOURNAL), nil)
end)

t.case("a folder that vanishes is told of, and written again", function()
  local dir = harness.tempdir() .. "/saves"
  local stage = new_stage({ dir = dir })
  local ada, hero, server = stage:cast()
  local errors, saved = stage:expect_errors(), t.record(server, "saved")
  ada:set_key(hero, "a", 0, 1)
  stage:wait(function()
    return harness.stat(dir .. JOURNAL .. "000001.open")
  end)
  remove_all(dir)
  t.contains(stage:hear(errors).message, "vanished")
  t.eq(harness.stat(dir .. "/" .. stage:hear(saved).path), "file")
  stage:wait(function()
    return harness.stat(dir .. JOURNAL .. "000001.open")
  end)
end)

t.case("the host can hide what it has recovered before any client gets it", function()
  local dir = harness.tempdir()
  crash(dir, "secret", 300)
  local stage = start(dir)
  stage.server:host():spawn()
  local client = stage:join("eve")
  local spawned, secret = t.record(client, "spawned"), nil
  stage.server:on("spawned", function() end)
  stage.server:configure({ tick_budget = 0 })
  stage.server:recover(function(result)
    secret = result.entities.secret
    stage.server:set_visible(secret, "eve", false)
  end)
  stage:wait(function()
    return secret
  end)
  stage:settle()
  t.eq({ #spawned, (client:entity(secret)) }, { 300 })
end)
