-- One connection's records, delivered once and in order, under credit.
--
-- Every packet states its position among all the bytes sent, and the other end echoes the latest that it has
-- seen. That is the credit. It also proves loss: the channel is ordered, so a segment that was sent before
-- the echo and is still unacknowledged will never arrive.

-- luacheck: read globals include
local bytes = ... and require("keystage.lite.bytes") or include("keystage/lite/bytes.lua")
local wire = ... and require("keystage.lite.wire") or include("keystage/lite/wire.lua")
local Queue = ... and require("keystage.lite.queue") or include("keystage/lite/queue.lua")

local floor, max, min, WRAP = math.floor, math.max, math.min, bytes.WRAP

-- Counters start just short of wrapping, so that every connection proves that they can.
local FIRST = WRAP - 256
-- How long an acknowledgement waits for a packet to share. A tick counts for at least a quarter of that.
local ACK_DELAY = 0.05
-- After this much quiet with something unacknowledged, ask the other end where it stands.
local PROBE_DELAY = 0.25
-- The bytes around a segment's body, what an acknowledgement adds, and a packet with no segment, as text.
local SEGMENT_OVERHEAD, ACK_LENGTH, BARE_PACKET = 13, 8, 22
local MAX_RECORD = 16392

---@class keystage.lite.Connection
---@field tag_in integer
---@field tag_out integer
---@field remote keystage.lite.Profile
---@field remote_full boolean Whether the other end has asked for a rest.
---@field largest integer The size of the longest packet.
---@field unsent integer The bytes of records that are in no segment yet.
---@field private text_safe boolean
---@field private window integer
---@field private reserve integer The end of the window, which segments leave to acknowledgements.
---@field private keepalive number
---@field private slow_keepalive number The interval at which half the reserve outlasts the time-out.
---@field private items keystage.lite.Queue The unsent records, with their prefixes.
---@field private taken integer How much of the first of those has gone.
---@field private position integer
---@field private echoed integer
---@field private unacked keystage.lite.Queue Segments: a `body`, and the position `past` its latest sending.
---@field private first_unacked integer
---@field private on_their_way integer How many of `unacked` are not known to be lost.
---@field private since_sent number
---@field private seen integer
---@field private expected integer
---@field private last_echo integer
---@field private since_ack number
---@field private ack_owed number? How long a segment has waited to be acknowledged.
---@field private ack_now boolean
---@field private input string What has arrived of the bulk lane.
---@field private input_at integer
local Connection = {}
Connection.__index = Connection

---How far `a` is past `b`, on a counter that wraps.
---@param a integer
---@param b integer
---@return integer
local function past(a, b)
  local distance = (a - b) % WRAP
  return distance < WRAP / 2 and distance or distance - WRAP
end

---@param tag_in integer
---@param tag_out integer
---@param remote keystage.lite.Profile
---@param options keystage.lite.Settings
---@return keystage.lite.Connection
function Connection.new(tag_in, tag_out, remote, options)
  local window = min(options.window, remote.window)
  local reserve, keepalive = max(floor(window / 8), 128), min(remote.keepalive_ms, 1000) / 1000
  return setmetatable({
    tag_in = tag_in,
    tag_out = tag_out,
    remote = remote,
    remote_full = false,
    largest = min(options.max_message, remote.largest, floor(window / 4)),
    unsent = 0,
    text_safe = options.text_safe,
    window = window,
    reserve = reserve,
    keepalive = keepalive,
    slow_keepalive = max(keepalive, min(options.timeout, 60) / floor(reserve / 2 / BARE_PACKET)),
    items = Queue.new(),
    taken = 0,
    position = FIRST,
    echoed = FIRST,
    unacked = Queue.new(),
    first_unacked = FIRST,
    on_their_way = 0,
    since_sent = 0,
    seen = FIRST,
    expected = FIRST,
    last_echo = FIRST,
    since_ack = 0,
    ack_now = false,
    input = "",
    input_at = 1,
  }, Connection)
end

---@param elapsed number
function Connection:begin_tick(elapsed)
  self.since_sent, self.since_ack = self.since_sent + elapsed, self.since_ack + elapsed
  self.ack_owed = self.ack_owed and self.ack_owed + max(elapsed, ACK_DELAY / 4)
end

---Whether any packet has come from the other end.
---@return boolean
function Connection:is_confirmed()
  return self.seen ~= FIRST
end

-- Receiving

---Takes in a packet that was `size` bytes on the wire. Every whole record must have been read before.
---@param flow keystage.lite.Packet
---@param size integer
---@return boolean advanced Whether it brought more of the lane.
---@return keystage.lite.Failure?
function Connection:handle(flow, size)
  local gap = past(flow.position, self.seen)
  if gap < 0 then
    return false
  end
  self.seen = (flow.position + size) % WRAP
  self.ack_now = self.ack_now or flow.ask or gap > 0
  if flow.seen and not self:handle_ack(flow) then
    return false, wire.failure("damaged", "the peer acknowledged unsent data")
  end
  self.ack_owed = self.ack_owed or flow.body and 0
  if flow.sequence ~= self.expected then
    return false
  elseif flow.body:byte() ~= 0 then
    return false, wire.failure("denied", "a lite peer takes only streams")
  end
  self.expected = (self.expected + 1) % WRAP
  self.input, self.input_at = self.input:sub(self.input_at) .. flow.body:sub(2), 1
  return true
end

