-- The server's policies, as convars. Each is named `keystage_` and then the option that it sets.

---@class keystage.gmod.policy
local policy = {}

local MIB = 1048576
-- Only on Linux does the module measure what the process may use.
local MAX_MEMORY = system.IsLinux() and 0 or (jit.arch == "x64" and 512 or 128)

---@class keystage.gmod.Policy
---@field [1] string The option.
---@field [2] string|number|boolean The default.
---@field [3] string Help.
---@field min number?
---@field max number?
---@field unit number? The convar's value is multiplied by this to give the option's.
---@field fraction boolean? Whether the option takes more than whole numbers.
---@field auto boolean? Whether 0 leaves the option as it is.
---@field fixed boolean? Whether it is read only when the session starts.

---@type keystage.gmod.Policy[]
local POLICIES = {
  { "grace", 120, "Seconds that an owner may be away before their entities pass on", fraction = true },
  { "admin_inherits", false, "Whether an admin inherits what nobody else does" },
  { "save_delay", 1, "Seconds between any two players' saves", fraction = true },
  { "player_save_delay", 5, "Seconds between one player's saves", fraction = true },
  { "player_quota", 256, "MiB that one player's saves may fill", unit = MIB },
  { "save_to", "both", "Where players may save: server, player or both" },
  { "autosave_interval", 300, "Seconds between autosaves, or 0 for none", fraction = true },
  { "autosave_to", "server", "Where autosaves go: server, player or both" },
  { "autosaves_kept", 5, "Autosaves to keep, or 0 for all" },
  { "exit_saves", true, "Whether work is saved when its owner leaves or the map ends" },
  { "exit_saves_kept", 5, "Exit saves to keep for each player, or 0 for all" },
  { "history_quota", 1024, "MiB that one player's earlier versions may fill", unit = MIB, auto = true },
  { "undo_steps", 256, "Edits that one player can undo" },
  { "undo_memory", 16, "MiB that one player's undo history may hold", unit = MIB },
  { "max_entities", 4096, "Animated entities on the server", min = 1 },
  { "max_memory", MAX_MEMORY, "MiB that Keystage may hold, or 0 to let it choose", unit = MIB, auto = true },
  { "player_share", 0.5, "The part of that memory for one player", fraction = true, min = 0.01, max = 1 },
  {
    "tick_budget",
    0,
    "Milliseconds a tick, or 0 to let it choose",
    unit = 0.001,
    fraction = true,
    auto = true,
  },
  { "close_timeout", 5, "Seconds that a map change may wait for the disk", fraction = true },
  { "journal", true, "Whether edits are journalled, to survive a crash", fixed = true },
  { "relay", false, "Whether a player may send streams to every other, for other addons", fixed = true },
  { "bytes_per_second", 48000, "The rate to and from each player", min = 1000, fixed = true },
  -- The game kicks a player who has 256 kB queued, and other addons share that room.
  { "window", 65536, "Bytes on their way to one player", min = 16384, max = 131072, fixed = true },
  { "max_message", 16384, "Bytes in one net message", min = 256, max = 65000, fixed = true },
  { "max_stream", 32, "MiB in one upload or download", unit = MIB, min = 1, max = 1024, fixed = true },
}

---Makes a convar that the server remembers.
---@param name string Without `keystage_`.
---@param default string|number|boolean
---@param help string
---@param min number?
---@param max number?
---@return ConVar
function policy.convar(name, default, help, min, max)
  if type(default) == "boolean" then
    default, min, max = default and 1 or 0, 0, 1
  end
  return CreateConVar("keystage_" .. name, tostring(default), FCVAR_ARCHIVE, help, min, max)
end

local data_path =
  policy.convar("data_path", "garrysmod/data", "The game's data folder, from the server's working folder")

---@type table<keystage.gmod.Policy, ConVar>
local convars = {}
for _, entry in ipairs(POLICIES) do
  local min = type(entry[2]) == "number" and (entry.min or 0) or nil
  convars[entry] = policy.convar(entry[1], entry[2], entry[3], min, entry.max)
end

---@param entry keystage.gmod.Policy
---@return string|number|boolean
local function read(entry)
  local convar = convars[entry]
  if type(entry[2]) == "boolean" then
    return convar:GetBool()
  elseif type(entry[2]) == "string" then
    return convar:GetString()
  end
  local number = convar:GetFloat() * (entry.unit or 1)
  return entry.fraction and number or math.floor(number)
end

---The options that a session must be given at its start.
---@param folder string Under the game's data folder.
---@return table<string, any>
function policy.starting_options(folder)
  ---@type table<string, any>
  local options = { dir = data_path:GetString() .. "/" .. folder }
  for _, entry in ipairs(POLICIES) do
    if entry.fixed then
      options[entry[1]] = read(entry)
    end
  end
  return options
end

---Keeps a session's other options equal to their convars. A value that it refuses changes nothing.
---@param server keystage.Server
function policy.follow(server)
  for _, entry in ipairs(POLICIES) do
    local function apply()
      if entry.auto and read(entry) == 0 then
        return
      end
      local is_taken, problem = pcall(server.configure, server, { [entry[1]] = read(entry) })
      if not is_taken then
        print(("Keystage: keystage_%s is ignored: %s"):format(entry[1], problem))
      end
    end
    if not entry.fixed then
      apply()
      cvars.AddChangeCallback("keystage_" .. entry[1], apply, "Keystage")
    end
  end
end

return policy
