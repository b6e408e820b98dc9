-- Keystage over ENet: `send` hands each message to a peer, `receive` takes each packet, and `tick` runs once
-- a frame. A client's first packet is its name, which this server takes on trust.

local Lag = require("lag")
local enet = require("enet")
local ks = require("keystage")

local net = {}

---@class Link
---@field session keystage.Server|keystage.Client
---@field update fun(now: number)
---@field status fun(): string "live", or what it is waiting for
---@field close fun()

local CHANNELS, MAX_PEERS = 2, 16
local MAX_UNRELIABLE = 1200 -- fits one datagram
local AUTOSAVE_INTERVAL = 10
local NAME_REFUSED = 1 -- the reason that goes with a disconnect

---@param name any
---@return boolean
function net.is_name(name)
  return type(name) == "string" and #name <= 12 and name:find("^%w+$") ~= nil
end

---Live state has a channel of its own, so that it never waits for a packet that was lost.
---@param peer table?
---@param bytes string
---@param reliable boolean
---@return boolean sent if false, Keystage offers the message again
local function send(peer, bytes, reliable)
  if peer then
    peer:send(bytes, reliable and 0 or 1, reliable and "reliable" or "unreliable")
  end
  return peer ~= nil
end

---@param host table
---@return fun(): table?
local function events(host)
  return function()
    return host:service(0)
  end
end

---@param address string
---@param dir string
---@return Link
function net.serve(address, dir)
  local host = enet.host_create(address, MAX_PEERS, CHANNELS) or error("cannot listen on " .. address)
  local peers, names = {}, {} ---@type table<string, table>, table<table, string>
  local server = ks.server {
    dir = dir,
    journal = true,
    autosave_interval = AUTOSAVE_INTERVAL,
    grace = math.huge, -- shapes wait for their owner to come back
    max_entities = 8, -- the rows of the timeline
    max_unreliable = MAX_UNRELIABLE,
    send = function(name, bytes, reliable)
      return send(peers[name], bytes, reliable)
    end,
  }

  -- A shape goes back to its keys when whoever was dragging it lets go, or leaves.
  server:on("authority", function(event)
    if not event.player then
      server:correct_state(event.entity, nil)
    end
  end)

  -- The last run's scene comes back, however that run ended. The first run has none.
  server:recover(function(_, message, code)
    if code and code ~= "empty" then
      print(message)
    end
    print("listening on " .. host:get_socket_address())
  end)

  local link = { session = server }

  function link.update(now)
    for event in events(host) do
      local peer, name = event.peer, names[event.peer]
      if event.type == "receive" and name then
        server:receive(name, event.data)
      elseif event.type == "receive" then
        if net.is_name(event.data) and server:add_player(event.data) then
          peers[event.data], names[peer] = peer, event.data
        else
          peer:disconnect(NAME_REFUSED)
        end
      elseif event.type == "disconnect" and name then
        server:remove_player(name)
        peers[name], names[peer] = nil, nil
      end
    end
    server:tick(now)
    host:flush()
  end

  function link.status()
    return "live"
  end

  function link.close()
    assert(server:close())
    for peer in pairs(names) do
      peer:disconnect_now()
    end
  end

  return link
end

---@param address string
---@param dir string
---@param name string
---@param is_lagging boolean whether to make the connection a bad one
---@return Link
function net.join(address, dir, name, is_lagging)
  local host = assert(enet.host_create(address:find("^127%.") and "127.0.0.1:0" or nil, 1, CHANNELS))
  local server ---@type table? the peer, while it is connected
  local dial_at, is_refused = 0, false
  local up, down, time = Lag.new(), Lag.new(), 0
  local client = ks.client {
    dir = dir,
    autosave_interval = AUTOSAVE_INTERVAL,
    max_unreliable = MAX_UNRELIABLE,
    send = function(bytes, reliable)
      if is_lagging and server then
        up:put(time, bytes, reliable)
        return true
      end
      return send(server, bytes, reliable)
    end,
  }

  local link = { session = client }

  -- Only ENet has to be dialled again. Keystage then catches up, and sends the edits that were waiting.
  function link.update(now)
    time = now
    if now >= dial_at then
      host:connect(address, CHANNELS)
      dial_at = math.huge
    end
    for event in events(host) do
      if event.type == "connect" then
        server = event.peer
        send(server, name, true)
      elseif event.type == "receive" then
        is_refused = false
        if is_lagging then
          down:put(now, event.data, event.channel == 0)
        else
          client:receive(event.data)
        end
      elseif event.type == "disconnect" then
        server, dial_at, is_refused = nil, now + 1, event.data == NAME_REFUSED
      end
    end
    down:release(now, function(bytes)
      client:receive(bytes)
    end)
    client:tick(now)
    up:release(now, function(bytes, reliable)
      send(server, bytes, reliable)
    end)
    host:flush()
  end

  function link.status()
    return is_refused and "waiting: that name is taken" or server and client:state() or "connecting"
  end

  function link.close()
    is_lagging = false
    assert(client:close())
    if server then
      host:flush()
      server:disconnect_now()
    end
  end

  return link
end

return net
