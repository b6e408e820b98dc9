-- The calls, as a script meets them.

local lite = require("keystage.lite")
local t = require("support")

local function nothing() end

t.case("misuse raises an error that names the argument and points at the caller", function()
  local client = lite.client({ send = nothing })
  local function raises(part, call, ...)
    local passed, message = pcall(function(...)
      return (call(...))
    end, ...)
    assert(not passed and message:find(part, 1, true) and message:find("calls.lua:%d+: "), message)
  end
  raises("client: options must be a table, got nil", lite.client)
  raises("client: send must be a function, got nil", lite.client, {})
  raises('client: unknown option "windwo"', lite.client, { send = nothing, windwo = 1 })
  local bad = {
    max_message = 63,
    bytes_per_second = 0 / 0,
    window = 300.5,
    text_safe = 1,
    messages_per_tick = 0,
    timeout = "30",
    tick_budget = -1,
    max_stream = -1,
  }
  for name, value in pairs(bad) do
    raises("client: " .. name .. " must be", lite.client, { send = nothing, [name] = value })
  end
  raises("write client:tick(...)", client.tick, 1)
  raises("tick: now must be a number, got nil", client.tick, client)
  raises("tick: now must be finite", client.tick, client, 0 / 0)
  raises("receive: bytes must be a string, got number", client.receive, client, 5)
  raises('on: event must be one of "stream"', client.on, client, "keys", nothing)
  raises("on: fn must be a function", client.on, client, "stream")
  for _, channel in ipairs({ "", ("x"):rep(256), "a\0b", "\255", "\192\128", "\237\160\128", "\226\130" }) do
    raises("stream: channel must be 1 to 255 bytes", client.stream, client, channel, "")
  end
  raises("stream: bytes must be a string, got table", client.stream, client, "c", {})
  raises("stream: opts must be a table, got function", client.stream, client, "c", "", nothing)
  raises("stream: to must be one of", client.stream, client, "c", "", { to = "bo" })
  raises('stream: unknown option "piece"', client.stream, client, "c", "", { piece = true })
  raises("stream: done must be a function", client.stream, client, "c", "", {}, true)
  raises("cancel: stream must be a number", client.cancel, client, "1")
end)

t.case("options may say that there is no limit", function()
  local options = {}
  for name in
    ("max_message bytes_per_second window messages_per_tick timeout max_stream max_memory"):gmatch("%S+")
  do
    options[name] = math.huge
  end
  local net, a, b = t.connected(options)
  a:stream("c", t.noise(300000), { timeout = math.huge })
  net:settle(0.2)
  t.eq(b.streams, { t.noise(300000) })
end)

t.case("limits refuse at once, by name, and never call done", function()
  local client = lite.client({ send = nothing, max_stream = 100, max_memory = 150, max_pending = 2 })
  local calls = 0
  local function refuses(code, name, size)
    local id, message, found = client:stream("c", t.noise(size), nil, function()
      calls = calls + 1
    end)
    t.refused(code, id, message, found)
    assert(message:find(name), message)
  end
  refuses("limit", "max_stream", 101)
  local first = assert(client:stream("c", t.noise(100)))
  refuses("busy", "max_memory", 51)
  assert(client:stream("c", t.noise(50)))
  refuses("busy", "max_pending", 0)
  assert(client:cancel(first) and client:stream("c", t.noise(100)))
  client:close()
  refuses("closed", "closed", 0)
  client:tick(0)
  t.eq(calls, 0)
end)

t.case("closing says goodbye and ends streams in a later tick", function()
  local net, a, b = t.connected()
  local open, waiting = a:stream("c", t.noise(100000)), a:stream("c", "")
  net:run(0.2)
  assert(a.client:close() and a.client:close())
  t.eq({ a.client:state(), open.result }, { "closed" })
  t.refused("closed", a.client:receive("late"))
  t.refused("closed", a.client:cancel(open.id))
  t.refused("closed", a.client:tick(net.now))
  local sent = a.wire.messages
  net:run(3)
  t.eq({ open.result, waiting.result, a.errors, a.wire.messages }, { "closed", "closed", {}, sent })
  t.eq({ b.client:state(), b.errors, b.streams }, { "connecting", { "disconnected" }, {} })
end)

