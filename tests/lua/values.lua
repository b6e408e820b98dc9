local harness = require("harness")
local new_stage = require("stage")
local t = require("t")
local ks = t.ks

local dance = dofile("examples/demo/dance.lua")
local NAN, MINUS_ZERO = 0 / 0, -1 / math.huge

local function setup(options)
  local stage = new_stage(options)
  local ada, hero, server = stage:cast()
  return server, ada, hero, stage
end

local function nested(depth)
  local value = 1
  for _ = 1, depth do
    value = { value }
  end
  return value
end

local AWKWARD = {
  true,
  false,
  0,
  MINUS_ZERO,
  NAN,
  math.huge,
  -math.huge,
  0.1,
  2 ^ 53,
  5e-324,
  "",
  "[1 2 3]",
  "\0\r\n\26\255",
  ks.vector(0.1, -2, 1e30),
  ks.angle(0, 268.9563, -720),
  ks.quat(0, 0.6, 0, 0.8),
  {},
  { [5] = "number", ["5"] = "string" },
  { [0] = "zero", "one" },
  { [2] = 2, [3] = 3, [5] = 5, [-7] = -7, [2 ^ 40] = true },
  { ["76561198000000001"] = 1, ["76561198000000002"] = 2, [""] = 3, ["a\0b"] = 4 },
  { x = 1, y = 2, z = 3 },
  nested(32),
  dance(1, 1),
}

t.case("every kind of value comes back exactly: at once, on a client and from a save", function()
  local server, ada, hero, stage = setup({ dir = harness.tempdir() })
  for frame, value in ipairs(AWKWARD) do
    assert(ada:set_key(hero, "any", frame, value))
  end
  t.eq(t.track(server, hero, "any"), AWKWARD)
  t.eq(t.track((stage:join("bo")), hero, "any"), AWKWARD)
  assert(stage:await(ada, "save", "take", {}))
  assert(ada:despawn(hero))
  t.eq(t.track(server, assert(stage:await(ada, "load", "take", {})).entities.hero, "any"), AWKWARD)
end)

t.case("a value is copied, both in and out", function()
  local server, ada, hero = setup()
  local value = { at = ks.vector(1, 2, 3) }
  ada:set_key(hero, "a", 0, value)
  value.at.x, value.more = 9, true
  server:get_key(hero, "a", 0).at.y = 9
  t.eq(server:get_key(hero, "a", 0), { at = ks.vector(1, 2, 3) })
end)

t.case("metamethods are not run, and a part may appear twice", function()
  local server, ada, hero = setup()
  local part = setmetatable({ r = 1 }, { __index = error, __newindex = error, __pairs = error })
  ada:set_key(hero, "a", 0, { part, part })
  t.eq(server:get_key(hero, "a", 0), { { r = 1 }, { r = 1 } })
end)

t.case("what is not a value is named by its path, and changes nothing", function()
  local server, ada, hero = setup()
  local digest = server:digest()
  local cycle = { limbs = {} }
  cycle.limbs["left arm"] = cycle
  local broken = ks.quat(0, 0, 0, 1)
  broken.z = "0"
  for _, case in ipairs({
    { { bones = { [3] = { Pos = print } } }, "set_key: value.bones[3].Pos: must be", "got function" },
    { { harness.userdata(64) }, "set_key: value[1]: must be", "got userdata" },
    { coroutine.create(function() end), "set_key: value: must be", "got thread" },
    { nil, "set_key: value: must be", "got nil" },
    { { a = { [true] = 1 } }, "set_key: value.a: keys must be integers or strings, got boolean" },
    { { [1.5] = 1 }, "set_key: value: keys must be integers or strings, got 1.5" },
    { { [math.huge] = 1 }, "keys must be integers or strings, got inf" },
    { { [{}] = 1 }, "keys must be integers or strings, got table" },
    { { turn = broken }, "set_key: value.turn: z must be a number, got string" },
    { cycle, 'set_key: value.limbs["left arm"]: a table contains itself' },
    { nested(33), "nests deeper than max_depth (32)" },
    { nested(50000), "nests deeper than max_depth (32)" },
  }) do
    for i = 2, 3 do
      t.raises(case[i] or "", function()
        ada:set_key(hero, "a", 0, case[1])
      end)
    end
  end
  t.raises("set_pose: tracks.b.f: must be", function()
    ada:set_pose(hero, 0, { a = 1, b = { f = print }, c = 1 })
  end)
  t.raises("set_pose: tracks: keys must be strings, got 1", function()
    ada:set_pose(hero, 0, { 5 })
  end)
  t.eq(server:digest(), digest)
  assert(ada:set_key(hero, "a", 0, { 1 }))
end)

