-- Reads a Stop Motion Helper file without Keystage's help, to check its importer against.

local ks = require("t").ks

local function convert(text)
  local x, y, z = text:match("^%[(%S+) (%S+) (%S+)%]$")
  if x then
    return ks.vector(tonumber(x), tonumber(y), tonumber(z))
  end
  x, y, z = text:match("^{(%S+) (%S+) (%S+)}$")
  return x and ks.angle(tonumber(x), tonumber(y), tonumber(z)) or text
end

local WORDS = { ["true"] = true, ["false"] = false }

-- Gives the value at `at` and the place after it. Takes no escapes in strings.
local function parse(text, at)
  local first, after = text:match("^[%s,:]*(.)()", at)
  if first == '"' then
    local content, rest = text:match('^([^"\\]*)"()', after)
    return convert(content), rest
  elseif first ~= "{" and first ~= "[" then
    local word, rest = text:match("^([^,%]}%s]+)()", after - 1)
    return tonumber(word) or WORDS[word], rest
  end
  local result = {}
  at = after
  while not text:match("^%s*[%]}]", at) do
    local key = #result + 1
    if first == "{" then
      key, at = parse(text, at)
    end
    result[tonumber(key) or key], at = parse(text, at)
  end
  return result, text:match("^%s*.()", at)
end

return function(text)
  return (parse(text, 1))
end
