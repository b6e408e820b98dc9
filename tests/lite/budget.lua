-- The tick budget, on a clock that counts the bytes which the client has looked at.

local bytes = require("keystage.lite.bytes")
local t = require("support")

-- Runs `body` while each byte of a checksum takes a microsecond and nothing else takes any time.
local function on_counted_time(body)
  local clock, checksum, now = os.clock, bytes.checksum, 0
  rawset(os, "clock", function()
    return now
  end)
  function bytes.checksum(data)
    now = now + #data * 1e-6
    return checksum(data)
  end
  local passed, message = pcall(body)
  rawset(os, "clock", clock)
  bytes.checksum = checksum
  assert(passed, message)
end

t.case("a tick stops at its budget, in both directions at once, and goes on next time", function()
  on_counted_time(function()
    local options = { bytes_per_second = math.huge, tick_budget = 0.01 }
    local net, a, b = t.connected(options, { bytes_per_second = math.huge })
    local longest, tick = 0, a.client.tick
    function a.client.tick(client, now)
      local start = os.clock()
      tick(client, now)
      longest = math.max(longest, os.clock() - start)
    end
    a:stream("c", t.noise(400000))
    b:stream("c", t.noise(400001))
    net:settle(5)
    t.between(0.01, longest, 0.01 + 0.002048)
    t.eq({ a.streams, b.streams }, { { t.noise(400001) }, { t.noise(400000) } })
  end)
end)

t.case("the smallest budget still makes progress", function()
  on_counted_time(function()
    local net, a, b = t.connected({ tick_budget = 0 })
    a:stream("c", t.noise(20000))
    b:stream("c", t.noise(20001))
    net:settle(10)
    t.eq({ a.streams, b.streams }, { { t.noise(20001) }, { t.noise(20000) } })
  end)
end)

t.case("slow callbacks count against the budget", function()
  on_counted_time(function()
    local net, a, b = t.connected({ tick_budget = 0.01 })
    b.client:on("stream", function()
      bytes.checksum(t.noise(5000))
    end)
    for _ = 1, 50 do
      a:stream("c", "x")
    end
    local before = 0
    net:wait(2, function()
      t.between(0, #b.streams - before, 3)
      before = #b.streams
      return before == 50
    end)
  end)
end)
