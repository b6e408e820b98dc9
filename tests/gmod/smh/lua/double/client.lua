-- A player's controller: a function for each request, and what becomes of the replies.

local control, ui, state, send = {}, SMH.UI, SMH.State, stand_in.send_fields
SMH.Controller = control

local MARKERS_A_MESSAGE = SMH.IS_PEAK and 60 or 250

local settings = { EnableWorld = false, FreezeAll = true, GhostTransparency = 0.5 }

SMH.Settings = {}

function SMH.Settings.GetAll()
  return settings
end

function control.UpdateSettings(changes)
  table.Merge(settings, changes)
  if SMH.IS_PEAK then
    RunConsoleCommand("smh_enableworldkeyframes", settings.EnableWorld and 1 or 0)
  end
end

-- Requests

local function request(name, ...)
  local fields = {}
  for _, part in ipairs({ ... }) do
    for _, value in ipairs(part) do
      fields[#fields + 1] = value
    end
  end
  send(SMH.MessageTypes[name], fields)
end

local function counted(items)
  return { #items, unpack(items) }
end

local function in_peak(...)
  return SMH.IS_PEAK and { ... } or {}
end

for name in ("GetServerEntities RequestModifiers StopPlayback StopPhysicsRecord"):gmatch("%S+") do
  control[name] = function()
    request(name)
  end
end

function control.SelectEntity(clicked, entities)
  request("SelectEntity", { clicked }, counted(table.GetKeys(entities)))
end

function control.SetFrame(frame)
  request("SetFrame", { frame, settings, state.Timeline })
end

function control.Record(frame)
  if next(state.Entity) then
    request("CreateKeyframe", counted(table.GetKeys(state.Entity)), { frame or state.Frame, state.Timeline })
  end
end

-- Calls `send_part` with the count and the fields of each message's share of the markers.
local function in_parts(ids, fields_of, send_part)
  for first = 1, #ids, MARKERS_A_MESSAGE do
    local fields, last = {}, math.min(first + MARKERS_A_MESSAGE - 1, #ids)
    for i = first, last do
      for _, value in ipairs({ ids[i], fields_of(i) }) do
        fields[#fields + 1] = value
      end
    end
    send_part(last - first + 1, fields)
  end
end

function control.UpdateKeyframe(ids, changes, is_one_change)
  in_parts(ids, function(i)
    local field, value = next(is_one_change and changes or changes[i])
    return field, field == "Frame" and value or { float = value }
  end, function(count, fields)
    request("UpdateKeyframe", { count }, fields, { state.Timeline })
  end)
  request("UpdateKeyframeExecute")
end

function control.CopyKeyframe(ids, frames)
  in_parts(ids, function(i)
    return frames[i]
  end, function(count, fields)
    request("CopyKeyframe", { count }, fields, { state.Timeline })
  end)
  request("CopyKeyframeExecute")
end

function control.DeleteKeyframe(ids)
  in_parts(ids, function() end, function(count, fields)
    request("DeleteKeyframe", { count, state.Timeline }, fields)
  end)
end

function control.SetTimeline(preset, name)
  local parts = { { name == "default", preset and preset.Timelines } }
  for _, modifiers in ipairs(preset and preset.TimelineMods or {}) do
    parts[#parts + 1] = { modifiers.KeyColor, unpack(counted(modifiers)) }
  end
  request("SetTimeline", unpack(parts))
end

function control.UpdateTimeline()
  request("UpdateTimeline", counted(table.GetKeys(state.Entity)))
end

function control.UpdateModifier(timeline, name, is_on)
  request("UpdateModifier", { timeline, name, is_on })
end

function control.ApplyEntityName(entity, name)
  request("ApplyEntityName", { entity, name })
end

function control.Save(name)
  request("Save", { name }, in_peak(false, SMH.Settings.GetAll(true)))
end

function control.RequestSave(name, is_for_player, is_folder)
  request("RequestSave", { is_for_player, is_folder, name }, in_peak(SMH.Settings.GetAll(true)))
end

-- PEAK's server expects settings here, but its client sends none.
function control.Append(name, kept, added)
  request("Append", { name }, counted(kept), counted(added))
end

function control.Load(save, name)
  request("Load", { next(state.Entity), false, save, name })
end

function control.SetSpawnGhost(is_shown)
  request("SetSpawnGhost", { is_shown })
end

for _, message in ipairs({ "SetPreviewEntity", "SpawnEntity" }) do
  control[message] = function(save, name)
    request(message, { save, name, settings })
  end
end

function control.StartPhysicsRecord(frames, entities)
  local fields = { frames, 0, state.Frame, state.PlaybackRate, state.PlaybackLength, #entities }
  for _, entity in ipairs(entities) do
    fields[#fields + 1], fields[#fields + 2] = entity, state.Timeline
  end
  request("StartPhysicsRecord", fields, { settings })
end

concommand.Add("+smh_playback", function()
  request("StartPlayback", { state.Frame, state.PlaybackLength - 1, state.PlaybackRate, settings })
end)

concommand.Add("-smh_playback", control.StopPlayback)

-- Replies

local on = {}

local function number()
  return net.ReadUInt(32)
end

local function list(read)
  local items = {}
  for i = 1, number() do
    items[i] = read()
  end
  return items
end

local function keyframe()
  local key = { Modifiers = {}, EaseIn = {}, EaseOut = {} }
  key.ID, key.Entity, key.Frame = number(), net.ReadEntity(), number()
  for _ = 1, number() do
    local name = SMH.IS_PEAK and net.ReadUInt(8) or net.ReadString()
    key.Modifiers[name] = true
    for _, side in ipairs({ "EaseIn", "EaseOut" }) do
      key[side][name] = SMH.IS_PEAK and net.ReadUInt(7) / 100 or net.ReadFloat()
    end
  end
  return key
end

local function timeline()
  net.ReadColor()
  return list(net.ReadString)
end

function on.SetFrameResponse()
  state.Frame = number()
  ui.SetFrame(state.Frame)
end

function on.SelectEntityResponse()
  local keyframes = list(keyframe)
  state.Entity = {}
  for _, entity in ipairs(list(net.ReadEntity)) do
    state.Entity[entity] = true
  end
  ui.SetSelectedEntity(state.Entity)
  ui.SetKeyframes(keyframes)
end

function on.UpdateKeyframeResponse()
  for _, key in ipairs(list(keyframe)) do
    if state.Entity[key.Entity] then
      ui.UpdateKeyframe(key)
    end
  end
end

function on.LoadResponse()
  local keyframes = list(keyframe)
  if state.Entity[net.ReadEntity()] then
    ui.SetKeyframes(keyframes)
  end
end

function on.RequestModifiersResponse()
  net.ReadTable()
  state.Modifiers = SMH.IS_PEAK and net.ReadTable(true)
end

function on.UpdateTimelineInfoResponse()
  state.Timelines = list(timeline)
  if next(state.Entity) then
    control.UpdateTimeline()
  end
end

function on.UpdateModifierResponse()
  net.ReadString()
  ui.UpdateModifier(list(timeline))
  if SMH.IS_PEAK then
    control.UpdateTimeline()
  end
end

function on.GetServerEntitiesResponse()
  local entities = {}
  for _ = 1, number() do
    local entity = net.ReadEntity()
    entities[entity] = { Name = net.ReadString() }
  end
  ui.SetEntityList(entities)
end

function on.ApplyEntityNameResponse()
  ui.UpdateName(net.ReadString())
end

function on.StopPhysicsRecordResponse()
  SMH.PhysRecord.is_active = false
end

for name, take in pairs(on) do
  net.Receive(SMH.MessageTypes[name], take)
end

if not SMH.IS_PEAK then
  return
end

-- What only PEAK has. Its stretching and smoothing are many small requests, a few on each frame.

CreateClientConVar("smh_enableworldkeyframes", "0", true, true)
timer.Create("SMH_Autosave_Timer", 3600, 0, function() end)

local function spread(name, actions)
  timer.Create(name, 0, 0, function()
    if actions[1] then
      table.remove(actions, 1)()
    else
      timer.Remove(name)
    end
  end)
end

-- Takes each marker with its frame, in order, and a scale above 1.
function control.Stretch(markers, scale)
  local actions, origin = {}, markers[1][2]
  for i = #markers, 2, -1 do
    actions[#actions + 1] = function()
      local marker, frame = markers[i][1], origin + math.floor((markers[i][2] - origin) * scale)
      marker:SetFrame(frame)
      marker:OnPointerReleased(frame)
    end
  end
  spread("SMH_Stretching_Timer", actions)
end

function control.Smooth(frames)
  local actions = {}
  for _, frame in ipairs(frames) do
    for _, beside in ipairs({ frame - 1, frame + 1 }) do
      actions[#actions + 1] = function()
        control.SetFrame(beside)
        control.Record(beside)
      end
    end
    actions[#actions + 1] = function()
      control.DeleteKeyframe(ui.GetKeyframesOnFrame(frame))
    end
  end
  spread("SMH_Smoothing_Timer", actions)
end

concommand.Add("smh_stretch", function(_, _, arguments)
  local markers = {}
  for i, marker in ipairs(ui.GetSelected()) do
    markers[i] = { marker, marker:GetFrame() }
    ui.ToggleSelect(marker)
  end
  table.sort(markers, function(a, b)
    return a[2] < b[2]
  end)
  control.Stretch(markers, tonumber(arguments[1]))
end)

concommand.Add("smh_smooth", function()
  control.Smooth({ state.Frame })
end)

concommand.Add("smh_resetsession", function()
  state.Entity = {}
  ui.SetSelectedEntity({})
  ui.SetKeyframes({})
  request("RequestNewSession")
end)
