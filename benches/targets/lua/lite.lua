-- The pure-Lua peer's ticks while it takes a stream, at the default rate and as fast as its budget allows.

local Pair = require("pair")
local bench = require("bench")
local lite = require("keystage.lite")

math.randomseed(1)
local payload = bench.random_bytes(2e6)

---@param name string
---@param options table
local function measure(name, options)
  local pair, received, ticks = Pair.new(options), 0, {}
  pair:connect(lite)
  pair.client:on("stream", function(event)
    received = received + #event.data
  end)
  local start = bench.clock
  assert(pair.server:stream({ "bo" }, "bulk", payload, { pieces = true }))
  repeat
    pair.client_watch = bench.watch()
    pair:step()
    ticks[#ticks + 1] = pair.client_watch.cpu
  until received == #payload
  bench.report(name .. ".rate", received / (bench.clock - start), "B/s")
  bench.report(name .. ".median", bench.percentile(ticks, 0.5), "s")
  bench.report(name .. ".longest", bench.percentile(ticks, 1), "s")
  bench.finish(pair.server)
end

measure("paced", {})
measure("flat_out", { bytes_per_second = 1e8, window = 2 ^ 20 })
