-- Keystage's link and streams in pure Lua, for a host that has no binary module.
--
--   local lite = require("keystage.lite")        -- in Garry's Mod: include("keystage/lite.lua")
--   local client = lite.client{ send = function(bytes, reliable) ... end }
--
-- A client talks to a native server, or to one other lite client. docs/lite.md is the manual.

-- luacheck: read globals include AddCSLuaFile SysTime
local is_included = ... == nil and include ~= nil

---@param name string
---@return any
local function part(name)
  if is_included then
    return include("keystage/lite/" .. name .. ".lua")
  end
  return (require("keystage.lite." .. name))
end

-- Including this file on a Garry's Mod server also sends it to the players.
if is_included and AddCSLuaFile then
  AddCSLuaFile("keystage/lite.lua")
  for name in ("arguments bytes connection context incoming link outgoing queue wire"):gmatch("%S+") do
    AddCSLuaFile("keystage/lite/" .. name .. ".lua")
  end
end

local arguments = part("arguments") --[[@as keystage.lite.arguments]]
local bytes = part("bytes") --[[@as keystage.lite.bytes]]
local wire = part("wire") --[[@as keystage.lite.wire]]
local Context = part("context") --[[@as keystage.lite.Context]]
local Link = part("link") --[[@as keystage.lite.Link]]

local check, count, positive = arguments.check, arguments.count, arguments.positive

local MIB = 1048576
-- Reading stops at this part of the budget until sending has had its turn.
local READING_SHARE = 0.6

---@alias keystage.lite.Send fun(bytes: string, reliable: boolean): boolean?
---@alias keystage.lite.Done fun(result: { bytes: integer }?, message: string?, code: string?)

---@class keystage.lite.Options
---@field send keystage.lite.Send Sends one message. If it returns false, the next tick offers it again.
---@field max_message integer? The bytes in one message. 16384.
---@field bytes_per_second number? The rate, headers included. 48000.
---@field window integer? The bytes that may be on their way. 65536.
---@field text_safe boolean? Whether every byte sent must be printable ASCII.
---@field messages_per_tick integer? 256.
---@field max_unreliable integer? Has no effect: streams use only the reliable channel.
---@field timeout number? The seconds of silence that end a connection. 30.
---@field tick_budget number? The seconds after which `tick` starts no more work. 0.0005.
---@field max_stream integer? The bytes in one stream. 256 MiB.
---@field max_memory integer? The bytes in unfinished streams, in each direction. 512 MiB.
---@field max_pending integer? The outgoing streams that may be unfinished. 16384.

---The options with their defaults filled in.
---@class keystage.lite.Settings
---@field send keystage.lite.Send
---@field max_message integer
---@field bytes_per_second number
---@field window integer
---@field text_safe boolean
---@field messages_per_tick integer
---@field timeout number
---@field tick_budget number
---@field max_stream integer
---@field max_memory integer
---@field max_pending integer

---@class keystage.lite.StreamOptions
---@field timeout number? The seconds it may wait with nothing moving. Twice the client's `timeout`.
---@field pieces boolean? Whether the receiver gets it piece by piece instead of whole.
---@field to ("server"|"all")? With "all" it reaches every peer, this one included, if the server relays.

---@param ... string
---@return keystage.lite.Rule
local function one_of(...)
  local words = {}
  for _, word in ipairs({ ... }) do
    words[word] = true
  end
  local function holds(value)
    return words[value] == true
  end
  return { type = "string", wanted = 'one of "' .. table.concat({ ... }, '", "') .. '"', holds = holds }
end

---@param value number
---@return boolean
local function is_not_negative(value)
  return value >= 0
end

---@param value number
---@return boolean
local function is_finite(value)
  return value - value == 0
end

local CLIENT_OPTIONS = {
  send = { type = "function", required = true },
  max_message = count(wire.MIN_MESSAGE, 16384),
  bytes_per_second = positive(48000),
  window = count(wire.MIN_WINDOW, 65536),
  text_safe = { type = "boolean" },
  messages_per_tick = count(1, 256),
  max_unreliable = count(0, 0),
  timeout = positive(30),
  tick_budget = { type = "number", wanted = "0 or more", holds = is_not_negative, default = 0.0005 },
  max_stream = count(0, 256 * MIB),
  max_memory = count(0, 512 * MIB),
  max_pending = count(0, 16384),
}
local STREAM_OPTIONS = { timeout = positive(), pieces = { type = "boolean" }, to = one_of("server", "all") }

