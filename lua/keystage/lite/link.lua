-- The link to one peer: how connections begin and end, and the way of messages in and out.

-- luacheck: read globals include
local wire = ... and require("keystage.lite.wire") or include("keystage/lite/wire.lua")
local Queue = ... and require("keystage.lite.queue") or include("keystage/lite/queue.lua")
local Connection = ... and require("keystage.lite.connection") or include("keystage/lite/connection.lua")
local Incoming = ... and require("keystage.lite.incoming") or include("keystage/lite/incoming.lua")
local Outgoing = ... and require("keystage.lite.outgoing") or include("keystage/lite/outgoing.lua")

local failure, floor, max, min = wire.failure, math.floor, math.max, math.min

-- No message is longer in either direction, whatever the host's cap, which bounds the work of one step.
local LARGEST = 2048
-- What a queued message costs beyond its bytes, and what the inbox holds beyond four windows.
local INBOX_ENTRY, INBOX_SLACK = 32, 65536
-- A peer that lets this many bytes of answers pile up is not reading them.
local MAX_UNSENT_ANSWERS = 262144
-- The seconds between hellos, which double from the first to the last.
local FIRST_REDIAL, LAST_REDIAL = 0.25, 1
local BYE_OVERHEAD = 13
-- An idle link saves up this many seconds of the rate, or one tick's worth if that is more.
local BURST_SECONDS = 0.05
-- A packet holds about this many seconds of the rate, but no fewer bytes than this, lest headers take it all.
local PACKET_SECONDS, SMALLEST_PACKET = 0.04, 512

---@class keystage.lite.Link
---@field connection keystage.lite.Connection? Nil while it dials.
---@field ended keystage.lite.Failure? Why it will never dial again.
---@field incoming keystage.lite.Incoming
---@field outgoing keystage.lite.Outgoing
---@field private cx keystage.lite.Context
---@field private profile keystage.lite.Profile
---@field private nonce integer The dialing end's number for the current attempt.
---@field private cookie integer What this end's hellos echo.
---@field private next_cookie integer What another lite client's hello must echo, which an old one cannot do.
---@field private next_hello number
---@field private redial number
---@field private farewell string The text of a goodbye so far.
---@field private old_tag integer? The previous connection's, whose stragglers are no fault.
---@field private last_heard number
---@field private inbox keystage.lite.Queue
---@field private inbox_cost integer
---@field private handshakes keystage.lite.Queue The handshake's messages to send.
---@field private refused string? The message that the host would not take.
---@field private balance number A packet may go while this is positive, and leaves a debt.
---@field private messages_left number
local Link = {}
Link.__index = Link

---@param cx keystage.lite.Context
---@return keystage.lite.Link
function Link.new(cx)
  local options = cx.options
  options.max_message = min(options.max_message, LARGEST)
  local self = setmetatable({
    incoming = Incoming.new(cx),
    outgoing = Outgoing.new(cx),
    cx = cx,
    profile = {
      instance = cx:nonce(),
      lite = true,
      window = options.window,
      largest = LARGEST,
      keepalive_ms = floor(max(10, min(options.timeout * 125, 1000))),
    },
    next_cookie = cx:nonce(),
    last_heard = 0,
    inbox = Queue.new(),
    inbox_cost = 0,
    handshakes = Queue.new(),
    balance = options.bytes_per_second * BURST_SECONDS,
    messages_left = 0,
  }, Link)
  self:dial()
  return self
end

---@param host_time number
function Link:begin_tick(host_time)
  local cx, options = self.cx, self.cx.options
  local elapsed, rate = cx:advance(host_time), options.bytes_per_second
  self.balance = min(self.balance + rate * elapsed, rate * max(elapsed, BURST_SECONDS))
  self.messages_left = options.messages_per_tick
  -- A message that is still queued may be the sign of life.
  if self.connection and cx.now - self.last_heard >= options.timeout and self.inbox.length == 0 then
    self:go_down(
      failure("timeout", ("nothing came from the other side for %g seconds"):format(options.timeout))
    )
  end
  if self.connection then
    self.connection:begin_tick(elapsed)
    if self.connection.remote_full then
      self.incoming.last_moved, self.outgoing.last_moved = cx.now, cx.now
    end
  end
  self.outgoing:expire(self.connection)
  self.incoming:expire(self.connection)
end

-- Beginning and ending

---@private
function Link:dial()
  self.nonce, self.cookie, self.farewell = self.cx:nonce(), 0, ""
  self.next_hello, self.redial = self.cx.now, FIRST_REDIAL
