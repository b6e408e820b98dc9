-- The references: what it costs to hold, save and load the scene as Lua tables, with lua-cjson.

local bench = require("bench")
local cjson = require("cjson")
local harness = require("harness")

local function held()
  collectgarbage()
  collectgarbage()
  return collectgarbage("count") * 1024
end

local text = assert(harness.read(bench.path("scene.txt")))
local before, start = held(), harness.cpu()
local scene = cjson.decode(text)
bench.report("decode", harness.cpu() - start, "s")
bench.report("memory", held() - before, "B")
assert(#text > 0, "the text is held until here, so that it counts on both sides")

harness.remove(bench.path("blocking.txt"))
start = harness.cpu()
assert(harness.write(bench.path("blocking.txt"), cjson.encode(scene)))
bench.report("save", harness.cpu() - start, "s")
harness.remove(bench.path("blocking.txt"))
