-- The page in the spawn menu, under Utilities. Each button runs a console command.

local channels = Keystage.import("smh.channels") --[[@as keystage.gmod.channels]]
local disk = Keystage.import("host.client.disk") --[[@as keystage.gmod.disk]]
local notices = Keystage.import("host.client.notices") --[[@as keystage.gmod.client.notices]]
local status = Keystage.import("smh.client.status") --[[@as keystage.gmod.client.status]]

---@class keystage.gmod.panel
local panel = {}

local LIST_HEIGHT = 110

---Each fills one list from the status.
---@type fun()[]
local fillers = {}

---A list that keeps its chosen line when it is filled again.
---@param form Panel
---@param columns string[]
---@param lines fun(): string[][] The last field of each is what choosing it gives.
---@return fun(): string? chosen
local function add_list(form, columns, lines)
  local list = vgui.Create("DListView", form)
  local chosen = nil
  list:SetMultiSelect(false)
  list:SetTall(LIST_HEIGHT)
  for _, column in ipairs(columns) do
    list:AddColumn(column)
  end
  list.OnRowSelected = function(_, _, line)
    chosen = line.choice
  end
  form:AddItem(list)
  fillers[#fillers + 1] = function()
    if not IsValid(list) then
      return
    end
    local before = chosen
    chosen = nil
    list:Clear()
    for _, fields in ipairs(lines()) do
      local line = list:AddLine(unpack(fields, 1, #columns))
      line.choice = fields[#fields]
      if line.choice == before then
        list:SelectItem(line)
      end
    end
  end
  return function()
    return chosen
  end
end

---@param form Panel
---@param label string
---@param command string
---@param ... string|fun(): string? The command's arguments. It is not run while one is missing.
---@return Panel
local function add_button(form, label, command, ...)
  local button, arguments = form:Button(label), { ... }
  button.DoClick = function()
    local values = {}
    for i, argument in ipairs(arguments) do
      values[i] = type(argument) == "function" and (argument() or "") or argument
      if values[i] == "" then
        return notices.show("first choose from the list, or type a name, above that button", true)
      end
    end
    RunConsoleCommand("keystage_" .. command, unpack(values))
  end
  return button
end

---@param items table[]
---@param ... string
---@return string[][]
local function pick(items, ...)
  local lines = {}
  for i, item in ipairs(items) do
    lines[i] = {}
    for j, field in ipairs({ ... }) do
      lines[i][j] = item[field]
    end
  end
  return lines
end

---@param form Panel
local function add_sharing(form)
  form:Help("Your entities. The buttons act on what you have selected in SMH.")
  add_list(form, { "Entity", "Owner", "Shared with" }, function()
    return pick(status.entities, "name", "owner", "shared", "name")
  end)
  local player = add_list(form, { "Player" }, function()
    return pick(status.players, "name", "id")
  end)
  add_button(form, "Let this player edit", "share", player, "edit")
  add_button(form, "Let this player play back", "share", player, "play")
  add_button(form, "Stop sharing with this player", "revoke", player)
  add_button(form, "Give to this player", "transfer", player)
  add_button(form, "Make this player my successor", "successor", player)
  add_button(form, "Ignore what this player shares, or stop", "ignore", player)
  add_button(form, "Let this player's world keys use my console, or stop", "trust", player)
  add_button(form, "Let everyone edit", "share", "*", "edit")
  add_button(form, "Stop sharing with everyone", "revoke", "*")
  form:Help("Entities that you key from now on:")
  add_button(form, "Keep them to myself", "defaults", "none")
  add_button(form, "Let this player edit them", "defaults", "edit", player)
  add_button(form, "Let everyone edit them", "defaults", "edit")
  local entry = form:TextEntry("A save of yours on the server")
  local function save()
    return entry:GetValue()
  end
  add_button(form, "Let this player open and overwrite it", "share_save", save, player, "write")
  add_button(form, "Stop sharing it with this player", "share_save", save, player, "none")
end

---@param form Panel
local function add_strays(form)
  form:Help("Animations that are waiting for an entity:")
  local stray = add_list(form, { "Animation", "Model" }, function()
    return pick(status.strays, "name", "model", "name")
  end)
  add_button(form, "Spawn", "respawn", stray)
  add_button(form, "Spawn all that were recovered or uploaded", "respawn")
  add_button(form, "Spawn all that were removed", "respawn", "*")
  add_button(form, "Give to the selected entity", "bind", stray)
  add_button(form, "Discard", "discard", stray)
  add_button(form, "Bring back my work from when I last left", "restore")
  local recover = add_button(form, "Recover the work from before the crash", "recover")
  local dismiss = add_button(form, "Stop offering that work", "dismiss_recovery")
  fillers[#fillers + 1] = function()
    if IsValid(recover) then
      recover:SetEnabled(status.is_recoverable)
      dismiss:SetEnabled(status.is_recoverable)
    end
  end
end

---@param form Panel
local function add_disk(form)
  form:Help("Saves on your own disk, in data/keystage:")
  local save = add_list(form, { "Save" }, function()
    local lines = {}
    for i, name in ipairs(disk.list()) do
      lines[i] = { name }
    end
    return lines
  end)
  add_button(form, "Load", "load_local", save)
  local name = form:TextEntry("Save name")
  add_button(form, "Save to my disk", "save_local", function()
    return name:GetValue()
  end)
end

function panel.refresh()
  for _, fill in ipairs(fillers) do
    fill()
  end
end

---@param form Panel
function panel.build(form)
  fillers = {}
  if not (Keystage.client and SMH) then
    form:Help("Keystage needs Stop Motion Helper, and its binary module on the server.")
  end
  add_button(form, "Undo", "undo")
  add_button(form, "Redo", "redo")
  add_button(form, "Let go of what I am posing", "let_go")
  add_button(form, "Take my selection from whoever is posing it", "take")
  add_button(form, "Resync my timeline", "resync")
  add_sharing(form)
  add_strays(form)
  add_disk(form)
  form:TextEntry("Trust world keys of", channels.TRUST_CONVAR)
  form:ControlHelp('SteamID64s, or "all". These players can then run any command in your console.')
  add_button(form, "Let the silent keys on my world use my console", "trust_keys")
  panel.refresh()
end

return panel