end

---@private
---@param tag_in integer
---@param tag_out integer
---@param remote keystage.lite.Profile
function Link:go_up(tag_in, tag_out, remote)
  local connection = Connection.new(tag_in, tag_out, remote, self.cx.options)
  self.connection, self.last_heard, self.farewell = connection, self.cx.now, ""
  self.incoming:connect(remote.instance)
  self.outgoing:resume(connection)
end

---@private
---@param why keystage.lite.Failure
---@param fatal boolean?
function Link:go_down(why, fatal)
  self.old_tag = self.connection and self.connection.tag_in or self.old_tag
  self.connection, self.handshakes, self.refused = nil, Queue.new(), nil
  if why.code ~= "closed" then
    self.cx:error(why)
  end
  if fatal then
    self.ended, self.inbox, self.inbox_cost = why, Queue.new(), 0
    self.incoming = Incoming.new(self.cx)
    self.outgoing:expire(nil, why)
  else
    self:dial()
  end
end

---@private
---@param packet keystage.lite.Packet
function Link:queue_handshake(packet)
  self.handshakes:push(wire.seal(packet, 0, self.cx.options.text_safe))
end

---@private
---@param nonce integer
---@param why keystage.lite.Failure
---@param fatal boolean
function Link:queue_bye(nonce, why, fatal)
  local text, options = why.message, self.cx.options
  local room = wire.capacity(options.max_message, options.text_safe) - BYE_OVERHEAD
  for offset = 0, #text - 1, room do
    local part = text:sub(offset + 1, offset + room)
    self:queue_handshake({
      kind = wire.BYE,
      nonce = nonce,
      fatal = fatal,
      code = why.code,
      total = #text,
      offset = offset,
      body = part,
    })
  end
end

---Ends it all.
---@return string? goodbye
function Link:close()
  if self.ended then
    return nil
  end
  -- Another lite client goes back to dialing, as it does when a server closes.
  local fatal = not (self.connection and self.connection.remote.lite)
  self:go_down(failure("closed", "the session is closed"), true)
  self:queue_bye(self.nonce, failure("disconnected", "the client has closed"), fatal)
  return self.handshakes:pop()
end

---@private
---@param packet keystage.lite.Packet
function Link:handle_handshake(packet)
  local kind, connection = packet.kind, self.connection
  if kind == wire.HELLO then
    self:handle_hello(packet)
  elseif kind == wire.STRANGER then
    if connection and packet.unknown_tag == connection.tag_out then
      self:go_down(failure("disconnected", "the other side has forgotten the connection"))
    end
  elseif packet.nonce ~= self.nonce then
    return
  elseif kind == wire.BYE then
    if packet.offset == #self.farewell then
      self.farewell = self.farewell .. packet.body
    end
    if #self.farewell >= packet.total then
      self:go_down(failure(packet.code, self.farewell:sub(1, packet.total)), packet.fatal)
    end
  elseif connection then
    return
  elseif kind == wire.WELCOME then
    self:go_up(self.nonce, packet.cookie, packet.profile)
  elseif packet.cookie ~= self.cookie then
    self.cookie, self.next_hello = packet.cookie, self.cx.now
  end
end

---Two lite clients both dial, and the one with the greater instance answers as a server would.
---@private
---@param hello keystage.lite.Packet
function Link:handle_hello(hello)
  local remote, is_quiet = hello.profile, self.handshakes.length == 0
  if not remote then
    local text = ("the other side speaks link version %d and this one version %d"):format(
      hello.version,
      wire.VERSION
    )
    self.cx:fault(failure("version", text))
    return
  elseif not remote.lite then
    self.cx:fault(failure("denied", "a native client needs a native server"))
    return
  end
  local answers, is_proven = self.profile.instance > remote.instance, hello.cookie == self.next_cookie
  if is_proven then
    self.next_cookie = self.cx:nonce()
    if self.connection then
      self:go_down(failure("disconnected", "the other side has connected again"))
    end
    if answers then
      self.nonce, self.handshakes = hello.nonce, Queue.new()
      self:go_up(hello.cookie, hello.nonce, remote)
    end
  end
  local connection = self.connection
  if not (is_proven or is_quiet) then
    return
  elseif connection and hello.nonce == self.nonce and not connection:is_confirmed() then
    self:queue_handshake({
      kind = wire.WELCOME,
      nonce = hello.nonce,
      cookie = connection.tag_in,
      profile = self.profile,
    })
  elseif connection or answers then
    self:queue_handshake({ kind = wire.CHALLENGE, nonce = hello.nonce, cookie = self.next_cookie })
  end
