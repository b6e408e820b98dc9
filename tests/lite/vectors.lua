-- The vectors in tests/vectors/, which the native link passes too.

local bytes = require("keystage.lite.bytes")
local t = require("support")
local wire = require("keystage.lite.wire")

local FLAGS =
  { lite = true, fatal = true, ask = true, full = true, resume = true, pieces = true, to_all = true }

local function parse(name, word)
  if name == "text" or name == "code" then
    return word
  elseif name == "kind" then
    return wire[word:upper()]
  elseif FLAGS[name] then
    return word == "1"
  end
  return word:sub(1, 1) == "x" and t.from_hex(word) or tonumber(word)
end

-- Moves some fields to a table of their own, if there are any.
local function take(fields, names)
  local taken = {}
  for name in names:gmatch("%S+") do
    taken[name], fields[name] = fields[name], nil
  end
  return next(taken) and taken or nil
end

local checks = {}

function checks.sums(v)
  t.eq(bytes.checksum(v.bytes), v.checksum)
  for cut = 0, #v.bytes do
    local hash = bytes.hash()
    hash:update(v.bytes:sub(1, cut))
    hash:update(v.bytes:sub(cut + 1))
    t.eq(hash:finish(), v.hash)
  end
end

function checks.text(v)
  t.eq({ bytes.to_text(v.bytes), bytes.from_text(v.text) }, { v.text, v.bytes })
end

function checks.varint(v)
  t.eq({ bytes.varint(v.value), bytes.reader(v.bytes):varint() }, { v.bytes, v.value })
end

function checks.packet(packet)
  local v = take(packet, "tag bytes text")
  packet.profile = take(packet, "instance lite window largest keepalive_ms")
  t.eq({ wire.open(v.bytes) }, { packet, v.tag })
  t.eq({ wire.open(v.text) }, { packet, v.tag })
  local is_native_only = packet.kind == wire.STRANGER or packet.kind == wire.DATAGRAM or packet.full
  if not is_native_only and (packet.version or wire.VERSION) == wire.VERSION then
    t.eq({ wire.seal(packet, v.tag, false), wire.seal(packet, v.tag, true) }, { v.bytes, v.text })
  end
end

function checks.record(record)
  local v, is_native_only = take(record, "bytes"), record.origin or take(record, "system")
  record.header, record.failure =
    take(record, "channel origin total timeout_ms pieces to_all"), take(record, "code message")
  t.eq(wire.read_record(v.bytes), record)
  if not is_native_only then
    t.eq(wire.write_record(record), v.bytes)
  end
end

local readers = { bad_text = bytes.from_text, bad_packet = wire.open, bad_record = wire.read_record }
for kind, read in pairs(readers) do
  checks[kind] = function(v)
    t.eq(read(v.bytes), nil)
  end
end

t.case("every vector passes", function()
  local seen = {}
  for line in io.lines("tests/vectors/link-v1.txt") do
    local kind, fields = line:match("^[%l_]+"), {}
    if kind then
      for name, word in line:gmatch(" ([%l_]+)=(%S+)") do
        fields[name] = parse(name, word)
      end
      local passed, message = pcall(checks[kind], fields)
      assert(passed, ("%s\n  in %s"):format(tostring(message), line))
      seen[kind] = checks[kind]
    end
  end
  t.eq(seen, checks)
end)
