-- Streams between the server and each kind of client.

local harness = require("harness")
local lite = require("keystage.lite")
local new_stage = require("stage")
local t = require("t")

local DATA = t.noise(100000)

local function both(name, options, body)
  for kind, make in pairs({ native = t.ks.client, lite = lite.client }) do
    t.case(("%s (%s)"):format(name, kind), function()
      local stage = new_stage(options)
      local client, _, link = stage:join("bo", {}, make)
      body(stage, stage.server, client, link)
    end)
  end
end

for _, options in ipairs({
  { max_message = 64 },
  { max_message = 255, text_safe = true },
  { max_message = 65533 },
}) do
  both("bytes go both ways at a cap of " .. options.max_message, options, function(stage, server, client)
    local down, up = t.record(client, "stream"), t.record(server, "stream")
    t.eq(stage:await(server, "stream", "bo", "map", DATA, {}), { bytes = #DATA })
    t.eq(stage:await(client, "stream", "dupe", "", nil), { bytes = 0 })
    t.eq(stage:hear(down), { event = "stream", channel = "map", data = DATA, offset = 0, total = #DATA })
    t.eq(
      stage:hear(up),
      { event = "stream", from = "bo", channel = "dupe", data = "", offset = 0, total = 0 }
    )
  end)
end

both("a channel keeps its order", {}, function(stage, server, client)
  local got, sent = t.record(server, "stream"), { DATA:rep(4), "b", DATA, "d" }
  for _, data in ipairs(sent) do
    assert(client:stream("c", data))
  end
  stage:hear(got, 4)
  t.eq(t.pluck(got, "data"), sent)
end)

both("a stream comes in pieces, with progress", { bytes_per_second = 48000 }, function(stage, server, client)
  local pieces, progress, done = t.record(client, "stream"), t.record(server, "progress"), {}
  local request = server:stream("bo", "c", DATA, { pieces = true }, function(result)
    done[1] = result
  end)
  stage:hear(done)
  stage:settle()
  t.eq(
    { #pieces > 1, pieces[2].offset, table.concat(t.pluck(pieces, "data")) },
    { true, #pieces[1].data, DATA }
  )
  local report = progress[#progress - 1]
  assert(report.done > 0 and report.done < #DATA)
  report.done = nil
  t.eq(
    report,
    { event = "progress", what = "stream", request = request, player = "bo", channel = "c", total = #DATA }
  )
end)

both("a stream reaches many, and a client's reaches all", { relay = true }, function(stage, server, client)
  local heard = { t.record(client, "stream"), t.record((stage:join("cy")), "stream") }
  assert(stage:await(server, "stream", { "bo", "cy" }, "news", "one", {}))
  local on_server = t.record(server, "stream")
  assert(stage:await(client, "stream", "chat", "two", { to = "all" }))
  for _, list in ipairs(heard) do
    t.eq({ stage:hear(list, 2).from, t.pluck(list, "data") }, { "bo", { "one", "two" } })
  end
  t.eq(stage:hear(on_server).data, "two")
end)

both("by default a client's stream reaches no other client", {}, function(stage, _, client)
  local heard = t.record((stage:join("cy")), "stream")
  t.contains(t.refused("denied", stage:await(client, "stream", "chat", "x", { to = "all" })), "relay")
  stage:settle()
  t.eq(heard, {})
end)

both("Keystage's own channels are never relayed", { relay = true }, function(stage, server, client)
  local heard, on_server = t.record((stage:join("cy")), "stream"), t.record(server, "stream")
  for _, channel in ipairs({ "keystage/save/take1.dat", "keystage/autosave", "keystage/" }) do
    local message = t.refused("denied", stage:await(client, "stream", channel, DATA, { to = "all" }))
    t.contains(message, "keystage/")
  end
  assert(stage:await(client, "stream", "keystage/upload", "for the server", {}))
  assert(stage:await(client, "stream", "keystage", "for all", { to = "all" }))
  stage:settle()
  t.eq(
    { t.pluck(heard, "data"), t.pluck(on_server, "data") },
    { { "for all" }, { "for the server", "for all" } }
  )
end)

both("a stream is cancelled", { bytes_per_second = 48000 }, function(stage, server, client)
  stage:expect_errors()
  local got, codes = t.record(client, "stream"), {}
  local request = server:stream("bo", "c", DATA, {}, function(_, _, code)
    codes[#codes + 1] = code
  end)
  stage:step(5)
  assert(server:cancel(request))
  assert(stage:await(server, "stream", "bo", "c", "next", {}))
  t.eq({ codes, stage:hear(got).data }, { { "cancelled" }, "next" })
  t.refused("not_found", server:cancel(request))
end)

both("a stalled peer is sent one window, slows nobody, and times out", {}, function(stage, server, _, link)
  stage:join("cy")
  stage:expect_errors()
  link.frozen = true
  local before, codes = link.down.bytes, {}
  server:stream("bo", "c", DATA:rep(5), { timeout = 10 }, function(_, _, code)
    codes[1] = code
  end)
  assert(stage:await(server, "stream", "cy", "c", DATA, {}))
  t.eq(stage:hear(codes), "timeout")
  assert(link.down.bytes - before < 70000)
end)

both("a refused send is offered again", {}, function(stage, server, client, link)
  local got, count = t.record(client, "stream"), 0
  function link.filter(bytes)
    count = count + 1
    return count % 3 ~= 0 and bytes
  end
  assert(stage:await(server, "stream", "bo", "c", DATA, {}))
  t.eq(stage:hear(got).data, DATA)
end)

both(
  "a stream resumes after a lost link",
  { timeout = 3, bytes_per_second = 1e5 },
  function(stage, server, client, link)
    stage:expect_errors()
    local got, data = t.record(client, "stream"), DATA:rep(6)
    assert(server:stream("bo", "c", data, { timeout = 1e4 }))
    stage:wait(function()
      return link.down.bytes > 0.7 * #data
    end)
    link.filter = function() end
    stage:wait(function()
      return client:state() ~= "live"
    end)
    link.filter = nil
    t.eq(stage:hear(got).data, data)
    assert(link.down.bytes < 1.3 * #data)
  end
)

both(
  "an upload that stops expires, and a retry works",
  { bytes_per_second = 48000, timeout = 8 },
  function(stage, server, client, link)
    stage:expect_errors()
    local got, idle = t.record(server, "stream"), server:stats().memory
    assert(client:stream("c", DATA, { timeout = 5 }))
    stage:wait(function()
      return server:stats().memory > idle + 20000
    end)
    link.frozen = true
    stage:wait(function()
      return server:stats().memory <= idle + 1000
    end)
    link.frozen = false
    stage:pass(1)
    assert(stage:await(client, "stream", "c", "retry", {}))
    stage:settle()
    t.eq(t.pluck(got, "data"), { "retry" })
  end
)

t.case("a stream to several names who failed, and is refused for all or none", function()
  local stage = new_stage()
  local server = stage.server
  local got, deliveries = t.record((stage:join("bo")), "stream"), t.record(server, "delivery")
  stage:player("cy")
  stage:player("di")
  t.refused("not_found", server:stream({ "bo", "nobody" }, "c", "refused"))
  local message =
    t.refused("timeout", stage:await(server, "stream", { "bo", "cy", "di" }, "c", "sent", { timeout = 1 }))
  t.eq(#message, #"cy, di: the stream made no progress for too long")
  assert(message:find("cy") and message:find("di"))
  t.eq({ t.pluck(got, "data"), t.pluck(deliveries, "ok") }, { { "sent" }, { true, false, false } })
  t.eq({ deliveries[1].player, deliveries[3].code }, { "bo", "timeout" })
  t.eq(stage:await(server, "stream", {}, "c", "nobody", {}), { bytes = 6 })
end)

t.case("a stream that is too long, or for nobody, is refused at once", function()
  local stage = new_stage({ max_stream = 1000 })
  stage:join("bo")
  t.contains(t.refused("limit", stage.server:stream("bo", "c", DATA)), "max_stream")
  t.refused("not_found", stage.server:stream("nobody", "c", ""))
end)

t.case("the server acts for a lite player, and sends them their saves", function()
  local stage = new_stage({ dir = harness.tempdir() })
  local server = stage.server
  local joined = t.record(server, "joined")
  local got = t.record((stage:join("bo", {}, lite.client)), "stream")
  t.eq({ stage:hear(joined).player, server:player_info("bo").lite }, { "bo", true })
  local bo = server:player("bo")
  bo:set_key(bo:spawn(), "a", 0, 1)
  assert(stage:await(bo, "save", "Mine", { to = "player" }))
  t.eq(
    { stage:hear(got).channel, got[1].data },
    { "keystage/save/mine.dat", (stage:await(bo, "export", {})) }
  )
  server:configure({ autosave_interval = 1, autosave_to = "player" })
  t.eq(stage:hear(got, 2).channel, "keystage/autosave")
end)
