-- Cases and assertions.

local harness = require("harness")

local t = {}

-- Garry's Mod's `require` returns nothing.
t.ks = require("keystage") or rawget(_G, "keystage")
t.in_game = harness.realm ~= nil

local cases, cleanups = {}, {}

function t.case(name, body)
  cases[#cases + 1] = { name = name, body = body }
end

-- Calls `cleanup` when the case ends, however it does.
function t.after(cleanup)
  cleanups[#cleanups + 1] = cleanup
end

function t.run(path)
  local wanted, ran, failed = harness.getenv("KEYSTAGE_CASE") or "", 0, 0
  assert(#cases > 0, "the file has no cases")
  for _, case in ipairs(cases) do
    if case.name:find(wanted, 1, true) then
      local passed, message = xpcall(case.body, debug.traceback)
      while #cleanups > 0 do
        local cleaned, problem = pcall(table.remove(cleanups))
        passed, message = passed and cleaned, message or problem
      end
      ran = ran + 1
      if not passed then
        failed = failed + 1
        harness.show(("FAILED %s\n%s\n\n"):format(case.name, tostring(message)))
      end
    end
  end
  if failed > 0 then
    error(("%s: %d of %d cases failed"):format(path, failed, ran), 0)
  end
  print(("%s: %d cases passed"):format(path, ran))
end

local function show(value, depth)
  if type(value) == "string" then
    return ("%q"):format(value:sub(1, 200))
  elseif type(value) == "number" then
    return ("%.17g"):format(value)
  elseif type(value) ~= "table" or getmetatable(value) or depth == 3 then
    return tostring(value)
  end
  local parts = {}
  for key, item in pairs(value) do
    parts[#parts + 1] = ("[%s] = %s"):format(show(key), show(item, (depth or 0) + 1))
  end
  table.sort(parts)
  return "{ " .. table.concat(parts, ", "):sub(1, 600) .. " }"
end

-- Where two values differ, if they do. NaN equals NaN, and -0 differs from 0.
function t.difference(a, b, path)
  path = path or "value"
  if type(a) == "table" and type(b) == "table" and not getmetatable(a) and not getmetatable(b) then
    for key, item in pairs(a) do
      local found = t.difference(item, b[key], ("%s[%s]"):format(path, show(key)))
      if found then
        return found
      end
    end
    for key, item in pairs(b) do
      if a[key] == nil then
        return ("%s[%s] is nil, not %s"):format(path, show(key), show(item))
      end
    end
  elseif (a ~= b and (a == a or b == b)) or (a == 0 and 1 / a ~= 1 / b) then
    return ("%s is %s, not %s"):format(path, show(a), show(b))
  end
end

function t.eq(actual, expected)
  local difference = t.difference(actual, expected)
  if difference then
    error(("%s\n  in %s"):format(difference, show(actual)), 2)
  end
end

function t.near(actual, expected, tolerance)
  if type(actual) ~= "number" or actual ~= actual or math.abs(actual - expected) > (tolerance or 1e-4) then
    error(("%s is not near %s"):format(show(actual), show(expected)), 2)
  end
end

function t.contains(text, part)
  if type(text) ~= "string" or not text:find(part, 1, true) then
    error(("%s does not contain %s"):format(show(text), show(part)), 2)
  end
end

-- `body` must raise a string that points into the test's file and contains `part`.
function t.raises(part, body)
  local passed, message = pcall(body)
  local file = debug.getinfo(body, "S").short_src
  if passed then
    error("nothing was raised", 2)
  elseif type(message) ~= "string" or not message:find(part, 1, true) or message:sub(1, #file) ~= file then
    error(("%s was raised, not %s in %s"):format(show(message), show(part), file), 2)
  end
end

-- The results must be a refusal with this code. Gives the message.
function t.refused(code, ...)
  local result, message, found = ...
  if select("#", ...) ~= 3 or result ~= nil or type(message) ~= "string" or found ~= code then
    error(
      ("%s, %s, %s is no refusal with the code %s"):format(show(result), show(message), show(found), code),
      2
    )
  end
  return message
end

return t
