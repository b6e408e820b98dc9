-- A client's replica: joining, editing, losing the link and seeing only part of the scene.

local new_stage = require("stage")
local t = require("t")

local dance = dofile("examples/demo/dance.lua")

local function setup(options, poses)
  local stage = new_stage(options)
  local ada, hero, server = stage:cast()
  for frame = 1, poses or 3 do
    ada:set_pose(hero, frame, dance(1, frame))
  end
  ada:grant(hero, "bo", { record = true, frames = { 0, 10000 } })
  return stage, ada, hero, server
end

local function drop() end

t.case("a client joins at any cap, and in printable text", function()
  for _, cap in ipairs({ 64, 255, 1200, 65533 }) do
    local stage, ada, hero = setup({ max_message = cap, text_safe = cap == 255 })
    ada:set_key(hero, "big", 0, t.noise(70000))
    local client, link = stage:dial("bo")
    function link.filter(bytes)
      assert(cap ~= 255 or not bytes:find("[^ -~]"))
      return bytes
    end
    stage:wait(function()
      return client:state() == "live"
    end)
    t.eq({ client:digest(), client:entity(hero) }, { stage.server:digest(), stage.server:entity(hero) })
  end
end)

t.case("a join tells both sides how it goes, while others keep recording", function()
  local stage, ada, hero, server = setup({ bytes_per_second = 48000 }, 300)
  local joining, joined = t.record(server, "joining"), t.record(server, "joined")
  local client = stage:dial("bo")
  local progress, spawned, states = t.record(client, "progress"), t.record(client, "spawned"), {}
  local frame = 0
  stage:wait(function()
    frame = frame + 1
    assert(ada:set_key(hero, "meanwhile", frame, frame))
    states[#states + 1] = client:state() ~= states[#states] and client:state() or nil
    return client:state() == "live"
  end)
  stage:converge()
  t.eq({ states, t.pluck(spawned, "entity") }, { { "connecting", "joining", "live" }, { hero } })
  t.eq(
    { joining, joined },
    { { { event = "joining", player = "bo" } }, { { event = "joined", player = "bo" } } }
  )
  local last = progress[#progress]
  t.eq({ #progress > 2, last.what, last.done }, { true, "join", last.total })
end)

t.case("50,000 keys and 5,000 edits in one tick keep to the rate and the window", function()
  local stage, ada, hero = setup({ bytes_per_second = 48000 })
  t.ramp(ada, hero, "a", 50000)
  local _, bo, link = stage:join("bo")
  local start, up, down = stage.now, link.up.bytes, link.down.bytes
  t.ramp(bo, hero, "b", 5000)
  stage:wait(function()
    local allowed = 48000 * (stage.now - start) + 65536
    assert(link.up.bytes - up <= allowed and link.down.bytes - down <= allowed)
    return stage.server:entity(hero).tracks.b == 5000
  end)
  stage:converge()
end)

t.case("a refusal rolls back that edit alone", function()
  local stage, _, hero = setup()
  local client, bo, link = stage:join("bo")
  local accepted, refused = t.record(client, "accepted"), t.record(client, "refused")
  local keys = t.record(client, "keys")
  link.delay = 0.1
  local first, bad, last =
    bo:set_key(hero, "a", 1, 1), bo:set_key(hero, "a", -1, 2), bo:set_key(hero, "a", 2, 3)
  t.eq(t.track(client, hero, "a"), { [-1] = 2, 1, 3 })
  stage:converge()
  t.eq({ t.track(client, hero, "a"), client:state() }, { { 1, 3 }, "live" })
  t.eq(
    { t.pluck(accepted, "edit"), t.pluck(refused, "edit"), refused[1].code },
    { { first, last }, { bad }, "denied" }
  )
  t.contains(refused[1].message, "bo may record on hero only from frame 0 to 10000")
  -- The two that landed come back as one change if they reached the server together.
  local causes = {}
  for _, event in ipairs(keys) do
    for frame = event.from, event.to do
      causes[frame] = (causes[frame] or "") .. event.cause
    end
  end
  t.eq(causes, { [-1] = "rollback", "set", "set" })
end)

t.case("a write in flight across a handover is stale", function()
  local stage, ada, hero, server = setup()
  local client, bo, link = stage:join("bo")
  local refused = t.record(client, "refused")
  link.delay = 0.5
  bo:set_key(hero, "a", 1, 1)
  stage:player("cy")
  ada:transfer(hero, "cy")
  t.eq(stage:hear(refused).code, "stale")
  stage:converge()
  t.eq(t.track(server, hero, "a"), {})
end)

t.case("a client may offset an entity that its pending undo brings back", function()
  local stage = new_stage()
  local client, bo = stage:join("bo")
  local prop = assert(bo:spawn())
  assert(bo:set_key(prop, "x", 0, 1))
  assert(bo:despawn(prop))
  stage:converge()
  t.refused("not_found", bo:offset(prop, {}, { add = 1 }))
  assert(bo:undo())
  assert(bo:offset(prop, {}, { add = 1 }))
  stage:converge()
  t.eq(t.track(client, prop, "x"), { [0] = 2 })
end)

t.case("a client cannot spawn before it is welcomed", function()
  t.refused("disconnected", new_stage():dial("bo"):player():spawn())
end)

t.case("after a lost link only what changed is sent, and a pending edit lands once", function()
  local stage, ada, hero, server = setup({ timeout = 5 }, 600)
  stage:expect_errors()
  local client, bo, link = stage:join("bo")
  stage:settle()
  local left, whole = t.record(server, "left"), link.down.bytes
  function link.filter(bytes, direction)
    return direction == "up" and bytes or nil
  end
  bo:move_keys(hero, { frames = { 600 } }, { by = 1 })
  bo:copy_keys(hero, { from = 601 }, { by = 1 })
  t.eq(stage:hear(left).player, "bo")
  ada:set_key(hero, "skin", 5, 9)
  link.filter = nil
  stage:wait(function()
    return client:state() == "live" and client:get_key(hero, "skin", 5) == 9
  end)
  stage:converge()
  t.eq(server:entity(hero).to, 602)
  assert(link.down.bytes - whole < whole / 3)
end)

t.case("damaged, dropped and repeated messages are repaired", function()
  local stage, ada, hero = setup({ max_message = 1200, timeout = 5 }, 50)
  local errors = stage:expect_errors()
  local client, link = stage:dial("bo")
  local count, previous = 0, {}
  function link.filter(bytes, direction)
    count = count + 1
    local repeated = previous[direction]
    previous[direction] = bytes
    if count == 12 then
      return bytes:sub(1, -2) .. string.char((bytes:byte(-1) + 1) % 256)
    end
    return count == 40 and repeated or count ~= 25 and bytes or nil
  end
  stage:wait(function()
    ada:set_key(hero, "a", count, count)
    return count > 60 and client:state() == "live"
  end)
  stage:converge()
  assert(#errors > 0)
end)

t.case("garbage is told of, and changes nothing", function()
  local stage, _, _, server = setup()
  local errors, digest = stage:expect_errors(), server:digest()
  stage:player("eve")
  for length = 0, 200 do
    server:receive("eve", t.noise(length, length + 1))
  end
  t.eq({ stage:hear(errors).player, server:digest() }, { "eve", digest })
  t.refused("not_found", server:receive("nobody", "hello"))
end)

t.case("a flood is served at its rate, while others edit", function()
  local stage, _, hero, server = setup({ requests_per_second = 200 })
  local _, bo = stage:join("bo")
  local client, cy = stage:join("cy")
  local accepted = t.record(client, "accepted")
  t.ramp(bo, hero, "flood", 1000)
  stage:pass(1)
  assert(cy:spawn())
  stage:hear(accepted)
  assert((server:entity(hero).tracks.flood or 0) < 700)
  stage:converge()
  t.eq(server:entity(hero).tracks.flood, 1000)
end)

t.case("a resync of a sound replica sends next to nothing", function()
  local stage, _, _, server = setup({}, 600)
  local client, _, link = stage:join("bo")
  stage:settle()
  local whole = link.down.bytes
  assert(client:resync() and server:resync("bo") and server:resync())
  stage:converge()
  assert(link.down.bytes > whole and link.down.bytes - whole < whole / 20)
end)

t.case("a client keeps its replica from a server with another scene, until told", function()
  local stage, _, hero, server = setup({ timeout = 5 })
  local errors, digest = stage:expect_errors(), server:digest()
  local client, _, link = stage:join("bo")
  link.filter = drop
  server:close()
  link.filter = nil
  stage:start({ timeout = 5 }):host():spawn({ name = "other" })
  stage:player("bo")
  stage:wait(function()
    return errors[1] and errors[#errors].code == "different_scene"
  end)
  t.eq({ client:digest(), client:entity(hero).name }, { digest, "hero" })
  assert(client:resync({ accept = true }))
  stage:wait(function()
    return client:state() == "live" and client:digest() == stage.server:digest()
  end)
end)

t.case("rights, rooms, the host and subscriptions decide what a client sees", function()
  local stage, ada, hero, server = setup()
  local client, bo = stage:join("bo")
  local function seen(expected, ...)
    assert(...)
    stage:settle()
    t.eq(client:entities(), expected and { hero } or {})
  end
  seen(false, ada:grant(hero, "bo", { view = false }))
  seen(true, ada:revoke(hero, "bo"))
  seen(false, server:set_rooms(hero, { "attic" }))
  seen(true, server:set_player_rooms("bo", { "cellar", "attic" }))
  seen(false, server:set_visible(hero, "bo", false))
  seen(true, server:set_visible(hero, "bo", nil))
  seen(false, server:set_player_rooms("bo", {}))
  seen(true, server:set_visible(hero, "bo", true))
  seen(true, server:set_rooms(hero, {}), server:set_visible(hero, "bo", nil))
  seen(false, bo:subscribe(hero, false))
  ada:set_key(hero, "unseen", 0, 1)
  seen(true, bo:subscribe(hero, true))
  stage:converge()
end)

t.case("parents arrive before their children", function()
  local stage, ada, hero = setup()
  local horse = ada:spawn()
  local ship = ada:spawn()
  ada:set_parent(hero, horse)
  ada:set_parent(horse, ship)
  local spawned = t.record((stage:dial("bo")), "spawned")
  stage:hear(spawned, 3)
  t.eq(t.pluck(spawned, "entity"), { ship, horse, hero })
end)
