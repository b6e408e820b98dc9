-- A server, its clients and the links between them, on a clock of their own.

local harness = require("harness")
local t = require("t")
local ks = t.ks

local STEP = 1 / 64
local LINK_OPTIONS = { "max_message", "bytes_per_second", "window", "text_safe", "max_unreliable", "timeout" }
local UNHURRIED = {
  close_timeout = 300,
  save_delay = 0,
  player_save_delay = 0,
  autosave_interval = 0,
  bytes_per_second = 4e6,
}

local Stage = {}
Stage.__index = Stage

local function copy(options)
  local result = {}
  for name, value in pairs(options or {}) do
    result[name] = value
  end
  return result
end

-- `options` are the server's. Its link options go to the clients too.
local function new_stage(options)
  local stage = setmetatable({ now = 0, links = {}, order = {}, errors = {} }, Stage)
  stage:start(options)
  return stage
end

-- Starts a server, in place of any earlier one.
function Stage:start(options)
  options = copy(options)
  for name, value in pairs(UNHURRIED) do
    options[name] = options[name] or value
  end
  function options.send(id, bytes, reliable)
    local link = self.links[id]
    return not link or self:carry(link, link.down, bytes, reliable)
  end
  self.options = options
  self.server = self:adopt(assert(ks.server(options)))
  return self.server
end

