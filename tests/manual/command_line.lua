-- Makes the files that the examples in docs/command-line.md are about.

local ks = require("keystage")

local function await(server, player, call, ...)
  local arguments, is_done = { ... }, false
  arguments[#arguments + 1] = function(result, message)
    is_done = assert(result, message)
  end
  assert(player[call](player, unpack(arguments)))
  repeat
    server:tick(os.clock())
  until is_done
end

local function bones(height)
  return { [3] = { Pos = ks.vector(0, 0, height) } }
end

local server = ks.server({ dir = ".", journal = false, save_delay = 0 })
local host = server:host()
local hero = host:spawn({ name = "hero" })
host:set_pose(hero, 2, { bones = bones(0), skin = 1 })
host:set_key(hero, "bones", 3, bones(0))
await(server, host, "save", "monday", {})
host:delete_keys(hero, { tracks = { "skin" } })
for frame, height in pairs({ [2] = 1, [3] = 2.5, [7] = 0 }) do
  host:set_key(hero, "bones", frame, bones(height))
end
host:set_key(host:spawn({ name = "hat" }), "modelscale", 0, 1)
await(server, host, "save", "tuesday", {})
assert(server:close())

server = ks.server({ dir = "saves", exit_saves = false })
local ada = server:add_player("ada")
hero = ada:spawn({ name = "hero" })
for frame = 1, 380 do
  ada:set_key(hero, "height", frame, frame)
  if frame == 240 then
    await(server, ada, "save", "film", {})
  end
end
await(server, ada, "mark_version", "before the jump")
assert(server:close())
