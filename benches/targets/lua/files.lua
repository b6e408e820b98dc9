-- Loads, joins and saves the scene that the case names.

local Pair = require("pair")
local bench = require("bench")
local harness = require("harness")
local system = require("system")

local file, longest = bench.case .. ".dat", 0

---@param name string
---@param watch Watch
local function report(name, watch)
  watch:report(name)
  longest = math.max(longest, watch.cpu)
end

---@param server table
---@param frame integer
local function edit(server, frame)
  local id = server:entities({ limit = 1 })[1]
  assert(server:host():set_pose(id, frame, bench.pose(server, id, 0)))
end

harness.remove(bench.path("scratch.dat"))
local pair = Pair.new()
local server = pair.server

local heap, resident = system.heap(), system.resident()
report("load", bench.load(server, file))
-- Workers go on journalling the load and freeing its leftovers, for longer in a larger scene.
repeat
  local cpu = os.clock()
  harness.sleep(0.5)
until os.clock() - cpu < 0.005
bench.report("memory", system.heap() - heap, "B")
bench.report("resident", system.resident() - resident, "B")
bench.report("size", bench.size(file), "B")

pair:connect()
report("join", pair.watch)
bench.report("join.bytes", pair:traffic(), "B")
assert(pair.client:digest() == server:digest())

assert(server:remove_player("bo"))
pair:run(function()
  return pair.client:state() ~= "live"
end)
edit(server, 500)
local before = pair:traffic()
assert(server:add_player("bo"))
assert(pair.client:resync())
pair:settle()
bench.report("rejoin.bytes", pair:traffic() - before, "B")
pair.client:close()

bench.await(server, "save", "scratch")
edit(server, 501)
local waited = system.seconds_in_fsync()
local _, resave = bench.await(server, "save", "scratch")
report("resave", resave)
bench.report("resave.work", resave.time - (system.seconds_in_fsync() - waited), "s")
bench.finish(server)

--- A shifted scene has none of the file's encoded blocks.
local function uncached()
  local shifted = bench.server({ autosaves_kept = 1 })
  local _, loading = bench.await(shifted, "load", file, { offset = 1 })
  harness.sleep(0.2)
  return shifted, loading
end

local watch
server, watch = uncached()
if bench.case:find("^props") then
  -- Lua sizes the table of so many entities in one call, which has a line of its own.
  watch:report("load_with_done")
else
  report("load_with_done", watch)
end
report("save", select(2, bench.await(server, "save", "scratch")))
bench.finish(server)

server = uncached()
local is_saved = false
server:on("saved", function()
  is_saved = true
end)
watch = bench.watch()
repeat
  watch:call(server, "tick", bench.clock + 301)
  harness.sleep(0.00005)
until is_saved
report("autosave", watch)
bench.finish(server)

bench.report("stall", longest, "s")
