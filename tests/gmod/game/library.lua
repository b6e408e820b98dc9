-- The game's additions to Lua's libraries.

for name, kind in pairs({ table = "table", string = "string", number = "number", bool = "boolean" }) do
  _G["is" .. name] = function(value)
    return type(value) == kind
  end
end

function isfunction(value)
  return type(value) == "function"
end

function tobool(value)
  return not (not value or value == 0 or value == "0" or value == "false")
end

function IsValid(object)
  return object and object.IsValid and object:IsValid() or false
end

function Either(condition, yes, no)
  if condition then
    return yes
  end
  return no
end

Format = string.format

local COLOR = stand_in.metatable("Color")
COLOR.__index = COLOR

function COLOR:SetUnpacked(r, g, b, a)
  self.r, self.g, self.b, self.a = r, g, b, a
end

function Color(r, g, b, a)
  return setmetatable({ r = r, g = g, b = b, a = a or 255 }, COLOR)
end

function table.Copy(source, copies)
  if not source then
    return nil
  end
  stand_in.count("table.Copy")
  local copy = setmetatable({}, debug.getmetatable(source))
  copies = copies or {}
  copies[source] = copy
  for key, value in pairs(source) do
    copy[key] = istable(value) and (copies[value] or table.Copy(value, copies)) or value
  end
  return copy
end

function table.Count(items)
  local count = 0
  for _ in pairs(items) do
    count = count + 1
  end
  return count
end

function table.GetKeys(items)
  local keys = {}
  for key in pairs(items) do
    keys[#keys + 1] = key
  end
  return keys
end

function table.Merge(items, more)
  for key, value in pairs(more) do
    items[key] = value
  end
  return items
end

function table.Empty(items)
  for key in pairs(items) do
    items[key] = nil
  end
end

function table.Flip(items)
  local flipped = {}
  for key, value in pairs(items) do
    flipped[value] = key
  end
  return flipped
end

function table.KeyFromValue(items, wanted)
  for key, value in pairs(items) do
    if value == wanted then
      return key
    end
  end
end

function table.HasValue(items, wanted)
  return table.KeyFromValue(items, wanted) ~= nil
end

function table.RemoveByValue(list, wanted)
  local at = table.KeyFromValue(list, wanted)
  return at and table.remove(list, at) and at or false
end

function string.Explode(separator, text)
  local parts, at = {}, 1
  repeat
    local first, last = text:find(separator, at, true)
    parts[#parts + 1], at = text:sub(at, first and first - 1), last and last + 1
  until not first
  return parts
end

function string.Split(text, separator)
  return string.Explode(separator, text)
end

function string.TrimRight(text, letter)
  return (text:gsub((letter and letter:gsub("%p", "%%%0") or "%s") .. "+$", ""))
end

function math.Round(number)
  return math.floor(number + 0.5)
end

function math.Clamp(number, low, high)
  return math.min(math.max(number, low), high)
end

function math.EaseInOut(t, a, b)
  if t == 0 or t == 1 or a + b == 0 then
    return t
  elseif a + b > 1 then
    a, b = a / (a + b), b / (a + b)
  end
  local k = 1 / (2 - a - b)
  return t < a and k * t * t / a or t < 1 - b and k * (2 * t - a) or 1 - k * (1 - t) ^ 2 / b
end

utf8 = {}

-- Replaces each sequence that is too short or too long for its first byte.
function utf8.force(text)
  return (
    text:gsub("[\128-\255][\128-\191]*", function(letter)
      local lead = letter:byte()
      local length = lead >= 0xf0 and 4 or lead >= 0xe0 and 3 or lead >= 0xc2 and 2
      return #letter ~= length and "\239\191\189" or nil
    end)
  )
end
