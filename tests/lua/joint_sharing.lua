-- Two players on one rig: authorship, grants and undo of joints' keys.

local harness = require("harness")
local rigged = require("rigged")
local t = require("t")
local ks = t.ks

local setup, crowd, capture = rigged.setup, rigged.crowd, rigged.capture
local at, some, names_of, x = rigged.at, rigged.some, rigged.names_of, rigged.x

t.case("two players who key one frame each keep their keys' authorship, and each undo", function()
  local stage, ada, hero, server = setup()
  capture(ada, hero, 9)
  assert(ada:grant(hero, "bo", { record = true, joints = { "head", "jaw" } }))
  assert(ada:grant(hero, "cy", { record = true, joints = { "knee" } }))
  t.eq(server:entity(hero).grants.cy.joints, { "knee" })
  local bo, cy, events = stage:player("bo"), stage:player("cy"), t.record(server, "keys")
  stage:settle()
  local digest, heard = server:digest(), #events
  assert(bo:set_joints(hero, 4, { head = at(40) }))
  assert(cy:set_joints(hero, 4, { knee = at(-40) }))
  t.eq(stage:hear(events, heard + 1).tracks, { "joints" })
  t.eq(t.pluck(server:keys(hero, { from = 4, to = 4, limit = 1 }), "author"), { "ada", "bo", "cy" })
  t.eq(t.pluck(server:keys(hero, { from = 4, to = 4, joints = { "head" } }), "author"), { "ada", "bo" })
  assert(bo:undo())
  t.eq({ x(server, hero, "head", 4), x(server, hero, "knee", 4) }, { 4, -40 })
  assert(cy:undo())
  t.eq(server:digest(), digest)
end)

