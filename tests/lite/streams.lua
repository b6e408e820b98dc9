-- Streams over a sound channel.

local t = require("support")

t.case("every size arrives in order, both ways, at every cap, as binary and as text", function()
  for _, cap in ipairs({ 64, 65, 255, 1200, 65533 }) do
    for _, text_safe in ipairs({ false, true }) do
      local options = { max_message = cap, text_safe = text_safe, bytes_per_second = 1e6 }
      local net, sent, channel = t.net(options), {}, ("é"):rep(127)
      for _, around in ipairs({ 2, 50, 128, 1024, 2048, cap }) do
        for size = around - 2, around + 1 do
          sent[#sent + 1] = t.noise(size)
          net.a:stream(channel, t.noise(size))
          net.b:stream("c", t.noise(size))
        end
      end
      net:settle(10)
      t.eq({ net.a.streams, net.b.streams, net.a.errors, net.b.errors }, { sent, sent, {}, {} })
      t.eq(net.b.events[2], { event = "stream", channel = channel, data = t.noise(1), offset = 0, total = 1 })
    end
  end
end)

t.case("payload fills the rate and the rate is kept", function()
  for _, row in ipairs({ { 16384, false, 0.97 }, { 255, true, 0.72 } }) do
    local net, a, b = t.connected({ max_message = row[1], text_safe = row[2] })
    net:wires({ delay = 0.05 })
    a:stream("c", t.noise(500000))
    local seconds = net:wait(20, function()
      return b.streams[1]
    end)
    t.between(row[3], 500000 / seconds / 48000, 1)
    t.between(0, a.wire.bytes, 48000 * (seconds + 0.1))
  end
end)

t.case("a burst of small streams shares messages and keeps to the cap on them", function()
  local net, a, b = t.connected({ messages_per_tick = 2, max_message = 255, bytes_per_second = 1e6 })
  for i = 1, 5000 do
    a:stream("c", tostring(i))
  end
  local before = a.wire.messages
  net:wait(30, function()
    t.between(0, a.wire.messages - before, 2)
    before = a.wire.messages
    return net.running == 0
  end)
  t.eq({ #b.streams, b.streams[5000], a.wire.messages < 1000 }, { 5000, "5000", true })
end)

t.case("a big stream does not hold up another channel", function()
  local net, a, b = t.connected()
  for _ = 1, 100 do
    a:stream("big", t.noise(100000))
  end
  net:run(0.5)
  a:stream("small", "hi")
  net:run(0.15)
  t.eq(b.streams, { "hi" })
end)

t.case("pieces come in order with their offsets", function()
  local net, a, b = t.connected({ bytes_per_second = 1e6 }, { max_memory = 1000 })
  a:stream("c", t.noise(200000), { pieces = true })
  net:settle(2)
  local offset = 0
  for _, event in ipairs(b.events) do
    t.eq({ event.offset, event.total, #event.data < 20000 }, { offset, 200000, true })
    offset = offset + #event.data
  end
  t.eq(table.concat(b.streams), t.noise(200000))
end)

t.case("progress rises to the total on both sides", function()
  local net, a, b = t.connected()
  local sent = a:stream("c", t.noise(50000))
  local ticks = net:settle(2) / t.TICK
  for _, side in ipairs({ a, b }) do
    t.between(10, #side.progress, ticks)
    for i = 2, #side.progress do
      assert(side.progress[i].done > side.progress[i - 1].done)
    end
    local last = {
      event = "progress",
      what = "stream",
      channel = "c",
      done = 50000,
      total = 50000,
      request = side == a and sent.id or nil,
    }
    t.eq(side.progress[#side.progress], last)
  end
end)

t.case("a cancelled stream lets the next one go", function()
  local net, a, b = t.connected()
  local open, waiting = a:stream("c", t.noise(500000), { pieces = true }), a:stream("c", "waiting")
  local last = a:stream("c", "last")
  net:run(0.5)
  assert(a.client:cancel(waiting.id) and a.client:cancel(open.id))
  t.eq(open.result, nil)
  t.refused("not_found", a.client:cancel(open.id))
  net:settle(0.3)
  t.eq({ open.result, waiting.result, last.result }, { "cancelled", "cancelled", 4 })
  t.eq({ #b.streams, b.streams[2], b.errors }, { 2, "last", { "cancelled" } })
end)

t.case("the receiver's limits reach the sender by name", function()
  local net, a, b = t.connected({}, { max_stream = 10000, max_memory = 5000 })
  local long, heavy, fits = a:stream("c", t.noise(500000)), a:stream("c", t.noise(5001)), a:stream("c", "x")
  a.client:stream("c", t.noise(10001))
  net:run(1)
  t.eq(
    { long.result, heavy.result, fits.result, b.streams, a.errors },
    { "limit", "limit", 1, { "x" }, { "limit" } }
  )
  assert(long.message:find("max_stream") and heavy.message:find("max_memory"))
end)

t.case("a stream to all reaches both ends of a pair", function()
  local net, a, b = t.connected()
  a:stream("c", "everyone", { to = "all" })
  a:stream("c", "just you", { to = "server" })
  net:settle(1)
  t.eq({ a.streams, b.streams }, { { "everyone" }, { "everyone", "just you" } })
end)

t.case("a stream to all on one of Keystage's channels is refused", function()
  local net, a, b = t.connected()
  local sent = a:stream("keystage/autosave", "forged", { to = "all" })
  net:settle(1)
  t.eq({ sent.result, a.streams, b.streams }, { "denied", {}, {} })
end)
