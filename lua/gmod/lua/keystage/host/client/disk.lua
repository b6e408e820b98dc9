-- Saves on a player's own disk, in data/keystage.

local guard = Keystage.import("host.guard") --[[@as keystage.gmod.guard]]
local link = Keystage.import("host.client.link") --[[@as keystage.gmod.link]]
local notices = Keystage.import("host.client.notices") --[[@as keystage.gmod.client.notices]]

---@class keystage.gmod.disk
local disk = {}

local FOLDER = "keystage/"
local TEMPORARY = "keystage/partial/save.dat"
local SAVES, AUTOSAVES = "keystage/save/", "keystage/autosave"
local AUTOSAVES_KEPT = 5

---A name that the game allows, and that stays in the folder.
---@param name string
---@return string
local function plain(name)
  return (name:lower():gsub("%.dat$", ""):gsub("[^%w%- \128-\255]", "_"):gsub("  +", " "))
end

---Writes the first of `names`, after moving each to the next, so that no failure costs the earlier save.
---@param names string[]
---@param data string
---@return boolean
local function write(names, data)
  local function path(i)
    return FOLDER .. names[i] .. ".dat"
  end
  file.CreateDir(FOLDER .. "partial")
  file.Write(TEMPORARY, data)
  if file.Size(TEMPORARY, "DATA") ~= #data then
    file.Delete(TEMPORARY)
    return false
  end
  file.Delete(path(#names))
  for i = #names - 1, 1, -1 do
    file.Rename(path(i), path(i + 1))
  end
  return file.Rename(TEMPORARY, path(1))
end

---The saves' names.
---@return string[]
function disk.list()
  local names = file.Find(FOLDER .. "*.dat", "DATA")
  for i, name in ipairs(names) do
    names[i] = name:sub(1, -5)
  end
  return names
end

---Takes a name as it is listed, or as it was given to a save.
---@param name string
---@return string?
function disk.read(name)
  return file.Read(FOLDER .. name .. ".dat", "DATA") or file.Read(FOLDER .. plain(name) .. ".dat", "DATA")
end

link.listen(SAVES, function(data, channel)
  local name = plain(channel:sub(#SAVES + 1))
  if write({ name, name .. "_previous" }, data) then
    notices.show(("saved data/%s%s.dat on your disk"):format(FOLDER, name))
    guard.announce("KeystageSavedLocally", name)
  else
    notices.show(("data/%s%s.dat could not be written. Is your disk full?"):format(FOLDER, name), true)
  end
end)

link.listen(AUTOSAVES, function(data)
  local names = {}
  for i = 1, AUTOSAVES_KEPT do
    names[i] = "autosave_" .. i
  end
  if not write(names, data) then
    notices.show("an autosave could not be written. Is your disk full?", true)
  end
end)

hook.Add("KeystageStarted", "KeystageDisk", function(client)
  client:on("progress", function(event)
    if event.done < event.total and event.channel:sub(1, #SAVES) == SAVES then
      notices.progress("Downloading", event.done / event.total)
    end
  end)
end)

return disk
