-- A player's side: a function for each request. The latest reply of each name is kept in `SMH.Replies`.

local control, state = {}, SMH.State
SMH.Controller, SMH.Replies = control, {}

local SETTINGS = { EnableWorld = true, GhostTransparency = 0.5 }
local MARKERS_A_MESSAGE = 250

-- Requests

local function float(number)
  return { float = number }
end

local function write(value)
  if type(value) == "number" then
    net.WriteUInt(value, 32)
  elseif type(value) == "table" and value.float then
    net.WriteFloat(value.float)
  elseif type(value) == "table" and value.r then
    net.WriteColor(value)
  else
    local kinds = { string = "String", boolean = "Bool", table = "Table", Player = "Entity" }
    net["Write" .. (kinds[type(value)] or type(value))](value)
  end
end

-- Sends any message at all, with its fields' types taken from their values.
function control.Send(name, ...)
  net.Start(SMH.MessageTypes[name])
  for _, value in ipairs({ ... }) do
    write(value)
  end
  net.SendToServer()
end

local send = control.Send

local function joined(...)
  local all = {}
  for _, part in ipairs({ ... }) do
    for _, value in ipairs(part) do
      all[#all + 1] = value
    end
  end
  return unpack(all)
end

local function counted(items)
  return { #items, unpack(items) }
end

local function selected()
  local entities = {}
  for entity in pairs(state.Entity) do
    entities[#entities + 1] = entity
  end
  return entities
end

local function in_peak(...)
  return SMH.IS_PEAK and { ... } or {}
end

local function settings_for_save()
  return state.EntitySettings or SETTINGS
end

function control.Select(indices)
  local entities = {}
  for i, index in ipairs(indices) do
    entities[i] = Entity(index)
  end
  send("SelectEntity", entities[1], joined(counted(entities)))
end

function control.SetFrame(frame)
  send("SetFrame", frame, SETTINGS, state.Timeline)
end

function control.Record(frame)
  send("CreateKeyframe", joined(counted(selected()), { frame, state.Timeline }))
end

local function send_in_parts(name, entries)
  for first = 1, #entries, MARKERS_A_MESSAGE do
    local last = math.min(first + MARKERS_A_MESSAGE - 1, #entries)
    send(name, joined({ last - first + 1 }, { joined(unpack(entries, first, last)) }, { state.Timeline }))
  end
  send(name .. "Execute")
end

local function markers_at(frames)
  local markers = {}
  for i, frame in ipairs(frames) do
    markers[i] = assert(SMH.UI.At(frame), "there is no marker there")
  end
  return markers
end

-- The markers move at once, as they do under the mouse.
function control.Move(from, to)
  local entries, dragged = {}, markers_at(from)
  SMH.UI.Displace(to, dragged)
  for i, marker in ipairs(dragged) do
    entries[i], marker.Frame, marker.IsSelected = { marker.ID, "Frame", to[i] }, to[i], true
  end
  send_in_parts("UpdateKeyframe", entries)
end

function control.Ease(frame, side, ease)
  send_in_parts("UpdateKeyframe", { { SMH.UI.At(frame).ID, side, float(ease) } })
end

function control.Copy(from, to)
  local entries = {}
  for i, marker in ipairs(markers_at(from)) do
    entries[i] = { marker.ID, to[i] }
  end
  send_in_parts("CopyKeyframe", entries)
  SMH.UI.Displace(to, {})
end

function control.Delete(frames)
  local ids = {}
  for i, marker in ipairs(markers_at(frames)) do
    ids[i] = marker.ID
  end
  send("DeleteKeyframe", #ids, state.Timeline, unpack(ids))
end

-- Each timeline is a list of modifiers.
function control.SetTimelines(timelines)
  local fields = {}
  for i, modifiers in ipairs(timelines) do
    fields[i] = { Color(0, 200, 0), joined(counted(modifiers)) }
  end
  state.Timelines = timelines
  send("SetTimeline", false, #timelines, joined(unpack(fields)))
end

function control.TurnTo(timeline)
  state.Timeline = timeline
  send("UpdateTimeline", joined(counted(selected())))
end

function control.Rename(name)
  send("ApplyEntityName", selected()[1], name)
end

function control.Save(name)
  send("Save", name, joined(in_peak(false, settings_for_save())))
end

function control.RequestSave(name, is_for_player, is_folder)
  send("RequestSave", is_for_player == true, is_folder == true, name, joined(in_peak(settings_for_save())))
end

function control.Append(name, kept, added)
  send("Append", name, joined(in_peak(settings_for_save()), counted(kept), counted(added)))
end

function control.Load(save, name)
  send("Load", selected()[1], false, save, name)
end

function control.Spawn(save, name)
  send("SetSpawnGhost", true)
  send("SetPreviewEntity", save, name, SETTINGS)
  send("SpawnEntity", save, name, SETTINGS)
end

-- Replies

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

local function texts()
  return list(net.ReadString)
end

local REPLIES = {
  AddFolderResponse = { net.ReadBool, net.ReadString },
  ApplyEntityNameResponse = { net.ReadString },
  DeleteSaveResponse = { net.ReadBool, net.ReadString },
  GetModelInfoResponse = { net.ReadString, net.ReadString },
  GetModelListResponse = { texts, net.ReadString },
  GetServerSavesResponse = { texts, texts, net.ReadString },
  RequestAppendResponse = { texts, texts },
  RequestWorldDataResponse = { net.ReadString, net.ReadString, net.ReadString },
  SaveExists = { texts },
  SaveResponse = { net.ReadBool, net.ReadString },
}

for name, readers in pairs(REPLIES) do
  net.Receive(SMH.MessageTypes[name], function()
    SMH.Replies[name] = {}
    for i, read in ipairs(readers) do
      SMH.Replies[name][i] = read()
    end
  end)
end

net.Receive(SMH.MessageTypes.SelectEntityResponse, function()
  local keyframes = list(keyframe)
  state.Entity = {}
  for _, entity in ipairs(list(net.ReadEntity)) do
    state.Entity[entity] = true
  end
  SMH.UI.SetKeyframes(keyframes)
end)

net.Receive(SMH.MessageTypes.UpdateKeyframeResponse, function()
  for _, key in ipairs(list(keyframe)) do
    SMH.UI.UpdateKeyframe(key)
  end
end)

net.Receive(SMH.MessageTypes.LoadResponse, function()
  local keyframes, entity = list(keyframe), net.ReadEntity()
  SMH.Replies.LoadResponse = in_peak(SMH.IS_PEAK and net.ReadTable())
  if state.Entity[entity] then
    SMH.UI.SetKeyframes(keyframes)
  end
end)

net.Receive(SMH.MessageTypes.RequestModifiersResponse, function()
  net.ReadTable()
  state.Modifiers = net.ReadTable()
end)

hook.Add("EntityRemoved", "SMHDouble", function(entity)
  if state.Entity[entity] then
    state.Entity[entity] = nil
    SMH.UI.SetKeyframes({})
  end
end)

hook.Add("InitPostEntity", "SMHDouble", function()
  send("SetTimeline", true)
  if SMH.IS_PEAK then
    send("RequestModifiers")
  end
end)

if SMH.IS_PEAK then
  CreateClientConVar("smh_enableworldkeyframes", "1", true, true)
  timer.Create("SMH_Autosave_Timer", 3600, 0, function() end)
end
