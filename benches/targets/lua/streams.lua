-- How much of the byte rate a stream's payload gets, and how much a stream delays an edit. Both are in the
-- game's time.

local Pair = require("pair")
local bench = require("bench")

local RATE = 48000

math.randomseed(1)
local payload = bench.random_bytes(4e6)

---@param name string
---@param options table
local function share(name, options)
  local pair, arrived = Pair.new(options), nil
  pair:connect()
  pair.client:on("stream", function(event)
    arrived = event.data
  end)
  local start, before = bench.clock, pair.down.bytes
  assert(pair.server:stream({ "bo" }, "bulk", payload))
  pair:run(function()
    return arrived
  end)
  assert(arrived == payload)
  -- The pacer starts with a little in hand, which is no gain of the payload's.
  bench.report(name, 100 * #payload / math.max(RATE * (bench.clock - start), pair.down.bytes - before), "%")
  bench.finish(pair.server)
end

share("share.wide", { max_message = 16384 })
share("share.narrow", { max_message = 255, text_safe = true })

local poses = bench.takes(1, 100)[1]
local pair = Pair.new(nil, Pair.SLOW)
local server = pair.server
pair:connect()
local client = pair.client
local id = assert(client:player():spawn({}))
pair:settle()

--- The least and the most time that a pose takes from a player to a session at the other end.
---@param player table
---@param session table
---@param first integer
local function delays(player, session, first)
  local least, most = math.huge, 0
  for i, pose in ipairs(poses) do
    pair:idle(0.1 + 0.2 * math.random())
    local start = bench.clock
    assert(player:set_pose(id, first + i, pose))
    pair:run(function()
      return session:get_key(id, "skin", first + i)
    end)
    least, most = math.min(least, bench.clock - start), math.max(most, bench.clock - start)
  end
  return least, most
end

local idle_down, idle_up = delays(server:host(), client, 0), delays(client:player(), server, 1000)
local long = payload .. payload:reverse()
assert(server:stream({ "bo" }, "bulk", long))
local _, busy_down = delays(server:host(), client, 2000)
assert(client:stream("bulk", long))
local _, busy_up = delays(client:player(), server, 3000)
assert(server:stats().pending_tasks + client:stats().pending_tasks == 2, "a transfer ended too soon")
bench.report("idle", idle_down, "s")
bench.report("added", math.max(busy_down - idle_down, busy_up - idle_up), "s")
bench.finish(server)
