-- A player's notifications, spawn menu and panels. Panels have only the methods that the game's have.

NOTIFY_GENERIC, NOTIFY_ERROR = 0, 1
notification, spawnmenu, vgui = {}, {}, {}
stand_in.bars, stand_in.menus = {}, {}

function notification.AddLegacy(text, kind)
  stand_in.log(kind == NOTIFY_ERROR and "refusals" or "news", text)
end

function notification.AddProgress(id, text, fraction)
  stand_in.bars[id] = fraction
  stand_in.log("progress", text)
end

function notification.Kill(id)
  stand_in.bars[id] = nil
end

function spawnmenu.AddToolMenuOption(tab, _, _, label, _, _, build)
  stand_in.menus[tab .. "/" .. label] = build
end

-- The mouse and the keyboard

MOUSE_LEFT, MOUSE_RIGHT, MOUSE_MIDDLE, KEY_LSHIFT, KEY_LCONTROL = 107, 108, 109, 79, 83
stand_in.cursor, stand_in.keys, input = 0, {}, {}

function input.IsKeyDown(key)
  return stand_in.keys[key] == true
end

function vgui.GetKeyboardFocus()
  return stand_in.focus
end

-- Panels

local CLASSES = { DForm = {}, DButton = {}, DLabel = {}, DListView = {}, DTextEntry = {} }
local PANEL = {}

-- The latest panel of each class.
stand_in.panels = {}

function vgui.Register(class, methods)
  CLASSES[class] = methods
end

function vgui.GetControlTable(class)
  return CLASSES[class]
end

local OF_PANELS = { __index = PANEL }

-- As in the game, a panel has the methods that its class had when it was made.
function vgui.Create(class, parent)
  local panel = table.Merge({ ClassName = class, parent = parent, text = "" }, CLASSES[class])
  stand_in.panels[class] = setmetatable(panel, OF_PANELS)
  panel:Init()
  return panel
end

local function refuse()
  error("Tried to use a NULL Panel!", 2)
end

function PANEL:Remove()
  for name, value in pairs(self) do
    self[name] = type(value) == "function" and refuse or value
  end
  self.is_removed = true
end

function PANEL:IsValid()
  return not self.is_removed
end

function PANEL:GetParent()
  return self.parent
end

function PANEL:SetText(text)
  self.text = text
end

function PANEL:GetText()
  return self.text
end

function PANEL:SetEnabled(is_enabled)
  self.is_disabled = not is_enabled
end

function PANEL:IsEnabled()
  return not self.is_disabled
end

function PANEL.Init() end

PANEL.GetValue, PANEL.SetTall, PANEL.PerformLayout, PANEL.GetSize =
  PANEL.GetText, PANEL.Init, PANEL.Init, PANEL.Init

local FORM, LIST = CLASSES.DForm, CLASSES.DListView

function FORM.AddItem() end

for method, class in pairs({
  Button = "DButton",
  Help = "DLabel",
  ControlHelp = "DLabel",
  TextEntry = "DTextEntry",
}) do
  FORM[method] = function(self, label)
    local item = vgui.Create(class, self)
    item:SetText(class ~= "DTextEntry" and label or "")
    self:AddItem(item)
    return item
  end
end

function LIST.SetMultiSelect() end

function LIST:Init()
  self.Columns, self.Lines = {}, {}
end

function LIST:AddColumn(name)
  table.insert(self.Columns, { Header = vgui.Create("DButton", self) })
  self.Columns[#self.Columns].Header:SetText(name)
end

function LIST:Clear()
  self.Lines = {}
end

function LIST:GetLines()
  return self.Lines
end

function LIST:AddLine(...)
  local line, cells = {}, { ... }
  function line.GetValue(_, column)
    return cells[column]
  end
  table.insert(self.Lines, line)
  return line
end

function LIST:SelectItem(line)
  self:OnRowSelected(table.KeyFromValue(self.Lines, line), line)
end
