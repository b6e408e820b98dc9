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

---Markers move together, and each displaces the one where it lands.
---@param puppet keystage.gmod.Puppet
---@param from integer[]
---@param to integer[]
function markers.move(puppet, from, to)
  local ids = {}
  for i, frame in ipairs(from) do
    ids[i] = markers.at(puppet, frame)
    markers.release(puppet, frame)
  end
  for i, id in ipairs(ids) do
    markers.release(puppet, to[i])
    puppet.markers[to[i]], puppets[id], frames[id] = id, puppet, to[i]
  end
end

return markers
