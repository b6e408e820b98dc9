-- Keeps the values of whole skeletons out of Lua until SMH poses with them.
--
-- LuaJIT's collector visits every Vector and Angle in one step that it cannot split, and a ragdoll's pose has
-- hundreds. With a few thousand poses in SMH's tables, that step alone would drop frames. So a keyframe holds
-- a stub, which is swapped for the value on its way into a modifier, and can be indexed like the value.

local server = assert(Keystage.server)

---@class keystage.gmod.skeletons
local skeletons = {}

local TRACKS = {
  bones = true,
  physbones = true,
  bodytemplate = true,
  childphysics = true,
  lowerbody = true,
  rootphysics = true,
  upperbody = true,
}

-- A modifier's methods that take values, and the place of each value among their arguments.
local METHODS = { Load = { 3 }, LoadBetween = { 3, 4 }, LoadGhost = { 4 }, LoadGhostBetween = { 4, 5 } }

local STUB = {}

---The values in use, by stub. The collector takes the rest.
---@type table<table, any>
local fetched = setmetatable({}, { __mode = "kv" })
---@type table<table, true>
local is_wrapped = setmetatable({}, { __mode = "k" })

---What to put in a keyframe for one of the session's keys.
---@param id integer
---@param track string
---@param frame integer
---@return any
function skeletons.hold(id, track, frame)
  if TRACKS[track] then
    -- Plain fields survive the deep copies that SMH's ghosts make.
    return setmetatable({ stub_id = id, stub_track = track, stub_frame = frame }, STUB)
  end
  return (server:get_key(id, track, frame))
end

---The value that a keyframe holds. A key that has just gone gives its track's value there, if there is one.
---@param held any
---@return any
function skeletons.value(held)
  if getmetatable(held) ~= STUB then
    return held
  end
  local value = fetched[held] or server:sample(held.stub_id, held.stub_track, held.stub_frame)
  fetched[held] = value
  return value
end

function STUB.__index(stub, key)
  local value = skeletons.value(stub)
  return type(value) == "table" and value[key] or nil
end

---@param method function
---@param places integer[]
---@return function
local function wrap(method, places)
  return function(...)
    local arguments = { ... }
    for _, place in ipairs(places) do
      arguments[place] = skeletons.value(arguments[place])
      if arguments[place] == nil then
        return
      end
    end
    return method(unpack(arguments, 1, select("#", ...)))
  end
end

---Has SMH's modifiers take stubs. PEAK makes its modifiers afresh at any time, so this runs on every tick.
function skeletons.wrap_modifiers()
  for track in pairs(TRACKS) do
    local modifier = SMH.Modifiers[track]
    if modifier and not is_wrapped[modifier] then
      is_wrapped[modifier] = true
      for name, places in pairs(METHODS) do
        modifier[name] = modifier[name] and wrap(modifier[name], places)
      end
    end
  end
end

return skeletons
