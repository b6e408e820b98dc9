-- Random streams over random harm. KEYSTAGE_SEEDS sets how many runs there are.

local t = require("support")

local function run(seed)
  local random = t.random(seed)
  local function pick(...)
    return (select(random(select("#", ...)) + 1, ...))
  end
  local function options()
    return {
      max_message = pick(64, 255, 1200, 65533),
      bytes_per_second = pick(20000, 48000, math.huge),
      window = pick(1024, 8192, 65536),
      text_safe = pick(true, false),
      messages_per_tick = pick(2, 256),
      timeout = pick(2, 10),
    }
  end
  local net = t.net(options(), options(), seed)
  local flows = { { from = net.a, to = net.b }, { from = net.b, to = net.a } }
  for _ = 1, 1000 do
    for _, flow in ipairs(flows) do
      local roll, wire = random(1000), flow.from.wire
      if roll < 20 then
        local channel, data = pick("x", "y"), #flow .. ":" .. t.noise(random(2 ^ (2 + random(14))))
        local sent = flow.from:stream(channel, data, { timeout = 1e4, pieces = pick(true, false) })
        sent.channel, sent.data, flow[#flow + 1] = channel, data, sent
      elseif roll < 24 and #flow > 0 then
        flow.from.client:cancel(flow[#flow].id)
      elseif roll < 26 then
        wire[pick("stalled", "cut")] = true
      elseif roll < 32 then
        wire.stalled, wire.cut = false, false
      elseif roll < 40 then
        wire.delay, wire.harm, wire.refusal = random(100) / 1000, pick(0, 10, 200), pick(0, 300)
      end
    end
    net:tick()
  end
  net:wires({ stalled = false, cut = false, harm = 0 })
  net:settle(600)
  for _, flow in ipairs(flows) do
    local arrived, partial = { x = {}, y = {} }, {}
    for _, event in ipairs(flow.to.events) do
      local data = (event.offset > 0 and partial[event.channel] or "") .. event.data
      partial[event.channel] = data
      if #data == event.total then
        table.insert(arrived[event.channel], data)
      end
    end
    -- A cancelled stream may have arrived all the same. One that the receiver gave up waiting for has not.
    for _, sent in ipairs(flow) do
      local has_arrived = arrived[sent.channel][1] == sent.data and table.remove(arrived[sent.channel], 1)
      assert(
        sent.result == "cancelled" or sent.result == (has_arrived and #sent.data or "timeout"),
        sent.message
      )
    end
    t.eq(arrived, { x = {}, y = {} })
  end
end

t.case("whatever the harm, streams arrive once and in order", function()
  for seed = 1, tonumber(os.getenv("KEYSTAGE_SEEDS") or 20) do
    local passed, message = pcall(run, seed)
    assert(passed, ("seed %d: %s"):format(seed, tostring(message)))
  end
end)
