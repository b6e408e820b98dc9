-- The part of the panel in which a player browses their versions and restores from them.

local controls = Keystage.import("smh.client.controls") --[[@as keystage.gmod.controls]]
local versions = Keystage.import("smh.client.versions") --[[@as keystage.gmod.client.versions]]

---@class keystage.gmod.history_panel
local history_panel = {}

local add_button, add_entry, add_list = controls.add_button, controls.add_entry, controls.add_list

---@param form Panel
---@return fun(): string? version
local function add_browser(form)
  add_button(form, "List my versions", "versions", "mine")
  add_button(form, "List everyone's, with the autosaves", "versions", "all")
  add_button(form, "List the selected entity's", "versions", "entity")
  add_button(form, "List that save's", "versions", "save", add_entry(form, "Versions of the save"))
  controls.follow(form:Help(""), function(heading)
    heading:SetText(versions.heading)
  end)
  local version = add_list(form, { "Version", "When", "What", "Label", "Size" }, function()
    return controls.pick(versions.page, "number", "when", "what", "label", "size", "number")
  end)
  controls.follow(add_button(form, "Newer", "versions", "newer"), function(button)
    button:SetEnabled(versions.has_newer)
  end)
  controls.follow(add_button(form, "Older", "versions", "older"), function(button)
    button:SetEnabled(versions.has_older)
  end)
  return version
end

---@param form Panel
---@param version fun(): string?
local function add_restoring(form, version)
  local first, last = add_entry(form, "First frame", "*"), add_entry(form, "Last frame", "*")
  form:ControlHelp("Leave both empty to restore every frame.")
  add_button(form, "Restore the selected entity's keys", "revert", version, "*", first, last)
  add_button(form, "Bring back all that is gone", "bring_back", version)
  add_button(form, "List this version's entities", "version", version)
  controls.follow(form:Help(""), function(heading)
    heading:SetText(versions.contents_heading)
  end)
  local name = add_list(form, { "Name", "Model", "Now" }, function()
    return controls.pick(versions.contents, "name", "model", "state", "name")
  end)
  add_button(form, "Bring this one back", "bring_back", version, name)
  add_button(form, "Put its keys on the selected entity", "revert", version, name, first, last)
end

---@param form Panel
function history_panel.add(form)
  form:Help("History. Every save is kept as a version, and so is each moment that you mark.")
  add_button(form, "Mark my work as it is now", "mark", add_entry(form, "Label"))
  add_restoring(form, add_browser(form))
  add_button(form, "Purge that save", "purge", add_entry(form, "Save to purge"))
  form:ControlHelp("Deletes a save of yours and all its versions. This cannot be undone.")
end

return history_panel
