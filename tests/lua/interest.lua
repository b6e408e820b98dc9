-- Interest by distance.

local harness = require("harness")
local new_stage = require("stage")
local t = require("t")
local ks = t.ks

local function at(x)
  return ks.vector(x, 0, 0)
end

-- Bo is at the origin with a radius of 100. `holds` settles, and compares his replica with a list.
local function setup(options, client_options)
  local stage = new_stage(options)
  local server = stage.server
  local cast = { host = server:host(), dir = client_options and client_options.dir }
  cast.client, cast.bo, cast.link = stage:join("bo", client_options)
  assert(server:set_interest("bo", { center = at(0), radius = 100 }))
  function cast.place(x, fields, player)
    local id = assert((player or cast.host):spawn(fields))
    assert(server:set_location(id, x and at(x)))
    return id
  end
  function cast.holds(ids)
    stage:settle()
    t.eq(cast.client:entities(), ids)
  end
  return stage, server, cast
end

t.case("an entity reaches the players whose sphere holds it, and those who have none", function()
  local stage, server, cast = setup()
  local came, went = t.record(cast.client, "spawned"), t.record(cast.client, "despawned")
  local near, far, nowhere = cast.place(100), cast.place(101), cast.place(nil)
  assert(cast.host:set_state(far, "waving"))
  cast.holds({ near, nowhere })
  t.eq({ #came, stage:join("cy"):entities() }, { 2, { near, far, nowhere } })

  assert(server:set_interest("bo", { center = at(200), radius = 99 }))
  assert(server:set_location(near, at(0)))
  cast.holds({ far, nowhere })
  t.eq(cast.client:get_state(far), "waving")
  assert(server:set_visible(nowhere, "bo", false))
  cast.holds({ far })
  t.eq(t.pluck(went, "reason"), { "out_of_range", "hidden" })

  assert(server:set_location(near, nil))
  assert(server:set_location(far, at(-500)))
  cast.holds({ near })
  assert(server:set_interest("bo", nil))
  cast.holds({ near, far })
end)

t.case("an entity on the edge does not flicker, and changes out of range are not sent", function()
  local stage, server, cast = setup()
  local prop, went = cast.place(99), t.record(cast.client, "despawned")
  for _, row in ipairs({ { 109, true }, { 99, true }, { 111 }, { 101 }, { 100, true }, { 500 } }) do
    assert(server:set_location(prop, at(row[1])))
    cast.holds({ row[2] and prop })
  end
  t.eq(#went, 2)

  local before = cast.link.down.bytes
  for frame = 1, 50 do
    assert(cast.host:set_state(prop, t.noise(500, frame)))
    assert(cast.host:set_key(prop, "x", frame, t.noise(500, frame)))
    stage:step()
  end
  assert(cast.link.down.bytes - before < 5000, "the 50 kB of states and keys reached the client")
end)

t.case("a child follows its parent unless it has a location of its own", function()
  local _, server, cast = setup()
  local came = t.record(cast.client, "spawned")
  local cart = cast.place(500)
  local rider = cast.place(nil, { parent = cart })
  local hat, trailer = cast.place(nil, { parent = rider }), cast.place(50, { parent = cart })
  cast.holds({ trailer })
  t.eq(cast.client:entity(trailer).parent, nil)
  assert(server:set_location(cart, at(60)))
  cast.holds({ cart, rider, hat, trailer })
  t.eq(
    { t.pluck(came, "entity"), cast.client:entity(trailer).parent },
    { { trailer, cart, rider, hat }, cart }
  )
  assert(server:set_location(cart, at(500)))
  assert(cast.host:set_parent(hat, trailer))
  cast.holds({ hat, trailer })
  assert(cast.host:despawn(cart))
  cast.holds({ rider, hat, trailer })
end)

t.case("an entity that changes parents takes its descendants along", function()
  local _, _, cast = setup()
  local near, far = cast.place(0), cast.place(500)
  local rider = cast.place(nil, { parent = far })
  local hat = cast.place(nil, { parent = rider })
  cast.holds({ near })
  assert(cast.host:set_parent(rider, near))
  cast.holds({ near, rider, hat })
  assert(cast.host:undo())
  cast.holds({ near })
end)

t.case("what a player holds or has selected stays with them", function()
  local stage, server, cast = setup()
  local ball, crate = cast.place(0, nil, server:player("bo")), cast.place(0, nil, server:player("bo"))
  stage:settle()
  assert(cast.bo:request_authority(ball))
  assert(cast.bo:select({ crate }))
  stage:settle()
  assert(server:set_interest("bo", { center = at(900), radius = 100 }))
  cast.holds({ ball, crate })
  assert(cast.bo:release_authority(ball))
  cast.holds({ crate })
  assert(cast.bo:select({}))
  cast.holds({})
  assert(server:set_authority(ball, "bo"))
  cast.holds({ ball })
  assert(cast.bo:set_state(ball, 1))
end)

t.case("rights, undo and every kind of save take no notice of it", function()
  local stage, server, cast = setup({ dir = harness.tempdir() }, { dir = harness.tempdir() })
  local near, far = cast.bo:spawn({ name = "near" }), cast.bo:spawn({ name = "far" })
  local secret, declined = cast.place(500, { name = "secret" }), cast.place(500, { name = "declined" })
  t.key(cast.bo, far, "x", { 1, 2 })
  stage:settle()
  assert(server:set_location(far, at(500)))
  assert(server:set_visible(secret, "bo", false))
  assert(cast.bo:subscribe(declined, false))
  cast.holds({ near })
  t.eq({ server:player("bo"):can("record", far), server:entities({ owner = "bo" }) }, { true, { near, far } })
  assert(cast.bo:undo())
  cast.holds({ near })

  local function check(saved, dir)
    t.eq(saved.warnings, {})
    local reader = new_stage()
    local file = assert(harness.read(dir .. "/" .. saved.path))
    local loaded = assert(reader:await(reader.server:host(), "import", file, {})).entities
    t.eq({ #reader.server:entities(), t.track(reader.server, loaded.far, "x") }, { 2, { 1 } })
    return t.track(reader.server, loaded.near, "x")
  end
  check(assert(stage:await(cast.bo, "save", "one", {})), stage.options.dir)
  check(assert(stage:await(cast.bo, "save", "two", { to = "player" })), cast.dir)
  assert(cast.bo:set_key(near, "x", 1, "pending"))
  t.eq(check(assert(stage:await(cast.client, "save_local", "three", {})), cast.dir), { "pending" })
  cast.holds({ near })
end)

t.case("bad spheres and locations are refused, and change nothing", function()
  local _, server, cast = setup()
  local near, far = cast.place(0), cast.place(500)
  for words, sphere in pairs({
    ["center must be finite"] = { center = at(0 / 0), radius = 1 },
    ["center must be a vector"] = { radius = 1 },
    ["radius must be 0 or more"] = { center = at(0), radius = -1 },
    ["radius must be a number, got NaN"] = { center = at(0), radius = 0 / 0 },
    ["radius must be a number, got nil"] = { center = at(0) },
  }) do
    t.raises(words, function()
      server:set_interest("bo", sphere)
    end)
  end
  for _, x in ipairs({ 0 / 0, math.huge }) do
    t.raises("location must be finite", function()
      server:set_location(near, at(x))
    end)
  end
  t.refused("not_found", server:set_location(999999, at(0)))
  t.refused("not_found", server:set_interest("nobody", nil))
  cast.holds({ near })
  assert(server:set_interest("bo", { center = at(0), radius = math.huge }))
  cast.holds({ near, far })
end)
