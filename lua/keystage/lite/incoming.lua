-- The streams that are arriving.

-- luacheck: read globals include
local bytes = ... and require("keystage.lite.bytes") or include("keystage/lite/bytes.lua")
local wire = ... and require("keystage.lite.wire") or include("keystage/lite/wire.lua")

local concat, failure = table.concat, wire.failure

-- Arriving bytes are joined whenever this many have gathered, into a piece to hand over or a chunk to keep.
local PIECE, CHUNK = 16384, 65536
-- Shorter parts are merged at once, lest a sender of single bytes cost a table slot for each.
local SHORT_PART = 256
-- The verdicts kept in case a connection ends before the sender has heard them.
local VERDICTS = 4 * wire.MAX_OPEN
-- How the names of Keystage's own channels start. A client trusts that what comes on one is the server's.
local RESERVED = "keystage/"

---@class keystage.lite.Arriving
---@field id integer
---@field header keystage.lite.Header
---@field hash keystage.lite.Hash
---@field chunks string[]
---@field parts string[] What has come since the last chunk or piece.
---@field gathered integer The bytes in `parts`.
---@field dormant boolean Opened on an earlier connection, and not asked about on this one.
---@field reported integer?

---Methods that return a record want it sent back.
---@class keystage.lite.Incoming
---@field last_moved number Setting it restarts every stream's time-out.
---@field private cx keystage.lite.Context
---@field private instance integer? Whose numbers the streams bear.
---@field private streams keystage.lite.Arriving[]
---@field private verdicts keystage.lite.Record[] A ring.
---@field private judged integer
local Incoming = {}
Incoming.__index = Incoming

---@param cx keystage.lite.Context
---@return keystage.lite.Incoming
function Incoming.new(cx)
  return setmetatable({ last_moved = 0, cx = cx, streams = {}, verdicts = {}, judged = 0 }, Incoming)
end

---Keeps the streams of the peer that connects, to be resumed, and drops those of any other.
---@param instance integer
function Incoming:connect(instance)
  for i = #self.streams, 1, -1 do
    self.streams[i].dormant = true
    if instance ~= self.instance then
      self:abandon(i)
    end
  end
  if instance ~= self.instance then
    self.instance, self.verdicts, self.judged = instance, {}, 0
  end
end

function Incoming:report()
  for _, stream in ipairs(self.streams) do
    self.cx:progress(stream, stream.hash.length)
  end
end

---Drops the streams that have stood still for too long.
---@param connection keystage.lite.Connection?
function Incoming:expire(connection)
  local idle, longest = self.cx.now - self.last_moved, 4 * self.cx.options.timeout
  for i = #self.streams, 1, -1 do
    if idle >= math.min(longest, self.streams[i].header.timeout_ms / 1000) then
      local why = failure("timeout", "an incoming stream made no progress for too long")
      local id = table.remove(self.streams, i).id
      self.cx:fault(why)
      if connection then
        connection:write({ kind = wire.REFUSE, stream = id, failure = why })
      end
    end
  end
end

---@param record keystage.lite.Record An open, data, end or cancel.
---@return keystage.lite.Record?
function Incoming:handle(record)
  if record.header then
    return self:open(record.stream, record.header, record.resume == true)
  end
  for i, stream in ipairs(self.streams) do
    if stream.id == record.stream then
      if record.kind == wire.CANCEL then
        return self:abandon(i)
      elseif record.data and #record.data <= stream.header.total - stream.hash.length then
        return self:append(stream, record.data)
      end
      table.remove(self.streams, i)
      return self:finish(stream, record.hash)
    end
  end
  return nil
end

---@param a keystage.lite.Header
---@param b keystage.lite.Header
---@return boolean
local function is_same(a, b)
  return a.channel == b.channel and a.origin == b.origin and a.total == b.total and a.pieces == b.pieces
end

