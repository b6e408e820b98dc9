-- Links the installed module to the installed lite peer.

local ks, lite = require("keystage"), require("keystage.lite")

local client, received
local server = ks.server {
  send = function(_, bytes)
    client:receive(bytes)
  end,
}
client = lite.client {
  send = function(bytes)
    server:receive("bo", bytes)
  end,
}
server:add_player("bo")
server:on("stream", function(event)
  received = event.data
end)
client:stream("greeting", "hello from " .. _VERSION)

for tick = 1, 1000 do
  client:tick(tick / 60)
  server:tick(tick / 60)
end
print(received)
