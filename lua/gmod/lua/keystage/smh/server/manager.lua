-- Puts the session behind SMH's keyframe manager, and behind the messages that edit markers.

local channels = Keystage.import("smh.channels") --[[@as keystage.gmod.channels]]
local notices = Keystage.import("host.server.notices") --[[@as keystage.gmod.notices]]
local roster = Keystage.import("host.server.roster") --[[@as keystage.gmod.roster]]
local throttle = Keystage.import("host.server.throttle") --[[@as keystage.gmod.throttle]]
local cast = Keystage.import("smh.server.cast") --[[@as keystage.gmod.cast]]
local claims = Keystage.import("smh.server.claims") --[[@as keystage.gmod.claims]]
local edits = Keystage.import("smh.server.edits") --[[@as keystage.gmod.edits]]
local flavour = Keystage.import("smh.server.flavour") --[[@as keystage.gmod.flavour]]
local markers = Keystage.import("smh.server.markers") --[[@as keystage.gmod.markers]]
local messages = Keystage.import("smh.server.messages") --[[@as keystage.gmod.messages]]
local mirror = Keystage.import("smh.server.mirror") --[[@as keystage.gmod.mirror]]
local names = Keystage.import("smh.server.names") --[[@as keystage.gmod.names]]
local pastes = Keystage.import("smh.server.pastes") --[[@as keystage.gmod.pastes]]
local skeletons = Keystage.import("smh.server.skeletons") --[[@as keystage.gmod.skeletons]]
local steps = Keystage.import("smh.server.steps") --[[@as keystage.gmod.steps]]
local timeline = Keystage.import("smh.server.timeline") --[[@as keystage.gmod.timeline]]
local world = Keystage.import("smh.server.world") --[[@as keystage.gmod.world]]

---@class keystage.gmod.manager
local manager = {}

-- The markers in one move or copy.
local MAX_MARKERS = 10000

---A move or a copy arrives in several messages, and then one that says to make it.
---@class keystage.gmod.Request
---@field ids integer[]
---@field wishes any[]
---@field timeline integer
---@field is_spoilt boolean?

