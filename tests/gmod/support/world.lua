-- A stand-in game: a server and its clients, each a Lua state, joined by links with the game's limits.

local harness = require("harness")
local codec = require("tests.gmod.support.codec")

local TICK = 0.015
-- A link's delay in ticks, its rate, and the backlog at which the game kicks a player.
local DELAY, BYTES_A_TICK, MAX_QUEUED = 3, 64000 * TICK, 256 * 1024
-- Real seconds before a wait is given up.
local PATIENCE = 120

-- The real SMH needs the game's own Lua under it.
local REAL_SMH, FACEPUNCH = harness.getenv("KEYSTAGE_SMH"), harness.getenv("KEYSTAGE_FACEPUNCH")
assert(not REAL_SMH == not FACEPUNCH, "set both KEYSTAGE_SMH and KEYSTAGE_FACEPUNCH, or neither")
local SMH_FOLDER = REAL_SMH or "tests/gmod/smh"
-- The packed addon, or where its files come from.
local PACKED = harness.getenv("KEYSTAGE_ADDON")
local ADDON = { PACKED or "lua/gmod", PACKED or "." }

-- Outside the realms an entity is its index.
function Entity(index)
  return index
end

-- Realms

local Realm = {}
Realm.__index = Realm

local function new_realm(config, has_module)
  for _, folder in ipairs({ "", "/data", "/lua", "/lua/bin" }) do
    harness.mkdir(config.root .. folder)
  end
  config.game_lua = FACEPUNCH and FACEPUNCH .. "/garrysmod/lua/"
  local state = harness.realm({ module = has_module and harness.getenv("KEYSTAGE_LIBRARY") })
  state:run("require('tests.gmod.game.boot')")
  state:call("stand_in_boot", codec.encode(config))
  return setmetatable({ state = state, root = config.root, longest_tick = 0 }, Realm)
end

-- Runs a function inside the realm. Arguments and results are copied.
function Realm:run(body, ...)
  assert(not debug.getupvalue(body, 1), "a function that runs in a realm can have no upvalues")
  return codec.decode(self.state:call("stand_in_run", string.dump(body), codec.encode(...)))
end

function Realm:command(...)
  self:run(function(...)
    RunConsoleCommand(...)
  end, ...)
end

-- What has been logged since the last call: printed, news, refusals, progress, chat or console.
function Realm:take(log)
  return table.concat(
    self:run(function(name)
      return stand_in.take_log(name)
    end, log),
    "\n"
  )
end

function Realm:frame(arrived)
  local seconds, problem, sent = self.state:call("stand_in_frame", arrived[1] and codec.encode(arrived))
  self.longest_tick = math.max(self.longest_tick, seconds)
  if problem then
    error(("%s: %s"):format(self.nick or "the server", problem), 0)
  end
  return sent and codec.decode(sent) or {}
end

-- Links

local Link = {}
Link.__index = Link

local function new_link()
  return setmetatable({ queue = {}, queued = 0, most_queued = 0, credit = 0, carried = 0 }, Link)
end

function Link:push(message, now)
  message.due, self.queued = now + DELAY, self.queued + message.bytes
  self.most_queued = math.max(self.most_queued, self.queued)
  table.insert(self.queue, message)
end