t.case("max_depth and max_value are options", function()
  local server, ada, hero = setup({ max_depth = 128, max_value = 1000 })
  assert(ada:set_key(hero, "a", 0, nested(128)))
  t.eq(server:get_key(hero, "a", 0, nested(128)), nested(128))
  t.contains(t.refused("limit", ada:set_key(hero, "a", 1, ("x"):rep(1001))), "max_value")
end)

t.case("a table that doubles at each level is refused, not expanded", function()
  local _, ada, hero = setup()
  local value = {}
  for _ = 1, 31 do
    value = { value, value }
  end
  t.refused("limit", ada:set_key(hero, "a", 0, value))
end)

t.case("into is refilled in place, and loses what is stale", function()
  local server, ada, hero = setup()
  local value = { at = ks.vector(1, 2, 3), turn = ks.angle(4, 5, 6), inner = { 7, name = "n" }, list = { 1 } }
  ada:set_key(hero, "a", 0, value)
  local at, inner = ks.vector(0, 0, 0), { 0, 0, 0, gone = true }
  local into =
    { at = at, turn = ks.vector(0, 0, 0), inner = inner, list = ks.quat(0, 0, 0, 1), [true] = 1, [0.5] = 1 }
  assert(rawequal(server:get_key(hero, "a", 0, into), into))
  t.eq(into, value)
  assert(rawequal(into.at, at) and rawequal(into.inner, inner))
end)

t.case("into may be a vector, and is passed over where it is of another kind", function()
  local server, ada, hero = setup()
  ada:set_pose(hero, 0, { at = ks.vector(1, 2, 3), skin = 4 })
  local at, other = ks.vector(0, 0, 0), { kept = true }
  assert(rawequal(server:sample(hero, "at", 0, at), at))
  t.eq(at, ks.vector(1, 2, 3))
  t.eq(server:sample(hero, "at", 0, other), at)
  t.eq(server:sample(hero, "skin", 0, other), 4)
  t.eq(server:sample(hero, "none", 0, other), nil)
  t.eq(other, { kept = true })
end)

t.case("playing back with into makes no garbage, nor does an idle tick", function()
  local server, ada, hero, stage = setup()
  ada:set_pose(hero, 0, dance(1, 0))
  ada:set_pose(hero, 1000, dance(1, 1000))
  ada:set_state(hero, dance(1, 5).position)
  stage:settle()
  local bones, position = {}, {}
  local function play()
    for frame = 0.5, 300 do
      server:sample(hero, "physbones", frame, bones)
      server:get_key(hero, "position", 0, position)
      server:get_state(hero, position)
      server:tick(stage.now)
    end
  end
  -- Compiled traces count as garbage.
  if jit then
    jit.off()
    t.after(jit.on)
  end
  collectgarbage("stop")
  t.after(function()
    collectgarbage("restart")
  end)
  play()
  local before = collectgarbage("count")
  play()
  t.eq(collectgarbage("count") - before, 0)
end)

if math.type then
  t.case("Lua 5.4 gets integers, and may not give one that a float would round", function()
    local server, ada, hero = setup()
    ada:set_key(hero, "a", 3.0, { [math.maxinteger] = 7, half = 0.5 })
    local value = server:get_key(hero, "a", 3)
    t.eq({ math.type(hero), math.type(server:keys(hero)[1].frame) }, { "integer", "integer" })
    t.eq({ math.type(value[math.maxinteger]), math.type(value.half) }, { "integer", "float" })
    for _, integer in ipairs({ 9007199254740993, math.maxinteger }) do
      t.raises("set_key: value.id: a 64-bit float cannot hold the integer", function()
        ada:set_key(hero, "a", 0, { id = integer })
      end)
    end
  end)
end
