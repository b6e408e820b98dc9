-- A server with 128 native clients, of which 8 record a ragdoll each. A tick's cost is that of `tick` and of
-- every `receive` before it.

local bench = require("bench")
local harness = require("harness")

local PLAYERS, RECORDERS, POSES_PER_SECOND, SECONDS = 128, 8, 30, 6
local RATE, WINDOW, BUDGET = 4e6, 2 ^ 20, 0.005

local takes = bench.takes(RECORDERS, POSES_PER_SECOND * SECONDS)
local players, inbox, inboxes = {}, {}, {}

local server = bench.server({
  bytes_per_second = RATE,
  window = WINDOW,
  tick_budget = BUDGET,
  send = function(id, bytes)
    local queue = inboxes[id]
    queue[#queue + 1] = bytes
  end,
})

for i = 1, PLAYERS do
  local id = "player" .. i
  assert(server:add_player(id))
  local client = bench.ks.client({
    bytes_per_second = RATE,
    window = WINDOW,
    tick_budget = BUDGET,
    send = function(bytes)
      inbox[#inbox + 1] = id
      inbox[#inbox + 1] = bytes
    end,
  })
  players[i], inboxes[id] = { id = id, client = client, recorded = 0, seen = {} }, {}
end

--- One tick on every machine. Gives the server's CPU time.
---@return number
local function step()
  local now, start = bench.next_tick(), harness.cpu()
  for i = 1, #inbox, 2 do
    server:receive(inbox[i], inbox[i + 1])
  end
  assert(server:tick(now))
  local cost = harness.cpu() - start
  inbox = {}
  for _, player in ipairs(players) do
    for _, bytes in ipairs(inboxes[player.id]) do
      player.client:receive(bytes)
    end
    inboxes[player.id] = {}
    assert(player.client:tick(now))
  end
  return cost
end

local function settle()
  for _, player in ipairs(players) do
    repeat
      step()
    until player.client:state() == "live" and player.client:digest() == server:digest()
  end
end

settle()
for i = 1, RECORDERS do
  players[i].ragdoll = assert(players[i].client:player():spawn({}))
end
settle()

local began, sent, costs, lag = bench.clock, server:stats().bytes_sent, {}, 0

--- When a recorder makes a pose. Their clocks are out of step, as real players' are.
local function due(recorder, pose)
  return began + (pose - 1 + recorder / RECORDERS) / POSES_PER_SECOND
end

while bench.clock < began + SECONDS do
  for i = 1, RECORDERS do
    local recorder = players[i]
    if due(i, recorder.recorded + 1) <= bench.clock then
      recorder.recorded = recorder.recorded + 1
      assert(
        recorder.client:player():set_pose(recorder.ragdoll, recorder.recorded, takes[i][recorder.recorded])
      )
    end
  end
  costs[#costs + 1] = step()
  for _, player in ipairs(players) do
    for i = 1, RECORDERS do
      local missing = (player.seen[i] or 0) + 1
      while player.client:get_key(players[i].ragdoll, "skin", missing) do
        missing = missing + 1
      end
      player.seen[i], lag = missing - 1, math.max(lag, bench.clock - due(i, missing))
    end
  end
end
bench.report("rate", (server:stats().bytes_sent - sent) / SECONDS / PLAYERS, "B/s")
settle()

bench.report("tick.median", bench.percentile(costs, 0.5), "s")
bench.report("tick.p99", bench.percentile(costs, 0.99), "s")
bench.report("game_tick", bench.TICK, "s")
bench.report("lag", lag, "s")
bench.finish(server)
