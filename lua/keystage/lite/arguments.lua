-- Checks what a script passes. Misuse raises an error that points at the script and names the argument.

---@class keystage.lite.arguments
local arguments = {}

---A type, and what else must hold of a value, in words and as a test.
---@class keystage.lite.Rule
---@field type string
---@field wanted string?
---@field holds (fun(value: any): boolean)?
---@field required boolean?
---@field default any

---@param least integer
---@param default integer
---@return keystage.lite.Rule
function arguments.count(least, default)
  local function holds(value)
    return value >= least and (value == math.huge or value % 1 == 0)
  end
  local wanted = "a whole number of at least " .. least
  return { type = "number", wanted = wanted, holds = holds, default = default }
end

---@param default number?
---@return keystage.lite.Rule
function arguments.positive(default)
  local function holds(value)
    return value > 0
  end
  return { type = "number", wanted = "above 0", holds = holds, default = default }
end

---@param name string
---@param value any
---@param rule keystage.lite.Rule
---@return string?
local function complaint(name, value, rule)
  if value == nil and not rule.required then
    return nil
  elseif type(value) ~= rule.type then
    return ("%s must be a %s, got %s"):format(name, rule.type, type(value))
  elseif rule.holds and not rule.holds(value) then
    return ("%s must be %s"):format(name, rule.wanted)
  end
  return nil
end

---@param call string
---@param name string
---@param value any
---@param rule keystage.lite.Rule
function arguments.check(call, name, value, rule)
  local problem = complaint(name, value, rule)
  if problem then
    error(call .. ": " .. problem, 3)
  end
end

---A copy of the options with their defaults filled in.
---@param call string
---@param given table
---@param rules table<string, keystage.lite.Rule>
---@return table
function arguments.options(call, given, rules)
  local options = {}
  for name in pairs(given) do
    if not rules[name] then
      error(("%s: unknown option %q"):format(call, tostring(name)), 3)
    end
  end
  for name, rule in pairs(rules) do
    local problem = complaint(name, given[name], rule)
    if problem then
      error(call .. ": " .. problem, 3)
    end
    options[name] = given[name] == nil and rule.default or given[name]
  end
  return options
end

return arguments
