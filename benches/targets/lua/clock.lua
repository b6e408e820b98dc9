-- How far apart eight clients' clocks and playheads are. Each has its own round trip, frame rate and clock.

local bench = require("bench")

local FRAME_RATES = { 60, 144, 30, 75, 60, 120, 50, 90 }
local JITTER, LOSS, WIRE_RATE = 0.02, 0.05, 40000
local SETTLED, END = 5, 120

---@class Route
---@field delay number
---@field free_at number When the wire has sent all that it was given.
---@field reliable_due number
---@field messages { due: number, bytes: string }[]

---@param delay number
---@return Route
local function new_route(delay)
  return { delay = delay, free_at = 0, reliable_due = 0, messages = {} }
end

---@param route Route
---@param now number
---@param bytes string
---@param reliable boolean
local function put(route, now, bytes, reliable)
  route.free_at = math.max(route.free_at, now) + #bytes / WIRE_RATE
  local due = route.free_at + route.delay + JITTER * math.random()
  if reliable then
    due = math.max(due, route.reliable_due)
    route.reliable_due = due
  elseif math.random() < LOSS then
    return
  end
  table.insert(route.messages, { due = due, bytes = bytes })
end

---@param route Route
---@param now number
---@param receive fun(bytes: string)
local function deliver(route, now, receive)
  local waiting = {}
  for _, message in ipairs(route.messages) do
    if message.due <= now then
      receive(message.bytes)
    else
      table.insert(waiting, message)
    end
  end
  route.messages = waiting
end

---@param guests table[]
---@param field string
---@return number
local function spread(guests, field)
  local least, most = math.huge, -math.huge
  for _, guest in ipairs(guests) do
    least, most = math.min(least, guest[field] or least), math.max(most, guest[field] or most)
  end
  return most - least
end

---@param name string
---@param max_unreliable integer
---@param bulk string? Sent to every other client, a little faster than their wire carries it.
local function measure(name, max_unreliable, bulk)
  local now, guests = 0, {}
  local server = bench.ks.server({
    max_unreliable = max_unreliable,
    send = function(id, bytes, reliable)
      put(guests[tonumber(id)].down, now, bytes, reliable)
    end,
  })
  for i, rate in ipairs(FRAME_RATES) do
    local delay = (0.05 + 0.2 * (i - 1) / (#FRAME_RATES - 1) - JITTER) / 2
    local guest = { up = new_route(delay), down = new_route(delay), frame = 1 / rate, due = math.random() }
    guest.start, guest.speed = 1000 * math.random(), 1 + 100e-6 * (math.random() - 0.5)
    guest.client = bench.ks.client({
      max_unreliable = max_unreliable,
      send = function(bytes, reliable)
        put(guest.up, now, bytes, reliable)
      end,
    })
    guests[i] = guest
    server:add_player(tostring(i))
  end
  server:tick(0)
  server:host():set_playback({ playing = true, frame = 0, rate = 1 })

  local times, playheads = {}, {}
  for tick = 1, END / bench.TICK do
    for _, guest in ipairs(guests) do
      while guest.due < tick * bench.TICK do
        local client = guest.client
        now, guest.due = guest.due, guest.due + guest.frame
        deliver(guest.down, now, function(bytes)
          client:receive(bytes)
        end)
        client:tick(guest.start + guest.speed * now)
        guest.time_error, guest.playhead_error = client:time() - now, (client:playhead() or 0) - now
      end
    end
    now = tick * bench.TICK
    for i, guest in ipairs(guests) do
      deliver(guest.up, now, function(bytes)
        server:receive(tostring(i), bytes)
      end)
    end
    server:tick(now)
    if bulk and tick == math.floor(20 / bench.TICK) then
      assert(server:stream({ "1", "3", "5", "7" }, "bulk", bulk))
    end
    if now >= SETTLED then
      table.insert(times, spread(guests, "time_error"))
      table.insert(playheads, spread(guests, "playhead_error"))
    end
  end
  bench.report(name .. ".time", bench.percentile(times, 1), "s")
  bench.report(name .. ".median", bench.percentile(times, 0.5), "s")
  bench.report(name .. ".playhead", bench.percentile(playheads, 1), "s")
end

math.randomseed(tonumber(bench.case) or 1)
measure("datagrams", 1200)
measure("reliable", 0)
measure("bulk", 1200, bench.random_bytes(2e6))
