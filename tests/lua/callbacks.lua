-- Listeners, `done` and `send`: when they run, what they may do, and where their errors go.

local harness = require("harness")
local new_stage = require("stage")
local t = require("t")
local ks = t.ks

-- A server that nobody listens to, and a call that ticks it until it raises.
local function bare(options)
  local server = ks.server(options)
  t.after(function()
    server:close()
  end)
  local function raised()
    local deadline = harness.now() + 60
    while harness.now() < deadline do
      local passed, message = pcall(server.tick, server, 0)
      if not passed then
        return message
      end
    end
  end
  return server, server:host(), raised
end

t.case("listeners run in a tick, in the order in which they were added", function()
  local stage = new_stage()
  local ada, hero, server = stage:cast()
  local calls = {}
  local function first(event)
    calls[#calls + 1] = event
  end
  server:on("keys", first)
  server:on("keys", function()
    calls[#calls + 1] = "second"
  end)
  ada:set_pose(hero, 7, { a = 1, b = 2 })
  t.eq(calls, {})
  stage:settle()
  local event =
    { event = "keys", entity = hero, tracks = { "a", "b" }, from = 7, to = 7, player = "ada", cause = "set" }
  t.eq(calls, { event, "second" })
  assert(server:off("keys", first))
  ada:set_key(hero, "a", 8, 1)
  stage:settle()
  t.eq(calls, { event, "second", "second" })
end)

t.case("a listener may remove itself, edit and start a save", function()
  local stage = new_stage({ dir = harness.tempdir() })
  local ada, hero, server = stage:cast()
  local saved = {}
  local function once(event)
    server:off("keys", once)
    assert(ada:set_key(event.entity, "echo", event.from, true))
    assert(ada:save("echo", nil, function(result)
      saved[#saved + 1] = result.path
    end))
  end
  server:on("keys", once)
  local all = t.record(server, "keys")
  ada:set_key(hero, "a", 3, 1)
  stage:settle()
  t.eq({ saved, #all, server:entity(hero).tracks }, { { "echo.dat" }, 2, { a = 1, echo = 1 } })
end)

t.case("a tick inside a callback is refused", function()
  local stage = new_stage()
  local ada, hero, server = stage:cast()
  local results = {}
  server:on("keys", function()
    results[1] = { server:tick(stage.now) }
  end)
  ada:set_key(hero, "a", 0, 1)
  t.eq(stage:hear(results)[3], "busy")
end)

t.case("a listener's error is an event, and stops nothing", function()
  local stage = new_stage()
  local ada, hero, server = stage:cast()
  local errors = stage:expect_errors()
  server:on("keys", function()
    error("oops")
  end)
  local later = t.record(server, "keys")
  t.key(ada, hero, "a", { 1, 2 })
  stage:settle()
  t.eq({ #later, t.pluck(errors, "code") }, { 2, { "misuse", "misuse" } })
  t.contains(errors[1].message, "the keys callback raised an error: tests/lua/callbacks.lua:")
  t.contains(errors[1].message, "oops")
end)

t.case("with nobody listening, tick raises it once it has finished", function()
  local server, host, raised = bare({ tick_budget = 60 })
  local heard = 0
  server:on("spawned", function()
    heard = heard + 1
    error(setmetatable({}, {
      __tostring = function()
        return "number " .. heard
      end,
    }))
  end)
  for _ = 1, 20 do
    host:spawn()
  end
  local message = raised()
  t.contains(message, "tick: the spawned callback raised an error: number 1")
  t.contains(message, "number 8")
  t.contains(message, "and 12 more")
  t.eq({ heard, server:tick(0) }, { 20, true })
end)

t.case("the error of an error listener is raised, and so is one whose listener has gone", function()
  local server, host, raised = bare()
  local function listener()
    error("worse")
  end
  server:on("error", listener)
  server:on("spawned", function()
    error("bad")
  end)
  host:spawn()
  t.contains(raised(), "worse")
  server:on("spawned", function()
    server:off("error", listener)
  end)
  host:spawn()
  t.contains(raised(), "bad")
end)

t.case("the errors of done and of a hook are raised too", function()
  local server, host, raised = bare()
  local hero = host:spawn()
  host:export({}, function()
    error("late")
  end)
  t.contains(raised(), "the done callback raised an error")
  server:hook("can_select", error)
  host:release(hero)
  t.refused("denied", server:add_player("ada"):select({ hero }))
  t.contains(raised(), "the can_select callback raised an error")
end)

t.case("a message whose send raised is offered again", function()
  local stage = new_stage()
  local errors = stage:expect_errors()
  local client, link = stage:dial("bo")
  local failures = 0
  function link.filter(bytes)
    failures = failures + 1
    assert(failures % 2 == 0, "the socket is busy")
    return bytes
  end
  stage:wait(function()
    return client:state() == "live"
  end)
  for _, event in ipairs(errors) do
    t.contains(event.message, "the send callback raised an error")
  end
  assert(#errors >= 2)
end)

t.case("a refused call never calls done, and a failure with no done is an event", function()
  local stage = new_stage()
  local ada = stage:cast()
  t.refused("no_disk", ada:save("take", {}, error))
  stage:settle()
  local errors = stage:expect_errors()
  assert(ada:import("not an animation"))
  t.eq(stage:hear(errors).code, "format")
end)

t.case("calls work in coroutines, and done outlives the one that gave it", function()
  local stage = new_stage()
  local ada, hero, server = stage:cast()
  local results = {}
  coroutine.wrap(function()
    assert(ada:set_key(hero, "a", 0, { ks.vector(1, 2, 3) }))
    t.raises("set_key: track must be a string", function()
      ada:set_key(hero)
    end)
    assert(ada:export({}, function(bytes)
      results[1] = bytes
    end))
  end)()
  collectgarbage()
  coroutine.wrap(function()
    stage:hear(results)
  end)()
  local waiting = coroutine.wrap(function()
    results[2] = coroutine.yield().entities
    assert(ada:rename(results[2].hero, "twin"))
  end)
  waiting()
  assert(ada:import(results[1], {}, waiting))
  t.eq(server:get_key(stage:hear(results, 2).hero, "a", 0), { ks.vector(1, 2, 3) })
  t.eq(server:find("twin"), results[2].hero)
end)

t.case("a callback that yields has raised", function()
  local stage = new_stage()
  local ada, hero, server = stage:cast()
  local errors = stage:expect_errors()
  server:on("keys", function()
    coroutine.yield()
  end)
  ada:set_key(hero, "a", 0, 1)
  t.contains(
    coroutine.wrap(function()
      return stage:hear(errors).message
    end)(),
    "yield"
  )
end)

t.case("a finalizer may call the session in the middle of another call", function()
  local ada, hero, server = new_stage():cast()
  t.ramp(ada, hero, "a", 2000)
  local finalized = 0
  local function finalize()
    finalized = finalized + (ada:set_key(hero, "b", finalized, { finalized }) and 1)
  end
  for _ = 1, 50 do
    for _ = 1, 10 do
      debug.setmetatable(harness.userdata(1), { __gc = finalize })
    end
    t.eq(#server:keys(hero, { tracks = { "a" } }), 2000)
  end
  collectgarbage()
  t.eq({ finalized, server:entity(hero).tracks.b }, { 500, 500 })
end)
