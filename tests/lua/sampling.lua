-- Reading a timeline. The figures are those of Stop Motion Helper.

local new_stage = require("stage")
local t = require("t")
local ks = t.ks

t.case("easing takes the earlier key's ease_out and the later key's ease_in", function()
  local ada, hero, server = new_stage():cast()
  for _, row in ipairs({
    { 0, 0, { 0.1, 0.25, 0.5, 0.75, 0.9 } },
    { 1, 0, { 0.01, 0.0625, 0.25, 0.5625, 0.81 } },
    { 0, 1, { 0.19, 0.4375, 0.75, 0.9375, 0.99 } },
    { 0.5, 0.5, { 0.02, 0.125, 0.5, 0.875, 0.98 } },
    { 1, 1, { 0.02, 0.125, 0.5, 0.875, 0.98 } },
    { 0.2, 0.3, { 0.033333, 0.2, 0.533333, 0.861111, 0.977778 } },
    { 0.8, 0.4, { 0.015, 0.09375, 0.375, 0.8125, 0.97 } },
  }) do
    ada:set_key(hero, "x", 0, 0, { ease_in = 0.7, ease_out = row[1] })
    ada:set_key(hero, "x", 10, 1, { ease_in = row[2], ease_out = 0.7 })
    for i, frame in ipairs({ 1, 2.5, 5, 7.5, 9 }) do
      t.near(server:sample(hero, "x", frame), row[3][i], 1e-6)
      t.near(select(3, server:neighbors(hero, "x", frame)), row[3][i], 1e-6)
    end
  end
end)

t.case("a track holds beyond its ends, and a step track between its keys", function()
  local ada, hero, server = new_stage():cast()
  t.eq({ server:sample(hero, "x", 0), (server:neighbors(hero, "x", 0)) }, {})
  ada:set_key(hero, "x", 10, 0, { ease_out = 0.2 })
  ada:set_key(hero, "x", 30, 100, { ease_in = 0.3 })
  for frame, x in pairs({ [5] = 0, [15] = 20, [20] = 53.3333, [25] = 86.1111, [40] = 100 }) do
    t.near(server:sample(hero, "x", frame), x)
  end
  t.eq({ server:neighbors(hero, "x", 5) }, { 10, 10, 0 })
  t.eq({ server:neighbors(hero, "x", 30) }, { 30, 30, 0 })
  assert(ada:set_track(hero, "x", { blend = "step" }))
  t.eq({ server:sample(hero, "x", 29), server:neighbors(hero, "x", 29) }, { 0, 10, 30, 0 })
end)

t.case("angles and quaternions turn the shortest way", function()
  local ada, hero, server = new_stage():cast()
  for _, row in ipairs({
    { ks.angle(0, 350, 0), ks.angle(0, 30, 0), 2, { p = 0, y = 10, r = 0 } },
    { ks.angle(0, 0, 0), ks.angle(0, 90, 0), 1, { p = 0, y = 22.5, r = 0 } },
    { ks.angle(0, 0, 0), ks.angle(60, 90, 0), 2, { p = 29.1982, y = 37.7848, r = -14.5481 } },
    { ks.quat(0, 0, 0, 1), ks.quat(0, 0, -0.6, -0.8), 2, { x = 0, y = 0, z = 0.316228, w = 0.948683 } },
  }) do
    t.key(ada, hero, "turn", { [0] = row[1], [4] = row[2] })
    for field, expected in pairs(row[4]) do
      t.near(server:sample(hero, "turn", row[3])[field], expected, 1e-3)
    end
  end
end)

t.case("what cannot blend holds, as does a field that the later key lacks", function()
  local ada, hero, server = new_stage():cast()
  t.key(ada, hero, "a", {
    [0] = { Pos = ks.vector(0, 2, 4), r = 0, Moveable = false, name = "a", aim = 7 },
    [2] = { Pos = ks.vector(2, 2, 0), r = 255, Moveable = true, name = "b", new = 1 },
  })
  t.eq(
    server:sample(hero, "a", 1),
    { Pos = ks.vector(1, 2, 2), r = 127.5, Moveable = false, name = "a", aim = 7 }
  )
end)

