-- Numbers, names, checksums and text coding. All the arithmetic is exact in a double.

local byte, char, sub, concat, floor = string.byte, string.char, string.sub, table.concat, math.floor

---@class keystage.lite.bytes
local bytes = {}

bytes.WRAP = 4294967296
-- Seven bytes hold 49 bits.
bytes.MAX_VARINT = 7

-- Fields

---@param n number
---@return string
function bytes.u16(n)
  return char(n % 256, floor(n / 256))
end

---@param n number
---@return string
function bytes.u32(n)
  return char(n % 256, floor(n / 256) % 256, floor(n / 65536) % 256, floor(n / 16777216))
end

---@param n number
---@return string
function bytes.varint(n)
  return n < 128 and char(n) or char(n % 128 + 128) .. bytes.varint(floor(n / 128))
end

---@param flags number
---@param flag number A power of two.
---@return boolean
function bytes.has(flags, flag)
  return flags % (2 * flag) >= flag
end

local UTF8_SEQUENCES = {
  "[\194-\223][\128-\191]",
  "\224[\160-\191][\128-\191]",
  "[\225-\236\238\239][\128-\191][\128-\191]",
  "\237[\128-\159][\128-\191]",
  "\240[\144-\191][\128-\191][\128-\191]",
  "[\241-\243][\128-\191][\128-\191][\128-\191]",
  "\244[\128-\143][\128-\191][\128-\191]",
}

---Whether `text` is 1 to 255 bytes of UTF-8 with no NUL.
---@param text string
---@return boolean
function bytes.is_name(text)
  if #text == 0 or #text > 255 then
    return false
  end
  for _, sequence in ipairs(UTF8_SEQUENCES) do
    text = text:gsub(sequence, "?")
  end
  return not text:find("[^\1-\127]")
end

---Takes fields off a string. One that is missing or malformed reads as 0 or "", and sets `failed`.
---@class keystage.lite.Reader
---@field source string
---@field at integer The index of the next byte.
---@field failed boolean
local Reader = {}
Reader.__index = Reader

---@param source string
---@param at integer?
---@return keystage.lite.Reader
function bytes.reader(source, at)
  return setmetatable({ source = source, at = at or 1, failed = false }, Reader)
end

---@return integer
function Reader:left()
  return #self.source - self.at + 1
end

---@param length integer
---@return string
function Reader:take(length)
  if length > self:left() then
    self.failed = true
    return ""
  end
  self.at = self.at + length
  return sub(self.source, self.at - length, self.at - 1)
end

---@return string
function Reader:rest()
  return self:take(self:left())
end

---@return integer
function Reader:u8()
  if self:left() == 0 then
    self.failed = true
    return 0
  end
  self.at = self.at + 1
  return (byte(self.source, self.at - 1))
end

---@return integer
function Reader:u16()
  local low = self:u8()
  return low + self:u8() * 256
end

---@return integer
function Reader:u32()
  local low = self:u16()
  return low + self:u16() * 65536
end

---@return integer
function Reader:varint()
  local value, unit = 0, 1
  for _ = 1, bytes.MAX_VARINT do
    local digit = self:u8()
    value, unit = value + digit % 128 * unit, unit * 128
    if digit < 128 then
      return value
    end
  end
  self.failed = true
  return 0
end

---@return string
function Reader:name()
  local name = self:take(self:u8())
  self.failed = self.failed or not bytes.is_name(name)
  return name
end

-- Checksums

local PRIME = 4294967291
local CHECKSUM_BASE, HASH_BASE = 514229, 426389

---Folds the first `length` bytes of `data`, which are whole words, into `sum`.
---@param sum integer
---@param base integer
---@param data string
---@param length integer
---@return integer
local function absorb(sum, base, data, length)
  for i = 1, length, 4 do
    local a, b, c, d = byte(data, i, i + 3)
    sum = (sum * base + a + b * 256 + c * 65536 + d * 16777216) % PRIME
  end
  return sum
end

---@param sum integer
---@param base integer
---@param partial string The bytes after the last whole word.
---@param length integer
---@return integer
local function finish(sum, base, partial, length)
  return (absorb(sum, base, partial .. "\0\0\0", #partial) * base + length) % PRIME
end

---Guards one message.
---@param data string
---@return integer
function bytes.checksum(data)
  local whole = #data - #data % 4
  return finish(absorb(1, CHECKSUM_BASE, data, whole), CHECKSUM_BASE, sub(data, whole + 1), #data)
end

---Guards a whole stream.
---@class keystage.lite.Hash
---@field length integer How many bytes have gone in.
---@field private sum integer
---@field private partial string
local Hash = {}
Hash.__index = Hash

---@return keystage.lite.Hash
function bytes.hash()
  return setmetatable({ length = 0, sum = 1, partial = "" }, Hash)
end

---@param data string
function Hash:update(data)
  self.length = self.length + #data
  data = self.partial .. data
  local whole = #data - #data % 4
  self.sum, self.partial = absorb(self.sum, HASH_BASE, data, whole), sub(data, whole + 1)
end

---@return integer
function Hash:finish()
  return finish(self.sum, HASH_BASE, self.partial, self.length)
end

-- Base 85

local ALPHABET = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#"

---@type table<integer, integer>, table<integer, integer>
local SYMBOLS, DIGITS = {}, {}
for symbol = 0, 255 do
  -- Any group that has a stray byte comes out too big for a word.
  DIGITS[symbol] = bytes.WRAP
end
for digit = 0, 84 do
  SYMBOLS[digit] = byte(ALPHABET, digit + 1)
  DIGITS[SYMBOLS[digit]] = digit
end

---@param data string
---@return string
function bytes.to_text(data)
  local groups, padded = {}, data .. "\0\0\0"
  for group = 1, math.ceil(#data / 4) do
    local a, b, c, d = byte(padded, 4 * group - 3, 4 * group)
    local word = a * 16777216 + b * 65536 + c * 256 + d
    groups[group] = char(
      SYMBOLS[floor(word / 52200625)],
      SYMBOLS[floor(word / 614125) % 85],
      SYMBOLS[floor(word / 7225) % 85],
      SYMBOLS[floor(word / 85) % 85],
      SYMBOLS[word % 85]
    )
  end
  return sub(concat(groups), 1, #data + #groups)
end

---@param text string
---@return string?
function bytes.from_text(text)
  if #text % 5 == 1 then
    return nil
  end
  -- The highest digit makes up for what cutting the last group short rounded away.
  local words, padded = {}, text .. "###"
  for group = 1, math.ceil(#text / 5) do
    local a, b, c, d, e = byte(padded, 5 * group - 4, 5 * group)
    local word = (((DIGITS[a] * 85 + DIGITS[b]) * 85 + DIGITS[c]) * 85 + DIGITS[d]) * 85 + DIGITS[e]
    if word >= 4294967296 then
      return nil
    end
    words[group] =
      char(floor(word / 16777216), floor(word / 65536) % 256, floor(word / 256) % 256, word % 256)
  end
  return sub(concat(words), 1, #text - #words)
end

return bytes
