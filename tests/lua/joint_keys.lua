-- Keys for single joints: how they blend, loop, count and are edited.

local harness = require("harness")
local rigged = require("rigged")
local t = require("t")
local ks = t.ks

local setup, crowd, capture = rigged.setup, rigged.crowd, rigged.capture
local at, some, names_of, x = rigged.at, rigged.some, rigged.names_of, rigged.x

t.case("each part blends between its own keys, with its own ease", function()
  local _, ada, hero, server = setup()
  assert(ada:set_joints(hero, 0, { hip = at(0) }, { ease_out = 1 }))
  assert(ada:set_joints(hero, 10, { hip = at(100), head = { rotation = ks.angle(0, 0, 0) } }))
  assert(ada:set_joints(hero, 3, { hip = { scale = ks.vector(2, 2, 2) }, head = at(7) }))
  assert(ada:set_joints(hero, 0, { head = { rotation = ks.quat(0, 0, 1, 0) } }))
  local pose = server:sample(hero, "joints", 5)
  t.eq({ pose.hip.position.x, pose.hip.scale.x, pose.head.position.x, pose.knee }, { 25, 2, 7 })
  t.near(math.abs(pose.head.rotation.z), math.sqrt(0.5))
  t.eq({ server:neighbors(hero, "joints", 5) }, { 3, 10, 2 / 7 })
  t.eq(server:get_key(hero, "joints", 3), { hip = { scale = ks.vector(2, 2, 2) }, head = at(7) })
  local entity = server:entity(hero)
  t.eq(
    { entity.tracks, entity.per_joint, entity.from, entity.to },
    { { joints = 6 }, { joints = true }, 0, 10 }
  )
end)

t.case("a long capture is one key a frame, and one joint of it is edited alone", function()
  local stage, ada, hero, server = setup()
  capture(ada, hero, 700)
  t.eq(server:entity(hero).tracks, { joints = 701 })
  local digest = server:digest()
  assert(ada:delete_keys(hero, { joints = { "head" }, from = 1, to = 699 }))
  assert(ada:offset(hero, { joints = { "head" }, from = 700 }, { move = ks.vector(700, 0, 0) }))
  stage:settle()
  t.eq({ x(server, hero, "head", 350), x(server, hero, "jaw", 350) }, { 700, 350 })
  assert(ada:undo() and ada:undo())
  stage:settle()
  t.eq(server:digest(), digest)
end)

t.case("a looped cubic track keeps its speed across the seam, even if it ends further on", function()
  local _, ada, hero, server = setup()
  t.key(ada, hero, "wave", { [0] = 0, [10] = 10, [20] = 0, [30] = -30, [40] = 0 })
  t.key(ada, hero, "walk", { [0] = 0, [10] = 10, [20] = 25, [30] = 40, [40] = 70 })
  for _, track in ipairs({ "wave", "walk" }) do
    local function speed(frame)
      return (server:sample(hero, track, frame + 0.001) - server:sample(hero, track, frame)) * 1000
    end
    assert(ada:set_track(hero, track, { blend = "cubic" }))
    t.near(speed(39.999) - speed(0), 2, 0.01)
    assert(ada:set_track(hero, track, { loop = true }))
    t.near(speed(0), 2, 0.01)
    t.near(speed(39.999), 2, 0.01)
    t.eq({ server:entity(hero).blends[track], server:entity(hero).loops[track] }, { "cubic", true })
  end
end)

t.case("a second capture, keyed or loaded, and a small one are each one key a frame", function()
  local stage, ada, _, hero, server = crowd(16)
  local function record(id, first, last)
    for frame = 1, 20 do
      assert(ada:set_joints(id, frame, some(first, last, frame * first)))
    end
  end
  local function double()
    local id = ada:spawn({})
    assert(ada:set_rig(id, server:entity(hero).rig))
    return id
  end
  record(hero, 1, 8)
  local legs = stage:await(ada, "export", {})
  record(hero, 9, 16)
  t.refused("not_found", ada:set_joints(hero, 20, some(9, 17, 0)))
  local face, small = double(), double()
  record(face, 9, 16)
  assert(stage:await(ada, "import", legs, { onto = face }))
  for _, id in ipairs({ hero, face }) do
    t.eq(
      { server:entity(id).tracks.joints, x(server, id, "j8", 2.5), x(server, id, "j9", 2) },
      { 20, 2.5, 18 }
    )
  end
  assert(ada:undo())
  t.eq(server:get_key(face, "joints", 2), some(9, 16, 18))
  record(small, 1, 4)
  t.eq({ server:entity(small).tracks.joints, x(server, small, "j4", 1.5) }, { 4 + 19, 1.5 })
end)

