-- Each limit at its default, where a 32-bit process has little room to spare.

local harness = require("harness")
local new_stage = require("stage")
local t = require("t")
local ks = t.ks

local MIB = 2 ^ 20
local IS_32_BIT = jit.arch == "x86"

local function refused(limit, ...)
  t.contains(t.refused("limit", ...), limit)
end

t.case("max_depth and max_value", function()
  local ada, hero = new_stage():cast()
  local value = 1
  for depth = 1, 50000 do
    value = { value }
    if depth == 32 then
      assert(ada:set_key(hero, "a", 0, value))
    elseif depth == 33 or depth == 50000 then
      t.raises("max_depth", function()
        ada:set_key(hero, "a", 0, value)
      end)
    end
  end
  assert(ada:set_key(hero, "a", 0, ("x"):rep(MIB - 100)))
  refused("max_value", ada:set_key(hero, "a", 0, ("x"):rep(MIB + 1)))

  -- 8 GiB, whose size wraps to nothing in 32 bits.
  local piece, pieces = ("x"):rep(MIB / 2), {}
  for i = 1, 2 ^ 14 do
    pieces[i] = piece
  end
  refused("max_value", ada:set_key(hero, "a", 0, pieces))
end)

t.case("max_stream", function()
  -- A 32-bit Windows process has too little address space for LuaJIT to build a string of the default limit.
  local max_stream = IS_32_BIT and jit.os == "Windows" and 32 * MIB or nil
  local stage = new_stage({ max_stream = max_stream })
  local client = stage:join("bo", { max_stream = max_stream })
  local bytes = ("x"):rep((max_stream or 256 * MIB) + 1)
  refused("max_stream", stage.server:stream("bo", "c", bytes))
  refused("max_stream", client:stream("c", bytes))
  refused("max_stream", stage.server:host():import(bytes))
end)

t.case("max_edit and max_pending", function()
  collectgarbage()
  local stage = new_stage()
  local _, bo = stage:join("bo")
  local hero, pose = assert(bo:spawn()), {}
  stage:settle()
  for i = 1, 17 do
    pose["track" .. i] = string.char(i):rep(MIB - 100)
  end
  refused("max_edit", bo:set_pose(hero, 0, pose))
  t.ramp(bo, hero, "a", 16384)
  t.contains(t.refused("busy", bo:set_key(hero, "a", 0, 0)), "max_pending")
end)

t.case("max_players, max_tracks and max_entities", function()
  local ada, hero, server = new_stage():cast()
  for i = 2, 256 do
    assert(server:add_player("player" .. i))
  end
  refused("max_players", server:add_player("late"))
  for i = 1, 1024 do
    assert(ada:set_key(hero, "track" .. i, 0, i))
  end
  refused("max_tracks", ada:set_key(hero, "another", 0, 1))
  for i = 2, 100000 do
    assert(ada:spawn({ name = "extra" .. i }))
  end
  refused("max_entities", ada:spawn())
end)

t.case("player_share and max_memory, and a scene that fills it is saved and opens again", function()
  local options =
    { dir = harness.tempdir(), exit_saves = false, max_memory = not IS_32_BIT and 512 * MIB or nil }
  local stage = new_stage(options)
  local server, filler = stage.server, ("x"):rep(MIB - 100)

  -- Gives the refusal that ends it.
  local function fill(player)
    local entity = assert(player:spawn())
    for frame = 1, 600 do
      local edit, message, code = player:set_key(entity, "a", frame, entity .. frame .. filler)
      if not edit then
        return edit, message, code
      end
      stage:settle()
    end
  end
  refused("player_share", fill(stage:player("ada")))
  t.near(server:stats().memory / MIB, 256, 4)
  refused("max_memory", fill(server:host()))
  -- On 32-bit Linux the default is rounded down to 508.
  t.near(server:stats().memory / MIB, 509, 3)

  local digest = server:digest()
  assert(stage:await(server:host(), "save", "full", {}))
  refused("max_memory", stage:await(server:host(), "load", "full", {}))
  assert(server:close())
  t.eq(assert(stage:await(stage:start(options):host(), "save_info", "full")).digest, digest)
end)

t.case("a file whose size does not fit 32 bits is refused unread", function()
  local dir = harness.tempdir()
  local stage = new_stage({ dir = dir })
  local ada = stage:cast()
  local size = assert(stage:await(ada, "save", "huge", {})).bytes + 2 ^ 33
  assert(harness.resize(dir .. "/huge.dat", size))
  t.eq(assert(stage:await(ada, "list_saves", ""))[1].bytes, size)
  refused("max_memory", stage:await(ada, "load", "huge", {}))
end)

t.case("numbers past 32 bits are not cut short", function()
  local ada, hero, server =
    new_stage({ max_entities = 2 ^ 32, max_stream = math.huge, max_memory = 2 ^ 40 }):cast()
  assert(ada:set_key(hero, "a", 2 ^ 31 - 1, 1))
  assert(ada:set_key(hero, "a", -2 ^ 31, 2))
  t.eq(t.pluck(server:keys(hero, { limit = 2 ^ 32 + 1 }), "frame"), { -2 ^ 31, 2 ^ 31 - 1 })
  t.refused("not_found", server:entity(hero + 2 ^ 32))
  t.raises("frame", function()
    ada:set_key(hero, "a", 2 ^ 32, 1)
  end)
  t.raises("max_value", function()
    ks.server({ max_value = 2 ^ 32 + 1000 })
  end)
end)
