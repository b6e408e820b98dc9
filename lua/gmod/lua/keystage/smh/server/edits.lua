-- SMH's edits, made in the session. Its events then bring the mirror and the timelines along.

local notices = Keystage.import("host.server.notices") --[[@as keystage.gmod.notices]]
local roster = Keystage.import("host.server.roster") --[[@as keystage.gmod.roster]]
local throttle = Keystage.import("host.server.throttle") --[[@as keystage.gmod.throttle]]
local cast = Keystage.import("smh.server.cast") --[[@as keystage.gmod.cast]]
local claims = Keystage.import("smh.server.claims") --[[@as keystage.gmod.claims]]
local markers = Keystage.import("smh.server.markers") --[[@as keystage.gmod.markers]]
local messages = Keystage.import("smh.server.messages") --[[@as keystage.gmod.messages]]
local mirror = Keystage.import("smh.server.mirror") --[[@as keystage.gmod.mirror]]
local timeline = Keystage.import("smh.server.timeline") --[[@as keystage.gmod.timeline]]
local world = Keystage.import("smh.server.world") --[[@as keystage.gmod.world]]

local server = assert(Keystage.server)

---@class keystage.gmod.edits
local edits = {}

local LAST_FRAME = 2 ^ 31 - 1
local BLENDS = { world = "event", skin = "step", bodygroup = "step", material = "step", submaterial = "step" }
-- In keys' worth of work. The physics recorder can keep up thirty entities on every tick.
local POSE_COST = 10

---@param frame any
---@return boolean
function edits.is_frame(frame)
  return type(frame) == "number" and frame >= 0 and frame <= LAST_FRAME and frame % 1 == 0
end

---@param ease any
---@return number
function edits.share(ease)
  return type(ease) == "number" and ease > 0 and math.min(ease, 1) or 0
end

