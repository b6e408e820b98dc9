-- Packets and stream records, as docs/wire-link.md lays them out.

-- luacheck: read globals include
local bytes = ... and require("keystage.lite.bytes") or include("keystage/lite/bytes.lua")

local char, has, u16, u32, varint = string.char, bytes.has, bytes.u16, bytes.u32, bytes.varint

---@class keystage.lite.wire
local wire = {}

wire.VERSION = 1
wire.MIN_MESSAGE, wire.MIN_WINDOW = 64, 256
-- The streams that a sender may have open and unanswered.
wire.MAX_OPEN = 64

wire.HELLO, wire.WELCOME, wire.CHALLENGE, wire.BYE = 0x80, 0x81, 0x82, 0x83
wire.STRANGER, wire.DATAGRAM, wire.FLOW = 0x84, 0x85, 0x90
local HAS_SEGMENT, HAS_ACK, FULL, ASK = 1, 2, 4, 8

wire.OPEN, wire.DATA, wire.END, wire.CANCEL, wire.HAVE, wire.DONE, wire.REFUSE = 0, 1, 2, 3, 4, 5, 6
local RESUME, PIECES, TO_ALL, SYSTEM, HAS_ORIGIN = 1, 2, 4, 8, 16

-- Failures

---@class keystage.lite.Failure
---@field code string
---@field message string

local CODE_LIST = [[misuse internal closed denied not_found exists limit busy stale conflict empty bad_name
  no_disk too_soon quota disk_full read_only io locked damaged format version disconnected rejected
  different_scene timeout cancelled]]

