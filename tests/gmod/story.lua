-- A day on a server, in two halves: story.lua GAME_FOLDER [DIGEST]
--
-- The first half prints the scene's digest and ticks until it is killed. The second is given that digest.

local harness = require("harness")
local t = require("t")
local studio = require("tests.gmod.support.studio")

local root, digest = ...
local KEYS = 50000

local function before_the_crash()
  local world = studio.world({ root = root, convars = { keystage_grace = 2 } })
  local ada, bo, cy = world:join("Ada"), world:join("Bo"), world:join("Cy")
  local ragdoll, crate = world:spawn(), world:spawn(studio.CRATE)

  -- Two players share a ragdoll, and a third is refused.
  ada:key(ragdoll, 0)
  ada:say("keystage_share", "Bo")
  ada:say("keystage_successor", "Bo")
  bo:key(ragdoll, 10)
  t.eq({ ada:frames(), bo:frames(), ada:scrub(5, ragdoll) }, { { 0, 10 }, { 0, 10 }, 5 })
  cy:select(ragdoll)
  cy:hears("refusals", "kleiner.mdl belongs to Ada")
  t.eq({ cy:selection(), cy:scrub(5, ragdoll) }, { {}, -1 })

  -- A long animation reaches both timelines. A kick would raise an error.
  world:put_save("long.txt", studio.crate_save("box", KEYS))
  ada:load("long", "box", crate)
  ada:say("keystage_share", "Bo")
  bo:select(crate)
  ada:await_markers(KEYS)
  bo:await_markers(KEYS)
  t.contains(bo:take("progress"), "Sending keys")
  t.eq({ bo:marker(KEYS - 1).Frame, bo:scrub(KEYS - 1, crate) }, { KEYS - 1, KEYS - 1 })
  assert(bo.down.most_queued < 64 * 1024)

  -- The owner leaves, and the successor carries on.
  world:disconnect(ada)
  bo:hears("news", "box is yours now")
  bo:select(ragdoll)
  bo:say("keystage_share", "Cy")
  cy:key(ragdoll, 20)
  t.eq(bo:frames(), { 0, 10, 20 })

  -- The journal promises all but the last second. A busy test machine is given longer.
  local durable_at = harness.now() + 3
  world:wait("the journal", function()
    harness.sleep(0.01)
    return harness.now() > durable_at
  end)
  harness.show(("digest %s\n"):format(world:session("digest")))
  world:wait("the kill", function()
    harness.sleep(0.01)
  end)
end

local function after_the_crash()
  local world = studio.world({ root = root, convars = { keystage_grace = 100000 } })
  local bo, ragdoll = world:join("Bo", { group = "admin" }), world:spawn()
  bo:hears("news", "keystage_recover")
  t.eq(world:session("entities"), {})
  bo:say("keystage_recover")

  -- The ragdoll that is there is found by its name, and the crate is spawned.
  bo:hears("news", "kleiner.mdl has its animation back")
  t.eq(world:session("digest"), digest)
  bo:say("keystage_respawn")
  local cy, crate = world:join("Cy"), world:find(studio.CRATE)[1]
  cy:select(ragdoll)
  t.eq({ cy:frames(), cy:scrub(15, ragdoll), world:entity("box").owner }, { { 0, 10, 20 }, 15, bo.id })
  world:wait("the crate's keys", function()
    return bo:scrub(KEYS - 1, crate) == KEYS - 1
  end)
  world:close()
end

if digest then
  after_the_crash()
else
  before_the_crash()
end