local EVENT = one_of("stream", "progress", "error")
EVENT.required = true
local CHANNEL =
  { type = "string", required = true, wanted = "1 to 255 bytes of UTF-8 with no NUL", holds = bytes.is_name }
local NUMBER, STRING = { type = "number", required = true }, { type = "string", required = true }
local FINITE = { type = "number", required = true, wanted = "finite", holds = is_finite }
local FUNCTION, TABLE = { type = "function", required = true }, { type = "table", required = true }
local MAYBE_FUNCTION, MAYBE_TABLE = { type = "function" }, { type = "table" }

local CLOSED = wire.failure("closed", "the session is closed")

---@class keystage.lite.Client
---@field package cx keystage.lite.Context
---@field package link keystage.lite.Link
---@field package listeners table<string, function[]>
---@field package clock fun(): number
---@field package is_ticking boolean
---@field package is_closed boolean
local Client = {}
Client.__index = Client

---@param call string
---@param self any
local function check_self(call, self)
  if getmetatable(self) ~= Client then
    error(("%s: self must be a client: write client:%s(...)"):format(call, call), 3)
  end
end

---@param failure keystage.lite.Failure
---@return nil
---@return string message
---@return string code
local function refusal(failure)
  return nil, failure.message, failure.code
end

-- Calling the host

---What a callback raises becomes an `error` event, or is printed if no listener can take it.
---@param self keystage.lite.Client
---@param what string
---@param succeeded boolean
---@param result any
---@return any result False if the callback raised.
local function outcome(self, what, succeeded, result)
  if succeeded then
    return result
  end
  local message = ("the %s callback raised an error: %s"):format(what, tostring(result))
  if self.listeners.error and what ~= "error" then
    self.cx:error(wire.failure("misuse", message))
  else
    print("keystage: " .. message)
  end
  return false
end

---Runs one event or completion.
---@param self keystage.lite.Client
---@return boolean worked
local function notify(self)
  ---@type keystage.lite.Notice?
  local notice = self.cx.notices:pop()
  if not notice then
    return false
  elseif notice.failure then
    outcome(self, "done", pcall(notice.done, refusal(notice.failure)))
  elseif notice.done then
    outcome(self, "done", pcall(notice.done, notice.fields))
  else
    local event = notice.fields.event
    local listeners = self.listeners[event] or {}
    for i = 1, #listeners do
      outcome(self, event, pcall(listeners[i], notice.fields))
    end
  end
  return true
end

---@param self keystage.lite.Client
---@param message string
---@return boolean taken
local function offer(self, message)
  return outcome(self, "send", pcall(self.cx.options.send, message, true)) ~= false
end

---@param self keystage.lite.Client
---@return boolean worked
local function read(self)
  return notify(self) or (not self.is_closed and self.link:step())
end

---@param self keystage.lite.Client
---@return boolean worked
local function transmit(self)
  local message = not self.is_closed and self.link:poll_transmit()
  if message and not offer(self, message) then
    self.link:unsend(message)
  end
  return type(message) == "string"
end

---Takes at least one step, so that any budget makes progress.
---@param self keystage.lite.Client
---@param step fun(self: keystage.lite.Client): boolean
---@param deadline number
---@return boolean finished
local function work(self, step, deadline)
  while step(self) do
    if self.clock() >= deadline then
      return false
    end
  end
  return true
end

---@param self keystage.lite.Client
---@param now number
local function run_tick(self, now)
  local start, budget, link = self.clock(), self.cx.options.tick_budget, self.link
  if self.is_closed then
    work(self, notify, math.huge)
    return
  end
  link:begin_tick(now)
  local has_read_all = work(self, read, start + budget * READING_SHARE)
  work(self, transmit, start + budget)
  if not has_read_all and self.clock() < start + budget then
    work(self, read, start + budget)
  end
  link.incoming:report()
  link.outgoing:report()
  if self.clock() < start + budget then
    work(self, notify, start + budget)
  end
end

---@param self keystage.lite.Client
local function shut_down(self)
  local goodbye = self.link:close()
  if goodbye then
    offer(self, goodbye)
  end
end

-- The client

---Reads what has arrived, runs callbacks and sends, for as long as `tick_budget` allows.
---After `close`, it runs the callbacks that are left.
---@param now number The host's time in seconds. It may jump or stand still.
---@return true? ok
---@return string? message
---@return string? code
function Client:tick(now)
  check_self("tick", self)
  check("tick", "now", now, FINITE)
  if self.is_ticking then
    return refusal(wire.failure("busy", "tick cannot run inside a callback"))
  end
  local was_closed = self.is_closed
  self.is_ticking = true
  -- Callbacks are guarded, but Lua may run out of memory, and that must not leave the client busy for good.
  local succeeded, problem = pcall(run_tick, self, now)
  self.is_ticking = false
  if self.is_closed then
    shut_down(self)
  end
  if not succeeded then
    error(problem, 0)
  elseif was_closed then
    return refusal(CLOSED)
  end
  return true
