-- The shared clock, the playhead that runs by it, and the rate of the link.

local new_stage = require("stage")
local t = require("t")

t.case("a server's time is its host's, and a client's follows it from its welcome on", function()
  local stage = new_stage()
  stage.now = 5000
  stage:pass(2)
  t.eq(stage.server:time(), stage.now)
  local client, link = stage:dial("bo")
  link.delay = 0.1
  stage:step(2)
  t.eq(client:time(), 0)
  stage:pass(4)
  t.near(client:time(), stage.now, 1 / 64)
  stage.now = stage.now - 1000
  stage:step(2)
  t.near(stage.server:time(), stage.now + 1000, 1 / 64)
end)

t.case("the playhead plays, clamps, loops, runs backwards and pauses where it is", function()
  local stage = new_stage()
  local server, host = stage.server, stage.server:host()
  stage:step()
  t.eq({ server:playhead() }, {})
  local function after_two_seconds(playback)
    assert(host:set_playback(playback))
    stage:pass(2)
    return server:playhead()
  end
  t.eq(after_two_seconds({ playing = true }), 60)
  t.eq(after_two_seconds({ playing = false }), 60)
  t.eq(after_two_seconds({ playing = true, rate = 5 }), 70)
  t.eq(after_two_seconds({ frame = 7.5, label = "mine" }), 7.5)
  t.eq(after_two_seconds({ playing = true, frame = 0, to = 45 }), 45)
  t.eq(after_two_seconds({ playing = true, frame = 10, from = 10, to = 35, loop = true }), 20)
  t.eq(after_two_seconds({ playing = true, frame = 5, rate = -10, from = 0 }), 0)
  t.eq(after_two_seconds({ playing = true, frame = 5, rate = -10, to = 100, loop = true }), 85)
  t.eq(after_two_seconds({ playing = true, from = 3, to = 3, loop = true }), 3)
end)

t.case("a playback that gives no playhead says why, and raises nothing", function()
  local stage = new_stage()
  for words, playback in pairs({
    ["not a table"] = "play",
    ["rate is not a finite number"] = { rate = "fast" },
    ["playing is not a boolean"] = { playing = 1 },
    ["from is past its to"] = { from = 2, to = 1 },
    ["has no to"] = { loop = true },
  }) do
    assert(stage.server:host():set_playback(playback))
    t.contains(t.refused("format", stage.server:playhead()), words)
  end
end)

t.case("near, far and late clients show one frame, and a hook says who sets it", function()
  local stage = new_stage()
  local asked = {}
  stage.server:hook("can_set_playback", function(question)
    asked[#asked + 1] = question.state
    return question.player == "ada", "only Ada directs"
  end)
  local near_by, ada = stage:join("ada")
  local far, bo, link = stage:join("bo")
  link.delay = 0.125
  stage:pass(1)
  local refused = t.record(far, "refused")
  assert(bo:set_playback({ frame = 99 }))
  t.eq({ stage:hear(refused).message, (far:playhead()) }, { "only Ada directs" })
  assert(ada:set_playback({ playing = true, frame = 0, rate = 100 }))
  local late = stage:join("cy")
  stage:pass(3)
  t.eq(asked, { { frame = 99 }, { playing = true, frame = 0, rate = 100 } })
  assert(near_by:playhead() > 300)
  t.near(far:playhead(), near_by:playhead(), 0.5)
  t.near(late:playhead(), near_by:playhead(), 0.5)
end)

t.case("bytes_per_second can be changed while a stream runs", function()
  local stage = new_stage({ bytes_per_second = 2e6 })
  local _, _, link = stage:join("bo")
  assert(stage.server:stream({ "bo" }, "map", t.noise(1e5):rep(20)))
  stage:step(3)
  for _, rate in ipairs({ 2000, 200000, 20000 }) do
    assert(stage.server:configure({ bytes_per_second = rate }))
    local before = link.down.bytes
    stage:pass(3)
    t.near((link.down.bytes - before) / 3, rate, rate / 8)
  end
  t.raises("above 0", function()
    stage.server:configure({ bytes_per_second = 0 })
  end)
end)

t.case("a client's time is its server's after a restart with a clock from 0", function()
  local stage = new_stage()
  stage.now = 500
  local client = stage:join("bo")
  stage.server:close()
  stage:step(2)
  stage:start()
  stage:player("bo")
  -- The client's own clock goes on.
  local tick = client.tick
  stage.now, stage.links.bo.client =
    0, {
      tick = function(_, now)
        return tick(client, now + 600)
      end,
      receive = function(_, bytes)
        return client:receive(bytes)
      end,
    }
  stage:expect_errors()
  stage:pass(8)
  t.eq(client:state(), "live")
  t.near(client:time(), stage.server:time(), 1 / 32)
end)
