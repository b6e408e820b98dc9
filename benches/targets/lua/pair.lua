-- A server and one client, over a simulated link.

local bench = require("bench")

--- A peer with this many bytes waiting would be dropped.
local MAX_QUEUED = 256 * 1024

--- One direction of a link.
---@class Wire
---@field bytes integer Sent so far.
---@field messages integer
local Wire = {}
Wire.__index = Wire

---@param quality { rate: number, delay: number, loss: number? }
---@return Wire
local function new_wire(quality)
  local wire = { rate = quality.rate, delay = quality.delay, free_at = 0, taken = 0, messages = 0, bytes = 0 }
  wire.loss = quality.loss
  return setmetatable(wire, Wire)
end

---@param bytes string
---@param reliable boolean
function Wire:put(bytes, reliable)
  if self.loss and not reliable and math.random() < self.loss then
    self.bytes = self.bytes + #bytes
    return
  end
  self.free_at = math.max(self.free_at, bench.clock) + #bytes / self.rate
  assert(self.rate == math.huge or (self.free_at - bench.clock) * self.rate < MAX_QUEUED, "dropped")
  self.bytes, self.messages = self.bytes + #bytes, self.messages + 1
  self[self.messages] = { bytes = bytes, due = self.free_at + self.delay }
end

--- The next message that has arrived.
---@return string?
function Wire:take()
  local message = self[self.taken + 1]
  if message and message.due <= bench.clock then
    self.taken = self.taken + 1
    self[self.taken] = nil
    return message.bytes
  end
end

---@class Pair
---@field server table
---@field client table?
---@field down Wire
---@field up Wire
---@field watch Watch Times every call that `step` makes.
local Pair = { IDEAL = { rate = math.huge, delay = 0 }, SLOW = { rate = 64000, delay = 0.05 } }
Pair.__index = Pair

---@param options table?
---@param send function
---@return table
local function with_send(options, send)
  local all = { send = send }
  for name, value in pairs(options or {}) do
    all[name] = value
  end
  return all
end

--- Makes the server. The client comes with `connect`.
---@param options table? The link options of both ends.
---@param quality table?
---@return Pair
function Pair.new(options, quality)
  local down, up = new_wire(quality or Pair.IDEAL), new_wire(quality or Pair.IDEAL)
  local server = bench.server(with_send(options, function(_, bytes, reliable)
    down:put(bytes, reliable)
  end))
  server:configure({ autosave_interval = 0 })
  return setmetatable(
    { server = server, options = options, down = down, up = up, watch = bench.watch() },
    Pair
  )
end

--- Ticks until a new client has joined.
---@param module table? What makes the client, if not the native module.
function Pair:connect(module)
  local up = self.up
  self.client = (module or bench.ks).client(with_send(self.options, function(bytes, reliable)
    up:put(bytes, reliable)
  end))
  self.watch = bench.watch()
  self.watch:call(self.server, "add_player", "bo")
  self:run(function()
    return self.client:state() == "live"
  end)
end

--- One tick of the game, on both machines.
function Pair:step()
  local now, watch = bench.next_tick(), self.watch
  for bytes in Wire.take, self.up do
    if self.server:player("bo") then
      watch:call(self.server, "receive", "bo", bytes)
    end
  end
  watch:call(self.server, "tick", now)
  watch = self.client_watch or watch
  for bytes in Wire.take, self.down do
    watch:call(self.client, "receive", bytes)
  end
  watch:call(self.client, "tick", now)
end

---@param is_done fun(): any
function Pair:run(is_done)
  local deadline = bench.clock + 3600
  repeat
    self:step()
    assert(bench.clock < deadline, "an hour has passed in the game")
  until is_done()
end

--- Ticks until the client has all that the server has, and neither has work left.
function Pair:settle()
  self:run(function()
    local server, client = self.server:stats(), self.client:stats()
    local pending = server.pending_edits + server.pending_updates + client.pending_edits
    return pending == 0 and self.client:state() == "live" and self.client:digest() == self.server:digest()
  end)
end

---@param seconds number
function Pair:idle(seconds)
  local last = bench.clock + seconds
  self:run(function()
    return bench.clock >= last
  end)
end

--- The bytes sent so far, both ways.
---@return integer
function Pair:traffic()
  return self.down.bytes + self.up.bytes
end

return Pair
