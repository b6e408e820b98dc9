-- Streams over a channel that damages, stalls and breaks.

local t = require("support")

t.case("each kind of damage is mended and never shown", function()
  for _, harm in ipairs({ "drop", "repeat", "truncate", "flip" }) do
    for _, options in ipairs({ { max_message = 64, text_safe = true }, { max_message = 1200 } }) do
      local net = t.net(options)
      net:wires({ harm = 50, only = harm, refusal = 100 })
      net.a:stream("c", t.noise(40000))
      local seconds = net:settle(60)
      t.eq(net.b.streams, { t.noise(40000) })
      t.between(0, #net.b.errors, seconds + 1)
    end
  end
end)

t.case("a lost last message and a lost verdict are noticed", function()
  for _, loser in ipairs({ "a", "b" }) do
    local net, a, b = t.connected()
    net[loser].wire.cut = true
    a:stream("c", "last")
    net:run(0.2)
    net[loser].wire.cut = false
    net:settle(0.6)
    t.eq(b.streams, { "last" })
  end
end)

t.case("a stall stays within the smaller window and then goes on", function()
  local net, a, b = t.connected({}, { window = 8192 })
  a:stream("c", t.noise(200000))
  net:run(1)
  a.wire.stalled = true
  net:run(20)
  t.between(5000, a.wire.most_queued, 8192)
  a.wire.stalled = false
  net:settle(5)
  t.eq({ b.streams, a.errors, b.errors, a.wire.bytes < 206000 }, { { t.noise(200000) }, {}, {}, true })
end)

t.case("silence times out, and a stream resumes from what had arrived", function()
  for _, timeouts in ipairs({ { 2, 2 }, { 2, 60 }, { 60, 2 } }) do
    local net, a, b = t.connected({ timeout = timeouts[1], window = 8192 }, { timeout = timeouts[2] })
    a:stream("c", t.noise(200000), { timeout = 60 })
    net:run(3)
    net:wires({ cut = true })
    net:run(3)
    t.eq((timeouts[1] == 2 and a or b).errors, { "timeout" })
    net:wires({ cut = false })
    net:settle(4)
    t.eq({ b.streams, a.wire.bytes < 215000 }, { { t.noise(200000) }, true })
  end
end)

t.case("a stream whose verdict was lost with the connection is not delivered twice", function()
  local net, a, b = t.connected({ timeout = 2 })
  b.wire.cut = true
  local sent = a:stream("c", "once", { timeout = 60 })
  net:run(4)
  b.wire.cut = false
  net:settle(3)
  t.eq({ b.streams, sent.result, a.errors[1] }, { { "once" }, 4, "timeout" })
end)

t.case("a stream starts over for a new client", function()
  -- Which of two clients answers is a matter of chance.
  for _ = 1, 10 do
    local net, a, b = t.connected()
    a:stream("c", t.noise(30000))
    net:run(0.3)
    b:start({})
    net:settle(2)
    t.eq({ b.streams, a.errors }, { { t.noise(30000) }, { "disconnected" } })
  end
end)

t.case("an unfinished stream expires on both sides and a retry works", function()
  local net, a, b = t.connected()
  local first = a:stream("c", t.noise(300000), { timeout = 3 })
  net:run(4)
  a.wire.cut = true
  net:run(6)
  t.eq({ first.result, b.errors }, { "timeout", { "timeout" } })
  a.wire.cut = false
  a:stream("c", "again")
  net:settle(5)
  t.eq(b.streams, { "again" })
end)

t.case("a stream that never finds a peer times out", function()
  local net = t.net()
  net:wires({ cut = true })
  local sent = net.a:stream("c", "x", { timeout = 2 })
  t.between(2, net:settle(3), 2.1)
  t.eq({ sent.result, net.a.client:state() }, { "timeout", "connecting" })
end)

t.case("an idle link stays up whatever the two timeouts", function()
  local net, a, b = t.connected({ timeout = 600 }, { timeout = 0.5, window = 256, text_safe = true })
  net:run(100)
  t.eq({ a.errors, b.errors, a.client:state() }, { {}, {}, "live" })
end)

t.case("time may jump, run backwards or stand still", function()
  local net, a = t.connected()
  local sent = a:stream("c", t.noise(100000), { timeout = 2 })
  for _, now in ipairs({ 3600, -7200, 1e300, 5, 5, 5 }) do
    a.client:tick(now)
    net:run(0.1)
  end
  net:settle(5)
  t.eq({ sent.result, a.errors }, { 100000, {} })
end)

t.case("old messages that are played again change nothing", function()
  local net, old = t.net(), {}
  local a, receive = net.a, net.a.client.receive
  function a.client.receive(client, message)
    old[#old + 1] = message
    return receive(client, message)
  end
  a:stream("c", t.noise(100000))
  net:wait(3, function()
    for _, message in ipairs(old) do
      receive(a.client, message)
    end
    return net.running == 0
  end)
  t.eq({ net.b.streams, a.errors, net.b.errors }, { { t.noise(100000) }, {}, {} })
end)
