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