---@private
---@param id integer
---@param header keystage.lite.Header
---@param resume boolean
---@return keystage.lite.Record?
function Incoming:open(id, header, resume)
  if resume then
    for _, verdict in ipairs(self.verdicts) do
      if verdict.stream == id then
        return verdict
      end
    end
  end
  for i = #self.streams, 1, -1 do
    local stream = self.streams[i]
    if resume and stream.id == id and is_same(stream.header, header) then
      stream.dormant = false
      return { kind = wire.HAVE, stream = id, offset = stream.hash.length }
    elseif stream.id == id or (stream.dormant and not resume) then
      -- A sender resumes all that it still wants before it opens anything new.
      self:abandon(i)
    end
  end
  local refusal = self:check_room(header)
  if refusal then
    return self:judge(id, refusal)
  end
  self.streams[#self.streams + 1] =
    { id = id, header = header, hash = bytes.hash(), chunks = {}, parts = {}, gathered = 0, dormant = false }
  return resume and { kind = wire.HAVE, stream = id, offset = 0 } or nil
end

---@private
---@param header keystage.lite.Header
---@return keystage.lite.Failure?
function Incoming:check_room(header)
  local promised = header.pieces and 0 or header.total
  for _, stream in ipairs(self.streams) do
    promised = promised + (stream.header.pieces and 0 or stream.header.total)
  end
  if not header.channel then
    return failure("denied", "a lite peer has no system channels")
  elseif (header.to_all or header.origin) and header.channel:sub(1, #RESERVED) == RESERVED then
    return failure("denied", ("channels that start with %s are never relayed"):format(RESERVED))
  elseif header.total > self.cx.options.max_stream then
    return failure("limit", ("%.0f bytes is over the receiver's max_stream"):format(header.total))
  elseif #self.streams >= 2 * wire.MAX_OPEN then
    return failure("busy", "the receiver has too many streams open")
  elseif promised > self.cx.options.max_memory then
    return failure("limit", "the stream needs more than the receiver's max_memory leaves")
  end
  return nil
end

---@private
---@param stream keystage.lite.Arriving
---@param data string
function Incoming:append(stream, data)
  local header, hash, parts = stream.header, stream.hash, stream.parts
  hash:update(data)
  stream.gathered = stream.gathered + #data
  if #parts > 0 and #parts[#parts] < SHORT_PART then
    parts[#parts] = parts[#parts] .. data
  else
    parts[#parts + 1] = data
  end
  -- The last piece waits for the hash, so that whoever has it has a verified whole.
  if stream.gathered >= (header.pieces and PIECE or CHUNK) and hash.length < header.total then
    if header.pieces then
      self.cx:deliver(header, concat(parts), hash.length - stream.gathered)
    else
      stream.chunks[#stream.chunks + 1] = concat(parts)
    end
    stream.parts, stream.gathered = {}, 0
  end
end

---@private
---@param stream keystage.lite.Arriving
---@param hash integer? Nil if the stream ran past its size.
---@return keystage.lite.Record
function Incoming:finish(stream, hash)
  local header = stream.header
  if stream.hash.length ~= header.total or stream.hash:finish() ~= hash then
    local why = failure("damaged", "the stream does not match its size and hash")
    self.cx:fault(why)
    return self:judge(stream.id, why)
  end
  stream.chunks[#stream.chunks + 1] = concat(stream.parts)
  local data = concat(stream.chunks)
  self.cx:progress(stream, header.total)
  self.cx:deliver(header, data, header.total - #data)
  return self:judge(stream.id)
end

---Drops a stream, and tells a host that has seen pieces of it.
---@private
---@param index integer
function Incoming:abandon(index)
  local stream = table.remove(self.streams, index)
  if stream.header.pieces and stream.hash.length > stream.gathered then
    self.cx:fault(failure("cancelled", "the sender gave up a stream that was partly delivered"))
  end
end

---@private
---@param id integer
---@param why keystage.lite.Failure?
---@return keystage.lite.Record
function Incoming:judge(id, why)
  local verdict = { kind = why and wire.REFUSE or wire.DONE, stream = id, failure = why }
  self.verdicts[self.judged % VERDICTS + 1], self.judged = verdict, self.judged + 1
  return verdict
end

return Incoming
