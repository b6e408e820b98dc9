-- A server that floods, lies or never finishes.

local Connection = require("keystage.lite.connection")
local Incoming = require("keystage.lite.incoming")
local bytes = require("keystage.lite.bytes")
local lite = require("keystage.lite")
local t = require("support")
local wire = require("keystage.lite.wire")

local WINDOW = 2 ^ 24

-- Welcomes a client, and then writes whatever it likes and reads nothing.
local function liar(options)
  local self = { streams = {}, errors = {}, now = 0, sent = 0 }
  options = options or {}
  options.window, options.tick_budget = options.window or WINDOW, math.huge
  function options.send(message)
    self.hello, self.sent = self.hello or wire.open(message), self.sent + #message
  end
  local client = lite.client(options)
  client:on("stream", function(event)
    self.streams[#self.streams + 1] = event.data
  end)
  client:on("error", function(event)
    self.errors[#self.errors + 1] = event.code
  end)
  client:tick(0)
  local nonce, profile =
    self.hello.nonce, { instance = 1, window = WINDOW, largest = 2048, keepalive_ms = 1000 }
  client:receive(wire.seal({ kind = wire.WELCOME, nonce = nonce, cookie = 7, profile = profile }, 0, false))
  local connection = Connection.new(7, nonce, profile, { window = WINDOW, max_message = 2048, timeout = 30 })

  function self.write(kind, stream, record)
    record.kind, record.stream = kind, stream
    connection:write(record)
  end
  function self.open(stream, total)
    self.write(wire.OPEN, stream, { header = { channel = "c", total = total, timeout_ms = 5000 } })
  end
  function self.run(seconds)
    while connection.unsent > 0 do
      client:receive(connection:poll(2048))
    end
    for _ = 1, (seconds or 0) / 0.1 + 1 do
      self.now = self.now + 0.1
      client:tick(self.now)
    end
  end
  return self, client
end

local function kilobytes()
  collectgarbage()
  collectgarbage()
  return collectgarbage("count")
end

t.case("a flood is cut off, and reported once", function()
  local server, client = liar({ window = 65536 })
  local before, refused = kilobytes(), 0
  for i = 1, 50000 do
    refused = refused + (client:receive(i .. t.noise(i % 50)) and 0 or 1)
  end
  t.between(40000, refused, 49000)
  assert(kilobytes() - before < 1500)
  t.refused("limit", client:receive(t.noise(2049)))
  server.run()
  t.eq({ server.errors, client:state() }, { { "damaged" }, "live" })
end)

t.case("invented hellos restart nothing and draw few answers", function()
  local server, client = liar({ window = 1024 })
  local profile = { instance = 0, lite = true, window = 256, largest = 64, keepalive_ms = 10 }
  for nonce = 1, 2000 do
    client:receive(wire.seal({ kind = wire.HELLO, nonce = nonce, cookie = 0, profile = profile }, 0, false))
    client:tick(0)
  end
  t.eq({ server.errors, client:state(), server.sent < 1100 }, { {}, "live", true })
end)

t.case("promised sizes allocate nothing and unfinished streams expire", function()
  local server = liar()
  for id = 1, 3000 do
    server.open(id, ({ 200 * 2 ^ 20, 2 ^ 48, 1000 })[id % 3 + 1])
    server.write(wire.DATA, id, { data = t.noise(100) })
  end
  local before = kilobytes()
  server.run()
  assert(kilobytes() - before < 1500)
  server.run(6)
  server.open(0, 0)
  server.write(wire.END, 0, { hash = bytes.hash():finish() })
  server.run()
  t.eq({ server.streams, server.errors }, { { "" }, { "timeout" } })
end)

t.case("a stream with the wrong size or hash is never shown", function()
  local server, hash = liar(), bytes.hash()
  hash:update("four")
  for id, row in ipairs({ { 3, 0 }, { 5, 0 }, { 4, 1 }, { 4, 0 } }) do
    server.open(id, row[1])
    server.write(wire.DATA, id, { data = "four" })
    server.write(wire.END, id, { hash = hash:finish() + row[2] })
  end
  server.run()
  t.eq({ server.streams, server.errors }, { { "four" }, { "damaged" } })
end)

t.case("what a server has relayed on one of Keystage's channels is refused", function()
  local incoming = Incoming.new({ options = { max_stream = 10, max_memory = 10 } })
  local function refusal(channel, origin)
    local header = { channel = channel, origin = origin, total = 1, timeout_ms = 5000 }
    local answer = incoming:handle({ kind = wire.OPEN, stream = 1, header = header })
    return answer and answer.failure.code or "none"
  end
  t.eq(
    { refusal("keystage/autosave", "eve"), refusal("keystage/autosave"), refusal("chat", "eve") },
    { "denied", "none", "none" }
  )
end)

t.case("a peer that asks more than it reads is dropped", function()
  local server, client = liar()
  for id = 1, 10000 do
    server.open(id, 2 ^ 40)
  end
  server.run()
  t.eq({ server.errors, client:state() }, { { "limit" }, "connecting" })
end)

t.case("an impossible packet ends the connection", function()
  local first = 2 ^ 32 - 256
  for _, flow in ipairs({
    { seen = 5000, expected = first },
    { seen = first, expected = first + 1 },
    { sequence = first, body = "" },
    { sequence = first, body = "\2\2x" },
    { sequence = first, body = "\0" .. bytes.varint(2 ^ 40) },
    { sequence = first, body = "\0" .. ("\128"):rep(8) },
    { sequence = first, body = "\0\4\7\1" },
  }) do
    local server, client = liar()
    flow.kind, flow.position = wire.FLOW, first
    client:receive(wire.seal(flow, server.hello.nonce, false))
    server.run()
    t.eq({ #server.errors, client:state() }, { 1, "connecting" })
  end
end)

t.case("random records with good checksums raise nothing and show nothing", function()
  local random = t.random(3)
  for _ = 1, 300 do
    local server, client = liar()
    client:stream("c", t.noise(100))
    server.run()
    for i = 0, 9 do
      local record = string.char(random(7), random(3))
      for _ = 1, 4 + random(8) do
        record = record .. string.char(random(3) > 0 and 1 or random(256))
      end
      local flow = { kind = wire.FLOW, position = i * 100, sequence = 2 ^ 32 - 256 + i }
      flow.body = "\0" .. bytes.varint(2 * #record) .. record
      client:receive(wire.seal(flow, server.hello.nonce, false))
    end
    server.run(0.5)
    t.eq(server.streams, {})
  end
end)
