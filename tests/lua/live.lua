-- Live state, its authority, presence and shared playback.

local new_stage = require("stage")
local t = require("t")
local ks = t.ks

local function setup(options)
  local stage = new_stage(options)
  local ball = stage.server:host():spawn({ name = "ball" })
  local client, bo, link = stage:join("bo")
  local watcher, cy = stage:join("cy")
  local function everyone_sees(state)
    stage:settle()
    for _, session in ipairs({ stage.server, client, watcher }) do
      t.eq(session:get_state(ball), state)
    end
  end
  return stage, ball, everyone_sees, { client = client, link = link, watcher = watcher, bo = bo, cy = cy }
end

t.case("authority passes to a client, to another and back, and only its holder counts", function()
  local stage, ball, everyone_sees, cast = setup()
  local server, digest = stage.server, stage.server:digest()
  local handovers, states = t.record(cast.watcher, "authority"), t.record(server, "state")
  t.eq(server:host():set_state(ball, "host"), true)
  everyone_sees("host")
  t.refused("denied", cast.bo:set_state(ball, "bo"))
  assert(server:set_authority(ball, "bo"))
  everyone_sees("host")
  t.eq(cast.watcher:entity(ball).authority, "bo")
  assert(cast.bo:set_state(ball, "bo"))
  t.refused("denied", server:host():set_state(ball, "host"))
  everyone_sees("bo")
  t.eq({ states[#states].entity, states[#states].player }, { ball, "bo" })
  cast.bo:set_state(ball, "in flight")
  assert(server:set_authority(ball, "cy"))
  everyone_sees("bo")
  assert(cast.cy:set_state(ball, "cy"))
  everyone_sees("cy")
  assert(server:set_authority(ball, nil))
  everyone_sees("cy")
  t.eq({ #handovers, t.pluck(handovers, "player"), server:digest() }, { 3, { "bo", "cy" }, digest })
  t.eq(stage:join("late"):get_state(ball), "cy")
end)

t.case("a correction beats updates in flight, and leaves the authority", function()
  local stage, ball, everyone_sees, cast = setup()
  stage.server:set_authority(ball, "bo")
  stage:settle()
  cast.bo:set_state(ball, "through the wall")
  assert(stage.server:correct_state(ball, "outside"))
  everyone_sees("outside")
  assert(cast.bo:set_state(ball, "onward"))
  everyone_sees("onward")
  assert(stage.server:correct_state(ball, nil))
  everyone_sees(nil)
end)

t.case("validate_state allows, alters and refuses", function()
  local stage, ball, everyone_sees, cast = setup()
  stage.server:set_authority(ball, "bo")
  stage.server:hook("validate_state", function(question)
    t.eq({ question.player, question.entity }, { "bo", ball })
    local speed = question.state.speed
    if speed > 1000 then
      return false, "too fast"
    elseif speed > 100 then
      return true, { speed = 100 }
    end
    return speed < 0 and { speed = 0 } or nil
  end)
  stage:settle()
  for _, row in ipairs({ { 5, 5 }, { 500, 100 }, { -1, 0 }, { 5000, 0 } }) do
    assert(cast.bo:set_state(ball, { speed = row[1] }))
    everyone_sees({ speed = row[2] })
  end
end)

t.case("authority returns to the server when its holder leaves", function()
  local stage, ball, _, cast = setup()
  stage.server:set_authority(ball, "bo")
  stage:settle()
  cast.client:close()
  stage:wait(function()
    return not cast.watcher:entity(ball).authority
  end)
  assert(stage.server:host():set_state(ball, 1))
end)

t.case("the last state of every prop arrives over a narrow channel that loses packets", function()
  local stage = new_stage({ max_unreliable = 1200, bytes_per_second = 100000 })
  local host, props = stage.server:host(), {}
  for i = 1, 1000 do
    props[i] = host:spawn()
  end
  local client, _, link = stage:join("bo")
  local packets = 0
  function link.filter(bytes, _, reliable)
    assert(reliable or #bytes <= 1200)
    packets = packets + (reliable and 0 or 1)
    return (reliable or packets % 4 ~= 0) and bytes or nil
  end
  for frame = 1, 10 do
    for i, prop in ipairs(props) do
      assert(host:set_state(prop, { ks.vector(i, frame, 0), ks.angle(0, frame, 0) }))
    end
    stage:step()
  end
  stage:settle()
  for i, prop in ipairs(props) do
    t.eq(client:get_state(prop), { ks.vector(i, 10, 0), ks.angle(0, 10, 0) })
  end
  assert(packets > 0 and packets < 200)
end)

t.case("presence, selections and playback reach everyone", function()
  local stage, _, _, cast = setup()
  local presence, playback = t.record(cast.watcher, "presence"), t.record(cast.watcher, "playback")
  t.eq({ cast.watcher:presence("bo"), (cast.watcher:playback()) }, {})
  local crate = cast.bo:spawn()
  assert(cast.bo:set_presence({ playhead = 12 }))
  assert(cast.bo:select({ crate }))
  assert(cast.bo:set_playback({ playing = true }))
  stage:settle()
  for _, session in ipairs({ stage.server, cast.client, cast.watcher }) do
    local into = {}
    assert(session:presence("bo", into) == into)
    t.eq({ into, session:playback() }, { { playhead = 12 }, { playing = true }, "bo" })
    t.eq(session:player_info("bo").selection, { crate })
  end
  t.eq({ presence[1].player, playback }, { "bo", { { event = "playback", player = "bo" } } })
end)

t.case("state_precision rounds what an end sends, and can be changed", function()
  local stage, ball, _, cast = setup({ state_precision = { position = 0.125, rotation = 4 } })
  local server, exact = stage.server, { Pos = ks.vector(1.3, 2, -0.01), Ang = ks.angle(0, 271, 0), n = 0.1 }
  assert(server:host():set_state(ball, exact))
  stage:settle()
  t.eq(server:get_state(ball), exact)
  t.eq(cast.watcher:get_state(ball), { Pos = ks.vector(1.25, 2, 0), Ang = ks.angle(0, 270, 0), n = 0.1 })
  t.eq(stage:join("late"):get_state(ball), cast.watcher:get_state(ball))
  assert(server:set_authority(ball, "bo"))
  assert(cast.client:configure({ state_precision = { position = 1 / 32 } }))
  stage:settle()
  assert(cast.bo:set_state(ball, ks.vector(0.2, 0, 0)))
  stage:settle()
  -- The server does not round it a second time.
  t.eq(
    { server:get_state(ball), cast.watcher:get_state(ball) },
    { ks.vector(0.1875, 0, 0), ks.vector(0.1875, 0, 0) }
  )
  for message, precision in pairs({
    ["a table of those"] = 0.002,
    ["takes position and rotation"] = { 0.002, 0.25 },
    ["state_precision.scale"] = { scale = 1 },
    ["state_precision.position must be 0 or more"] = { position = -1 },
  }) do
    t.raises(message, function()
      server:configure({ state_precision = precision })
    end)
  end
end)

t.case("a state that has not changed sends nothing and raises no event", function()
  local stage, ball, everyone_sees, cast = setup({ max_unreliable = 1200 })
  stage:pass(6)
  local host, events, sizes = stage.server:host(), t.record(stage.server, "state"), {}
  assert(host:set_state(ball, ks.vector(1, 2, 3)))
  everyone_sees(ks.vector(1, 2, 3))
  function cast.link.filter(bytes, _, reliable)
    sizes[#sizes + 1] = not reliable and #bytes or nil
    return bytes
  end
  for _ = 1, 64 do
    assert(host:set_state(ball, ks.vector(1, 2, 3)))
    stage:step()
  end
  -- What is left is the clock's four pings a second, and their answers.
  assert(#events == 1 and #sizes <= 10, #sizes)
end)

t.case("sample_state draws a client's 16 states a second evenly, on the server and on a watcher", function()
  local stage, ball, _, cast = setup({ max_unreliable = 1200 })
  local datagrams, last, into = 0, {}, {}
  cast.link.delay = 0.075
  function cast.link.filter(bytes, _, reliable)
    datagrams = datagrams + 1
    return (reliable or datagrams % 19 ~= 0) and bytes or nil
  end
  stage.server:set_authority(ball, "bo")
  stage:pass(10)
  t.eq(cast.watcher:sample_state(ball), nil)
  for frame = 0, 299 do
    if frame % 4 == 0 then
      local state = { Pos = ks.vector(frame, 0, 0), Ang = ks.angle(0, frame * 3 % 360, 0) }
      assert(cast.bo:set_state(ball, state))
      assert(cast.bo:set_presence(frame))
      t.eq(cast.client:sample_state(ball), state)
    end
    stage:step()
    for i, session in ipairs(frame > 100 and { stage.server, cast.watcher } or {}) do
      assert(session:sample_state(ball, into) == into)
      t.near(into.Pos.x - (last[i] or into.Pos.x - 1), 1, 0.1)
      t.near((into.Ang.y - into.Pos.x * 3 + 180) % 360, 180, 0.01)
      t.near(session:sample_presence("bo"), into.Pos.x, 1)
      assert(into.Pos.x > frame - 28)
      last[i] = into.Pos.x
    end
  end
  assert(cast.bo:teleport(ball, { Pos = ks.vector(290, 0, 0), Ang = ks.angle(0, 0, 0) }))
  repeat
    stage:step()
    local x, before = cast.watcher:sample_state(ball).Pos.x, last[2]
    assert(x >= before or x == 290)
    last[2] = x
  until x == 290
  t.refused("not_found", cast.watcher:sample_state(ball + 1))
  t.refused("denied", cast.cy:teleport(ball, 1))
end)

t.case("an entity has its state and its authority by the time it is spawned", function()
  local stage, ball, _, cast = setup()
  local server, heard = stage.server, {}
  local function listen(name, session)
    session:on("spawned", function(event)
      heard[name] = { session:get_state(event.entity), session:entity(event.entity).authority }
    end)
  end
  local function expect(wanted)
    stage:settle()
    t.eq(heard, wanted)
    heard = {}
  end
  listen("server", server)
  listen("bo", cast.client)
  listen("cy", cast.watcher)
  local crate = assert(stage:player("ada"):spawn({ state = 1 }))
  t.eq(server:get_state(crate), 1)
  expect({ server = { 1 }, bo = { 1 }, cy = { 1 } })
  t.eq(cast.client:get_state(cast.bo:spawn({ state = 2 })), 2)
  expect({ server = { 2 }, bo = { 2 }, cy = { 2 } })
  server:set_visible(ball, "cy", false)
  server:host():set_state(ball, 3)
  server:set_authority(ball, "bo")
  expect({})
  server:set_visible(ball, "cy", true)
  expect({ cy = { 3, "bo" } })
end)

t.case("sparse changes are drawn as jumps, on time, however the host sets them", function()
  local cases = {
    { every = 64 },
    { every = 32 },
    { every = 20 },
    { every = 32, on_each_frame = true },
    { every = 12, on_each_frame = true },
    { every = 32, by_client = true },
    { every = 12, by_client = true, on_each_frame = true },
    { every = 32, by_correction = true },
  }
  for number, case in ipairs(cases) do
    local stage = new_stage({ max_unreliable = 1200 })
    local server, setter = stage.server, stage.server:host()
    local piece = assert(setter:spawn({ state = ks.vector(0, 0, 0) }))
    local watcher = stage:join("cy")
    if case.by_client then
      setter = select(2, stage:join("bo"))
      server:set_authority(piece, "bo")
    end
    stage:pass(2)
    for frame = 0, 8 * case.every - 1 do
      local square, since = math.floor(frame / case.every) + 1, frame % case.every
      if case.by_correction and since == 0 then
        assert(server:correct_state(piece, ks.vector(square, 0, 0)))
      elseif since == 0 or case.on_each_frame then
        assert(setter:set_state(piece, ks.vector(square, 0, 0)))
        assert(setter:set_presence(square))
      end
      stage:step()
      local drawn =
        { watcher:sample_state(piece).x, watcher:sample_presence(case.by_client and "bo" or "@host") }
      for _, x in ipairs(drawn) do
        local is_right = x == square or (x == square - 1 and since < 8)
        assert(is_right, ("case %d draws %g, %d frames after %d"):format(number, x, since, square))
      end
    end
  end
end)