function Link:pull(now, arrived, from)
  local queue = self.queue
  self.credit = queue[1] and not self.is_stalled and self.credit + BYTES_A_TICK or 0
  while queue[1] and queue[1].due <= now and queue[1].bytes <= self.credit do
    local message = table.remove(queue, 1)
    self.credit, self.queued = self.credit - message.bytes, self.queued - message.bytes
    self.carried = self.carried + message.bytes
    arrived[#arrived + 1] = { from = from, text = message.text }
  end
  return arrived
end

-- The world

local World = {}
World.__index = World

local function lua_folders(addons)
  local folders = {}
  for i, addon in ipairs(addons) do
    folders[i] = addon .. "/lua"
  end
  return folders
end

-- Options:
--   root           the game's folder, to use again after a restart
--   smh            false for none. Otherwise the double, or the folder in KEYSTAGE_SMH
--   addons         more addon folders
--   binary         the module's file name, or false for none
--   prepare        a function to run on the server before the addons
--   convars, is_single_player, is_windows
function World.new(options)
  options = options or {}
  local self = setmetatable({ options = options, clients = {}, now = 0, last_index = 0 }, World)
  local root, convars = options.root or harness.tempdir(), {}
  for name, value in pairs(options.convars or {}) do
    convars[name] = value
  end
  convars.keystage_data_path = root .. "/data"
  self.is_peak = harness.getenv("KEYSTAGE_FLAVOUR") == "peak"
  self.addons = { ADDON[1], ADDON[2], unpack(options.addons or {}) }
  local addons = { unpack(self.addons) }
  addons[#addons + 1] = options.smh ~= false and SMH_FOLDER or nil

  self.server = new_realm({
    root = root,
    lua = lua_folders(addons),
    convars = convars,
    is_peak = self.is_peak,
    is_single_player = options.is_single_player,
    is_windows = options.is_windows,
  }, options.binary == nil)
  if options.binary ~= false then
    harness.write(root .. "/lua/bin/" .. (options.binary or "gmsv_keystage_linux64.dll"), "")
  end
  if options.prepare then
    self.server:run(options.prepare)
  end
  self.server:run(function()
    stand_in.run_addons()
    stand_in.guard(hook.Run, "Initialize")
    stand_in.guard(hook.Run, "InitPostEntity")
  end)
  self:step()
  return self
end

-- A profile has `nick`, and may have `steam_id`, `group`, `root`, `is_bot`, `is_host`, `is_unverified`,
-- `is_windows` and `is_loading`. A bot has no client.
function World:connect(profile)
  self.last_index = self.last_index + 1
  profile.index = self.last_index
  local pool, sent_files = self.server:run(function(given)
    stand_in.guard(hook.Run, "PlayerInitialSpawn", stand_in.add_player(given))
    return stand_in.pool, stand_in.sent_files
  end, profile)
  if profile.is_bot then
    return { index = profile.index }
  end
  local addons = { unpack(self.addons) }
  addons[#addons + 1] = self.options.smh ~= false and SMH_FOLDER or nil
  local client = new_realm({
    root = profile.root or harness.tempdir(),
    lua = lua_folders(addons),
    own_lua = SMH_FOLDER,
    profile = profile,
    is_windows = profile.is_windows,
    pool = pool,
    sent_files = sent_files,
    is_peak = self.is_peak,
    is_single_player = self.options.is_single_player,
  }, false)
  client.index, client.nick, client.id = profile.index, profile.nick, profile.steam_id
  client.down, client.up = new_link(), new_link()
  client:run(function()
    stand_in.run_addons()
  end)
  table.insert(self.clients, client)
  if not profile.is_loading then
    self.finish_loading(client)
  end
  return client
end

function World.finish_loading(client)
  client:run(function()
    hook.Run("PopulateToolMenu")
    stand_in.has_loaded = true
    stand_in.guard(hook.Run, "InitPostEntity")
    stand_in.hands = SMH and require("tests.gmod.support.hands")
  end)
end

function World:disconnect(client)
  self.server:run(function(index)
    stand_in.remove_player(Entity(index))
  end, client.index)
  for i, other in ipairs(self.clients) do
    if other == client then
      table.remove(self.clients, i).state:close()
    end
  end
end

-- One tick of every realm. Raises a script's error, or a kick.
function World:step()
  local arrived, by_index = {}, {}
  self.now = self.now + 1
  for _, client in ipairs(self.clients) do
    by_index[client.index] = client
    client.up:pull(self.now, arrived, client.index)
  end
  for _, message in ipairs(self.server:frame(arrived)) do
    if by_index[message.to] then
      by_index[message.to].down:push(message, self.now)
    end
  end
  for _, client in ipairs(self.clients) do
    for _, message in ipairs(client:frame(client.down:pull(self.now, {}))) do
      client.up:push(message, self.now)
    end
    local queued = math.max(client.up.queued, client.down.queued)
    assert(queued <= MAX_QUEUED, client.nick .. " was kicked: the reliable buffer overflowed")
  end
end

-- Lets some of the game's seconds pass.
function World:pass(seconds)
  for _ = 1, math.ceil(seconds / TICK) do
    self:step()
  end
end

-- Ticks until `condition` gives something, and gives that. The module's workers run in real time.
function World:wait(what, condition)
  local deadline = harness.now() + (tonumber(harness.getenv("KEYSTAGE_PATIENCE")) or PATIENCE)
  while true do
    local result = condition()
    if result then
      return result
    elseif harness.now() > deadline then
      local said = { self.server:take("printed") }
      for _, client in ipairs(self.clients) do
        said[#said + 1] = client.nick .. ": " .. client:take("printed") .. client:take("chat")
      end
      error(("gave up waiting for %s\n%s"):format(what, table.concat(said, "\n")), 2)
    end
    self:step()
    harness.sleep(0.0003)
  end
end

-- Ends the map. As in the game, entities go after `ShutDown`.
function World:close()
  if self.is_closed then
    return
  end
  self.is_closed = true
  local errors = self.server:run(function()
    stand_in.guard(hook.Run, "ShutDown")
    for _, entity in ipairs(ents.GetAll()) do
      stand_in.guard(entity.Remove, entity)
    end
    return stand_in.take_log("errors")
  end)
  self.server.state:close()
  for _, client in ipairs(self.clients) do
    client.state:close()
  end
  assert(#errors == 0, errors[1])
end

return World
