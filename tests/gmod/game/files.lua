-- The `file` library with its whitelist, and `include` over the mounted addons.

local harness = require("harness")
local translate = require("tests.gmod.game.dialect")

local config = stand_in.config

local EXTENSIONS = " txt dat json xml csv dem vcd gma mdl phy vvd vtx ani vtf vmt png jpg jpeg mp3 wav ogg "

local function roots(name)
  return name == "LUA" and config.lua or { name == "GAME" and config.root or config.root .. "/data" }
end

-- On Windows the game has failed on names outside ASCII.
local function is_reachable(path)
  return not (path:find("..", 1, true) or (config.is_windows and path:find("[\128-\255]")))
end

local function locate(path, root)
  for _, folder in ipairs(is_reachable(path) and roots(root) or {}) do
    local full = folder .. "/" .. (root == "DATA" and path:lower() or path)
    if harness.stat(full) then
      return full
    end
  end
end

-- Where a script may write a file of this name, if anywhere.
local function writable(path)
  local is_listed = EXTENSIONS:find(" " .. (path:lower():match("%.(%w+)$") or "none") .. " ", 1, true)
  local is_sound = is_reachable(path) and not (path:find('[":]') or path:find("  "))
  return is_listed and is_sound and roots("DATA")[1] .. "/" .. path:lower() or nil
end

file = {}

function file.Exists(path, root)
  return locate(path, root) ~= nil
end

function file.IsDir(path, root)
  return file.Exists(path, root) and harness.stat(locate(path, root)) == "folder"
end

function file.Size(path, root)
  return file.Exists(path, root) and select(2, harness.stat(locate(path, root))) or -1
end

function file.Read(path, root)
  local full = locate(path, root or "DATA")
  return full and harness.read(full) or nil
end

function file.Write(path, data)
  local full = writable(path)
  return full and harness.write(full, data:sub(1, stand_in.disk_room)) and true or false
end

local FILE = {}
FILE.__index = FILE

-- A file that is written reaches the disk when it is closed.
function file.Open(path, mode, root)
  local data = mode == "rb" and file.Read(path, root)
  if data or (mode == "wb" and writable(path)) then
    return setmetatable({ path = path, data = data, at = 1, written = not data and {} }, FILE)
  end
end

function FILE:Size()
  return #self.data
end

function FILE:Read(length)
  self.at = self.at + length
  return self.at - length <= #self.data and self.data:sub(self.at - length, self.at - 1) or nil
end

function FILE:Write(data)
  table.insert(self.written, data)
  stand_in.count("File:Write")
end

function FILE:Close()
  if self.written then
    file.Write(self.path, table.concat(self.written))
  end
end

function file.Rename(from, to)
  local source, target = writable(from), writable(to)
  -- As on Windows, the new name must be free.
  return source and target and not harness.stat(target) and harness.rename(source, target) and true or false
end

function file.Delete(path)
  local full = locate(path, "DATA")
  return full and harness.remove(full) and true or false
end

function file.CreateDir(path)
  local folder = roots("DATA")[1]
  for part in (is_reachable(path) and path or ""):lower():gmatch("[^/]+") do
    folder = folder .. "/" .. part
    harness.mkdir(folder)
  end
end

function file.Find(pattern, root)
  local folder, wanted = pattern:match("^(.-)([^/]*)$")
  local found, is_seen = { file = {}, folder = {} }, {}
  wanted = "^" .. wanted:gsub("[^%w*]", "%%%0"):gsub("%*", ".*") .. "$"
  for _, top in ipairs(roots(root)) do
    for _, name in ipairs(harness.list(top .. "/" .. folder) or {}) do
      if name:find(wanted) and not is_seen[name] then
        is_seen[name] = true
        table.insert(found[harness.stat(top .. "/" .. folder .. name)], name)
      end
    end
  end
  table.sort(found.file)
  table.sort(found.folder)
  return found.file, found.folder
end

-- The files that are running, innermost last, and those that players are sent.
local running = {}
stand_in.sent_files = config.sent_files or {}

local function resolve(path)
  local beside = (running[#running] or ""):match("^.*/") or ""
  return locate(beside .. path, "LUA") and beside .. path or path
end

local function leave(...)
  table.remove(running)
  return ...
end

-- Translating is slow, and plain Lua needs none.
local function compile(source, name)
  return loadstring(source, name) or assert(loadstring(translate(source), name))
end

function include(path)
  path = resolve(path)
  local full = assert(locate(path, "LUA"), "there is no file " .. path)
  local is_own = config.own_lua and full:sub(1, #config.own_lua) == config.own_lua
  assert(SERVER or is_own or stand_in.sent_files[path], path .. " was not sent to players")
  local chunk = compile(harness.read(full), "@" .. path)
  table.insert(running, path)
  return leave(chunk())
end

function AddCSLuaFile(path)
  stand_in.sent_files[path and resolve(path) or running[#running]] = true
end

function stand_in.run_addons()
  for _, folder in ipairs({ "autorun/", SERVER and "autorun/server/" or "autorun/client/" }) do
    for _, name in ipairs((file.Find(folder .. "*.lua", "LUA"))) do
      AddCSLuaFile(folder .. name)
      stand_in.guard(include, folder .. name)
    end
  end
end

function util.IsBinaryModuleInstalled(name)
  return file.Exists(("lua/bin/%s_%s_linux64.dll"):format(SERVER and "gmsv" or "gmcl", name), "GAME")
end
