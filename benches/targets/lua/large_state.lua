-- A live state just under `max_value` goes each way, with all of it moving. Finds the longest stall.

local Pair = require("pair")
local bench = require("bench")

local POINTS, MOVES = 60000, 4

local ks = bench.ks
local pair =
  Pair.new({ max_unreliable = 1200, bytes_per_second = 4e6, state_precision = { position = 0.002 } })
local host = pair.server:host()
local sheet = assert(host:spawn({}))
pair:connect()

---@param name string
---@param setter table
---@param reader table
local function measure(name, setter, reader)
  pair.watch = bench.watch()
  for _ = 1, MOVES do
    local points, has_come = {}, false
    for i = 1, POINTS do
      points[i] = ks.vector(i, math.random(), math.random())
    end
    reader:on("state", function()
      has_come = true
    end)
    assert(setter:set_state(sheet, points))
    collectgarbage()
    collectgarbage("stop")
    pair:run(function()
      return has_come
    end)
    pair:idle(0.2)
    collectgarbage("restart")
  end
  pair.watch:report(name)
end

measure("down", host, pair.client)
pair.watch = bench.watch()
assert(pair.server:set_authority(sheet, "bo"))
pair:run(function()
  return pair.client:entity(sheet).authority == "bo"
end)
pair.watch:report("handover")
measure("up", pair.client:player(), pair.server)
bench.finish(pair.server)