-- An `error` event fails the case, unless the case has called `expect_errors`.
function Stage:adopt(session)
  session:on("error", function(event)
    self.errors[#self.errors + 1] = event
  end)
  t.after(function()
    session:close()
  end)
  return session
end

-- Gives the list of `error` events.
function Stage:expect_errors()
  self.expects_errors = true
  return self.errors
end

-- `link.filter(bytes, direction, reliable)` may alter a message, drop it with nil, or refuse it with false.
function Stage:carry(link, queue, bytes, reliable)
  assert(#bytes <= (self.options.max_message or 65536), "a message is over the cap")
  if link.filter then
    bytes = link.filter(bytes, queue == link.up and "up" or "down", reliable)
  end
  if bytes then
    queue[#queue + 1] = { due = self.now + link.delay, bytes = bytes }
    queue.bytes = queue.bytes + #bytes
  end
  return bytes ~= false
end

function Stage:player(id, options)
  return assert(self.server:add_player(id, options))
end

-- Makes a client and leaves it to join. `make` is `ks.client` or the lite peer's.
function Stage:dial(id, options, make)
  local link = { id = id, delay = 0, up = { bytes = 0 }, down = { bytes = 0 } }
  options = copy(options)
  for _, name in ipairs(LINK_OPTIONS) do
    if options[name] == nil then
      options[name] = self.options[name]
    end
  end
  function options.send(bytes, reliable)
    return self:carry(link, link.up, bytes, reliable)
  end
  if not self.server:player(id) then
    self:player(id)
  end
  link.client = self:adopt(assert((make or ks.client)(options)))
  self.order[#self.order + 1] = not self.links[id] and id or nil
  self.links[id] = link
  return link.client, link
end

-- Gives a live client, its player and its link.
function Stage:join(id, options, make)
  local client, link = self:dial(id, options, make)
  self:wait(function()
    return client:state() == "live"
  end)
  return client, client.player and client:player(), link
end

local function take_due(queue, now)
  return function()
    return queue[1] and queue[1].due <= now and table.remove(queue, 1).bytes or nil
  end
end

function Stage:step(count)
  for _ = 1, count or 1 do
    self.now = self.now + STEP
    self.server:tick(self.now)
    for _, id in ipairs(self.order) do
      local link = self.links[id]
      if not link.frozen then
        for bytes in take_due(link.down, self.now) do
          link.client:receive(bytes)
        end
        link.client:tick(self.now)
        for bytes in take_due(link.up, self.now) do
          self.server:receive(id, bytes)
        end
      end
    end
    if self.errors[1] and not self.expects_errors then
      error("an error event: " .. table.remove(self.errors, 1).message)
    end
  end
end

function Stage:pass(seconds)
  self:step(math.ceil(seconds / STEP))
end

-- Moves the clock in one tick. A link does not outlast a long leap.
function Stage:leap(seconds)
  self.now = self.now + seconds
  self:step()
end

-- Steps until `condition` gives a result, pausing for the worker threads' sake.
function Stage:wait(condition)
  local deadline = harness.now() + (tonumber(harness.getenv("KEYSTAGE_PATIENCE") or "") or 120)
  while true do
    local result = condition()
    if result then
      return result
    end
    assert(harness.now() < deadline, "the condition never held")
    self:step()
    harness.sleep(0.001)
  end
end

-- Calls `object:method(..., done)`, and gives what `done` gets, or the refusal.
function Stage:await(object, method, ...)
  local arguments, count, outcome = { ... }, select("#", ...) + 1, nil
  arguments[count] = function(...)
    assert(not outcome, "done was called twice")
    outcome = { count = select("#", ...), ... }
  end
  local unpack = table.unpack or unpack
  local started, message, code = object[method](object, unpack(arguments, 1, count))
  if not started then
    return nil, message, code
  end
  assert(not outcome, "done was called before a tick")
  self:wait(function()
    return outcome
  end)
  return unpack(outcome, 1, outcome.count)
end

local function is_idle(session)
  local stats = session.stats and session:stats()
  return not stats
    or stats.pending_edits
        + stats.pending_tasks
        + stats.pending_events
        + stats.pending_updates
        + stats.bytes_queued
      == 0
end

-- Waits until no session has had anything to do for a few ticks.
function Stage:settle()
  local quiet = -1
  self:wait(function()
    local idle = is_idle(self.server)
    for _, link in pairs(self.links) do
      idle = idle and is_idle(link.client)
    end
    quiet = idle and quiet + 1 or 0
    return quiet >= 3
  end)
end

-- Settles, after which every client must have the server's scene.
function Stage:converge()
  self:settle()
  for _, link in pairs(self.links) do
    if link.client.digest and link.client:state() ~= "closed" then
      t.eq(link.client:digest(), self.server:digest())
    end
  end
end

-- Waits for a list of events to have an item at `place`, or at 1, and gives it.
function Stage:hear(list, place)
  return self:wait(function()
    return list[place or 1]
  end)
end

-- Adds Ada, and gives her, a hero of hers and the server.
function Stage:cast()
  local ada = self:player("ada", { name = "Ada" })
  return ada, (assert(ada:spawn({ name = "hero" }))), self.server
end

-- Gives a list that grows by each such event.
function t.record(session, event)
  local list = {}
  session:on(event, function(fields)
    list[#list + 1] = fields
  end)
  return list
end

-- A track's values by frame.
function t.track(session, entity, track)
  local values = {}
  for _, key in ipairs(session:keys(entity, { tracks = { track } })) do
    values[key.frame] = session:get_key(entity, track, key.frame)
  end
  return values
end

-- Keys a track from a table of values by frame.
function t.key(player, entity, track, values)
  for frame, value in pairs(values) do
    assert(player:set_key(entity, track, frame, value))
  end
end

-- Keys each frame from 1 to `count` with its own number.
function t.ramp(player, entity, track, count)
  for frame = 1, count do
    assert(player:set_key(entity, track, frame, frame))
  end
end

-- One field of each table in a list.
function t.pluck(list, field)
  local values = {}
  for i, item in ipairs(list) do
    values[i] = item[field]
  end
  return values
end

-- Bytes that do not compress, the same on every host.
function t.noise(length, seed)
  local parts, state = {}, seed or 1
  for i = 1, length do
    state = state * 16807 % 2147483647
    parts[i] = string.char(state % 256)
  end
  return table.concat(parts)
end

return new_stage
