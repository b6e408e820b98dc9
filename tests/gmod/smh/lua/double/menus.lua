-- The controls around the timeline: the main menu, the properties and the physics recorder.

local ui, state, panels = SMH.UI, SMH.State, stand_in.panels

local function button(action)
  return { DoClick = action }
end

-- The main menu

local MENU = {}

local function ease_box(side)
  local box = {}
  function box:SetValue(ease)
    local ids = ease ~= self.value and ui.GetKeyframesOnFrame(state.Frame)
    self.value = ease
    if ids then
      SMH.Controller.UpdateKeyframe(ids, { [side] = ease }, true)
    end
  end
  function box:GetValue()
    return self.value
  end
  return box
end

function MENU:Init()
  self.FramePanel, self.TimelinesBase = vgui.Create("SMHFramePanel", self), { Timeline = {} }
  self.EaseInControl, self.EaseOutControl = ease_box("EaseIn"), ease_box("EaseOut")
  self.RecordButton = button(function()
    SMH.Controller.Record()
  end)
  self.PropertiesButton = button(SMH.Controller.GetServerEntities)
  for i = 1, 10 do
    self.TimelinesBase.Timeline[i] = {
      OnMousePressed = function()
        state.Timeline = i
        SMH.Controller.UpdateTimeline()
      end,
    }
  end
end

function MENU:ShowEases(eases)
  self.EaseInControl.value, self.EaseOutControl.value = eases[1], eases[2]
end

function MENU.OnRequestStateUpdate(_, changes)
  table.Merge(state, changes)
end

vgui.Register("SMHMenu", MENU)

-- The properties. The name box sends its text whenever it loses the focus, changed or not.

local PROPERTIES, names, named = {}, {}, nil

function PROPERTIES:Init()
  self.EntityNameEnter, self.EntityList = vgui.Create("DTextEntry", self), vgui.Create("DListView", self)
  function self.EntityNameEnter.OnLoseFocus(box)
    SMH.Controller.ApplyEntityName(named or NULL, box:GetValue())
  end
end

vgui.Register("SMHProperties", PROPERTIES)

function ui.SetEntityList(entities)
  local properties = panels.SMHProperties
  names = entities
  properties.EntityNameEnter:SetText(names[named] and names[named].Name or "none")
  properties.EntityList:Clear()
  for _, entry in pairs(names) do
    properties.EntityList:AddLine(entry.Name)
  end
end

function ui.SetSelectedEntity(entities)
  named = next(entities)
  ui.SetEntityList(names)
end

function ui.UpdateName(name)
  if IsValid(named) then
    names[named].Name = name
  end
  ui.SetEntityList(names)
end

-- Upstream leaves the markers as they were when a modifier goes to another timeline.
function ui.UpdateModifier(timelines)
  state.Timelines = timelines
end

-- The physics recorder drops the selection, and starts after a delay.

local recorder = { FrameCount = 100, StartDelay = 3, is_active = false }
SMH.PhysRecord = recorder

function recorder.IsActive()
  return recorder.is_active
end

function recorder.RecordToggle()
  local entities = table.GetKeys(state.Entity)
  if recorder.is_active then
    timer.Remove("countdown")
    SMH.Controller.StopPhysicsRecord()
  else
    SMH.Controller.SelectEntity(NULL, {})
    timer.Create("countdown", recorder.StartDelay, 1, function()
      SMH.Controller.StartPhysicsRecord(recorder.FrameCount, entities)
    end)
  end
  recorder.is_active = not recorder.is_active
end

local RECORDER = {}

function RECORDER:Init()
  self.RecordButton = button(function()
    recorder.RecordToggle()
  end)
end

vgui.Register("SMHPhysRecord", RECORDER)

hook.Add("InitPostEntity", "SMHMenuSetup", function()
  for _, class in ipairs({ "SMHMenu", "SMHProperties", "SMHPhysRecord" }) do
    vgui.Create(class)
  end
  SMH.Controller.RequestModifiers()
  SMH.Controller.SetTimeline(nil, "default")
end)

hook.Add("EntityRemoved", "SMHWorldClickerEntityRemoved", function(entity)
  if state.Entity[entity] then
    state.Entity[entity] = nil
    SMH.Controller.SelectEntity(NULL, state.Entity)
  end
end)
