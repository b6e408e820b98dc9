-- The stalls of edits that touch a great deal, on the server and on a client that follows it.

local Pair = require("pair")
local bench = require("bench")

local KEYS = 100000
local DESPAWNS_PER_TICK = 50

local pair = Pair.new({ bytes_per_second = 4e6, window = 2 ^ 20 })
local ks, server, host = bench.ks, pair.server, pair.server:host()
local rope = assert(host:spawn({}))
for frame = 1, KEYS do
  assert(host:set_key(rope, "position", frame, ks.vector(frame, math.sin(frame), 0)))
end
pair:connect()

---@param name string
---@param method string
local function measure(name, method, ...)
  local before = server:digest()
  pair.watch = bench.watch()
  pair.watch:call(host, method, ...)
  pair:settle()
  assert(server:digest() ~= before)
  pair.watch:report(name)
end

measure("stretch", "stretch", rope, {}, { scale = 2 })
measure("despawn", "despawn", rope)

for _, scene in ipairs({ "ten", "props100000" }) do
  bench.load(server, scene .. ".dat")
  pair:settle()
  measure("undo." .. scene, "undo")
  -- Nothing can be redone after a new edit, so this one frees all that was loaded.
  measure("free." .. scene, "spawn", { name = "last" })
  assert(host:despawn(server:find("last")))
end

bench.load(server, "props100000.dat")
pair:settle()
pair.watch = bench.watch()
for i, id in ipairs(server:entities()) do
  pair.watch:call(host, "despawn", id)
  if i % DESPAWNS_PER_TICK == 0 then
    pair:step()
  end
end
pair:settle()
pair.watch:report("despawn.props100000")
bench.finish(server)
