-- The stalls of edits that touch a great deal, on the server and on a client that follows it.

local Pair = require("pair")
local bench = require("bench")
local harness = require("harness")

local KEYS = 100000
local DESPAWNS_PER_TICK = 50
local BATCH = 50000
local STREAM = 64e6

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

--- Gathering a batch is a call for each part, so only its end is timed, and the ticks that follow.
---@param name string
---@param player table
local function measure_batch(name, player)
  local ids, cpu, wall = server:entities({ limit = BATCH }), 0, 0
  pair.watch = bench.watch()
  assert(player:batch(function()
    for _, id in ipairs(ids) do
      player:despawn(id)
    end
    cpu, wall = harness.cpu(), harness.now()
  end))
  pair.watch.cpu, pair.watch.wall = harness.cpu() - cpu, harness.now() - wall
  pair:settle()
  pair.watch:report(name)
  assert(not server:entity(ids[BATCH]))
  assert(player:undo())
  pair:settle()
end

measure_batch("batch.server", host)
assert(server:set_player("bo", { role = "superadmin" }))
measure_batch("batch.client", pair.client:player())

pair.watch = bench.watch()
for i, id in ipairs(server:entities()) do
  pair.watch:call(host, "despawn", id)
  if i % DESPAWNS_PER_TICK == 0 then
    pair:step()
  end
end
pair:settle()
pair.watch:report("despawn.props100000")

local bytes, is_sent = bench.random_bytes(1e6):rep(STREAM / 1e6), false
-- Or the garbage from making the string would be collected inside a tick.
collectgarbage()
pair.watch = bench.watch()
pair.watch:call(server, "stream", "bo", "map", bytes, { pieces = true }, function(result, message)
  is_sent = assert(result, message)
end)
pair:run(function()
  return is_sent
end)
pair.watch:report("stream")
bench.finish(server)