end

---Adds a listener, which gets one table.
---@param event "stream"|"progress"|"error"
---@param fn fun(event: table)
function Client:on(event, fn)
  check_self("on", self)
  check("on", "event", event, EVENT)
  check("on", "fn", fn, FUNCTION)
  self.listeners[event] = self.listeners[event] or {}
  table.insert(self.listeners[event], fn)
end

---Removes a listener.
---@param event "stream"|"progress"|"error"
---@param fn fun(event: table)
function Client:off(event, fn)
  check_self("off", self)
  check("off", "event", event, EVENT)
  check("off", "fn", fn, FUNCTION)
  -- A new list, since an event may be going through the old one.
  local kept = {}
  for _, listener in ipairs(self.listeners[event] or {}) do
    kept[#kept + 1] = listener ~= fn and listener or nil
  end
  self.listeners[event] = kept[1] and kept
end

---Queues a message from the other side. One that is refused counts as lost.
---@param message string
---@return true? ok
---@return string? message
---@return string? code
function Client:receive(message)
  check_self("receive", self)
  check("receive", "bytes", message, STRING)
  local failure = self:state() == "closed" and CLOSED or self.link:receive(message)
  if failure then
    return refusal(failure)
  end
  return true
end

---Sends bytes on a named channel, after the channel's earlier streams. They wait for the link if need be.
---@param channel string
---@param data string
---@param opts keystage.lite.StreamOptions?
---@param done keystage.lite.Done? Runs once the receiver has verified the stream, or it has failed.
---@return integer? stream
---@return string? message
---@return string? code
function Client:stream(channel, data, opts, done)
  check_self("stream", self)
  check("stream", "channel", channel, CHANNEL)
  check("stream", "bytes", data, STRING)
  check("stream", "opts", opts, MAYBE_TABLE)
  check("stream", "done", done, MAYBE_FUNCTION)
  local options = arguments.options("stream", opts or {}, STREAM_OPTIONS)
  local failure = self.is_closed and CLOSED or self.link.ended or self.link.outgoing:check_room(#data)
  if failure then
    return refusal(failure)
  end
  local timeout = options.timeout or (2 * self.cx.options.timeout)
  local header = {
    channel = channel,
    total = #data,
    timeout_ms = math.ceil(math.min(timeout * 1000.0, bytes.WRAP - 1)),
    pieces = options.pieces == true,
    to_all = options.to == "all",
  }
  return self.link.outgoing:push(header, data, done)
end

---Stops a stream, whose `done` gets the code `cancelled`.
---@param stream integer
---@return true? ok
---@return string? message
---@return string? code
function Client:cancel(stream)
  check_self("cancel", self)
  check("cancel", "stream", stream, NUMBER)
  local why = wire.failure("cancelled", "the stream was cancelled")
  if self.is_closed then
    return refusal(CLOSED)
  elseif not self.link.outgoing:abort(stream, why, self.link.connection) then
    return refusal(wire.failure("not_found", "there is no such stream, or it has ended"))
  end
  return true
end

---A client that the server has turned down is closed too.
---@return "connecting"|"live"|"closed"
function Client:state()
  check_self("state", self)
  if self.is_closed or self.link.ended then
    return "closed"
  end
  return self.link.connection and "live" or "connecting"
end

---Says goodbye. Unfinished streams end with the code `closed` in a later tick.
---@return true
function Client:close()
  check_self("close", self)
  self.is_closed = true
  if not self.is_ticking then
    shut_down(self)
  end
  return true
end

---@class keystage.lite
local lite = {}

---@param options keystage.lite.Options
---@return keystage.lite.Client
function lite.client(options)
  check("client", "options", options, TABLE)
  local settings = arguments.options("client", options, CLIENT_OPTIONS) --[[@as keystage.lite.Settings]]
  -- Arithmetic must stay exact, and what is in flight well below half of a counter's range.
  settings.bytes_per_second = math.min(settings.bytes_per_second, 1e12)
  settings.window = math.min(settings.window, 256 * MIB)
  local cx = Context.new(settings)
  return setmetatable({
    cx = cx,
    link = Link.new(cx),
    listeners = {},
    clock = is_included and SysTime or os.clock,
    is_ticking = false,
    is_closed = false,
  }, Client)
end

return lite
