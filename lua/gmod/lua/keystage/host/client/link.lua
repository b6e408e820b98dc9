-- A player's end of the link: the lite peer, which needs no binary.

local lite = Keystage.import("lite") --[[@as keystage.lite]]
local guard = Keystage.import("host.guard") --[[@as keystage.gmod.guard]]
local transport = Keystage.import("host.transport") --[[@as keystage.gmod.transport]]

---@class keystage.gmod.link
local link = {}

-- Seconds between tries while the server has not welcomed this player.
local READY_INTERVAL = 1

---@type { prefix: string, take: fun(data: string, channel: string) }[]
local listeners = {}
local ready_at = -math.huge

---Takes the server's streams on the channels that start with `prefix`. Any player can send a stream to
---everyone, so one that comes from a player is never passed on.
---@param prefix string
---@param take fun(data: string, channel: string)
function link.listen(prefix, take)
  listeners[#listeners + 1] = { prefix = prefix, take = take }
end

---@param event table
local function deliver(event)
  for _, listener in ipairs(event.from == nil and listeners or {}) do
    if event.channel:sub(1, #listener.prefix) == listener.prefix then
      listener.take(event.data, event.channel)
    end
  end
end

local function tick()
  local client, now = Keystage.client, SysTime()
  if client then
    client:tick(now)
  end
  -- A server without the binary has not pooled the name.
  local is_unlinked = not client or client:state() == "closed"
  if is_unlinked and now >= ready_at + READY_INTERVAL and util.NetworkStringToID(transport.READY) ~= 0 then
    ready_at = now
    net.Start(transport.READY)
    net.SendToServer()
  end
end

net.Receive(transport.READY, function()
  ---@type table<string, any>
  local options = { send = transport.send }
  for _, name in ipairs(transport.OPTIONS) do
    options[name] = net.ReadDouble()
  end
  if Keystage.client and Keystage.client:state() ~= "closed" then
    return
  end
  local client = lite.client(options)
  client:on("stream", deliver)
  client:on("error", function(event)
    if event.code == "misuse" then
      ErrorNoHalt("Keystage: ", event.message, "\n")
    else
      print("Keystage: " .. event.message)
    end
  end)
  Keystage.client = client
  guard.announce("KeystageStarted", client)
end)

net.Receive(transport.LINK, function(bits)
  local bytes = transport.read(bits)
  if bytes and Keystage.client then
    Keystage.client:receive(bytes)
  end
end)

-- A client has no player until it has loaded. Another addon's listener could keep `InitPostEntity` from here.
transport.every_frame("Keystage", function()
  if IsValid(LocalPlayer()) then
    tick()
  end
end)

return link