---@param name string
---@param read_wish fun(): any
---@param make fun(member: keystage.gmod.Member, ids: integer[], wishes: any[], timeline: integer)
local function take_in_parts(name, read_wish, make)
  ---@type table<Player, keystage.gmod.Request>
  local requests = {}

  -- Not through `messages.take`: a part that is dropped must spoil the whole.
  net.Receive(SMH.MessageTypes[name], function(bits, ply)
    local request, count = requests[ply] or { ids = {}, wishes = {} }, messages.read_number()
    local member = throttle.admit(ply)
    requests[ply] = request
    request.is_spoilt = request.is_spoilt
      or not member
      or count > math.min(bits / 64, MAX_MARKERS - #request.ids)
      or not throttle.charge(member, count)
    if not request.is_spoilt then
      for i = #request.ids + 1, #request.ids + count do
        request.ids[i], request.wishes[i] = messages.read_number(), read_wish()
      end
      request.timeline = messages.read_number()
    end
  end)

  net.Receive(SMH.MessageTypes[name .. "Execute"], function(_, ply)
    local request, member = requests[ply], roster.members[ply]
    requests[ply] = nil
    if request and member and request.is_spoilt then
      notices.refuse(member, ("at most %d markers can change at once"):format(MAX_MARKERS))
      timeline.refresh(member)
    elseif request and member then
      make(member, request.ids, request.wishes, request.timeline)
    end
  end)

  hook.Add("PlayerDisconnected", "Keystage" .. name, function(ply)
    requests[ply] = nil
  end)
end

---@return table
local function read_change()
  local field = net.ReadString()
  return { [field] = field == "Frame" and messages.read_number() or net.ReadFloat() }
end

---SMH's own reply would put markers on the timeline behind the adapter's back, so there is none.
---@param member keystage.gmod.Member
local function on_record(member)
  local entities = messages.read_list(messages.MAX_ENTITIES, net.ReadEntity)
  if not entities then
    return notices.refuse(
      member,
      ("at most %d entities can be recorded at once"):format(messages.MAX_ENTITIES)
    )
  end
  local frame, index = messages.read_number(), messages.read_number()
  if
    throttle.charge(member, edits.POSE_COST * #entities) and edits.record(member, entities, frame, index)[1]
  then
    flavour.mark_path(member.ply, frame)
  end
end

-- The gestures that a player's SMH sends as many requests.
local GESTURES =
  { delete = "the deletion of several keys", smoothing = "the smoothing", stretch = "the stretch" }

---Not rationed, since a step must end even when its requests were too many.
---@param ply Player
local function on_gesture(_, ply)
  local member, label = roster.members[ply], GESTURES[net.ReadString()]
  if member then
    steps.close(member, GESTURES)
  end
  if member and label then
    steps.open(member, GESTURES, label)
  end
end

local function take_messages()
  util.AddNetworkString(channels.GESTURE)
  net.Receive(channels.GESTURE, on_gesture)
  messages.take("CreateKeyframe", on_record)
  take_in_parts("UpdateKeyframe", read_change, edits.update)
  take_in_parts("CopyKeyframe", messages.read_number, edits.copy)
  messages.take("DeleteKeyframe", function(member, bits)
    local count, index = messages.read_number(), messages.read_number()
    local ids = messages.read_list(bits / 32, messages.read_number, count)
    if ids then
      edits.delete(member, ids, index)
    end
  end)
  messages.take("RequestWorldData", function(member)
    local puppet = cast.by_entity[member.ply]
    local value = puppet and world.value(puppet.frames[messages.read_number()]) or {}
    messages.reply(member, "RequestWorldDataResponse", function()
      for _, field in ipairs({ "Console", "Push", "Release" }) do
        net.WriteString((value[field] or ""):sub(1, 16000))
      end
    end)
  end)
end

---Replaces a function of SMH's that takes a player first.
---@param owner table
---@param name string
---@param body fun(member: keystage.gmod.Member, ...): any
---@param otherwise any What it gives when `body` gives nothing, or cannot run.
local function replace(owner, name, body, otherwise)
  owner[name] = function(ply, ...)
    local member = throttle.admit(ply)
    return member and body(member, ...) or otherwise
  end
end

---@param member keystage.gmod.Member
---@param entity Entity
---@param name string
---@return string?
local function rename(member, entity, name)
  local puppet = cast.by_entity[entity]
  if puppet and name ~= puppet.name and notices.attempt(member, "can", "manage", puppet.id) then
    claims.vacate(name)
    steps.make(member, "the renaming of " .. puppet.name, function()
      notices.attempt(member, "rename", puppet.id, name)
    end)
    cast.review(puppet)
  end
  -- After a refusal, this puts the old name back in the box.
  names.outdate(member)
  return puppet and puppet.name
end

---Only packing into a dupe still asks for this. It copies what it is given, so it must be given no stubs.
---@param member keystage.gmod.Member
---@return keystage.gmod.Keyframe[]
local function all_keyframes(member)
  local all = {}
  repeat
    local has_worked = mirror.step()
  until not has_worked
  for _, puppet in ipairs(cast.of(member)) do
    for _, keyframe in ipairs(member.api:can("save", puppet.id) and puppet.list or {}) do
      local values = {}
      for track, held in pairs(keyframe.Modifiers) do
        values[track] = skeletons.value(held)
      end
      all[#all + 1] = {
        ID = keyframe.ID,
        Entity = keyframe.Entity,
        Frame = keyframe.Frame,
        Modifiers = values,
        EaseIn = keyframe.EaseIn,
        EaseOut = keyframe.EaseOut,
      }
    end
  end
  return all
end

local function replace_functions()
  local keyframes, properties = SMH.KeyframeManager, SMH.PropertiesManager
  -- Only the server's own code calls this, as the physics recorder does, so it is not rationed.
  function keyframes.Create(ply, ...)
    local member = Keystage.server and roster.members[ply] or throttle.admit(ply)
    return member and edits.record(member, ...) or {}
  end
  replace(keyframes, "Update", edits.update, {})
  replace(keyframes, "Copy", edits.copy, {})
  replace(keyframes, "Delete", function(member, id, index)
    local puppet = markers.find(id)
    edits.delete(member, { id }, index)
    return puppet and puppet.entity
  end, NULL)
  replace(keyframes, "UpdateWorldKeyframe", edits.set_world)
  replace(keyframes, "GetAll", all_keyframes, {})
  replace(keyframes, "ImportSave", function(member, entity, records, saved)
    pastes.start(member, entity, records, type(saved) == "table" and saved.Name)
  end)
  replace(SMH.Spawner, "DupeOffsetKeyframes", function(_, entity)
    pastes.place(entity)
  end)
  replace(properties, "SetName", rename, "")
  -- The cast alone says which entities a player's SMH lists.
  properties.AddEntity = function() end
  properties.RemoveEntity = function() end
end

function manager.install()
  take_messages()
  replace_functions()
end

return manager
