-- Makes 100 versions, one edit apart, of the scene that the case names.

local bench = require("bench")
local harness = require("harness")
local system = require("system")

local VERSIONS = 100

--- A folder of its own, since the history of the shared one holds this scene already.
local dir = harness.tempdir()
local file = assert(harness.read(bench.path(bench.case .. ".dat")))
local server = bench.ks.server({ dir = dir, journal = false })
local host = server:host()
bench.await(server, "import", file)

--- The seconds that a version took, less those in fsync.
---@return number
local function mark()
  local began, waited, marked = harness.now(), system.seconds_in_fsync(), nil
  assert(host:mark_version("take", function(result, message)
    marked = assert(result, message)
  end))
  while not marked do
    harness.sleep(0.00005)
    server:tick(bench.clock)
  end
  return harness.now() - began - (system.seconds_in_fsync() - waited)
end

mark()
local ids, times = server:entities(), {}
for take = 2, VERSIONS do
  -- A whole pose, from another frame, at a place that is chosen afresh each time.
  local id = ids[math.random(#ids)]
  local entity = server:entity(id)
  local pose = bench.pose(server, id, math.random(entity.from, entity.to))
  assert(host:set_pose(id, math.random(entity.from, entity.to), pose))
  times[take - 1] = mark()
end

local folder, bytes = dir .. "/.keystage/history", 0
for _, name in ipairs(assert(harness.list(folder))) do
  bytes = bytes + select(2, assert(harness.stat(folder .. "/" .. name)))
end
bench.report("bytes", bytes, "B")
bench.report("save", #file, "B")
bench.report("work", bench.percentile(times, 0.5), "s")
bench.finish(server)
