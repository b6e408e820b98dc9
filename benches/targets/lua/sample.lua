-- Samples between keys, frame after frame, on a short track and on a long one.

local bench = require("bench")
local harness = require("harness")

local SAMPLES = 200000

local ks, server = bench.ks, bench.server()

---@param name string
---@param keys integer
local function measure(name, keys)
  local id = assert(server:host():spawn({}))
  for frame = 0, keys - 1 do
    local value = { Pos = ks.vector(frame, math.sin(frame), 0), Ang = ks.angle(0, frame % 360, 0) }
    assert(server:host():set_key(id, "position", frame, value))
  end
  local into = server:sample(id, "position", 0)
  local function play()
    for i = 0, SAMPLES - 1 do
      server:sample(id, "position", i % (keys - 1) + 0.5, into)
    end
  end
  play()
  collectgarbage("stop")
  local before, start = collectgarbage("count"), harness.cpu()
  play()
  local seconds, garbage = harness.cpu() - start, (collectgarbage("count") - before) * 1024
  collectgarbage("restart")
  assert(into.Pos.x == (SAMPLES - 1) % (keys - 1) + 0.5)
  bench.report(name, seconds / SAMPLES, "s")
  bench.report(name .. ".garbage", garbage, "B")
end

-- The compiler's traces would count as garbage.
require("jit").off()
measure("short", 1000)
measure("long", 100000)
bench.finish(server)