---The modifiers of one of a player's timelines.
---@param member keystage.gmod.Member
---@param puppet keystage.gmod.Puppet
---@param index integer
---@return string[]
local function tracks_of(member, puppet, index)
  if puppet.is_world then
    return { "world" }
  end
  local properties = SMH.Properties.Players[member.ply]
  local timelines = properties and properties.TimelineSetting.TimelineMods
  local listed, tracks = timelines and (timelines[index] or timelines[1]), {}
  for name in pairs(SMH.Modifiers) do
    if not listed or table.HasValue(listed, name) then
      tracks[#tracks + 1] = name
    end
  end
  return tracks
end

---Gives the tracks that a pose is about to start the blends that SMH plays them with.
---@param member keystage.gmod.Member
---@param puppet keystage.gmod.Puppet
---@param pose table<string, any>
function edits.set_blends(member, puppet, pose)
  for track, blend in pairs(BLENDS) do
    if pose[track] ~= nil and #(server:keys(puppet.id, { tracks = { track }, limit = 1 }) or {}) == 0 then
      member.api:set_track(puppet.id, track, { blend = blend })
    end
  end
end

---@param member keystage.gmod.Member
---@param puppet keystage.gmod.Puppet
---@param frame integer
---@param index integer
---@return table<string, any>
local function capture(member, puppet, frame, index)
  local pose = {}
  if puppet.is_world then
    pose.world = world.trusted_value(member, puppet.frames[frame])
      or { Console = "", Push = "", Release = "" }
    return pose
  end
  for _, name in ipairs(tracks_of(member, puppet, index)) do
    pose[name] = SMH.Modifiers[name]:Save(puppet.entity) or nil
  end
  return pose
end

---Records the entities that the player may, as one edit.
---@param member keystage.gmod.Member
---@param entities Entity[]
---@param frame integer
---@param index integer The timeline.
---@return keystage.gmod.Keyframe[]
function edits.record(member, entities, frame, index)
  if not edits.is_frame(frame) or #entities > messages.MAX_ENTITIES then
    notices.refuse(member, "that frame, or that many entities, cannot be recorded")
    return {}
  elseif not throttle.charge(member, POSE_COST * #entities) then
    return {}
  end
  local poses, is_new, keyframes = {}, {}, {}
  for _, entity in ipairs(entities) do
    local puppet, is_claimed = claims.take(member, entity)
    if puppet and is_new[puppet] == nil then
      local pose = capture(member, puppet, frame, index)
      poses[puppet], is_new[puppet] = next(pose) and pose or nil, is_claimed
    end
  end
  local is_recorded = next(poses)
    and notices.attempt(member, "batch", function()
      for puppet, pose in pairs(poses) do
        edits.set_blends(member, puppet, pose)
        member.api:set_pose(puppet.id, frame, pose)
      end
    end)
  for puppet in pairs(is_recorded and poses or {}) do
    cast.visit(puppet, member, "edited")
    -- The player may scrub before the next tick.
    mirror.copy(puppet, frame, frame)
    keyframes[#keyframes + 1] = puppet.frames[frame]
  end
  for puppet, is_claimed in pairs(is_new) do
    if is_claimed and not (is_recorded and poses[puppet]) then
      claims.drop_if_empty(puppet)
    end
  end
  return keyframes
end

---Some markers of one entity, each with what is to be done to it.
---@class keystage.gmod.Group
---@field frames integer[]
---@field wishes any[]

---Sorts markers by entity. Gives nothing if one is gone, as when a collaborator has just deleted it.
---@param ids integer[]
---@param wishes any[]
---@return table<keystage.gmod.Puppet, keystage.gmod.Group>?
local function gather(ids, wishes)
  local groups, is_seen = {}, {}
  for i, id in ipairs(ids) do
    local puppet, frame = markers.find(id)
    if not puppet then
      return nil
    elseif not is_seen[id] then
      local group = groups[puppet] or { frames = {}, wishes = {} }
      groups[puppet], is_seen[id] = group, true
      table.insert(group.frames, frame)
      group.wishes[#group.frames] = wishes[i]
    end
  end
  return groups
end

---Makes one edit of some markers. After a refusal the player's timeline, which has run ahead, is put back.
---@param member keystage.gmod.Member
---@param ids integer[]
---@param wishes any[]
---@param index integer The timeline.
---@param edit fun(id: integer, selection: table, wishes: any[])
---@return table<keystage.gmod.Puppet, keystage.gmod.Group> edited
local function apply(member, ids, wishes, index, edit)
  if #ids == 0 then
    return {}
  end
  local groups = gather(ids, wishes)
  local objection = not groups and "some of those keys have just changed; try again" or nil
  for puppet in pairs(groups or {}) do
    objection = objection or claims.objection(member, puppet.entity)
  end
  if objection then
    notices.refuse(member, objection)
  elseif groups and throttle.charge(member, #ids) then
    local is_made = notices.attempt(member, "batch", function()
      for puppet, group in pairs(groups) do
        edit(puppet.id, { tracks = tracks_of(member, puppet, index), frames = group.frames }, group.wishes)
      end
    end)
    for puppet in pairs(is_made and groups or {}) do
      cast.visit(puppet, member, "edited")
    end
    if is_made then
      return groups
    end
  end
  timeline.refresh(member)
  return {}
end

---@param frames any[]
---@return integer[]
local function checked(frames)
  for _, frame in ipairs(frames) do
    if not edits.is_frame(frame) then
      error("there is no frame " .. tostring(frame), 0)
    end
  end
  return frames
end

---@param member keystage.gmod.Member
---@param ids integer[]
---@param changes table[] Each has `Frame`, `EaseIn` or `EaseOut`.
---@param index integer The timeline.
function edits.update(member, ids, changes, index)
  local moves = {}
  local edited = apply(member, ids, changes, index, function(id, selection, wishes)
    local from, to, eases = {}, {}, {}
    for i, change in ipairs(wishes) do
      local frame = selection.frames[i]
      if change.EaseIn or change.EaseOut then
        local ease = {
          ease_in = change.EaseIn and edits.share(change.EaseIn),
          ease_out = change.EaseOut and edits.share(change.EaseOut),
        }
        local label = tostring(ease.ease_in) .. " " .. tostring(ease.ease_out)
        eases[label] = eases[label] or { ease = ease, frames = {} }
        table.insert(eases[label].frames, frame)
      end
      if change.Frame and change.Frame ~= frame then
        from[#from + 1], to[#to + 1] = frame, change.Frame
      end
    end
    for _, alike in pairs(eases) do
      member.api:set_ease(id, { tracks = selection.tracks, frames = alike.frames }, alike.ease)
    end
    if #from > 0 then
      member.api:move_keys(id, { tracks = selection.tracks, frames = from }, { to = checked(to) })
    end
    moves[id] = { from = from, to = to }
  end)
  for puppet, group in pairs(edited) do
    local move = moves[puppet.id]
    for _, frame in ipairs(group.frames) do
      timeline.note_drag(member, puppet.markers[frame])
    end
    markers.move(puppet, move.from, move.to)
    -- The markers have moved even if no key of this timeline has.
    for i, frame in ipairs(move.from) do
      mirror.outdate(puppet, frame, frame)
      mirror.outdate(puppet, move.to[i], move.to[i])
    end
  end
end

---@param member keystage.gmod.Member
---@param ids integer[]
---@param frames integer[]
---@param index integer The timeline.
function edits.copy(member, ids, frames, index)
  local sources, destinations = {}, {}
  for i, id in ipairs(ids) do
    local puppet, frame = markers.find(id)
    -- SMH has removed the marker that was there, which may not change.
    if puppet and puppet.markers[frames[i]] then
      timeline.resend(member, puppet, puppet.markers[frames[i]], frames[i])
    end
    if frame ~= frames[i] then
      sources[#sources + 1], destinations[#sources + 1] = id, frames[i]
    end
  end
  apply(member, sources, destinations, index, function(id, selection, to)
    member.api:copy_keys(id, selection, { to = checked(to) })
  end)
end

---@param member keystage.gmod.Member
---@param ids integer[]
---@param index integer The timeline.
function edits.delete(member, ids, index)
  local present = {}
  for _, id in ipairs(ids) do
    present[#present + 1] = markers.find(id) and id or nil
  end
  apply(member, present, {}, index, function(id, selection)
    member.api:delete_keys(id, selection)
  end)
end

---@param member keystage.gmod.Member
---@param frame integer
---@param text string
---@param field string
function edits.set_world(member, frame, text, field)
  local puppet = cast.by_entity[member.ply]
  local old = puppet and world.value(puppet.frames[frame])
  if old and not world.trusted_value(member, puppet.frames[frame]) then
    notices.refuse(member, world.SILENT)
  elseif old and world.FIELDS[field] then
    local value = { Console = old.Console, Push = old.Push, Release = old.Release }
    value[field] = text
    notices.attempt(member, "set_key", puppet.id, "world", frame, value)
    mirror.copy(puppet, frame, frame)
  end
end

---A long edit is refused after its call has returned, and its markers have moved by then.
---@param event table
function edits.on_refused(event)
  local member = roster.by_id[event.player]
  if member then
    timeline.refresh(member)
  end
end

return edits