t.case("a cubic track passes through its keys, curves, and overshoots none", function()
  local ada, hero, server = new_stage():cast()
  t.key(ada, hero, "x", { [0] = 0, [10] = 10, [20] = 100, [30] = 100 })
  assert(ada:set_track(hero, "x", { blend = "cubic" }))
  t.eq({ server:sample(hero, "x", 10), server:sample(hero, "x", 25) }, { 10, 100 })
  assert(server:sample(hero, "x", 19) > 91 and server:sample(hero, "x", 19) < 100)
end)

t.case("event keys fire when crossed, for their author and those who trust them", function()
  local stage = new_stage()
  local ada, hero, server = stage:cast()
  local bo = stage:player("bo")
  ada:grant(hero, "bo", { record = true })
  ada:set_track(hero, "world", { blend = "event" })
  ada:set_pose(hero, 5, { world = "say hi", x = 1 })
  bo:set_key(hero, "world", 9, "quit")
  t.eq({ server:sample(hero, "world", 5), (server:sample(hero, "world", 6)) }, { "say hi" })
  t.eq(
    server:events_between(hero, 4.5, 5),
    { { frame = 5, track = "world", value = "say hi", author = "ada" } }
  )
  t.eq(t.pluck(server:events_between(hero, 5, 20), "frame"), { 9 })
  t.eq(t.pluck(server:events_between(hero, 20, 0), "frame"), { 9, 5 })
  t.eq(t.pluck(ada:events_between(hero, 0, 20), "frame"), { 5 })
  t.eq(t.pluck(ada:events_between(hero, 0, 20, { trust = { "cy" } }), "frame"), { 5 })
  t.eq(t.pluck(ada:events_between(hero, 0, 20, { trust = { "bo" } }), "frame"), { 5, 9 })
  t.eq(t.pluck(bo:events_between(hero, 0, 20, { trust = true }), "frame"), { 5, 9 })
end)

t.case("keys are listed by frame, filtered and paged", function()
  local ada, hero, server = new_stage():cast()
  for frame = -1, 2 do
    ada:set_pose(hero, frame, { b = 1, a = 2 }, { ease_in = 0.25 })
  end
  local all = server:keys(hero)
  t.eq(all[2], { frame = -1, track = "b", ease_in = 0.25, ease_out = 0, author = "ada" })
  t.eq({ server:get_key(hero, "a", 2) }, { 2, 0.25, 0, "ada" })
  t.eq(t.pluck(server:keys(hero, { tracks = { "b" }, from = 0, to = 1 }), "frame"), { 0, 1 })
  local paged, last = {}, {}
  repeat
    local page = server:keys(hero, { from = last.frame, after_track = last.track, limit = 3 })
    for _, key in ipairs(page) do
      paged[#paged + 1], last = key, key
    end
  until #page < 3
  t.eq({ #all, paged }, { 8, all })
end)

t.case("entities are listed, paged, found and described", function()
  local stage = new_stage()
  local ada, hero, server = stage:cast()
  local crate = stage:player("bo"):spawn({ name = "crate" })
  local hat = ada:spawn({ name = "hat", parent = hero, props = { model = "hat.mdl" } })
  t.key(ada, hat, "a", { [-4] = 1, [3] = 1 })
  ada:set_key(hat, "b", 9, 1)
  ada:set_track(hat, "b", { blend = "step" })
  ada:grant(hat, "bo", { record = true, tracks = { "a" }, frames = { 1, 2 } })
  server:set_rooms(hat, { "attic" })
  t.eq(server:entities(), { hero, crate, hat })
  t.eq(server:entities({ owner = "ada" }), { hero, hat })
  t.eq(server:entities({ after = hero, limit = 1 }), { crate })
  t.eq({ server:find("hat"), (server:find("Hat")) }, { hat })
  local rights = { view = true, play = false, record = true, save = false, manage = false, own_keys = false }
  rights.tracks, rights.frames = { "a" }, { 1, 2 }
  t.eq(server:entity(hat), {
    id = hat,
    name = "hat",
    owner = "ada",
    epoch = 1,
    parent = hero,
    props = { model = "hat.mdl" },
    tracks = { a = 2, b = 1 },
    blends = { a = "linear", b = "step" },
    grants = { bo = rights },
    rooms = { "attic" },
    from = -4,
    to = 9,
  })
end)