t.case("an undo brings a pose back though another player has keyed other joints on its frame", function()
  local stage, ada, hero, server = setup()
  assert(ada:grant(hero, "bo", { record = true }))
  local bo, joints = stage:player("bo"), {}
  local function limb(name, n)
    local poses, names = {}, {}
    for i = 1, 8 do
      names[i], poses[name .. i] = name .. i, at(n)
      joints[#joints + 1] = { name = name .. i }
    end
    return poses, names
  end
  local legs, face, names = limb("leg", 1), limb("face", 2)
  assert(ada:set_rig(hero, { joints = joints }))
  assert(ada:set_joints(hero, 5, face))
  assert(ada:move_keys(hero, { joints = names }, { by = 3 }))
  assert(bo:set_joints(hero, 5, legs))
  assert(ada:undo())
  t.eq(t.pluck(server:keys(hero), "frame"), { 5, 5 })
  assert(ada:undo())
  t.eq(server:get_key(hero, "joints", 5), legs)
  assert(ada:redo() and bo:undo())
  t.eq(server:get_key(hero, "joints", 5), face)
  assert(ada:redo())
  t.eq(t.pluck(server:keys(hero), "frame"), { 8 })
end)

t.case("a grant's joints limit every way of writing", function()
  local stage, ada, hero, server = setup({ dir = harness.tempdir() })
  capture(ada, hero, 3)
  assert(stage:await(ada, "save", "take", {}))
  assert(ada:grant(hero, "bo", { record = true }))
  local bo = stage:player("bo")
  assert(bo:set_joints(hero, 1, { hip = at(9) }))
  assert(ada:grant(hero, "bo", { record = true, manage = true, joints = { "head" } }))
  local digest = server:digest()
  t.contains(t.refused("denied", bo:undo()), "joint hip")
  t.refused("denied", bo:set_joints(hero, 9, { head = at(1), hip = at(1) }))
  t.refused("denied", bo:set_key(hero, "joints", 9, { hip = at(1) }))
  t.refused("denied", bo:set_key(hero, "position", 9, { head = at(1) }))
  t.refused("denied", bo:delete_keys(hero, {}))
  t.refused("denied", bo:move_keys(hero, { joints = { "knee" } }, { by = 1 }))
  t.refused("denied", bo:set_track(hero, "joints", { blend = "step" }))
  t.refused("denied", bo:set_rig(hero, nil))
  t.refused("denied", bo:grant(hero, "cy", { record = true, joints = { "hip" } }))
  t.refused("denied", stage:await(bo, "load", "take", { onto = hero }))
  t.eq(server:digest(), digest)
  assert(bo:delete_keys(hero, { joints = { "head" }, from = 1, to = 2 }))
end)

t.case("a grant can name a joint of one track alone", function()
  local stage, ada, hero = setup()
  local bo = stage:player("bo")
  assert(ada:set_track(hero, "bones", { per_joint = true }))
  assert(ada:set_track(hero, "physbones", { per_joint = true }))
  assert(ada:grant(hero, "bo", { record = true, joints = { "bones/6", "physbones/3", "joints/head" } }))
  assert(bo:set_pose(hero, 0, { bones = { [6] = at(1) }, physbones = { [3] = at(1) } }))
  assert(bo:set_joints(hero, 0, { head = at(1) }))
  t.refused("denied", bo:set_key(hero, "bones", 0, { [3] = at(1) }))
  t.refused("denied", bo:set_key(hero, "physbones", 0, { [6] = at(1) }))
  t.refused("denied", bo:set_joints(hero, 0, { jaw = at(1) }))
end)

t.case("an owner can take back the deletion of one joint's keys, and a move of them is none", function()
  local stage, ada, hero, server = setup()
  capture(ada, hero, 3)
  assert(ada:grant(hero, "bo", { record = true }))
  local bo = stage:player("bo")
  assert(bo:move_keys(hero, { joints = { "head" }, frames = { 3 } }, { by = 5 }))
  assert(bo:move_keys(hero, {}, { by = 1 }))
  assert(bo:set_joints(hero, 2, { jaw = at(9) }))
  t.eq(ada:deletions(), {})
  local digest = server:digest()
  assert(bo:delete_keys(hero, { joints = { "knee" }, from = 2 }))
  assert(ada:take_back(ada:deletions()[1].number))
  t.eq(server:digest(), digest)
end)

t.case("a key that hides another player's is theirs to keep under own_keys", function()
  local stage, ada, hero = setup()
  capture(ada, hero, 1)
  assert(ada:grant(hero, "bo", { record = true, own_keys = true }))
  local bo = stage:player("bo")
  t.refused("denied", bo:set_joints(hero, 1, { head = at(5) }))
  t.refused("denied", bo:delete_keys(hero, { joints = { "head" } }))
  assert(bo:set_joints(hero, 1, { head = { scale = ks.vector(2, 2, 2) } }))
end)

t.case("an undo leaves a joint that another player has keyed since, as part of a pose", function()
  local firsts = {
    function(ada, hero)
      return ada:delete_keys(hero, { joints = { "j1" } })
    end,
    function(ada, hero)
      return ada:move_keys(hero, {}, { by = 2 })
    end,
    function(ada, hero)
      return ada:set_joints(hero, 5, some(1, 8, 2))
    end,
  }
  for _, first in ipairs(firsts) do
    local _, ada, bo, hero, server = crowd(8)
    assert(ada:set_joints(hero, 5, some(1, 1, 1)))
    assert(first(ada, hero))
    assert(bo:set_joints(hero, 5, some(1, 8, 3)))
    ada:undo()
    t.eq(server:get_key(hero, "joints", 5), some(1, 8, 3))
  end
end)

t.case("an undo brings back a joint's key though the pose that held it is gone", function()
  local _, ada, bo, hero, server = crowd(8)
  assert(ada:set_joints(hero, 5, some(1, 8, 1)))
  assert(bo:move_keys(hero, { joints = { "j1" } }, { by = 1 }))
  assert(ada:delete_keys(hero, { frames = { 5 } }))
  assert(bo:undo())
  t.eq({ server:get_key(hero, "joints", 5), #server:keys(hero) }, { some(1, 1, 1), 1 })
  assert(bo:redo())
  t.eq(t.pluck(server:keys(hero), "frame"), { 6 })
end)

t.case("under own_keys a joint may be keyed where another player's key was deleted", function()
  local _, ada, bo, hero = crowd(8)
  assert(ada:set_joints(hero, 1, some(1, 8, 1)))
  assert(ada:delete_keys(hero, { joints = { "j1" } }))
  assert(ada:grant(hero, "bo", { record = true, own_keys = true }))
  assert(bo:set_joints(hero, 1, some(1, 1, 2)))
  assert(bo:undo())
  t.refused("denied", bo:delete_keys(hero, {}))
end)

t.case("an undo leaves a key that another player has moved to where it agrees with the pose", function()
  local _, ada, bo, hero, server = crowd(8)
  assert(bo:set_joints(hero, 5, some(1, 8, 1)))
  assert(bo:move_keys(hero, { joints = { "j1" } }, { by = 4 }))
  assert(bo:copy_keys(hero, { frames = { 5 } }, { by = 2 }))
  assert(ada:move_keys(hero, { joints = { "j1" } }, { by = -2 }))
  assert(bo:undo())
  t.eq(server:get_key(hero, "joints", 7), some(1, 1, 1))
end)

t.case("keys that were deleted do not stand in a grantee's way", function()
  local edits = {
    { "delete_keys", nil, {} },
    { "move_keys", { by = 10 }, { 11, 12, 13 } },
    { "copy_keys", { by = 10 }, { 1, 2, 3, 11, 12, 13 } },
    { "set_ease", { ease_in = 0.5 }, { 1, 2, 3 } },
    { "reduce", { error = 0.01 }, { 1, 3 } },
  }
  for _, grant in ipairs({ { joints = names_of(1, 4) }, { own_keys = true } }) do
    for _, edit in ipairs(edits) do
      local stage, ada, bo, hero, server = crowd(8)
      for frame = 1, 3 do
        assert(ada:set_joints(hero, frame, some(1, 8, 0)))
        assert(bo:set_joints(hero, frame, some(1, 4, frame)))
      end
      grant.record = true
      assert(ada:grant(hero, "bo", grant))
      t.refused("denied", bo:delete_keys(hero, {}))
      assert(ada:delete_keys(hero, { joints = names_of(5, 8) }))
      local digest = server:digest()
      assert(bo[edit[1]](bo, hero, {}, edit[2]))
      stage:settle()
      t.eq(t.pluck(server:keys(hero), "frame"), edit[3])
      t.eq(server:keys(hero, { joints = names_of(5, 8) }), {})
      assert(bo:undo())
      t.eq(server:digest(), digest)
    end
  end
end)
