-- Finds and describes the saves in a player's current folder. All of it waits, so it runs inside errands.

local errands = Keystage.import("host.server.errands") --[[@as keystage.gmod.errands]]
local hooks = Keystage.import("host.server.hooks") --[[@as keystage.gmod.hooks]]
local props = Keystage.import("smh.server.props") --[[@as keystage.gmod.props]]

local server = assert(Keystage.server)

---@class keystage.gmod.library
local library = {}

---@class keystage.gmod.Contents
---@field stamp string
---@field file keystage.Listed
---@field records keystage.gmod.Record[]
---@field poses table<string, table> The first pose of the entities that have been asked for, by name.

---SMH's dialogs ask about one file several times in a row.
---@type table<keystage.gmod.Member, keystage.gmod.Contents>
local last_read = setmetatable({}, { __mode = "k" })

---A save's full name, from the one that SMH's dialogs use.
---@param member keystage.gmod.Member
---@param name string
---@return string
function library.locate(member, name)
  return SMH.Saves.GetPath(member.ply) .. name
end

---A name in lower case, less its extension.
---@param name string
---@return string
function library.stem(name)
  return name:match("^(.*)%.dat$") or name:match("^(.*)%.txt$") or name
end

---@param member keystage.gmod.Member
---@param folder string Empty, or ending in a slash.
---@return keystage.Listing
function library.list(member, folder)
  return errands.await(member.api, "list_saves", folder ~= "" and folder:sub(1, -2) or nil)
end

---The files, or the folder, that the module takes a name to mean. Where an old folder holds several
---spellings of one name, each is reached by its own.
---@param member keystage.gmod.Member
---@param name string
---@param is_folder boolean
---@return keystage.Listed[]
local function entries_called(member, name, is_folder)
  local wanted, by_spelling, first = errands.ensure(server:save_name(name)), {}, nil
  for _, entry in ipairs(library.list(member, name:match("^.*/") or "")) do
    if entry.folder == is_folder and server:save_name(entry.name) == wanted then
      local spelling = library.stem(entry.name)
      by_spelling[spelling] = by_spelling[spelling] or {}
      table.insert(by_spelling[spelling], entry)
      first = first or by_spelling[spelling]
    end
  end
  return by_spelling[library.stem(name:lower())] or first or {}
end

---@param member keystage.gmod.Member
---@param name string
---@return keystage.Listed?
function library.folder(member, name)
  return entries_called(member, name, true)[1]
end

---The files of a save that the player may open. There are two if it has been written in both formats.
---@param member keystage.gmod.Member
---@param name string
---@return keystage.Listed[]
function library.files(member, name)
  return entries_called(member, name, false)
end

---Asks what the module would have asked, had the save been read again.
---@param member keystage.gmod.Member
---@param path string
local function ensure_loadable(member, path)
  local name = server:save_name(path) .. path:sub(-4):lower()
  local verdict, reason = hooks.ask("can_load", { player = member.id, name = name })
  errands.ensure(verdict ~= false, reason or ("you may not load " .. name))
end

---Ends the errand unless the player may load the save.
---@param member keystage.gmod.Member
---@param name string
---@return keystage.gmod.Contents
function library.contents(member, name)
  -- The file that a name means is listed first, under that name.
  local found = errands.ensure(library.files(member, name)[1], "there is no save called " .. name)
  local stamp = ("%s %.0f %.17g"):format(found.path, found.bytes, found.modified)
  if last_read[member] and last_read[member].stamp == stamp then
    ensure_loadable(member, found.path)
  else
    local records = {}
    for i, info in ipairs(errands.await(member.api, "save_info", found.path).entities) do
      records[i] = props.read(info)
    end
    last_read[member] = { stamp = stamp, file = found, records = records, poses = {} }
  end
  return last_read[member]
end

---@param contents keystage.gmod.Contents
---@param name string
---@return keystage.gmod.Record
function library.record(contents, name)
  local found = nil
  for _, record in ipairs(contents.records) do
    found = found or (record.name == name and record or nil)
  end
  return errands.ensure(found, ("%s has no entity called %s"):format(contents.file.name, name))
end

---@param list { name: string }[]
---@return string[]
function library.names(list)
  local names = {}
  for i, item in ipairs(list) do
    names[i] = item.name
  end
  return names
end

---Puts some of a save's entities in the session for as long as `use` runs.
---@param loader keystage.Player The host leaves no step of undo, but makes itself the author of world keys.
---@param contents keystage.gmod.Contents
---@param names string[]
---@param use fun(ids: table<string, integer>)
function library.borrow(loader, contents, names, use)
  local ids = errands.await(loader, "load", contents.file.path, { only = names }).entities
  errands.finally(function()
    -- What comes from a private save is hidden, so that any save that takes it in is private too.
    for _, id in pairs(contents.file.private and ids or {}) do
      server:host():grant(id, "*", { view = false })
      if contents.file.owner then
        server:host():grant(id, contents.file.owner, { view = true })
      end
    end
    use(ids)
  end, function()
    for _, id in pairs(ids) do
      server:host():despawn(id)
    end
  end)
end

---The first value of each of an entity's tracks.
---@param id integer
---@return table<string, any>
function library.first_pose(id)
  local pose = {}
  for track in pairs(server:entity(id).tracks) do
    pose[track] = server:sample(id, track, -2 ^ 31)
  end
  return pose
end

return library