---@type string[], table<string, integer>
local CODES, CODE_NUMBERS = {}, {}
for code in CODE_LIST:gmatch("%S+") do
  CODE_NUMBERS[code] = #CODES
  CODES[#CODES + 1] = code
end

---@param code string
---@param message string
---@return keystage.lite.Failure
function wire.failure(code, message)
  return { code = code, message = message }
end

---A code from a later version reads as `disconnected`.
---@param reader keystage.lite.Reader
---@return string
local function read_code(reader)
  return CODES[reader:u8() + 1] or "disconnected"
end

-- Packets

---What one end tells the other about itself.
---@class keystage.lite.Profile
---@field instance integer
---@field lite boolean
---@field window integer
---@field largest integer
---@field keepalive_ms integer

---A packet has only the fields of its kind. A hello of another version has no `cookie` or `profile`.
---@class keystage.lite.Packet
---@field kind integer
---@field version integer?
---@field nonce integer?
---@field cookie integer?
---@field profile keystage.lite.Profile?
---@field fatal boolean?
---@field code string?
---@field total integer?
---@field offset integer?
---@field unknown_tag integer?
---@field position integer?
---@field seen integer?
---@field expected integer?
---@field full boolean?
---@field ask boolean?
---@field sequence integer?
---@field body string? A segment's body, a datagram or a part of a goodbye's text.

---@param profile keystage.lite.Profile
---@return string
local function write_profile(profile)
  local limits = u32(profile.window) .. u16(profile.largest) .. u16(profile.keepalive_ms)
  return u32(profile.instance) .. char(profile.lite and 1 or 0) .. limits
end

---@param reader keystage.lite.Reader
---@return keystage.lite.Profile
local function read_profile(reader)
  local instance = reader:u32()
  local lite = has(reader:u8(), 1)
  local window = math.max(reader:u32(), wire.MIN_WINDOW)
  local largest = math.max(reader:u16(), wire.MIN_MESSAGE)
  local keepalive_ms = math.max(reader:u16(), 10)
  return { instance = instance, lite = lite, window = window, largest = largest, keepalive_ms = keepalive_ms }
end

---@param p keystage.lite.Packet Any kind but the two that only a native peer sends: stranger and datagram.
---@return string
local function write_packet(p)
  if p.kind == wire.FLOW then
    local flags = (p.body and HAS_SEGMENT or 0) + (p.seen and HAS_ACK or 0) + (p.ask and ASK or 0)
    local ack = p.seen and u32(p.seen) .. u32(p.expected) or ""
    return char(p.kind + flags) .. u32(p.position) .. ack .. (p.body and u32(p.sequence) .. p.body or "")
  elseif p.kind == wire.BYE then
    local fields = char(p.fatal and 1 or 0, CODE_NUMBERS[p.code], p.total, p.offset)
    return char(p.kind) .. u32(p.nonce) .. fields .. p.body
  end
  local start = p.kind == wire.HELLO and char(p.kind, wire.VERSION) or char(p.kind)
  return start .. u32(p.nonce) .. u32(p.cookie) .. (p.profile and write_profile(p.profile) or "")
end

---@param r keystage.lite.Reader
---@return keystage.lite.Packet?
local function read_packet(r)
  local kind = r:u8()
  ---@type keystage.lite.Packet
  local p = { kind = kind }
  if kind - kind % 16 == wire.FLOW then
    p.kind, p.position, p.ask = wire.FLOW, r:u32(), has(kind, ASK)
    if has(kind, HAS_ACK) then
      p.seen, p.expected, p.full = r:u32(), r:u32(), has(kind, FULL)
    end
    if has(kind, HAS_SEGMENT) then
      p.sequence, p.body = r:u32(), r:rest()
    end
  elseif kind == wire.HELLO then
    p.version, p.nonce = r:u8(), r:u32()
    if p.version == wire.VERSION then
      p.cookie, p.profile = r:u32(), read_profile(r)
    end
  elseif kind == wire.WELCOME then
    p.nonce, p.cookie, p.profile = r:u32(), r:u32(), read_profile(r)
  elseif kind == wire.CHALLENGE then
    p.nonce, p.cookie = r:u32(), r:u32()
  elseif kind == wire.BYE then
    p.nonce, p.fatal, p.code, p.total, p.offset = r:u32(), r:u8() ~= 0, read_code(r), r:u8(), r:u8()
    p.body = r:rest()
  elseif kind == wire.STRANGER then
    p.unknown_tag = r:u32()
  elseif kind == wire.DATAGRAM then
    p.body = r:rest()
  else
    return nil
  end
  return not r.failed and p or nil
end

---The message for the host. `tag` names the connection, and is 0 in the handshake.
---@param packet keystage.lite.Packet
---@param tag integer
---@param text_safe boolean
---@return string
function wire.seal(packet, tag, text_safe)
  local body = write_packet(packet)
  local message = body .. u32((bytes.checksum(body) + tag) % bytes.WRAP)
  return text_safe and bytes.to_text(message) or message
end

---Reads a message and recovers its tag. Damage shows as no packet, or as a tag that nobody knows.
---@param message string
---@return keystage.lite.Packet? packet
---@return integer? tag
function wire.open(message)
  local binary = (message:byte() or 0) >= 128 and message or bytes.from_text(message)
  if not binary or #binary < 4 then
    return nil
  end
  local body = binary:sub(1, -5)
  local tag = (bytes.reader(binary, #body + 1):u32() - bytes.checksum(body)) % bytes.WRAP
  local packet = read_packet(bytes.reader(body))
  if packet and (tag == 0 or packet.kind == wire.FLOW or packet.kind == wire.DATAGRAM) then
    return packet, tag
  end
  return nil
end

---The binary bytes that fit in a message of `size`.
---@param size integer
---@param text_safe boolean
---@return integer
function wire.capacity(size, text_safe)
  return text_safe and math.floor(size * 4 / 5) or size
end

---The size of the message that holds `length` binary bytes.
---@param length integer
---@param text_safe boolean
---@return integer
function wire.sealed_length(length, text_safe)
  return text_safe and length + math.ceil(length / 4) or length
end

-- Records

---What a receiver is told about a stream.
---@class keystage.lite.Header
---@field channel string? Nil for a system channel, which a lite peer refuses.
---@field origin string?
---@field total integer
---@field timeout_ms integer
---@field pieces boolean
---@field to_all boolean

---A record has only the fields of its kind.
---@class keystage.lite.Record
---@field kind integer
---@field stream integer
---@field header keystage.lite.Header?
---@field resume boolean?
---@field data string?
---@field hash integer?
---@field offset integer?
---@field failure keystage.lite.Failure?

---@param record keystage.lite.Record
---@return string
function wire.write_record(record)
  local start, header, failure = char(record.kind) .. varint(record.stream), record.header, record.failure
  if header then
    local flags = (record.resume and RESUME or 0)
      + (header.pieces and PIECES or 0)
      + (header.to_all and TO_ALL or 0)
    local sizes = varint(header.total) .. varint(header.timeout_ms)
    return start .. char(flags) .. sizes .. char(#header.channel) .. header.channel
  elseif failure then
    return start .. char(CODE_NUMBERS[failure.code]) .. failure.message
  end
  return start
    .. (record.data or record.hash and u32(record.hash) or record.offset and varint(record.offset) or "")
end

---@param r keystage.lite.Reader
---@param flags integer
---@return keystage.lite.Header
local function read_header(r, flags)
  local total, timeout_ms = r:varint(), r:varint()
  ---@type keystage.lite.Header
  local header =
    { total = total, timeout_ms = timeout_ms, pieces = has(flags, PIECES), to_all = has(flags, TO_ALL) }
  if has(flags, SYSTEM) then
    r:u8()
  else
    header.channel = r:name()
  end
  header.origin = has(flags, HAS_ORIGIN) and r:name() or nil
  return header
end

---@param item string
---@return keystage.lite.Record?
function wire.read_record(item)
  local r = bytes.reader(item)
  local kind, stream = r:u8(), r:varint()
  ---@type keystage.lite.Record
  local record = { kind = kind, stream = stream }
  if kind == wire.OPEN then
    local flags = r:u8()
    record.resume, record.header = has(flags, RESUME), read_header(r, flags)
  elseif kind == wire.DATA then
    record.data = r:rest()
  elseif kind == wire.END then
    record.hash = r:u32()
  elseif kind == wire.HAVE then
    record.offset = r:varint()
  elseif kind == wire.REFUSE then
    record.failure = wire.failure(read_code(r), r:rest())
  end
  return kind <= wire.REFUSE and not r.failed and record or nil
end

return wire
