-- What the parts of one client share: its settings, its time and the calls that the host is owed.

-- luacheck: read globals include
local bytes = ... and require("keystage.lite.bytes") or include("keystage/lite/bytes.lua")
local Queue = ... and require("keystage.lite.queue") or include("keystage/lite/queue.lua")

-- A gap between two ticks that is longer than this, and than the gap before, counts as the longer of those.
local LONGEST_SURPRISE = 0.25
local FAULT_INTERVAL = 1

---An event for its listeners, or the end of a stream for its `done`.
---@class keystage.lite.Notice
---@field fields table The event, or the result.
---@field done keystage.lite.Done?
---@field failure keystage.lite.Failure?

---@class keystage.lite.Context
---@field options keystage.lite.Settings
---@field now number The link's own time, which neither jumps nor runs backwards.
---@field notices keystage.lite.Queue
---@field private host_time number?
---@field private last_gap number
---@field private next_fault number
---@field private random integer
local Context = {}
Context.__index = Context

local contexts_made = 0

---@param options keystage.lite.Settings
---@return keystage.lite.Context
function Context.new(options)
  contexts_made = contexts_made + 1
  -- Whatever tells this client from earlier ones, leaving the host's `math.random` alone.
  local seed = table.concat({ contexts_made, os.time(), os.clock(), tostring(options) }, " ")
  return setmetatable({
    options = options,
    now = 0,
    notices = Queue.new(),
    last_gap = 0,
    next_fault = 0,
    random = bytes.checksum(seed),
  }, Context)
end

---@param host_time number
---@return number elapsed
function Context:advance(host_time)
  local gap = host_time - (self.host_time or host_time)
  self.host_time = host_time
  if not (gap > 0 and gap < math.huge) then
    return 0
  end
  local elapsed = math.min(gap, math.max(self.last_gap, LONGEST_SURPRISE), self.options.timeout / 4)
  self.now, self.last_gap = self.now + elapsed, gap
  return elapsed
end

---A fresh number that is never 0.
---@return integer
function Context:nonce()
  self.random = (self.random * 69069 + 1) % bytes.WRAP
  return math.max(self.random, 1)
end

---@param event string
---@param fields table
function Context:emit(event, fields)
  fields.event = event
  self.notices:push({ fields = fields })
end

---@param failure keystage.lite.Failure
function Context:error(failure)
  self:emit("error", { code = failure.code, message = failure.message })
end

---An error that a peer can cause at will, and so is reported at most once a second.
---@param failure keystage.lite.Failure
function Context:fault(failure)
  if self.now >= self.next_fault then
    self.next_fault = self.now + FAULT_INTERVAL
    self:error(failure)
  end
end

---Reports how far a stream has got, if that is news.
---@param stream keystage.lite.Arriving|keystage.lite.Leaving
---@param done integer
---@param id integer? The number that the host knows it by, if it is outgoing.
function Context:progress(stream, done, id)
  if stream.reported ~= done then
    local header = stream.header
    stream.reported = done
    self:emit(
      "progress",
      { what = "stream", request = id, channel = header.channel, done = done, total = header.total }
    )
  end
end

---Hands over a stream, or the piece of it that starts at `offset`.
---@param header keystage.lite.Header
---@param data string
---@param offset integer
function Context:deliver(header, data, offset)
  self:emit(
    "stream",
    { from = header.origin, channel = header.channel, data = data, offset = offset, total = header.total }
  )
end

return Context