---@private
---@param ack keystage.lite.Packet
---@return boolean possible
function Connection:handle_ack(ack)
  local arrived = (ack.expected - self.first_unacked) % WRAP
  if (ack.seen - self.echoed) % WRAP > self:in_flight() or arrived > self.unacked.length then
    return false
  end
  for _ = 1, arrived do
    self.unacked:pop()
  end
  self.first_unacked, self.echoed, self.remote_full = ack.expected, ack.seen, ack.full
  local oldest = self.unacked:peek()
  local is_lost = oldest and past(ack.seen, oldest.past) >= 0
  self.on_their_way = is_lost and 0 or max(self.on_their_way - arrived, 0)
  return true
end

---The next record, if all of it has arrived.
---@return keystage.lite.Record?
---@return keystage.lite.Failure?
function Connection:read()
  if self.input_at > #self.input then
    return nil
  end
  local reader = bytes.reader(self.input, self.input_at)
  local left, length = reader:left(), floor(reader:varint() / 2)
  if length > MAX_RECORD or (reader.failed and left > bytes.MAX_VARINT) then
    return nil, wire.failure("damaged", "a stream record is too long")
  elseif reader.failed or length > reader:left() then
    return nil
  end
  local record = wire.read_record(reader:take(length))
  self.input_at = reader.at
  return record, not record and wire.failure("damaged", "a stream record cannot be read") or nil
end

-- Sending

---@param record keystage.lite.Record
function Connection:write(record)
  local body = wire.write_record(record)
  local item = bytes.varint(2 * #body) .. body
  self.items:push(item)
  self.unsent = self.unsent + #item
end

---@private
---@return integer
function Connection:in_flight()
  return (self.position - self.echoed) % WRAP
end

---What is left of the window for segments.
---@private
---@return integer
function Connection:credit()
  return self.window - self.reserve - self:in_flight()
end

---Counts a handshake message against the window, if it fits.
---@param size integer
---@return boolean
function Connection:charge(size)
  local fits = self:in_flight() + size <= self.window
  if fits then
    self.position = (self.position + size) % WRAP
  end
  return fits
end

---The next message.
---@param size integer? The size that a segment keeps to. Nil if the rate allows only an urgent ack.
---@return string?
function Connection:poll(size)
  local ack_is_due = size and self.ack_owed and self.ack_owed >= ACK_DELAY
  local wants_ack = ack_is_due or self:ack_is_urgent()
  local may_ack = self:in_flight() + BARE_PACKET <= self.window - floor(self.reserve / 2)
  local lost = self.unacked:peek(self.on_their_way)
  if lost then
    -- A segment that is sent again has its size already, and may have no room for an acknowledgement.
    if size and not (wants_ack and may_ack) and self:has_credit(#lost.body + SEGMENT_OVERHEAD) then
      return self:next_segment(false)
    end
  elseif size and self.unsent > 0 and not self.remote_full then
    local with_ack = self.ack_owed ~= nil or self:ack_is_urgent()
    local overhead = SEGMENT_OVERHEAD + (with_ack and ACK_LENGTH or 0) + 1
    local length = min(self.unsent, wire.capacity(size, self.text_safe) - overhead)
    if self:has_credit(length + overhead) then
      self.unacked:push({ body = self:cut(length) })
      return self:next_segment(with_ack)
    end
  end
  local is_quiet, is_waiting = self.since_sent >= PROBE_DELAY, self.unacked.length > 0
  -- The last of the window lets an end whose packets were all lost still say where it stands.
  local last_resort = self.since_ack >= self.slow_keepalive and self:in_flight() + BARE_PACKET <= self.window
  if last_resort or (may_ack and (wants_ack or (size and is_quiet and is_waiting))) then
    return self:seal(
      { kind = wire.FLOW, ask = is_quiet and (is_waiting or self:credit() < self.largest) },
      true
    )
  end
  return nil
end

---Whether the other end is, or soon will be, held up for want of an acknowledgement.
---@private
---@return boolean
function Connection:ack_is_urgent()
  return self.ack_now
    or (self.seen - self.last_echo) % WRAP >= self.window / 4
    or self.since_ack >= self.keepalive
end

---@private
---@param length integer
---@return boolean
function Connection:has_credit(length)
  return wire.sealed_length(length, self.text_safe) <= self:credit()
end

---A segment's body: an empty prompt lane, and the next `length` bytes of records.
---@private
---@param length integer
---@return string
function Connection:cut(length)
  local parts = { "\0" }
  self.unsent = self.unsent - length
  while length > 0 do
    local item = self.items:peek()
    local part = item:sub(self.taken + 1, self.taken + length)
    parts[#parts + 1], length, self.taken = part, length - #part, self.taken + #part
    if self.taken == #item then
      self.items:pop()
      self.taken = 0
    end
  end
  return table.concat(parts)
end

---@private
---@param with_ack boolean
---@return string
function Connection:next_segment(with_ack)
  local segment, sequence =
    self.unacked:peek(self.on_their_way), (self.first_unacked + self.on_their_way) % WRAP
  local message = self:seal({ kind = wire.FLOW, sequence = sequence, body = segment.body }, with_ack)
  segment.past, self.on_their_way = self.position, self.on_their_way + 1
  return message
end

---@private
---@param flow keystage.lite.Packet
---@param with_ack boolean
---@return string
function Connection:seal(flow, with_ack)
  flow.position = self.position
  if with_ack then
    flow.seen, flow.expected = self.seen, self.expected
    self.last_echo, self.since_ack, self.ack_owed, self.ack_now = self.seen, 0, nil, false
  end
  local message = wire.seal(flow, self.tag_out, self.text_safe)
  self.position, self.since_sent = (self.position + #message) % WRAP, 0
  return message
end

return Connection
