-- SMH's edits, made in the session. Its events then bring the mirror and the timelines along.

local notices = Keystage.import("host.server.notices") --[[@as keystage.gmod.notices]]
local throttle = Keystage.import("host.server.throttle") --[[@as keystage.gmod.throttle]]
local cast = Keystage.import("smh.server.cast") --[[@as keystage.gmod.cast]]
local claims = Keystage.import("smh.server.claims") --[[@as keystage.gmod.claims]]
local markers = Keystage.import("smh.server.markers") --[[@as keystage.gmod.markers]]
local mirror = Keystage.import("smh.server.mirror") --[[@as keystage.gmod.mirror]]
local playback = Keystage.import("smh.server.playback") --[[@as keystage.gmod.playback]]
local playheads = Keystage.import("smh.server.playheads") --[[@as keystage.gmod.playheads]]
local steps = Keystage.import("smh.server.steps") --[[@as keystage.gmod.steps]]
local timeline = Keystage.import("smh.server.timeline") --[[@as keystage.gmod.timeline]]
local world = Keystage.import("smh.server.world") --[[@as keystage.gmod.world]]

local server = assert(Keystage.server)

---@class keystage.gmod.edits
local edits = {}

local LAST_FRAME = 2 ^ 31 - 1
local BLENDS = { world = "event", skin = "step", bodygroup = "step", material = "step", submaterial = "step" }

---What a player pays to have one entity recorded, in keys' worth of work.
edits.POSE_COST = 10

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

