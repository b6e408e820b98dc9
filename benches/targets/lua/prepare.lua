-- Writes the scenes that the other scripts read. All but the props come from scene.txt.

local bench = require("bench")
local motion = require("motion")

local ks, random = bench.ks, math.random

if bench.case == "generated" then
  local server = bench.server()
  motion.record(server:host(), 10, 1000)
  bench.await(server, "save", "scene", { format = "smh" })
  bench.finish(server)
end

local server = bench.open("scene.txt")
bench.await(server, "save", "scene")

-- Each copy is shifted, so that no two have a block in common.
for copy = 1, 9 do
  bench.await(server, "load", "scene.dat", { offset = 7 * copy })
end
bench.await(server, "save", "ten")
bench.finish(server)

server = bench.server()
for count = 1, 100000 do
  local id = assert(server:host():spawn({ name = "prop" .. count, props = { Model = "crate.mdl" } }))
  for frame = 0, 60, 30 do
    local position = ks.vector(random(-4e7, 4e7) / 1e4, random(-4e7, 4e7) / 1e4, random(0, 1e6) / 1e4)
    local pose = { position = { Pos = position, Ang = ks.angle(0, random(0, 359), 0) }, skin = 0 }
    assert(server:host():set_pose(id, frame, pose))
  end
  if count == 10000 or count == 100000 then
    bench.await(server, "save", "props" .. count)
  end
end
bench.finish(server)
