-- SMH's keyframe ids. One stands for all of an entity's keys at one frame, and follows them when they move.

---@class keystage.gmod.markers
local markers = {}

---@type table<integer, keystage.gmod.Puppet>
local puppets = {}
---@type table<integer, integer>
local frames = {}

---@param puppet keystage.gmod.Puppet
---@param frame integer
---@return integer
function markers.at(puppet, frame)
  local id = puppet.markers[frame]
  if not id then
    id = SMH.KeyframeData.NextKeyframeId
    SMH.KeyframeData.NextKeyframeId = id + 1
    puppet.markers[frame], puppets[id], frames[id] = id, puppet, frame
  end
  return id
end

---@param id integer
---@return keystage.gmod.Puppet?
---@return integer frame
function markers.find(id)
  return puppets[id], frames[id]
end

---Gives nothing until the mirror has caught up with the marker.
---@param id integer
---@return keystage.gmod.Keyframe?
function markers.keyframe(id)
  local keyframe = puppets[id] and puppets[id].frames[frames[id]]
  return keyframe and keyframe.ID == id and keyframe or nil
end

---@param puppet keystage.gmod.Puppet
---@param frame integer
function markers.release(puppet, frame)
  local id = puppet.markers[frame]
  if id then
    puppet.markers[frame], puppets[id], frames[id] = nil, nil, nil
  end
end

---Whether a keyframe has no modifier outside a set. A keyframe that is missing has none.
---@param keyframe keystage.gmod.Keyframe?
---@param modifiers table<string, any>
---@return boolean
local function is_within(keyframe, modifiers)
  for name in pairs(keyframe and keyframe.Modifiers or {}) do
    if modifiers[name] == nil then
      return false
    end
  end
  return true
end

---Has markers follow a move of some tracks, each displacing the one where it lands. A player on another
---timeline may be holding a marker, so one that stands for keys which stay is neither moved nor displaced.
---@param puppet keystage.gmod.Puppet
---@param from integer[]
---@param to integer[]
---@param tracks string[]
function markers.move(puppet, from, to, tracks)
  local is_moved, is_emptied, ids = table.Flip(tracks), {}, {}
  for _, frame in ipairs(from) do
    is_emptied[frame] = is_within(puppet.frames[frame], is_moved)
  end
  for i, frame in ipairs(from) do
    local source, target = puppet.frames[frame], not is_emptied[to[i]] and puppet.frames[to[i]] or nil
    if is_emptied[frame] and is_within(target, source and source.Modifiers or is_moved) then
      ids[i] = markers.at(puppet, frame)
      markers.release(puppet, frame)
    end
  end
  for i, id in pairs(ids) do
    markers.release(puppet, to[i])
    puppet.markers[to[i]], puppets[id], frames[id] = id, puppet, to[i]
  end
end

return markers
