-- An animator's hands and eyes, inside their client. They work SMH's panels, the double's or the real ones.
-- Capitalised functions do something, and the others only look.

local hands, panels = {}, stand_in.panels
local menu, properties = panels.SMHMenu, panels.SMHProperties
local track = menu.FramePanel

-- Lays the timeline out, makes it long enough for any test, and lets world keys fire.
menu:PerformLayout(menu:GetSize())
track:PerformLayout(track:GetSize())
menu:OnRequestStateUpdate({ PlaybackLength = 100000 })
SMH.Controller.UpdateSettings({ EnableWorld = true })

-- Markers

local function markers()
  local found = {}
  for _, pointer in ipairs(track.FramePointers) do
    found[#found + 1] = not pointer.PointyBottom and pointer or nil
  end
  return found
end

local function marker_at(frame)
  for _, marker in ipairs(markers()) do
    if marker:GetFrame() == frame then
      return marker
    end
  end
  error("there is no marker at " .. frame)
end

local function point_at(frame)
  local left, right = unpack(track.FrameArea)
  stand_in.cursor = left + (right - left) * (frame - track.ScrollOffset) / (track.Zoom - 1)
end

function hands.frames()
  local frames = {}
  for i, marker in ipairs(markers()) do
    frames[i] = marker:GetFrame()
  end
  table.sort(frames)
  return frames
end

function hands.marker_count()
  return #markers()
end

function hands.marker(frame)
  local marker = marker_at(frame)
  return { ID = next(marker:GetIDs()), Frame = frame, IsSelected = marker:GetSelected() }
end

-- The frames at which the markers stand for a keyframe, by entity.
function hands.keyframes()
  local frames = {}
  for _, marker in ipairs(markers()) do
    for _, entity in pairs(marker:GetIDs()) do
      frames[entity:EntIndex()] = frames[entity:EntIndex()] or {}
      table.insert(frames[entity:EntIndex()], marker:GetFrame())
    end
  end
  for _, list in pairs(frames) do
    table.sort(list)
  end
  return frames
end

local function click(marker, is_adding)
  stand_in.keys[KEY_LCONTROL] = is_adding
  marker:OnMousePressed(MOUSE_LEFT)
  marker:OnMouseReleased(MOUSE_LEFT)
  stand_in.keys[KEY_LCONTROL] = nil
end

function hands.Click(frame, is_adding)
  click(marker_at(frame), is_adding)
end

-- Leaves just these markers selected.
function hands.Mark(frames)
  local is_wanted = table.Flip(frames)
  for _, marker in ipairs(markers()) do
    if marker:GetSelected() == not is_wanted[marker:GetFrame()] then
      SMH.UI.ToggleSelect(marker)
    end
  end
end

local BUTTONS = { move = MOUSE_LEFT, delete = MOUSE_RIGHT, copy = MOUSE_MIDDLE }
local pressed_button

-- Selects some markers, and presses the button for a move, a copy or a delete on the first.
function hands.Press(purpose, frames)
  hands.Mark(#frames > 1 and frames or {})
  pressed_button = BUTTONS[purpose]
  marker_at(frames[1]):OnMousePressed(pressed_button)
end

function hands.Drop(frame)
  for _, marker in ipairs(markers()) do
    if marker:IsDragging() then
      point_at(frame)
      marker:OnCursorMoved()
      return marker:OnMouseReleased(pressed_button)
    end
  end
  error("the marker has vanished from the hand")
end

-- The first marker goes to `frame`, and the others keep their distance.
function hands.Move(frames, frame)
  hands.Press("move", frames)
  hands.Drop(frame)
end

function hands.Copy(frames, frame)
  hands.Press("copy", frames)
  hands.Drop(frame)
end

function hands.Delete(frames)
  hands.Press("delete", frames)
end

-- The main menu

-- Takes entities by index. A player's own is the world.
function hands.Select(indices)
  local entities = {}
  for _, index in ipairs(indices) do
    entities[Entity(index)] = true
  end
  SMH.Controller.SelectEntity(indices[1] and Entity(indices[1]) or NULL, entities)
end

function hands.SetFrame(frame)
  point_at(frame)
  track:OnMousePressed(MOUSE_LEFT)
end

-- A frame that is given is recorded without posing anything at it.
function hands.Record(frame)
  SMH.State.Frame = frame or SMH.State.Frame
  menu.RecordButton:DoClick()
end

-- `side` is "EaseIn" or "EaseOut", of the marker under the playhead.
function hands.Ease(side, ease)
  menu[side .. "Control"]:SetValue(ease)
end

function hands.ease(side)
  return menu[side .. "Control"]:GetValue()
end

-- Each timeline is a list of modifiers.
function hands.SetTimelines(timelines)
  for _, modifiers in ipairs(timelines) do
    modifiers.KeyColor = Color(0, 200, 0)
  end
  SMH.Controller.SetTimeline({ Timelines = #timelines, TimelineMods = timelines }, "test")
end

function hands.TurnTo(timeline)
  menu.TimelinesBase.Timeline[timeline]:OnMousePressed(MOUSE_LEFT)
end

-- Starts a take of the selected entities, or stops one. The countdown is in seconds.
function hands.ToggleRecorder(frames, countdown)
  SMH.PhysRecord.FrameCount, SMH.PhysRecord.StartDelay = frames or SMH.PhysRecord.FrameCount, countdown or 0.1
  panels.SMHPhysRecord.RecordButton:DoClick()
end

function hands.is_recording()
  return SMH.PhysRecord.IsActive()
end

-- The properties

function hands.OpenProperties()
  menu.PropertiesButton:DoClick()
end

-- Clicks in the name box, and types a name if one is given.
function hands.EnterName(name)
  stand_in.focus = properties.EntityNameEnter
  stand_in.focus:SetText(name or stand_in.focus:GetText())
end

function hands.LeaveName()
  stand_in.focus = nil
  properties.EntityNameEnter:OnLoseFocus()
end

function hands.Rename(name)
  hands.EnterName(name)
  hands.LeaveName()
end

-- The name in the box, and those in the list.
function hands.names()
  local listed = {}
  for _, line in pairs(properties.EntityList:GetLines()) do
    listed[#listed + 1] = line:GetValue(1)
  end
  table.sort(listed)
  return { box = properties.EntityNameEnter:GetText(), list = listed }
end

-- Saves

function hands.RequestSave(name, is_for_player, is_folder)
  SMH.Controller.RequestSave(name, is_for_player == true, is_folder == true)
end

function hands.Load(save, name)
  SMH.Controller.Load(save, name, false)
end

function hands.Spawn(save, name)
  SMH.Controller.SetSpawnGhost(true)
  SMH.Controller.SetPreviewEntity(save, name)
  SMH.Controller.SpawnEntity(save, name)
end

-- Messages

function hands.Send(name, ...)
  stand_in.send_fields(SMH.MessageTypes[name], { ... })
end

local function texts()
  local items = {}
  for i = 1, net.ReadUInt(32) do
    items[i] = net.ReadString()
  end
  return items
end

local function loaded_settings()
  net.ReadUInt(32)
  net.ReadEntity()
  return stand_in.config.is_peak and net.ReadTable() or nil
end

local REPLIES = {
  AddFolderResponse = { net.ReadBool, net.ReadString },
  ApplyEntityNameResponse = { net.ReadString },
  DeleteSaveResponse = { net.ReadBool, net.ReadString },
  GetModelInfoResponse = { net.ReadString, net.ReadString },
  GetModelListResponse = { texts, net.ReadString },
  GetServerSavesResponse = { texts, texts, net.ReadString },
  LoadResponse = { loaded_settings },
  RequestAppendResponse = { texts, texts },
  RequestWorldDataResponse = { net.ReadString, net.ReadString, net.ReadString },
  SaveExists = { texts },
  SaveResponse = { net.ReadBool, net.ReadString },
}

-- The fields of the latest reply of each name.
SMH.Replies = {}

for name, readers in pairs(REPLIES) do
  stand_in.taps[SMH.MessageTypes[name]:lower()] = function()
    SMH.Replies[name] = {}
    for i, read in ipairs(readers) do
      SMH.Replies[name][i] = read()
    end
  end
end

-- The fields of the latest reply of this name, if one has come since the last call.
function hands.take_reply(name)
  local reply = SMH.Replies[name]
  SMH.Replies[name] = nil
  return reply
end

return hands