t.case("callbacks may call the client, except to tick", function()
  local net, a, b = t.connected()
  local nested
  b.client:on("stream", function(event)
    nested = { b.client:tick(net.now) }
    if event.data == "ping" then
      b:stream("c", "pong")
    else
      b.client:close()
    end
  end)
  a:stream("c", "ping")
  net:settle(1)
  t.refused("busy", nested[1], nested[2], nested[3])
  a:stream("c", "close")
  a:stream("c", "unseen")
  net:run(0.1)
  t.eq({ a.streams, b.streams, b.client:state() }, { { "pong" }, { "ping", "close" }, "closed" })
  t.eq(a.errors, { "disconnected" })
end)

t.case("a listener may remove itself", function()
  local net, a, b = t.connected()
  local heard = {}
  local function once(event)
    heard[#heard + 1] = "once " .. event.data
    b.client:off("stream", once)
  end
  b.client:on("stream", once)
  b.client:on("stream", function(event)
    heard[#heard + 1] = event.data
  end)
  a:stream("c", "1")
  a:stream("c", "2")
  net:settle(1)
  t.eq(heard, { "once 1", "1", "2" })
end)

t.case("a callback that raises is reported and loses nothing", function()
  local net, a, b = t.connected()
  local later = 0
  b.client:on("stream", error)
  b.client:on("stream", function()
    later = later + 1
  end)
  a.client:stream("c", "one", nil, function()
    error("oops")
  end)
  a:stream("c", "two")
  net:settle(1)
  t.eq(
    { b.streams, later, b.errors, a.errors },
    { { "one", "two" }, 2, { "misuse", "misuse" }, { "misuse" } }
  )
  assert(a.last_error:find("the done callback raised an error: .*oops"))
end)

t.case("a message is offered again after send refuses or raises", function()
  local offers, errors = {}, 0
  local client = lite.client({
    tick_budget = math.huge,
    send = function(message)
      offers[#offers + 1] = message
      assert(#offers ~= 2)
      return #offers > 2
    end,
  })
  client:on("error", function()
    errors = errors + 1
  end)
  for tick = 1, 5 do
    client:tick(0)
    t.eq(#offers, math.min(tick, 3))
  end
  t.eq({ offers[2], offers[3], errors }, { offers[1], offers[1], 1 })
end)

t.case("it loads through include, with only the libraries that Garry's Mod has", function()
  local shared, included = {}, {}
  local globals = "assert error getmetatable ipairs math pairs pcall setmetatable string table tostring type"
  local env = { os = { time = os.time, clock = os.clock }, SysTime = os.clock }
  for name in globals:gmatch("%S+") do
    env[name] = _G[name]
  end
  function env.AddCSLuaFile(path)
    shared[path] = true
  end
  function env.include(path)
    local chunk = assert(loadfile("lua/" .. path, "t", env))
    included[path] = true
    return (setfenv and setfenv(chunk, env) or chunk)()
  end
  local game, ends, got = env.include("keystage/lite.lua"), {}, nil
  t.eq(shared, included)
  for i, module in ipairs({ game, lite }) do
    ends[i] = module.client({
      tick_budget = math.huge,
      send = function(message)
        ends[3 - i]:receive(message)
      end,
    })
  end
  ends[1]:on("stream", function(event)
    got = event.data
  end)
  ends[2]:stream("c", "hello")
  for tick = 1, 10 do
    assert(ends[1]:tick(tick * t.TICK) and ends[2]:tick(tick * t.TICK))
  end
  t.eq(got, "hello")
end)