end

-- Receiving

---Queues a message. One that is refused counts as lost.
---@param message string
---@return keystage.lite.Failure?
function Link:receive(message)
  local cost = self.inbox_cost + #message + INBOX_ENTRY
  if #message > LARGEST then
    return failure("limit", ("no message to a lite peer is longer than %d bytes"):format(LARGEST))
  elseif cost > 4 * self.cx.options.window + INBOX_SLACK then
    return failure("busy", "the peer has sent far more than its window")
  end
  self.inbox:push(message)
  self.inbox_cost = cost
  return nil
end

---Reads one record or one message.
---@return boolean worked
function Link:step()
  local record, why
  if self.connection then
    record, why = self.connection:read()
  end
  if record then
    why = self:handle_record(record, self.connection)
  elseif not why then
    if self.inbox.length == 0 then
      return false
    end
    why = self:read_message(self.inbox:pop())
  end
  if why then
    -- The checksum was good, so this is no accident that sending again would mend.
    local nonce = self.nonce
    self:go_down(why)
    self:queue_bye(nonce, why, false)
  end
  return true
end

---@private
---@param message string
---@return keystage.lite.Failure?
function Link:read_message(message)
  self.inbox_cost = self.inbox_cost - #message - INBOX_ENTRY
  local connection, packet, tag = self.connection, wire.open(message)
  if not packet then
    self.cx:fault(failure("damaged", "a message is damaged or is not Keystage's"))
  elseif packet.kind ~= wire.FLOW and packet.kind ~= wire.DATAGRAM then
    self:handle_handshake(packet)
  elseif connection and tag ~= connection.tag_in and tag ~= self.old_tag then
    self.cx:fault(failure("damaged", "a message fails its checksum"))
  elseif connection and tag == connection.tag_in and packet.kind == wire.FLOW then
    local advanced, why = connection:handle(packet, #message)
    self.last_heard = self.cx.now
    if advanced then
      self.incoming.last_moved = self.cx.now
    end
    return why
  end
  return nil
end

---@private
---@param record keystage.lite.Record
---@param connection keystage.lite.Connection
---@return keystage.lite.Failure?
function Link:handle_record(record, connection)
  if record.kind >= wire.HAVE then
    return self.outgoing:handle(record, connection.remote)
  end
  self.incoming.last_moved = self.cx.now
  local answer = self.incoming:handle(record)
  if answer then
    if connection.unsent >= MAX_UNSENT_ANSWERS then
      return failure("limit", "the peer asks more than it reads")
    end
    connection:write(answer)
  end
  return nil
end

-- Sending

---The next message for the host to send.
---@return string?
function Link:poll_transmit()
  if self.ended or self.messages_left < 1 then
    return nil
  end
  local message = self.refused
  if message then
    -- Its bytes were paid for when it was first offered.
    self.refused = nil
  else
    message = self:poll_handshake() or self:poll_flow()
    self.balance = self.balance - (message and #message or 0)
  end
  self.messages_left = self.messages_left - (message and 1 or 0)
  return message
end

---Takes back the latest message. Nothing more goes until the next tick offers it again.
---@param message string
function Link:unsend(message)
  self.refused, self.messages_left = message, 0
end

---@private
---@return string?
function Link:poll_handshake()
  local cx, message = self.cx, self.handshakes:pop()
  if self.connection then
    return message and self.connection:charge(#message) and message or nil
  elseif message or cx.now < self.next_hello then
    return message
  end
  self.next_hello = cx.now + min(self.redial, cx.options.timeout / 4)
  self.redial = min(2 * self.redial, LAST_REDIAL)
  local hello = { kind = wire.HELLO, nonce = self.nonce, cookie = self.cookie, profile = self.profile }
  return wire.seal(hello, 0, cx.options.text_safe)
end

---@private
---@return string?
function Link:poll_flow()
  local connection, size = self.connection, nil
  if not connection then
    return nil
  elseif self.balance > 0 then
    local paced = max(self.cx.options.bytes_per_second * PACKET_SECONDS, SMALLEST_PACKET, self.balance)
    size = floor(min(connection.largest, paced))
    self.outgoing:fill(connection, size)
  end
  local unsent, message = connection.unsent, connection:poll(size)
  if connection.unsent < unsent then
    self.outgoing.last_moved = self.cx.now
  end
  return message
end

return Link
