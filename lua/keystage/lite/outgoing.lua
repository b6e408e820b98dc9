-- The streams that are leaving.

-- luacheck: read globals include
local bytes = ... and require("keystage.lite.bytes") or include("keystage/lite/bytes.lua")
local wire = ... and require("keystage.lite.wire") or include("keystage/lite/wire.lua")
local Queue = ... and require("keystage.lite.queue") or include("keystage/lite/queue.lua")

local failure = wire.failure

-- Even where packets are tiny, a record holds this much, to spread the cost of its header.
local MIN_DATA = 1024

---@alias keystage.lite.Phase
---| "waiting" # for its turn to be opened
---| "asking" # where to resume
---| "sending"
---| "ended" # and waiting for the receiver's verdict

---@class keystage.lite.Leaving
---@field id integer
---@field header keystage.lite.Header
---@field data string
---@field done keystage.lite.Done?
---@field since number When it was given.
---@field phase keystage.lite.Phase
---@field offset integer
---@field hash keystage.lite.Hash Covers the bytes up to the furthest that was ever sent.
---@field reported integer?

---@class keystage.lite.Outgoing
---@field last_moved number Setting it restarts every stream's time-out.
---@field private cx keystage.lite.Context
---@field private streams table<integer, keystage.lite.Leaving> All that are unfinished.
---@field private count integer
---@field private held integer Their bytes.
---@field private last_id integer
---@field private waiting table<string, keystage.lite.Queue> By channel, the ids yet to be opened.
---@field private ready keystage.lite.Queue The channels that may open their next stream.
---@field private latest table<string, keystage.lite.Leaving> What each of the other channels waits for.
---@field private open keystage.lite.Leaving[] In the order of opening.
---@field private turn integer
---@field private next_expiry number Nothing can time out before this.
local Outgoing = {}
Outgoing.__index = Outgoing

---@param cx keystage.lite.Context
---@return keystage.lite.Outgoing
function Outgoing.new(cx)
  return setmetatable({
    last_moved = 0,
    cx = cx,
    streams = {},
    count = 0,
    held = 0,
    last_id = 0,
    waiting = {},
    ready = Queue.new(),
    latest = {},
    open = {},
    turn = 0,
    next_expiry = math.huge,
  }, Outgoing)
end

---@param size integer
---@return keystage.lite.Failure?
function Outgoing:check_room(size)
  local options = self.cx.options
  if size > options.max_stream then
    return failure("limit", ("%.0f bytes is over max_stream"):format(size))
  elseif size > options.max_memory then
    return failure("limit", "the stream needs more than max_memory")
  elseif self.count >= options.max_pending then
    return failure("busy", "max_pending streams are waiting already")
  elseif self.held + size > options.max_memory then
    return failure("busy", "the streams that are waiting fill max_memory")
  end
  return nil
end

---@param header keystage.lite.Header
---@param data string
---@param done keystage.lite.Done?
---@return integer id
function Outgoing:push(header, data, done)
  local id, channel, now = self.last_id + 1, assert(header.channel), self.cx.now
  self.streams[id] = {
    id = id,
    header = header,
    data = data,
    done = done,
    since = now,
    phase = "waiting",
    offset = 0,
    hash = bytes.hash(),
  }
  self.last_id, self.count, self.held = id, self.count + 1, self.held + #data
  self.next_expiry = math.min(self.next_expiry, now + header.timeout_ms / 1000)
  if not self.waiting[channel] then
    self.waiting[channel] = Queue.new()
    self.ready:push(channel)
  end
  self.waiting[channel]:push(id)
  return id
end

-- Sending

---Tops up the connection so that it can fill a packet of `size`.
---@param connection keystage.lite.Connection
---@param size integer
function Outgoing:fill(connection, size)
  while connection.unsent < size do
    local record = self:open_next() or self:continue_next(math.max(size, MIN_DATA))
    if not record then
      return
    end
    connection:write(record)
    self.last_moved = self.cx.now
  end
end

