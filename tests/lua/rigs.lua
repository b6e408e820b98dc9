-- Rigs: setting, changing, removing and saving them.

local harness = require("harness")
local new_stage = require("stage")
local rigged = require("rigged")
local t = require("t")
local ks = t.ks

local setup, crowd, rig, capture = rigged.setup, rigged.crowd, rigged.rig, rigged.capture
local at, some, x = rigged.at, rigged.some, rigged.x

t.case("a rig comes back, reaches clients, and is undone", function()
  local stage, ada, hero, server = setup()
  local given = server:entity(hero).rig
  local rest = { position = ks.vector(0, 2, 0), rotation = ks.quat(0, 0, 0, 1), scale = ks.vector(1, 1, 1) }
  t.eq(
    { given.frame_rate, #given.joints, given.joints[2] },
    { 30, 5, { name = "knee", parent = "hip", rest = rest } }
  )
  t.eq(server:entity(hero, { joints = false }).rig, { frame_rate = 30 })
  local bo, digest = stage:join("bo"), server:digest()
  stage:converge()
  t.eq(bo:entity(hero).rig, given)

  local changed = t.record(bo, "changed")
  assert(ada:set_rig(hero, { frame_rate = 24 }))
  t.eq(stage:hear(changed).entity, hero)
  t.eq(bo:entity(hero).rig, { frame_rate = 24, joints = {} })
  assert(ada:set_rig(hero, nil))
  t.eq(server:entity(hero).rig, nil)
  assert(ada:set_rig(hero, given))
  t.eq(server:digest(), digest)
  assert(ada:undo())
  t.eq(server:entity(hero).rig, nil)
end)

t.case("a spawn is undone though another has changed its rig and props, but not once they key it", function()
  local _, ada, _, server = setup()
  local id, host = assert(ada:spawn({ name = "extra" })), server:host()
  assert(host:set_rig(id, rig()) and host:set_props(id, { note = 1 }))
  local digest = server:digest()
  assert(ada:undo())
  t.eq(server:find("extra"), nil)
  assert(ada:redo())
  t.eq(server:digest(), digest)
  assert(host:set_key(id, "skin", 0, 1))
  t.refused("stale", ada:undo())
end)

t.case("a bad rig or pose is refused by name", function()
  local _, ada, hero, server = setup()
  local digest = server:digest()
  local function refusal(code, ...)
    return t.refused(code, ada:set_rig(hero, { joints = { ... } }))
  end
  t.contains(
    refusal("conflict", { name = "a", parent = "b" }, { name = "b", parent = "a" }),
    "joint a is its own"
  )
  t.contains(refusal("conflict", { name = "arm" }, { name = "arm" }), "two joints are named arm")
  t.contains(refusal("not_found", { name = "arm", parent = "torso" }), "torso")
  t.contains(refusal("limit", { name = ("n"):rep(201) }), "200 bytes")
  local many = {}
  for i = 1, 4097 do
    many[i] = { name = "j" .. i }
  end
  t.contains(t.refused("limit", ada:set_rig(hero, { joints = many })), "4096")
  t.raises("frame_rate must be above 0", function()
    ada:set_rig(hero, { frame_rate = 0 })
  end)
  t.contains(t.refused("not_found", ada:set_joints(hero, 0, { wing = at(1) })), "wing")
  t.contains(t.refused("not_found", ada:delete_keys(hero, { joints = { "wing" } })), "wing")
  t.contains(
    t.refused("conflict", ada:set_joints(hero, 0, { hip = { position = 1 } })),
    "position of joint hip"
  )
  t.contains(t.refused("conflict", ada:set_joints(hero, 0, { hip = { place = 1 } })), "place")
  t.contains(t.refused("conflict", ada:set_track(hero, "joints", { blend = "event" })), "per-joint")
  t.eq(server:digest(), digest)
  t.contains(t.refused("conflict", ada:set_joints(ada:spawn({}), 0, { hip = at(1) })), "set_rig")
end)

t.case("rigs and joints' keys are saved, kept in the history, recovered and loaded onto others", function()
  local options = { dir = harness.tempdir() }
  local stage, ada, hero, server = setup(options)
  capture(ada, hero, 3)
  assert(ada:set_joints(hero, 9, { head = at(90) }))
  assert(ada:delete_keys(hero, { joints = { "head" }, frames = { 3 } }))
  assert(ada:set_track(hero, "joints", { blend = "cubic", loop = true }))
  local digest, pose = server:digest(), server:sample(hero, "joints", 4)
  assert(stage:await(ada, "save", "take", {}))
  t.eq(stage:await(ada, "save_info", "take").version, 2)

  local bare, keyed = ada:spawn({}), ada:spawn({})
  assert(stage:await(ada, "load", "take", { onto = bare }))
  t.eq({ server:entity(bare).rig, server:sample(bare, "joints", 4) }, { server:entity(hero).rig, pose })
  assert(ada:set_rig(keyed, rig()))
  assert(ada:set_joints(keyed, 3, { head = at(-1), hip = at(-1) }))
  assert(stage:await(ada, "load", "take", { onto = keyed, offset = { move = ks.vector(10, 0, 0) } }))
  t.eq(
    { x(server, keyed, "head", 3), x(server, keyed, "hip", 3), x(server, keyed, "knee", 3) },
    { -1, 13, 3 }
  )

  assert(ada:despawn(hero) and ada:despawn(bare) and ada:despawn(keyed))
  assert(stage:await(ada, "load_version", stage:await(ada, "versions", { save = "take" })[1].version, {}))
  t.eq(server:digest(), digest)
  assert(server:close())
  server = stage:start(options)
  assert(stage:await(server, "recover"))
  t.eq(server:digest(), digest)
end)

t.case("SMH's bones take keys of their own, and an export plays the same", function()
  local stage, ada, hero, server = setup()
  local function bone(n)
    return { Pos = ks.vector(n, 0, 0), Ang = ks.angle(0, n, 0) }
  end
  assert(ada:set_key(hero, "bones", 0, { [0] = bone(0), bone(0), bone(0) }, { ease_out = 0.5 }))
  assert(ada:set_key(hero, "bones", 12, { [0] = bone(60), bone(60), bone(60) }))
  t.contains(
    t.refused("conflict", ada:delete_keys(hero, { tracks = { "bones" }, joints = { 1 } })),
    "not per-joint"
  )
  assert(ada:set_track(hero, "bones", { per_joint = true }))
  local unedited = server:sample(hero, "bones", 5)
  assert(ada:set_key(hero, "bones", 4, { [1] = bone(-30) }))
  assert(ada:move_keys(hero, { joints = { 0 }, from = 12 }, { by = 8 }))
  t.eq(server:sample(hero, "bones", 5)[2], unedited[2])
  t.eq({ server:sample(hero, "bones", 8)[1].Pos.x, server:sample(hero, "bones", 20)[0] }, { 15, bone(60) })

  local file, warnings = assert(stage:await(ada, "export", { format = "smh" }))
  local kept = assert(stage:await(ada, "import", file, {})).entities.hero
  t.eq(
    { warnings, server:keys(kept), server:entity(kept).rig },
    { {}, server:keys(hero), server:entity(hero).rig }
  )
  local as_smh_reads_it = file:gsub(',"KeystageOriginal":"[^"]*"', "")
  local copy = assert(stage:await(ada, "import", as_smh_reads_it, {})).entities.hero
  t.eq(server:entity(copy).per_joint, nil)
  for frame = -1, 21 do
    for index, wanted in pairs(server:sample(hero, "bones", frame)) do
      local found = server:sample(copy, "bones", frame)[index]
      t.near(found.Pos.x, wanted.Pos.x, 1e-3)
      t.near(found.Ang.y, wanted.Ang.y, 1e-3)
    end
  end
end)

t.case("keys that are no poses are not loaded onto a per-joint track", function()
  local stage, ada, hero = setup()
  local other = ada:spawn({})
  assert(ada:set_key(other, "joints", 0, 5))
  local file = stage:await(ada, "export", { entities = { other } })
  t.contains(t.refused("conflict", stage:await(ada, "import", file, { onto = hero })), "table of joints")
end)

t.case("joints play as they did once their rig is removed, in any way", function()
  local removals = {
    function(ada, hero)
      return ada:set_rig(hero, nil)
    end,
    function(ada)
      return ada:undo() and ada:undo()
    end,
    function(ada, hero)
      return ada:set_rig(hero, rig()) and ada:set_rig(hero, nil)
    end,
    function(ada, hero)
      local selection = { frames = { 30 } }
      return ada:set_joints(hero, 30, some(1, 1, 0))
        and ada:set_rig(hero, nil)
        and ada:delete_keys(hero, selection)
    end,
  }
  for _, remove in ipairs(removals) do
    local _, ada, bo, hero, server = crowd(16)
    assert(bo:set_joints(hero, 0, some(1, 8, 0)))
    assert(bo:set_joints(hero, 5, some(9, 16, 0)))
    assert(bo:set_joints(hero, 10, some(1, 8, 10)))
    local pose = server:sample(hero, "joints", 6)
    assert(remove(ada, hero))
    t.eq({ server:sample(hero, "joints", 6), server:entity(hero).rig }, { pose })
  end
end)

t.case("a plain track is plain again once the rig that it was given is undone", function()
  local _, ada, _, server = setup()
  local id = ada:spawn({})
  t.key(ada, id, "joints", { [0] = { hip = at(0) }, [5] = { head = at(0) } })
  local digest = server:digest()
  assert(ada:set_rig(id, rig()) and ada:undo())
  t.eq({ server:digest(), server:entity(id).per_joint }, { digest })
end)

t.case("a track of any name is an ordinary one in a save", function()
  local stage = new_stage({ dir = harness.tempdir() })
  local ada, hero, server = stage:cast()
  local name = "bones\1.hip\1position"
  assert(ada:set_key(hero, name, 0, 5))
  t.raises("NUL", function()
    ada:set_key(hero, "bones\0.hip\0position", 0, 5)
  end)
  assert(stage:await(ada, "save", "take", {}))
  local copy = stage:await(ada, "load", "take", {}).entities.hero
  t.eq({ server:entity(copy).tracks, server:sample(copy, name, 0) }, { { [name] = 1 }, 5 })
end)

t.case("a capture cannot go on with a joint that the rig has lost", function()
  local _, ada, hero, server = setup()
  capture(ada, hero, 2)
  local pose, smaller = server:get_key(hero, "joints", 2), rig()
  table.remove(smaller.joints)
  assert(ada:set_rig(hero, smaller))
  t.contains(t.refused("not_found", ada:set_joints(hero, 3, pose)), "jaw")
  t.contains(t.refused("not_found", ada:set_key(hero, "joints", 3, pose)), "jaw")
  assert(ada:undo())
  assert(ada:set_joints(hero, 3, pose))
end)

t.case("a track with keys of joints that the rig has lost can be set to be per-joint", function()
  local _, ada, hero, server = setup()
  capture(ada, hero, 2)
  assert(ada:set_rig(hero, { joints = { { name = "hip" } } }))
  assert(ada:set_track(hero, "joints", { per_joint = true }))
  t.eq(x(server, hero, "jaw", 1.5), 1.5)
end)

t.case("an unknown joint is refused alike in a selection and in a filter", function()
  local _, ada, hero, server = setup()
  capture(ada, hero, 1)
  local function refused(selection, joint)
    t.contains(t.refused("not_found", ada:set_ease(hero, selection, { ease_in = 0 })), joint)
    t.contains(t.refused("not_found", server:keys(hero, selection)), joint)
  end
  local function rows(selection)
    assert(ada:set_ease(hero, selection, { ease_in = 0 }))
    return #assert(server:keys(hero, selection))
  end
  refused({ joints = { "hip", 37 } }, "37")
  assert(ada:set_track(hero, "bones", { per_joint = true }))
  t.eq(rows({ joints = { 37 } }), 0)
  refused({ joints = { 37 }, tracks = { "joints" } }, "37")
  refused({ joints = { "wing" } }, "wing")
  t.eq(rows({ joints = { "wing" }, tracks = { "bones" } }), 0)
  assert(ada:set_rig(hero, { joints = { { name = "hip" } } }))
  t.eq(rows({ joints = { "jaw" } }), 2)
end)
