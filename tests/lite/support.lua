-- Cases, assertions, and two lite clients joined by wires that enforce a host's limits.

local lite = require("keystage.lite")

local t = { TICK = 0.015 }

local cases = {}

function t.case(name, body)
  cases[#cases + 1] = { name = name, body = body }
end

function t.run(wanted)
  local ran, failed = 0, 0
  for _, case in ipairs(cases) do
    if case.name:find(wanted, 1, true) then
      local passed, message = xpcall(case.body, debug.traceback)
      ran = ran + 1
      if not passed then
        failed = failed + 1
        print(("FAILED %s\n%s\n"):format(case.name, message))
      end
    end
  end
  assert(ran > 0 and failed == 0, ("%d of %d cases failed"):format(failed, ran))
  print(("%d cases passed"):format(ran))
end

local function show(value)
  return type(value) == "string" and ("%q (%d bytes)"):format(value:sub(1, 60), #value) or tostring(value)
end

local function compare(a, b, path)
  if type(a) == "table" and type(b) == "table" then
    for _, side in ipairs({ a, b }) do
      for key in pairs(side) do
        compare(a[key], b[key], path .. "." .. key)
      end
    end
  elseif a ~= b then
    error(("%s is %s, not %s"):format(path, show(a), show(b)), 0)
  end
end

function t.eq(actual, expected)
  compare(actual, expected, "value")
end

function t.between(low, actual, high)
  assert(low <= actual and actual <= high, ("%s is not from %s to %s"):format(actual, low, high))
end

function t.refused(code, result, message, found)
  t.eq({ result, type(message), found }, { nil, "string", code })
end

-- Gives whole numbers below `bound`, the same ones in every Lua.
function t.random(seed)
  local state = seed * 7919 + 1
  return function(bound)
    state = state * 48271 % 2147483647
    return math.floor(state / 2147483647 * bound)
  end
end

local block = {}
local random = t.random(1)
for i = 1, 10007 do
  block[i] = string.char(random(256))
end
block = table.concat(block)

function t.noise(length)
  local start = length % #block
  return block:rep(math.ceil(length / #block) + 1):sub(start + 1, start + length)
end

local TO_HEX, FROM_HEX = {}, {}
for byte = 0, 255 do
  TO_HEX[string.char(byte)], FROM_HEX[("%02x"):format(byte)] = ("%02x"):format(byte), string.char(byte)
end

function t.to_hex(data)
  return "x" .. data:gsub(".", TO_HEX)
end

function t.from_hex(hex)
  return (hex:sub(2):gsub("..", FROM_HEX))
end

local function merged(...)
  local result = {}
  for _, source in ipairs({ ... }) do
    for key, value in pairs(source) do
      result[key] = value
    end
  end
  return result
end

-- An end: a client, all that it has reported, and the wire that carries what it sends. The wire's `harm` and
-- `refusal` are chances in 1000; `stalled` holds on to everything and `cut` loses everything.
local End = {}
End.__index = End

local HARMS = { "drop", "repeat", "truncate", "flip" }

function End:carry(message, reliable)
  local net, wire = self.net, self.wire
  assert(reliable == true and #message <= (self.options.max_message or 16384))
  assert(not (self.options.text_safe and message:find("[^!-~]")))
  if net.random(1000) < wire.refusal then
    return false
  end
  wire.bytes, wire.messages = wire.bytes + #message, wire.messages + 1
  local harm = net.random(1000) < wire.harm and (wire.only or HARMS[net.random(4) + 1])
  local at = net.random(#message) + 1
  if harm == "truncate" then
    message = message:sub(1, at - 1)
  elseif harm == "flip" then
    message = message:sub(1, at - 1)
      .. string.char((message:byte(at) + 2 ^ net.random(8)) % 256)
      .. message:sub(at + 1)
  end
  for _ = 1, (wire.cut or harm == "drop") and 0 or harm == "repeat" and 2 or 1 do
    wire.last, wire.queued = wire.last + 1, wire.queued + #message
    wire.queue[wire.last] = { due = net.now + wire.delay, message = message }
  end
  wire.most_queued = math.max(wire.most_queued, wire.queued)
end

-- Replaces the client with a new one.
function End:start(options)
  self.options, self.events, self.streams, self.errors, self.progress = options, {}, {}, {}, {}
  local function send(message, reliable)
    local carried, result = pcall(self.carry, self, message, reliable)
    self.net.problem = self.net.problem or not carried and result
    return result
  end
  -- No budget unless a case sets one, so that a busy machine changes nothing.
  self.client = lite.client(merged({ send = send, tick_budget = math.huge }, options))
  self.client:on("stream", function(event)
    self.events[#self.events + 1], self.streams[#self.streams + 1] = event, event.data
  end)
  self.client:on("error", function(event)
    self.errors[#self.errors + 1], self.last_error = event.code, event.message
  end)
  self.client:on("progress", function(event)
    self.progress[#self.progress + 1] = event
  end)
end

-- Gives a table whose `result` becomes the size or the code.
function End:stream(channel, data, opts)
  local sent = {}
  sent.id = assert(self.client:stream(channel, data, opts, function(result, message, code)
    self.net.problem = self.net.problem or sent.result and "a stream ended twice"
    sent.result, sent.message = result and result.bytes or code, message
    self.net.running = self.net.running - 1
  end))
  self.net.running = self.net.running + 1
  return sent
end

local Net = {}
Net.__index = Net

-- Nobody has said hello yet.
function t.net(options, b_options, seed)
  local net = setmetatable({ now = 0, running = 0, random = t.random(seed or 1) }, Net)
  for name, own in pairs({ a = options or {}, b = b_options or options or {} }) do
    local wire = { harm = 0, refusal = 0, delay = 0, bytes = 0, messages = 0, queued = 0, most_queued = 0 }
    net[name] = setmetatable({ net = net, wire = merged(wire, { queue = {}, first = 1, last = 0 }) }, End)
    net[name]:start(own)
  end
  return net
end

function t.connected(...)
  local net = t.net(...)
  net:connect()
  return net, net.a, net.b
end

function Net:wires(changes)
  for key, value in pairs(changes) do
    self.a.wire[key], self.b.wire[key] = value, value
  end
end

function Net:tick()
  self.now = self.now + t.TICK
  for _, pair in ipairs({ { self.a, self.b.wire }, { self.b, self.a.wire } }) do
    local client, wire = pair[1].client, pair[2]
    while not wire.stalled and wire.first <= wire.last and wire.queue[wire.first].due <= self.now do
      local message = wire.queue[wire.first].message
      wire.queue[wire.first], wire.first, wire.queued = nil, wire.first + 1, wire.queued - #message
      client:receive(message)
    end
    client:tick(self.now)
  end
  assert(not self.problem, self.problem)
end

function Net:run(seconds)
  for _ = 1, math.floor(seconds / t.TICK) do
    self:tick()
  end
end

-- Ticks until something holds, and gives how long that took.
function Net:wait(limit, holds)
  local start = self.now
  while not holds() do
    assert(self.now - start < limit, "still waiting after " .. limit .. " s")
    self:tick()
  end
  return self.now - start
end

function Net:connect()
  self:wait(60, function()
    return self.a.client:state() == "live" and self.b.client:state() == "live"
  end)
end

-- Ticks until every stream has ended.
function Net:settle(limit)
  return self:wait(limit, function()
    return self.running == 0
  end)
end

return t
