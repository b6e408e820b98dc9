local harness = require("harness")
local new_stage = require("stage")
local t = require("t")
local ks = t.ks

t.case("close finishes the saves, and a later tick calls each done once", function()
  local dir = harness.tempdir()
  local stage = new_stage({ dir = dir })
  local ada, hero, server = stage:cast()
  local _, _, link = stage:join("bo")
  link.frozen = true
  ada:set_key(hero, "a", 0, 1)
  local outcomes = {}
  local function note(result, _, code)
    outcomes[#outcomes + 1] = result and result.path or code
  end
  assert(ada:save("last", {}, note))
  assert(server:stream("bo", "c", "never read", {}, note))
  t.eq({ server:close(), outcomes, (harness.stat(dir .. "/last.dat")) }, { true, {}, "file" })
  for _ = 1, 2 do
    t.refused("closed", server:tick(stage.now))
    table.sort(outcomes)
    t.eq(outcomes, { "closed", "last.dat" })
  end
  t.eq(server:close(), true)
  t.refused("closed", server:entity(hero))
  t.refused("closed", ada:set_key(hero, "a", 0, 1))
  t.refused("closed", ada:save("late", {}, error))
end)

t.case("a close from a callback waits for the tick to end", function()
  local stage = new_stage()
  local ada, hero, server = stage:cast()
  local seen = {}
  server:on("keys", function()
    seen[1] = { server:close(), (server:get_key(hero, "a", 0)) }
  end)
  ada:set_key(hero, "a", 0, 5)
  t.eq(stage:hear(seen), { true, 5 })
  t.refused("closed", server:digest())
end)

t.case("a client that closes says goodbye", function()
  local stage = new_stage({ timeout = 1e6 })
  local client = stage:join("bo")
  local left = t.record(stage.server, "left")
  assert(client:close())
  t.eq({ client:state(), stage:hear(left).player, left[1].code }, { "closed", "bo", "disconnected" })
end)

t.case("a session that is garbage is closed, though its callbacks refer to it", function()
  local dir, called = harness.tempdir(), false
  local function abandon()
    local server = ks.server({ dir = dir, journal = true })
    local ada = server:add_player("ada")
    local function callback()
      called = server and ada
    end
    server:on("keys", callback)
    server:hook("can_load", callback)
    ada:set_key(ada:spawn(), "a", 0, 1)
    assert(ada:save("orphan", {}, callback))
  end
  coroutine.wrap(abandon)()
  collectgarbage()
  collectgarbage()
  t.eq({ called, (harness.stat(dir .. "/orphan.dat")), #harness.list(dir .. "/exit") }, { false, "file", 1 })
end)

t.case("a player keeps its session alive", function()
  local host = ks.server():host()
  collectgarbage()
  collectgarbage()
  assert(host:spawn())
end)

t.case("a save is written with no tick at all", function()
  local dir = harness.tempdir()
  local ada, hero = new_stage({ dir = dir }):cast()
  ada:set_key(hero, "a", 0, 1)
  assert(ada:save("unwatched"))
  local deadline = harness.now() + 60
  while not harness.stat(dir .. "/unwatched.dat") do
    assert(harness.now() < deadline)
    harness.sleep(0.001)
  end
end)

t.case("an exit save is written and told of while the clock stands still", function()
  local dir = harness.tempdir()
  local ada, hero, server = new_stage({ dir = dir }):cast()
  local saved, deadline = t.record(server, "saved"), harness.now() + 60
  ada:set_key(hero, "a", 0, 1)
  server:remove_player("ada")
  while not saved[1] or server:stats().pending_tasks > 0 do
    assert(server:tick(0) and harness.now() < deadline)
  end
  t.eq({ #saved, harness.stat(dir .. "/" .. saved[1].path) }, { 1, "file", saved[1].bytes })
end)
