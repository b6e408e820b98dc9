-- A player's notifications and spawn menu. Panels have only the methods that the game's have.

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

local CLASSES = { ControlPanel = {}, DButton = {}, DLabel = {}, DListView = {}, DTextEntry = {} }

function vgui.Create(class)
  return setmetatable({ items = {}, columns = {}, lines = {}, text = "" }, { __index = CLASSES[class] })
end

for _, methods in pairs(CLASSES) do
  function methods.IsValid()
    return true
  end
  function methods.SetTall() end
  function methods:SetEnabled(is_enabled)
    self.is_disabled = not is_enabled
  end
end

local FORM, LIST = CLASSES.ControlPanel, CLASSES.DListView

function FORM:AddItem(item)
  table.insert(self.items, item)
end

for method, class in pairs({
  Button = "DButton",
  Help = "DLabel",
  ControlHelp = "DLabel",
  TextEntry = "DTextEntry",
}) do
  FORM[method] = function(self, label)
    local item = vgui.Create(class)
    item.label = label
    self:AddItem(item)
    return item
  end
end

function CLASSES.DTextEntry:GetValue()
  return self.text
end

function LIST.SetMultiSelect() end

function LIST:AddColumn(name)
  table.insert(self.columns, name)
  self.label = self.columns[1]
end

function LIST:Clear()
  self.lines = {}
end

function LIST:AddLine(...)
  table.insert(self.lines, { cells = { ... } })
  return self.lines[#self.lines]
end

function LIST:SelectItem(line)
  self:OnRowSelected(table.KeyFromValue(self.lines, line), line)
end
