-- SMH's physics recorder.

local t = require("t")
local studio = require("tests.gmod.support.studio")

local function await_end(player)
  player.world:wait("the take to end", function()
    return not player:act("is_recording")
  end)
end

t.case("a take of 100 props for 200 frames, one on each tick, keeps every key", function()
  local world = studio.open()
  local ada, crates, kept = world:join("Ada"), {}, 0
  for i = 1, 100 do
    crates[i] = world:spawn(studio.CRATE)
  end
  -- The game's clock would wait for a slow test machine, and refill the player's ration meanwhile.
  world.server:run(function()
    SysTime = CurTime
  end)
  ada:control("SetTimelines", { { "position" } })
  ada:select(unpack(crates))
  ada:run(function()
    stand_in.panels.SMHMenu:OnRequestStateUpdate({ PlaybackRate = 100 })
  end)
  ada:control("ToggleRecorder", 200)
  await_end(ada)
  for _, id in ipairs(world:session("entities")) do
    kept = kept + world:session("entity", id).tracks.position
  end
  t.eq({ kept, ada:take("refusals") }, { 20000, "" })
end)

t.case("a take is one step, however many frames it has", function()
  local world, ada, _, ragdoll = studio.pair({ convars = { keystage_undo_steps = 8 } })
  ada:control("SetFrame", 5)
  ada:select(ragdoll, world:spawn(studio.CRATE))
  local before = world:session("digest")
  ada:control("ToggleRecorder", 30)
  ada:say("keystage_undo")
  ada:hears("refusals", "the physics recording from frame 5 has not ended yet")
  await_end(ada)
  t.eq({ #world:frames("kleiner.mdl"), #world:frames("crate.mdl") }, { 31, 30 })
  ada:say("keystage_undo")
  ada:hears("news", "undid the physics recording from frame 5")
  t.eq({ world:session("digest"), ada:scrub(10, ragdoll) }, { before, 10 })
  ada:say("keystage_undo")
  t.eq(world:frames("kleiner.mdl"), { 0, 10 })
end)

t.case("a second undo waits for a long one to be seen", function()
  local world, ada = studio.pair()
  ada:control("SetFrame", 30)
  ada:control("ToggleRecorder", 200)
  await_end(ada)
  ada:command("keystage_undo")
  ada:command("keystage_undo")
  ada:hears("refusals", "your last undo has not ended yet")
  ada:hears("news", "undid the physics recording")
  t.eq(world:frames("kleiner.mdl"), { 0, 10, 20 })
end)

t.case("a take that is stopped is a step of its own", function()
  local world, ada, _, ragdoll = studio.pair()
  ada:control("SetFrame", 30)
  ada:control("ToggleRecorder", 1000)
  ada:control("ToggleRecorder")
  local taken = world:frames("kleiner.mdl")
  ada:key(ragdoll, 500)
  ada:say("keystage_undo")
  t.eq({ #taken > 5, world:frames("kleiner.mdl") }, { true, taken })
  ada:say("keystage_undo")
  t.eq(world:frames("kleiner.mdl"), { 0, 10, 20 })
end)

t.case("a collaborator's playhead does not disturb a take", function()
  local world, ada, bo, ragdoll = studio.pair()
  ada:control("SetFrame", 30)
  ada:control("ToggleRecorder", 30)
  t.eq(bo:scrub(5, ragdoll), -1)
  await_end(ada)
  world:pass(0.25)
  t.eq({ bo:scrub(5, ragdoll), bo:scrub(59, ragdoll) }, { 5, 20 })
end)

t.case("a take starts from its player's frame, wherever another's playhead has left the entity", function()
  local _, ada, bo, ragdoll = studio.pair()
  ada:control("SetFrame", 15)
  bo:control("SetFrame", 3)
  ada:control("ToggleRecorder", 3)
  await_end(ada)
  t.eq(ada:scrub(15, ragdoll), 15)
end)

t.case("the pose that a take starts from is safe during the countdown", function()
  local world, ada, bo, ragdoll = studio.pair()
  ada:control("SetFrame", 30)
  world:place(ragdoll, 777)
  ada:control("ToggleRecorder", 3, 1)
  t.eq(bo:scrub(5, ragdoll), -1)
  await_end(ada)
  t.eq(ada:scrub(30, ragdoll), 777)
end)

for name, countdown in pairs({ take = 0.1, countdown = 3 }) do
  t.case("an entity that falls on after a stopped " .. name .. " is nobody's pose", function()
    for scrubber = 1, 2 do
      local world, ada, bo, ragdoll = studio.pair()
      ada:control("SetFrame", 30)
      ada:control("ToggleRecorder", 100, countdown)
      ada:control("ToggleRecorder")
      world:place(ragdoll, 777)
      t.eq(({ ada, bo })[scrubber]:scrub(5, ragdoll), 5)
    end
  end)
end

t.case("a take leaves out what another is posing, and says so", function()
  local world, ada, bo, ragdoll = studio.pair()
  bo:control("SetFrame", 3)
  world:place(ragdoll, 777)
  ada:control("SetFrame", 8)
  for _, selected in ipairs({ { ragdoll }, { ragdoll, world:spawn(studio.CRATE) } }) do
    ada:select(unpack(selected))
    ada:control("ToggleRecorder", 5)
    await_end(ada)
    t.eq({ world:frames("kleiner.mdl"), world:x_of(ragdoll) }, { { 0, 10, 20 }, 777 })
    ada:hears("refusals", "the take leaves out kleiner.mdl")
  end
  t.eq(world:frames("crate.mdl"), { 8, 9, 10, 11, 12 })
end)

t.case("a take ends when its player leaves", function()
  local world, ada, bo, ragdoll = studio.pair()
  bo:control("SetFrame", 30)
  bo:say("+smh_playback")
  bo:control("ToggleRecorder", 20)
  world:disconnect(bo)
  local taken = world:frames("kleiner.mdl")
  world:pass(2)
  t.eq({ ada:frames(), ada:scrub(5, ragdoll) }, { taken, 5 })
end)

t.case("a flood of requests to record is cut off", function()
  local _, ada = studio.pair()
  ada:control("SetTimelines", { { "skin" } })
  ada:run(function()
    for _ = 1, 3000 do
      stand_in.hands.Record(1)
    end
  end)
  ada:hears("refusals", "too many requests")
end)
