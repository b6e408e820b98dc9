-- Tells whether an entity is being posed: whether any tool has changed it since it was last played or keyed.

---@class keystage.gmod.poses
local poses = {}

-- An entity follows its physics objects a tick late, so it is read only after these seconds of rest.
local REST = 0.06
-- What physics may round away, in units or degrees.
local TOLERANCE = 0.005

---What each entity's modifiers read when it had come to rest.
---@type table<keystage.gmod.Puppet, table<string, any>>
local rested = setmetatable({}, { __mode = "k" })
---When each of the others is to be read.
---@type table<keystage.gmod.Puppet, number>
local resting = {}

---@param entity Entity
---@return table<string, any>
local function read(entity)
  local pose = {}
  for name, modifier in pairs(SMH.Modifiers) do
    local is_sound, value = pcall(modifier.Save, modifier, entity)
    pose[name] = is_sound and value or nil
  end
  return pose
end

---@param a any
---@param b any
---@return boolean
local function differs(a, b)
  local kind = type(a)
  if kind ~= type(b) then
    return true
  elseif kind == "number" then
    return math.abs(a - b) > TOLERANCE
  elseif kind == "Vector" or kind == "Angle" then
    return differs({ a:Unpack() }, { b:Unpack() })
  elseif kind ~= "table" then
    return a ~= b
  end
  for key, value in pairs(a) do
    if differs(value, b[key]) then
      return true
    end
  end
  return table.Count(a) ~= table.Count(b)
end

---The entity's present pose is nobody's unkeyed work.
---@param puppet keystage.gmod.Puppet
function poses.accept(puppet)
  rested[puppet], resting[puppet] = nil, CurTime() + REST
end

---@param puppet keystage.gmod.Puppet
---@return boolean
function poses.is_changed(puppet)
  return rested[puppet] ~= nil and differs(rested[puppet], read(puppet.entity))
end

---Some modifiers have been keyed. A change in those of other timelines is still unkeyed work.
---@param puppet keystage.gmod.Puppet
---@param keyed table<string, any>
---@return boolean is_whole Whether nothing is left to key.
function poses.accept_keyed(puppet, keyed)
  local pose = rested[puppet]
  if pose then
    for name, value in pairs(keyed) do
      pose[name] = value
    end
  end
  local is_whole = not poses.is_changed(puppet)
  if is_whole then
    poses.accept(puppet)
  end
  return is_whole
end

---Starts to watch an entity that has never been played or keyed here.
---@param puppet keystage.gmod.Puppet
function poses.watch(puppet)
  if not (rested[puppet] or resting[puppet]) then
    poses.accept(puppet)
  end
end

---@param deadline number
function poses.tick(deadline)
  local now = CurTime()
  for puppet, due in pairs(resting) do
    if now >= due then
      -- Nobody else can disturb a single player.
      resting[puppet] = nil
      rested[puppet] = IsValid(puppet.entity) and not game.SinglePlayer() and read(puppet.entity) or nil
      if SysTime() >= deadline then
        return
      end
    end
  end
end

return poses