t.case("deleted keys of joints are in no count and no range of frames", function()
  local _, ada, _, hero, server = crowd(8)
  for frame = 1, 9 do
    assert(ada:set_joints(hero, frame, some(1, 8, frame)))
  end
  local function outline()
    local entity = server:entity(hero)
    return { entity.tracks.joints, entity.from, entity.to }
  end
  assert(ada:delete_keys(hero, { joints = { "j1", "j2", "j3", "j4" } }))
  t.eq(outline(), { 9, 1, 9 })
  assert(ada:delete_keys(hero, { joints = { "j5", "j6", "j7", "j8" }, from = 7 }))
  t.eq({ outline()[3], (server:neighbors(hero, "joints", 9)) }, { 6, 6 })
  assert(ada:delete_keys(hero, { joints = { "j5", "j6", "j7", "j8" } }))
  t.eq(outline(), { 0 })
end)

t.case("a pose whose keys were all deleted is no part of a selection", function()
  local edits = {
    reverse = { frames = { 20, 10 } },
    stretch = { options = { scale = 2 }, frames = { 10, 30 } },
    move_keys = { options = { to = { 3, 4 } }, frames = { 3, 4 } },
  }
  for name, edit in pairs(edits) do
    local _, ada, _, hero, server = crowd(8)
    for frame = 0, 20, 10 do
      assert(ada:set_joints(hero, frame, some(1, 8, frame)))
    end
    assert(ada:delete_keys(hero, { joints = names_of(1, 4), frames = { 0 } }))
    assert(ada:delete_keys(hero, { joints = names_of(5, 8), frames = { 0 } }))
    assert(ada[name](ada, hero, {}, edit.options))
    t.eq(#server:keys(hero), 2)
    for place, frame in ipairs(edit.frames) do
      t.eq(server:get_key(hero, "joints", frame), some(1, 8, place * 10))
    end
  end
end)

t.case("a copy of joints writes nothing where it copies from", function()
  local _, ada, bo, hero, server = crowd(9)
  assert(ada:set_joints(hero, 5, some(1, 8, 1)))
  assert(ada:set_joints(hero, 0, some(9, 9, 1)))
  assert(ada:grant(hero, "bo", { record = true, frames = { 10, 20 } }))
  assert(bo:copy_keys(hero, { joints = names_of(1, 8) }, { by = 10 }))
  t.eq(server:get_key(hero, "joints", 15), some(1, 8, 1))
  t.eq(server:entity(hero).tracks.joints, 1 + 1 + 8)
end)

t.case("an edit that changes no joint's key is no step", function()
  local _, ada, bo, hero = crowd(9)
  assert(ada:set_joints(hero, 5, some(1, 8, 1)))
  assert(ada:set_joints(hero, 0, some(9, 9, 1)))
  assert(ada:delete_keys(hero, { joints = { "j1" } }))
  assert(bo:set_ease(hero, { joints = names_of(1, 8) }, { ease_in = 0 }))
  assert(bo:set_ease(hero, {}, { ease_in = 0 }))
  t.eq((bo:history()), 0)
end)

t.case("a capture stays one key a frame when an edit names all its joints", function()
  local stage, ada, _, hero, server = crowd(9)
  for frame = 1, 5 do
    assert(ada:set_joints(hero, frame, some(1, 8, frame)))
  end
  assert(ada:set_key(hero, "skin", 1, 0))
  local all = { joints = names_of(1, 9) }
  assert(ada:copy_keys(hero, all, { by = 5 }))
  assert(ada:move_keys(hero, all, { by = 100 }))
  t.eq(server:entity(hero).tracks, { joints = 10, skin = 1 })
  t.eq({ server:get_key(hero, "joints", 107), (server:get_key(hero, "skin", 1)) }, { some(1, 8, 2), 0 })
  assert(ada:reduce(hero, all, { error = 0.01 }))
  stage:settle()
  t.eq(t.pluck(server:keys(hero, all), "frame"), { 101, 105, 106, 110 })
  t.eq(server:entity(hero).tracks.joints, 4)
end)

t.case("a looped per-joint track plays backwards once it is reversed", function()
  local _, ada, _, hero, server = crowd(8)
  assert(ada:set_track(hero, "joints", { blend = "cubic", loop = true }))
  for frame, n in pairs({ [0] = 0, [8] = 10, [20] = 25, [30] = 40, [40] = 70 }) do
    assert(ada:set_joints(hero, frame, some(1, 8, n), { ease_in = 0.3 }))
  end
  assert(ada:set_joints(hero, 5, some(2, 2, -9)))
  assert(ada:delete_keys(hero, { joints = { "j3" }, frames = { 0, 20 } }))
  local forwards = {}
  for frame = 0, 40 do
    forwards[frame] = server:sample(hero, "joints", frame)
  end
  assert(ada:reverse(hero, {}))
  for frame, pose in pairs(forwards) do
    for joint, wanted in pairs(pose) do
      t.near(x(server, hero, joint, 40 - frame), wanted.position.x)
    end
  end
end)

t.case("keys and neighbors list what random edits of joints leave", function()
  local _, ada, bo, hero, server = crowd(10)
  local players, seed, keyed = { ada = ada, bo = bo }, 1, {}
  local function random(count)
    seed = seed * 16807 % 2147483647
    return seed % count + 1
  end
  -- The rows of some joints, from `keyed[frame][joint]`.
  local function expected(first, last)
    local rows = {}
    for frame = 1, 12 do
      for _, author in ipairs({ "ada", "bo" }) do
        local has_key = false
        for joint = first, last do
          has_key = has_key or (keyed[frame] or {})[joint] == author
        end
        local row = { frame = frame, track = "joints", author = author, ease_in = 0, ease_out = 0 }
        rows[#rows + 1] = has_key and row or nil
      end
    end
    return rows
  end
  for step = 1, 150 do
    local first, last, from = random(3), 11 - random(3), random(12)
    if random(2) == 1 then
      first = random(last)
    end
    local author = ({ "ada", "bo" })[random(3)]
    for frame = from, math.min(12, from + random(5) - 1) do
      if author then
        assert(players[author]:set_joints(hero, frame, some(first, last, step)))
      else
        assert(ada:delete_keys(hero, { joints = names_of(first, last), frames = { frame } }))
      end
      keyed[frame] = keyed[frame] or {}
      for joint = first, last do
        keyed[frame][joint] = author
      end
    end
    local all, joint = expected(1, 10), random(9)
    t.eq(server:keys(hero), all)
    t.eq(server:keys(hero, { joints = names_of(joint, joint + 1) }), expected(joint, joint + 1))
    local previous, following
    for _, row in ipairs(all) do
      previous = row.frame <= from and row.frame or previous
      following = following or row.frame > from and row.frame or nil
    end
    local near = { server:neighbors(hero, "joints", from + 0.5) }
    t.eq({ near[1], near[2] }, { previous or following, following or previous })
  end
end)

t.case("a version and the summary of an SMH file count no deleted key of a joint", function()
  local stage, ada, _, hero, server = crowd(8, { dir = harness.tempdir() })
  for frame = 1, 4 do
    assert(ada:set_joints(hero, frame, some(1, 8, frame)))
  end
  assert(ada:delete_keys(hero, { joints = { "j1" } }))
  t.eq(server:entity(hero).tracks, { joints = 4 })
  assert(stage:await(ada, "save", "take", { format = "smh" }))
  t.eq(stage:await(ada, "save_info", "take").entities[1].tracks, { joints = 4 })
  t.eq(stage:await(ada, "versions", {})[1].keys, 4)
end)
