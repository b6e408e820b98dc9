-- A key that holds a NaN or an infinity is kept, and does not play.

local harness = require("harness")
local new_stage = require("stage")
local t = require("t")
local ks = t.ks

local BAD = { 0 / 0, math.huge, -math.huge }

local function is_finite(value)
  if type(value) == "table" then
    for _, part in pairs(value) do
      if not is_finite(part) then
        return false
      end
    end
  end
  return type(value) ~= "number" or math.abs(value) < math.huge
end

-- Every way to play an entity at one moment.
local function played(server, id, frame)
  local all = { server:sample_all(id, frame), server:sample_pose(id, frame, { space = "model" }) }
  all.sampler, all.held = server:sampler(id):sample(frame), server:sampler(id):sample(frame, true)
  for track in pairs(server:entity(id).tracks) do
    all["track " .. track] = { server:sample(id, track, frame), server:neighbors(id, track, frame) }
  end
  return all
end

t.case("the golden save loads whole, with a warning, and plays only finite numbers", function()
  local stage, file = new_stage(), harness.read("tests/golden/save-v1.dat")
  local server, host = stage.server, stage.server:host()
  local loaded = assert(stage:await(host, "import", file, {}))
  for _, id in pairs(loaded.entities) do
    for frame = -1, 9, 0.5 do
      assert(is_finite(played(server, id, frame)), "a bad number plays at frame " .. frame)
    end
  end
  t.eq(server:digest(), "2d2e950f8446f09e7359786bdf32bc3f")
  t.eq(server:get_key(loaded.entities.hero, "pose", 5).double, -math.huge)
  t.eq(loaded.warnings, { "4 keys hold a NaN or an infinity, and will not play" })
end)

t.case("an entity plays as it would without its bad keys, on a client too", function()
  for i, blend in ipairs({ "linear", "cubic", "step" }) do
    local stage = new_stage()
    local ada, client, ids = stage:player("ada"), stage:join("bo"), {}
    for _, bad in ipairs({ false, BAD[i] }) do
      local id = ada:spawn()
      ada:set_rig(id, { frame_rate = 30, joints = { { name = "hip" }, { name = "knee", parent = "hip" } } })
      ada:set_track(id, "position", { blend = blend })
      ada:set_track(id, "joints", { blend = blend })
      for frame = 0, 12, 2 do
        local x = frame % 6 ~= 0 and frame ^ 2 or bad
        if x then
          assert(ada:set_key(id, "position", frame, { Pos = ks.vector(x, 0, 0), weight = frame }))
          assert(
            ada:set_joints(id, frame, { [frame < 5 and "hip" or "knee"] = { position = ks.vector(0, x, 0) } })
          )
        end
      end
      ids[#ids + 1] = id
    end
    stage:converge()
    for frame = -1, 13, 0.5 do
      for _, session in ipairs({ stage.server, client }) do
        t.eq(played(session, ids[2], frame), played(session, ids[1], frame))
      end
    end
  end
end)

t.case("a track of bad keys alone has no value, and no export plays a bad number", function()
  local stage = new_stage()
  local ada, hero, server = stage:cast()
  ada:set_rig(hero, { frame_rate = 30, joints = { { name = "hip" } } })
  ada:set_track(hero, "lost", { blend = "cubic" })
  t.key(ada, hero, "lost", { [0] = BAD[1], [4] = BAD[2] })
  for frame, x in ipairs({ 1, BAD[1], 3, BAD[2] }) do
    assert(ada:set_joints(hero, frame, { hip = { position = ks.vector(x, 0, 0) } }))
  end
  t.eq(server:sample(hero, "lost", 2), nil)
  for _, format in ipairs({ "smh", "glb", "bvh" }) do
    local file = assert(stage:await(ada, "export", { format = format, entities = { hero } }))
    local _, copy = next(assert(stage:await(ada, "import", file, {})).entities)
    for frame = 0, 4, 0.5 do
      assert(is_finite(played(server, copy, frame)), format)
    end
  end
end)

t.case("a reduction keeps what plays around a bad key", function()
  local ada, hero, server = new_stage():cast()
  t.key(ada, hero, "x", { [0] = 0, BAD[1], 5, 5, 5, 5, 5 })
  assert(ada:reduce(hero, {}, { error = 0.01 }))
  t.eq({ server:sample(hero, "x", 1), server:sample(hero, "x", 2) }, { 2.5, 5 })
end)
