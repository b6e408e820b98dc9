-- Moves props and spheres of interest through fields of two sizes, and then makes the largest changes.

local Pair = require("pair")
local bench = require("bench")
local harness = require("harness")

--- Props are a unit apart, so a sphere holds about 300 of them in either field.
local RADIUS, SPHERES, FRAMES = 10, 8, 300

local ks = bench.ks

---@class Field
---@field pair Pair
---@field root integer The parent of every prop.
---@field props { id: integer, x: number, y: number }[]
---@field frame integer

--- Bo has the client. The other players have only spheres.
---@param field Field
local function move_spheres(field)
  for i = 1, SPHERES do
    local turn = field.frame / 100 + i
    local center = ks.vector(30 * math.cos(turn), 30 * math.sin(turn), 0)
    assert(
      field.pair.server:set_interest(i == 1 and "bo" or "player" .. i, { center = center, radius = RADIUS })
    )
  end
end

---@param pair Pair
local function settle(pair)
  pair:run(function()
    local stats = pair.server:stats()
    return stats.pending_edits + stats.pending_updates + stats.bytes_queued == 0
  end)
end

---@param side integer
---@return Field
local function new_field(side)
  local pair = Pair.new({ bytes_per_second = 1e8 })
  local server = pair.server
  pair:connect()
  for i = 2, SPHERES do
    assert(server:add_player("player" .. i))
  end
  local field = { pair = pair, root = assert(server:host():spawn({})), props = {}, frame = 0 }
  move_spheres(field)
  for i = 1, side * side do
    local id = assert(server:host():spawn({ name = "prop" .. i, parent = field.root }))
    local prop = { id = id, x = i % side - side / 2, y = math.floor(i / side) - side / 2 }
    assert(server:set_location(id, ks.vector(prop.x, prop.y, 0)))
    field.props[i] = prop
  end
  settle(pair)
  return field
end

--- The median CPU time of the calls that move things, with all the ticks that it takes to act on them.
---@param field Field
---@param moving integer
---@return number
local function frame_time(field, moving)
  local server, times, props = field.pair.server, {}, {}
  for i = 1, moving do
    props[i] = field.props[math.random(#field.props)]
  end
  for frame = 1, FRAMES do
    field.frame = field.frame + 1
    local start = harness.cpu()
    for _, prop in ipairs(props) do
      server:set_location(prop.id, ks.vector(prop.x + math.sin(frame / 10), prop.y, 0))
    end
    move_spheres(field)
    repeat
      server:tick(bench.clock)
    until server:stats().pending_updates == 0
    times[frame] = harness.cpu() - start
    settle(field.pair)
  end
  return bench.percentile(times, 0.5)
end

local small = new_field(100)
bench.report("small.100", frame_time(small, 100), "s")
bench.finish(small.pair.server)

local large = new_field(316)
bench.report("large.100", frame_time(large, 100), "s")
bench.report("large.1000", frame_time(large, 1000), "s")

local pair = large.pair

---@param name string
---@param held integer What the client must hold afterwards.
---@param object table
---@param method string
local function watch(name, held, object, method, ...)
  pair.watch, pair.client_watch = bench.watch(), bench.watch()
  pair.watch:call(object, method, ...)
  settle(pair)
  pair.watch:report(name)
  pair:idle(1)
  assert(pair.client:stats().entities == held)
end

watch(
  "grow",
  1 + #large.props,
  pair.server,
  "set_interest",
  "bo",
  { center = ks.vector(0, 0, 0), radius = 1e6 }
)
watch("teleport", 1, pair.server, "set_interest", "bo", { center = ks.vector(1e7, 0, 0), radius = 1e6 })
watch("subtree", 0, pair.server:host(), "despawn", large.root, { children = true })
bench.finish(pair.server)
