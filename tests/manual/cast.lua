-- Runs an excerpt from the manual, with the names that excerpts take for granted: cast.lua FILE
--
-- An excerpt fails if it raises an error, as an unknown call or option does, at once or in a callback.

local ks = require("keystage")

local client
local server = ks.server({
  dir = "cast",
  journal = false,
  send = function(_, bytes)
    client:receive(bytes)
  end,
})
client = ks.client({
  dir = "cast-client",
  send = function(bytes)
    server:receive("bo", bytes)
  end,
})
local ada = server:add_player("ada")

local function nothing() end

local cast = {
  ks = ks,
  server = server,
  session = server,
  client = client,
  ada = ada,
  director = ada,
  bo = server:add_player("bo"),
  cy = server:add_player("cy"),
  send = nothing,
  done = nothing,
  bytes = "some bytes",
  text = "hello",
  pos = ks.vector(1, 2, 3),
  spot = ks.vector(4, 5, 6),
  bo_position = ks.vector(0, 0, 0),
  ang = ks.angle(0, 90, 0),
  now = 0.1,
  simulated = 0,
  STEP = 1 / 60,
  step_physics_and_set_states = nothing,
}
for _, name in ipairs({ "hero", "ragdoll", "lamp", "crate", "ball" }) do
  cast[name] = ada:spawn({ name = name })
end

local path = ...
local code = assert(io.open(path)):read("*a")
-- Some show only a value.
local excerpt = assert(loadstring(code:find("^{") and "return " .. code or code, "=the excerpt"))
setfenv(excerpt, setmetatable(cast, { __index = _G }))()

-- What its callbacks print is not checked, and time runs fast so that what it has started soon ends.
cast.print = nothing
server:on("error", function(event)
  assert(event.code ~= "misuse", event.message)
end)
repeat
  cast.now = cast.now + 0.1
  server:tick(cast.now)
  client:tick(cast.now)
until server:stats().pending_tasks + server:stats().pending_events == 0
server:close()
