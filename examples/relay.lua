-- Relay, a party game. Each player may animate only their own stretch of one runner's timeline, and at the
-- end everyone watches the whole.
--
-- With the library on the C path: lua examples/relay.lua

local ks = require("keystage") or rawget(_G, "keystage")

local PLAYERS, STRETCH = { "ada", "bo", "cy" }, 30

local clients, now = {}, 0
local server = ks.server({
  send = function(id, bytes)
    clients[id]:receive(bytes)
  end,
})

-- A game would do this once a frame. Here time runs as fast as it can.
local function play_until(is_over)
  while not is_over() do
    now = now + 0.001
    server:tick(now)
    for _, client in pairs(clients) do
      client:tick(now)
    end
  end
end

local function everyone(holds)
  return function()
    for _, client in pairs(clients) do
      if not holds(client) then
        return false
      end
    end
    return true
  end
end

-- The host owns the runner, and deals out the frames.
local host = server:host()
local runner = host:spawn({ name = "runner" })
for turn, id in ipairs(PLAYERS) do
  server:add_player(id)
  host:grant(
    runner,
    id,
    { play = true, record = true, frames = { (turn - 1) * STRETCH, turn * STRETCH - 1 } }
  )
  clients[id] = ks.client({
    send = function(bytes)
      server:receive(id, bytes)
    end,
  })
  clients[id]:on("refused", function(event)
    print(("%s is refused: %s"):format(id, event.message))
  end)
end
play_until(everyone(function(client)
  return client:state() == "live"
end))

-- Each player reads their stretch from their grant, and runs along it.
for turn, id in ipairs(PLAYERS) do
  local frames = clients[id]:entity(runner).grants[id].frames
  for _, frame in ipairs(frames) do
    clients[id]:player():set_key(runner, "place", frame, ks.vector(frame, turn, 0))
  end
end

-- Bo tries to trip the runner in Ada's stretch. He sees his key at once, until the server takes it back.
clients.bo:player():set_key(runner, "place", 15, ks.vector(-100, 0, 0))

play_until(everyone(function(client)
  local stats = client:stats()
  return stats.pending_edits + stats.pending_events == 0 and client:digest() == server:digest()
end))

for frame = 15, #PLAYERS * STRETCH, STRETCH do
  local place = clients.bo:sample(runner, "place", frame)
  local _, _, _, author = clients.bo:get_key(runner, "place", (clients.bo:neighbors(runner, "place", frame)))
  print(("frame %d: the runner is at %g, in %s's lane"):format(frame, place.x, author))
end
