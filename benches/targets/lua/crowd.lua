-- A server with 128 native clients, of which 8 record a ragdoll each. A tick's cost is that of `tick` and of
-- every `receive` before it.
--
-- The clients stand for other machines, so they have a process and a core of their own. The sides take turns.

local bench = require("bench")
local harness = require("harness")
local system = require("system")

local PLAYERS, RECORDERS, POSES_PER_SECOND = 128, 8, 30
local RATE, WINDOW = 4e6, 2 ^ 20

--- A `tick_budget` that no tick uses up. The server has it in the case `ample`.
local AMPLE = 0.005

--- The ticks for joining, for spawning, for recording, and for the last poses to arrive.
local JOINED, SPAWNED, RECORDED, LAST = 100, 120, 420, 490

local outbox = {}

--- Passes on what one side has sent in a tick.
---@param pipe file*
local function flush(pipe)
  pipe:write(string.format("%d\n", #outbox / 2))
  for i = 1, #outbox, 2 do
    pipe:write(outbox[i], " ", #outbox[i + 1], "\n", outbox[i + 1])
  end
  pipe:flush()
  outbox = {}
end

---@param pipe file*
---@return string[] # A player's id, a message, and so on.
local function fetch(pipe)
  local inbox = {}
  for i = 1, 2 * assert(tonumber(pipe:read()), "the other side has ended"), 2 do
    local id, length = pipe:read():match("(%S+) (%d+)")
    inbox[i], inbox[i + 1] = id, pipe:read(tonumber(length))
  end
  return inbox
end

---@param id string
---@param bytes string
local function post(id, bytes)
  outbox[#outbox + 1] = id
  outbox[#outbox + 1] = bytes
end

---@param budget number?
local function run_server(budget)
  local fifo = harness.tempdir() .. "/up"
  os.execute(string.format("mkfifo '%s'", fifo))
  local down = assert(io.popen(string.format("BENCH_CASE='%s' luajit %s", fifo, arg[0]), "w"))
  local up = assert(io.open(fifo, "rb"))
  system.keep_to_core(0)
  local server = bench.server({ bytes_per_second = RATE, window = WINDOW, tick_budget = budget, send = post })
  for i = 1, PLAYERS do
    assert(server:add_player("player" .. i))
  end
  local costs, sent = {}, 0
  for tick = 1, LAST do
    local inbox, before = fetch(up), server:stats().bytes_sent
    local start = harness.cpu()
    for i = 1, #inbox, 2 do
      server:receive(inbox[i], inbox[i + 1])
    end
    assert(server:tick(tick * bench.TICK))
    if tick > SPAWNED and tick <= RECORDED then
      costs[#costs + 1] = harness.cpu() - start
      sent = sent + server:stats().bytes_sent - before
    end
    flush(down)
  end
  down:write(server:digest())
  down:close()
  bench.report("rate", sent / (#costs * bench.TICK) / PLAYERS, "B/s")
  bench.report("tick.median", bench.percentile(costs, 0.5), "s")
  bench.report("tick.p99", bench.percentile(costs, 0.99), "s")
  bench.report("game_tick", bench.TICK, "s")
  bench.finish(server)
end

--- When a recorder makes a pose. Their clocks are out of step, as real players' are.
---@param recorder integer
---@param pose integer
---@return number
local function due(recorder, pose)
  return SPAWNED * bench.TICK + (pose - 1 + recorder / RECORDERS) / POSES_PER_SECOND
end

---@param fifo string
local function run_clients(fifo)
  local up = assert(io.open(fifo, "wb"))
  system.keep_to_core(1)
  local poses = math.ceil((RECORDED - SPAWNED) * bench.TICK * POSES_PER_SECOND)
  local takes, clients, seen = bench.takes(RECORDERS, poses), {}, {}
  for i = 1, PLAYERS do
    local id = "player" .. i
    local function send(bytes)
      post(id, bytes)
    end
    clients[id] = bench.ks.client({ bytes_per_second = RATE, window = WINDOW, send = send })
    seen[id] = {}
  end
  local ragdolls, recorded, lag = {}, {}, 0
  for tick = 1, LAST do
    local now = tick * bench.TICK
    flush(up)
    local inbox = fetch(io.stdin)
    for i = 1, #inbox, 2 do
      clients[inbox[i]]:receive(inbox[i + 1])
    end
    for i = 1, RECORDERS do
      local player = clients["player" .. i]:player()
      if tick == JOINED then
        ragdolls[i], recorded[i] = assert(player:spawn({})), 0
      elseif tick > JOINED and recorded[i] < poses and due(i, recorded[i] + 1) <= now then
        recorded[i] = recorded[i] + 1
        assert(player:set_pose(ragdolls[i], recorded[i], takes[i][recorded[i]]))
      end
    end
    for id, client in pairs(clients) do
      assert(client:tick(now))
      for i, ragdoll in ipairs(ragdolls) do
        local next_pose = seen[id][i] or 1
        if next_pose <= poses then
          lag = math.max(lag, now - due(i, next_pose))
        end
        while client:get_key(ragdoll, "skin", next_pose) do
          next_pose = next_pose + 1
        end
        seen[id][i] = next_pose
      end
    end
  end
  local digest = io.stdin:read("*a")
  for _, client in pairs(clients) do
    -- A run that ends over a second behind has missed its target, and its lag says so.
    assert(lag > 1 or client:digest() == digest, "a client has not caught up")
  end
  bench.report("lag", lag, "s")
end

if bench.case == "default" then
  run_server(nil)
elseif bench.case == "tight" then
  run_server(0.001)
elseif bench.case == "ample" then
  run_server(AMPLE)
else
  run_clients(bench.case)
end