---@param member keystage.gmod.Member
---@param entities Entity[]
---@param frame integer
---@param index integer
---@return keystage.gmod.Keyframe[]
local function record(member, entities, frame, index)
  local puppets, is_new, captured, keyframes = {}, {}, {}, {}
  for _, entity in ipairs(entities) do
    local puppet, is_claimed = claims.take(member, entity)
    if puppet and is_new[puppet] == nil then
      puppets[#puppets + 1], is_new[puppet] = puppet, is_claimed
    end
  end
  -- What another's playhead has moved must not be keyed in the pose of their frame.
  playback.take_up(member, puppets, frame)
  for _, puppet in ipairs(puppets) do
    local pose = capture(member, puppet, frame, index)
    captured[puppet] = next(pose) and pose or nil
  end
  local is_recorded = next(captured)
    and notices.attempt(member, "batch", function()
      for puppet, pose in pairs(captured) do
        edits.set_blends(member, puppet, pose)
        member.api:set_pose(puppet.id, frame, pose)
      end
    end)
  for _, puppet in ipairs(puppets) do
    if is_recorded and captured[puppet] then
      cast.visit(puppet, member, "edited")
      -- The player may scrub before the next tick.
      mirror.copy(puppet, frame, frame)
      keyframes[#keyframes + 1] = puppet.frames[frame]
      playheads.note_key(member, puppet, captured[puppet])
    elseif is_new[puppet] then
      claims.drop_if_empty(puppet)
    end
  end
  return keyframes
end

---Records the entities that the player may, as one step.
---@param member keystage.gmod.Member
---@param entities Entity[]
---@param frame integer
---@param index integer The timeline.
---@return keystage.gmod.Keyframe[]
function edits.record(member, entities, frame, index)
  if not edits.is_frame(frame) then
    notices.refuse(member, "that frame cannot be recorded")
    return {}
  end
  local known = {}
  for _, entity in ipairs(entities) do
    known[#known + 1] = cast.by_entity[entity]
  end
  local subject = #known > 0 and " of " .. cast.describe(known) or ""
  return steps.make(member, ("the recording%s at frame %d"):format(subject, frame), function()
    return record(member, entities, frame, index)
  end)
end

---Some markers of one entity, each with what is to be done to it.
---@class keystage.gmod.Group
---@field frames integer[]
---@field wishes any[]

---Sorts markers by entity, and leaves out those that are gone, as when a collaborator has just deleted them.
---@param ids integer[]
---@param wishes any[]
---@return table<keystage.gmod.Puppet, keystage.gmod.Group>
---@return keystage.gmod.Puppet[]
local function gather(ids, wishes)
  local groups, puppets, is_seen = {}, {}, {}
  for i, id in ipairs(ids) do
    local puppet, frame = markers.find(id)
    if puppet and not is_seen[id] then
      puppets[#puppets + 1] = not groups[puppet] and puppet or nil
      local group = groups[puppet] or { frames = {}, wishes = {} }
      groups[puppet], is_seen[id] = group, true
      table.insert(group.frames, frame)
      group.wishes[#group.frames] = wishes[i]
    end
  end
  return groups, puppets
end

---Such as "the move of crate.mdl at frames 10 to 20".
---@param gesture string
---@param groups table<keystage.gmod.Puppet, keystage.gmod.Group>
---@param puppets keystage.gmod.Puppet[]
---@return string
local function label_of(gesture, groups, puppets)
  local first, last = math.huge, -math.huge
  for _, group in pairs(groups) do
    for _, frame in ipairs(group.frames) do
      first, last = math.min(first, frame), math.max(last, frame)
    end
  end
  local span = first == last and "frame %d" or "frames %d to %d"
  return ("the %s of %s at " .. span):format(gesture, cast.describe(puppets), first, last)
end

---Makes one edit of some markers, or tells the player why not.
---@param member keystage.gmod.Member
---@param gesture string What to call it.
---@param ids integer[]
---@param wishes any[]
---@param index integer The timeline.
---@param edit fun(puppet: keystage.gmod.Puppet, selection: table, wishes: any[])
---@return integer? edit
local function apply(member, gesture, ids, wishes, index, edit)
  local groups, puppets = gather(ids, wishes)
  local objection = #ids > 0 and #puppets == 0 and "those keys have just been deleted or replaced" or nil
  for _, puppet in ipairs(puppets) do
    objection = objection or claims.objection(member, puppet.entity)
  end
  if objection then
    return notices.refuse(member, objection)
  elseif #puppets == 0 or not throttle.charge(member, #ids) then
    return nil
  end
  local made = steps.make(member, label_of(gesture, groups, puppets), function()
    return notices.attempt(member, "batch", function()
      for puppet, group in pairs(groups) do
        edit(puppet, { tracks = tracks_of(member, puppet, index), frames = group.frames }, group.wishes)
      end
    end)
  end)
  for _, puppet in ipairs(made and puppets or {}) do
    cast.visit(puppet, member, "edited")
  end
  return made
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
---@param id integer
---@param selection table
---@param changes table[]
local function set_eases(member, id, selection, changes)
  local eases = {}
  for i, change in ipairs(changes) do
    if change.EaseIn or change.EaseOut then
      local ease = {
        ease_in = change.EaseIn and edits.share(change.EaseIn),
        ease_out = change.EaseOut and edits.share(change.EaseOut),
      }
      local label = tostring(ease.ease_in) .. " " .. tostring(ease.ease_out)
      eases[label] = eases[label] or { ease = ease, frames = {} }
      table.insert(eases[label].frames, selection.frames[i])
    end
  end
  for _, alike in pairs(eases) do
    member.api:set_ease(id, { tracks = selection.tracks, frames = alike.frames }, alike.ease)
  end
end

---@param member keystage.gmod.Member
---@param ids integer[]
---@param changes table[] Each has `Frame`, `EaseIn` or `EaseOut`.
---@param index integer The timeline.
function edits.update(member, ids, changes, index)
  local moves, gesture = {}, changes[1] and changes[1].Frame and "move" or "easing"
  local made = apply(member, gesture, ids, changes, index, function(puppet, selection, wishes)
    local from, to = {}, {}
    for i, change in ipairs(wishes) do
      if change.Frame and change.Frame ~= selection.frames[i] then
        from[#from + 1], to[#to + 1] = selection.frames[i], change.Frame
      end
    end
    set_eases(member, puppet.id, selection, wishes)
    if #from > 0 then
      member.api:move_keys(puppet.id, { tracks = selection.tracks, frames = from }, { to = checked(to) })
      moves[puppet] = { from = from, to = to, tracks = selection.tracks }
    end
  end)
  for puppet, move in pairs(made and moves or {}) do
    markers.move(puppet, move.from, move.to, move.tracks)
  end
  -- The player's timeline has run ahead. A long edit may be refused after its markers have moved.
  local function settle()
    for puppet, move in pairs(made and moves or {}) do
      for i, frame in ipairs(cast.by_id[puppet.id] == puppet and move.from or {}) do
        mirror.outdate(puppet, frame, frame)
        mirror.outdate(puppet, move.to[i], move.to[i])
      end
    end
    for _, id in ipairs(ids) do
      timeline.resend(member, id)
    end
  end
  if made then
    steps.after(member, made, settle)
  else
    settle()
  end
end

---@param member keystage.gmod.Member
---@param ids integer[]
---@param frames integer[]
---@param index integer The timeline.
function edits.copy(member, ids, frames, index)
  local sources, destinations = {}, {}
  for i, id in ipairs(ids) do
    if select(2, markers.find(id)) ~= frames[i] then
      sources[#sources + 1], destinations[#sources + 1] = id, frames[i]
    end
  end
  apply(member, "copy", sources, destinations, index, function(puppet, selection, to)
    member.api:copy_keys(puppet.id, selection, { to = checked(to) })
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
  apply(member, "deletion", present, {}, index, function(puppet, selection)
    member.api:delete_keys(puppet.id, selection)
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
    steps.make(member, ("the change to the world key at frame %d"):format(frame), function()
      notices.attempt(member, "set_key", puppet.id, "world", frame, value)
    end)
    mirror.copy(puppet, frame, frame)
  end
end

return edits
