-- A thousand props move on every frame. Times a state's sending to each client, and its receiving.

local bench = require("bench")
local harness = require("harness")

local PROPS, WARM_UP, FRAMES = 1000, 20, 60

local ks, cpu, sin, cos = bench.ks, harness.cpu, math.sin, math.cos

---@param send function
---@return table
local function options(send)
  return {
    send = send,
    max_unreliable = 1200,
    bytes_per_second = 1e7,
    tick_budget = 1,
    state_precision = { position = 0.002, rotation = 0.25 },
  }
end

---@param count integer How many clients.
local function measure(count)
  local clients, sent, ids, server_time, client_time = {}, {}, {}, 0, 0
  local server = ks.server(options(function(id, bytes)
    sent[#sent + 1] = { clients[id], bytes }
  end))
  for i = 1, PROPS do
    ids[i] = assert(server:host():spawn({}))
  end
  for i = 1, count do
    local id = "player" .. i
    assert(server:add_player(id))
    clients[id] = ks.client(options(function(bytes)
      server:receive(id, bytes)
    end))
  end
  local function step()
    local now, start = bench.next_tick(), cpu()
    server:tick(now)
    server_time, start = server_time + cpu() - start, cpu()
    for _, message in ipairs(sent) do
      message[1]:receive(message[2])
    end
    local all_live = true
    for _, client in pairs(clients) do
      client:tick(now)
      all_live = all_live and client:state() == "live"
    end
    sent, client_time = {}, client_time + cpu() - start
    return all_live
  end
  repeat
    harness.sleep(0.005)
  until step()
  local host = server:host()
  for frame = -WARM_UP, FRAMES - 1 do
    if frame == 0 then
      server_time, client_time = 0, 0
    end
    for i, id in ipairs(ids) do
      local a = i + (1 + i % 5) * frame * bench.TICK
      local rotation = ks.quat(0.6 * sin(a) * cos(i), 0.6 * sin(a) * sin(i), 0.8 * sin(a), cos(a))
      assert(host:set_state(id, { Pos = ks.vector(i + cos(a), sin(a), a), Rot = rotation }))
    end
    step()
  end
  for _, client in pairs(clients) do
    assert(math.abs(client:get_state(ids[PROPS]).Pos.z - server:get_state(ids[PROPS]).Pos.z) <= 0.002)
    client:close()
  end
  server:close()
  bench.report("send." .. count, server_time / (PROPS * FRAMES * count), "s")
  bench.report("receive." .. count, client_time / (PROPS * FRAMES * count), "s")
end

measure(1)
measure(2)
measure(8)
