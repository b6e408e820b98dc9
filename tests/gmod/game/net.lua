-- The `net` library. A message is a list of typed fields, so a read that differs from its write is an error.

local MAX_BYTES, HEADER_BYTES = 65533, 3

local writing, reading, read_count
local pool = stand_in.config.pool or {}
stand_in.pool = pool
net = { Receivers = {} }

function util.AddNetworkString(name)
  pool[name:lower()] = pool[name:lower()] or table.Count(pool) + 1
end

function util.NetworkStringToID(name)
  return pool[name:lower()] or 0
end

function net.Receive(name, take)
  net.Receivers[name:lower()] = take
end

function net.Start(name)
  assert(pool[name:lower()], "the message name " .. name .. " is not pooled")
  assert(not writing, "a message was started before the last was sent")
  writing = { name = name:lower(), bits = 0, fields = {} }
end

local function write(kind, bits, value)
  assert(value ~= nil, "a " .. kind .. " must not be nil")
  writing.bits = writing.bits + bits
  table.insert(writing.fields, { kind, value })
end

local function read(kind, past_the_end)
  read_count = read_count + 1
  local field = reading.fields[read_count] or { kind, past_the_end }
  assert(field[1] == kind, ("%s: a %s is read where a %s was written"):format(reading.name, kind, field[1]))
  return field[2]
end

local FIXED = {
  Bool = { 1, false },
  Float = { 32, 0 },
  Double = { 64, 0 },
  Entity = { 13, NULL },
  Vector = { 69, Vector() },
  Angle = { 69, Angle() },
}

for kind, layout in pairs(FIXED) do
  net["Write" .. kind] = function(value)
    write(kind, layout[1], value)
  end
  net["Read" .. kind] = function()
    return read(kind, layout[2])
  end
end

function net.WriteUInt(number, bits)
  write("UInt" .. bits, bits, math.floor(number) % 2 ^ bits)
end

function net.ReadUInt(bits)
  return read("UInt" .. bits, 0)
end

function net.WriteInt(number, bits)
  write("Int" .. bits, bits, number)
end

function net.ReadInt(bits)
  return read("Int" .. bits, 0)
end

function net.WriteBit(flag)
  net.WriteUInt(flag and 1 or 0, 1)
end

function net.ReadBit()
  return net.ReadUInt(1)
end

function net.WriteString(text)
  text = text:match("^%Z*")
  write("String", 8 * #text + 8, text)
end

function net.ReadString()
  return read("String", "")
end

function net.WriteData(data, length)
  write("Data", 8 * (length or #data), data:sub(1, length))
end

function net.ReadData(length)
  local data = read("Data", "")
  return length <= #data and data:sub(1, length) or "\0"
end

function net.WriteColor(color)
  write("Color", 32, color)
end

function net.ReadColor()
  local color = read("Color", Color(0, 0, 0, 0))
  return Color(color.r, color.g, color.b, color.a)
end

function net.WriteTable(items)
  local text = stand_in.codec.encode(items)
  write("Table", 8 * #text, text)
end

function net.ReadTable()
  return (stand_in.codec.decode(read("Table", "{}")))
end

local function send(receivers)
  local name, bits, fields = writing.name, writing.bits, writing.fields
  local bytes = math.ceil(bits / 8) + HEADER_BYTES
  writing = nil
  assert(bytes <= MAX_BYTES, ("%s has %d bytes"):format(name, bytes))
  for _, ply in ipairs(receivers) do
    stand_in.post({
      kind = "net",
      name = name,
      bits = bits,
      fields = fields,
      bytes = bytes,
      to = ply:EntIndex(),
    })
  end
end

function net.Send(ply)
  send({ ply })
end

function net.Broadcast()
  send(player.GetAll())
end

function net.SendToServer()
  send({ NULL })
end

local KINDS = { string = "String", boolean = "Bool", table = "Table", Player = "Entity" }

-- Sends the server any message at all. Each field has its value's type, and `{ float = x }` is a float.
function stand_in.send_fields(name, fields)
  net.Start(name)
  for _, value in ipairs(fields) do
    if type(value) == "number" then
      net.WriteUInt(value, 32)
    elseif type(value) == "table" and value.float then
      net.WriteFloat(value.float)
    elseif type(value) == "table" and value.r then
      net.WriteColor(value)
    else
      net["Write" .. (KINDS[type(value)] or type(value))](value)
    end
  end
  net.SendToServer()
end

-- Those that read a message before its receiver does, by its name.
stand_in.taps = {}

function stand_in.receive(message, ply)
  for _, readers in ipairs({ stand_in.taps, net.Receivers }) do
    reading, read_count, writing = message, 0, nil
    if readers[message.name] then
      readers[message.name](message.bits, ply)
    end
  end
end
