-- Carries values between Lua states, as Lua source.

local codec = {}

local function write(value)
  local kind = type(value)
  if kind == "string" then
    return ("%q"):format(value)
  elseif kind == "number" then
    return value ~= value and "0/0" or ("%.17g"):format(value):gsub("inf", "1/0")
  elseif kind == "Vector" or kind == "Angle" then
    return ("%s(%.9g,%.9g,%.9g)"):format(kind, value:Unpack())
  elseif kind == "Entity" or kind == "Player" then
    return ("Entity(%d)"):format(value:EntIndex())
  elseif kind ~= "table" then
    return tostring(value)
  end
  local parts = {}
  for key, item in pairs(value) do
    parts[#parts + 1] = "[" .. write(key) .. "]=" .. write(item)
  end
  return "{" .. table.concat(parts, ",") .. "}"
end

function codec.encode(...)
  local parts = {}
  for i = 1, select("#", ...) do
    parts[i] = write((select(i, ...)))
  end
  return table.concat(parts, ",")
end

function codec.decode(text)
  return assert(loadstring("return " .. text))()
end

return codec
