-- Every platform saves one scene in a common folder, and then each reads what all of them wrote.

local harness = require("harness")
local new_stage = require("stage")
local t = require("t")
local ks = t.ks

local FOLDER = harness.getenv("KEYSTAGE_EXCHANGE")
local PLATFORM = harness.getenv("KEYSTAGE_LIBRARY"):match("_(%w+)%.dll$")

-- The scene's digest on 64-bit Linux, so that a run of one platform compares too.
local DIGEST = "4b4520c2f6a7e592b702330e670392ac"

local SAVES = {
  ["exact.dat"] = {},
  ["rounded.dat"] = { precision = 0.01 },
  ["text.txt"] = { format = "smh" },
}

-- What the game's own JSON changes or loses.
local AWKWARD = {
  ["76561198000000001"] = "one player",
  ["76561198000000002"] = "another",
  [5] = "a number",
  ["5"] = "a string",
  [0] = "[1 2 3]",
  [2 ^ 40] = 2 ^ 53 - 1,
  [-7] = { [1] = 0 / 0, [3] = math.huge, [4] = -math.huge, [9] = 1 / -math.huge, [10] = 5e-324 },
  bytes = "\0\255\r\n",
}

-- Only sums, products and quotients are used, which every platform rounds alike.
local function record(player)
  local state = 1
  local function random()
    state = state * 16807 % 2147483647
    return state / 2147483647 - 0.5
  end
  local parent
  for dancer = 1, 3 do
    local entity =
      assert(player:spawn({ name = "dancer" .. dancer, parent = parent, props = { Model = "a.mdl" } }))
    local x, speed = 0, 0
    for frame = 0, 999 do
      speed = speed * 0.95 + random()
      x = x + speed
      local pose = {
        position = {
          Pos = ks.vector(x, math.floor(x * 100) / 100, random()),
          Ang = ks.angle(0, x % 360, speed),
        },
        turn = ks.quat(random(), random(), random(), 1),
        weight = speed / 3,
        skin = math.floor(x / 50),
      }
      assert(player:set_pose(entity, frame * dancer, pose, { ease_out = random() + 0.5 }))
    end
    parent = entity
  end
  assert(player:set_key(parent, "awkward", 0, AWKWARD))
end

local function scene_in(bytes)
  local stage = new_stage()
  assert(stage:await(stage.server:host(), "import", bytes, {}))
  return stage.server
end

t.case("saves are written", function()
  local dir = FOLDER .. "/" .. PLATFORM
  local stage = new_stage({ dir = dir, journal = true, exit_saves = false })
  local ada = stage:player("ada")
  record(ada)
  stage:settle()
  t.eq(stage.server:digest(), DIGEST)
  for file, options in pairs(SAVES) do
    t.eq(assert(stage:await(ada, "save", file:match("%a+"), options)).path, file)
    local path = dir .. "/" .. file
    assert(harness.write(path .. ".digest", scene_in(assert(harness.read(path))):digest()))
  end
  assert(stage.server:close())
end)

local function copy(from, to)
  if harness.stat(from) == "file" then
    return assert(harness.write(to, harness.read(from)))
  end
  assert(harness.mkdir(to))
  for _, name in ipairs(assert(harness.list(from))) do
    copy(from .. "/" .. name, to .. "/" .. name)
  end
end

for writer in harness.getenv("KEYSTAGE_PLATFORMS"):gmatch("%S+") do
  local function read(platform, file)
    return assert(harness.read(("%s/%s/%s"):format(FOLDER, platform, file)))
  end

  t.case(writer .. "'s saves are read, and have the bytes of ours", function()
    local scene = scene_in(read(writer, "exact.dat"))
    t.eq(scene:digest(), DIGEST)
    t.eq((scene:get_key(scene:find("dancer3"), "awkward", 0)), AWKWARD)
    for file in pairs(SAVES) do
      assert(read(writer, file) == read(PLATFORM, file), file .. " differs")
      t.eq(scene_in(read(writer, file)):digest(), read(writer, file .. ".digest"))
    end
  end)

  t.case(writer .. "'s journals are read", function()
    local dir = harness.tempdir()
    copy(FOLDER .. "/" .. writer, dir)
    local stage = new_stage({ dir = dir, journal = true, exit_saves = false })
    local hero = assert(stage:await(stage.server, "recover")).entities.dancer1
    t.eq({ stage.server:digest(), stage.server:entity(hero).owner }, { DIGEST, "ada" })
  end)
end