---@private
---@return keystage.lite.Record?
function Outgoing:open_next()
  while #self.open < wire.MAX_OPEN and self.ready.length > 0 do
    local channel = self.ready:pop()
    local ids = self.waiting[channel]
    while ids.length > 0 do
      local stream = self.streams[ids:pop()]
      if stream then
        stream.phase, self.latest[channel], self.open[#self.open + 1] = "sending", stream, stream
        return { kind = wire.OPEN, stream = stream.id, header = stream.header }
      end
    end
    self.waiting[channel] = nil
  end
  return nil
end

---Lets the stream's channel go on to its next one.
---@private
---@param stream keystage.lite.Leaving
function Outgoing:make_way(stream)
  local channel = assert(stream.header.channel)
  if self.latest[channel] == stream then
    self.latest[channel] = nil
    self.ready:push(channel)
  end
end

---Whether an open stream may send. After a resume, an earlier one of its channel may have to end again.
---@private
---@param index integer
---@return boolean
function Outgoing:may_send(index)
  local stream = self.open[index]
  if stream.phase ~= "sending" then
    return false
  end
  for i = index - 1, 1, -1 do
    if self.open[i].phase ~= "ended" and self.open[i].header.channel == stream.header.channel then
      return false
    end
  end
  return true
end

---@private
---@param size integer
---@return keystage.lite.Record?
function Outgoing:continue_next(size)
  for _ = 1, #self.open do
    self.turn = self.turn % #self.open + 1
    if self:may_send(self.turn) then
      local stream = self.open[self.turn]
      local data = stream.data:sub(stream.offset + 1, stream.offset + size)
      if data == "" then
        stream.phase = "ended"
        self:make_way(stream)
        return { kind = wire.END, stream = stream.id, hash = stream.hash:finish() }
      end
      stream.hash:update(data:sub(stream.hash.length - stream.offset + 1))
      stream.offset = stream.offset + #data
      return { kind = wire.DATA, stream = stream.id, data = data }
    end
  end
  return nil
end

---Asks a new connection how much it has of each stream that an earlier one opened.
---@param connection keystage.lite.Connection
function Outgoing:resume(connection)
  self.last_moved = self.cx.now
  for _, stream in ipairs(self.open) do
    stream.phase = "asking"
    connection:write({ kind = wire.OPEN, stream = stream.id, header = stream.header, resume = true })
  end
end

---@param record keystage.lite.Record A have, done or refuse.
---@param remote keystage.lite.Profile
---@return keystage.lite.Failure?
function Outgoing:handle(record, remote)
  local stream, offset = self.streams[record.stream], record.offset
  if not stream or stream.phase == "waiting" then
    return nil
  elseif not offset then
    self.last_moved = self.cx.now
    if not record.failure then
      self.cx:progress(stream, #stream.data, stream.id)
      -- Only a server passes a stream back to its sender.
      if stream.header.to_all and remote.lite then
        self.cx:deliver(stream.header, stream.data, 0)
      end
    end
    self:finish(stream, record.failure)
  elseif stream.phase == "asking" then
    if offset > stream.hash.length then
      return failure("damaged", "the peer claims more of a stream than was sent")
    end
    stream.phase, stream.offset = "sending", offset
  end
  return nil
end

function Outgoing:report()
  for _, stream in ipairs(self.open) do
    self.cx:progress(stream, stream.offset, stream.id)
  end
end

-- Ending

---@private
---@param stream keystage.lite.Leaving
---@param why keystage.lite.Failure?
function Outgoing:finish(stream, why)
  for i, open in ipairs(self.open) do
    if open == stream then
      table.remove(self.open, i)
      break
    end
  end
  self:make_way(stream)
  self.streams[stream.id], self.count, self.held = nil, self.count - 1, self.held - #stream.data
  if stream.done then
    self.cx.notices:push({ done = stream.done, fields = { bytes = #stream.data }, failure = why })
  elseif why and why.code ~= "cancelled" and why.code ~= "closed" then
    self.cx:error(why)
  end
end

---@param id number
---@param why keystage.lite.Failure
---@param connection keystage.lite.Connection?
---@return boolean was_running
function Outgoing:abort(id, why, connection)
  local stream = self.streams[id]
  if not stream then
    return false
  end
  if connection and stream.phase ~= "waiting" then
    connection:write({ kind = wire.CANCEL, stream = stream.id })
  end
  self:finish(stream, why)
  return true
end

---Fails the streams that have stood still for too long, or, given a reason, all of them.
---@param connection keystage.lite.Connection?
---@param why keystage.lite.Failure?
function Outgoing:expire(connection, why)
  if not why and self.cx.now < self.next_expiry then
    return
  end
  local doomed = {}
  self.next_expiry = math.huge
  for id, stream in pairs(self.streams) do
    local expiry = math.max(self.last_moved, stream.since) + stream.header.timeout_ms / 1000
    if why or expiry <= self.cx.now then
      doomed[#doomed + 1] = id
    else
      self.next_expiry = math.min(self.next_expiry, expiry)
    end
  end
  table.sort(doomed)
  why = why or failure("timeout", "the stream made no progress for too long")
  for _, id in ipairs(doomed) do
    self:abort(id, why, connection)
  end
  if self.count == 0 then
    self.waiting, self.ready = {}, Queue.new()
  end
end

return Outgoing
