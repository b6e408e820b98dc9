-- Who may select, key and play what.

local t = require("t")
local studio = require("tests.gmod.support.studio")

-- Ada has keyed a ragdoll at frames 0 and 10.
local function scene(options)
  local world = studio.open(options)
  local ada, bo, ragdoll = world:join("Ada"), world:join("Bo"), world:spawn()
  ada:key(ragdoll, 0)
  ada:key(ragdoll, 10)
  return world, ada, bo, ragdoll
end

t.case("a stranger can neither select, key, edit nor play", function()
  local world, ada, bo, ragdoll = scene()
  local digest, id = world:session("digest"), ada:marker(10).ID
  bo:select(ragdoll)
  bo:hears("refusals", "kleiner.mdl belongs to Ada")
  t.eq({ bo:selection(), bo:scrub(5, ragdoll) }, { {}, -1 })
  bo:run(function(index)
    SMH.State.Entity = { [Entity(index)] = true }
  end, ragdoll)
  bo:control("Record", 5)
  bo:hears("refusals", "Bo may not record on kleiner.mdl")
  bo:control("Send", "DeleteKeyframe", 1, 1, id)
  bo:control("Send", "UpdateKeyframe", 1, id, "Frame", 20, 1)
  bo:control("Send", "UpdateKeyframeExecute")
  bo:control("Rename", "mine")
  t.eq({ world:session("digest"), ada:frames(), ada:marker(10).ID }, { digest, { 0, 10 }, id })
end)

t.case("whoever keys first wins an entity that two had selected", function()
  local world, ada, bo = scene()
  local crate = world:spawn(studio.CRATE)
  ada:select(crate)
  bo:key(crate, 3)
  ada:hears("refusals", "crate.mdl belongs to Bo")
  t.eq({ ada:selection(), ada:frames(), bo:frames() }, { {}, {}, { 3 } })
end)

t.case("collaborators see, edit and play the same keys, until the grant is revoked", function()
  local _, ada, bo, ragdoll = scene()
  ada:say("keystage_share", "bo")
  bo:hears("news", "Ada has shared kleiner.mdl with you")
  t.near(bo:scrub(5, ragdoll), 5)
  bo:key(ragdoll, 20, 50)
  ada:control("Move", { 20 }, { 30 })
  bo:control("Delete", { 0 })
  t.eq({ ada:frames(), bo:frames() }, { { 10, 30 }, { 10, 30 } })
  t.near(ada:scrub(20, ragdoll), 30)
  bo:say("keystage_undo")
  t.eq(ada:frames(), { 0, 10, 30 })
  ada:say("keystage_revoke", "bo")
  t.eq({ bo:selection(), bo:frames(), bo:scrub(5, ragdoll) }, { {}, {}, -1 })
end)

t.case("a refused drag puts the marker back", function()
  local _, ada, bo, ragdoll = scene()
  ada:say("keystage_share", "Bo", "play")
  bo:select(ragdoll)
  bo:control("Move", { 10 }, { 20 })
  bo:hears("refusals", "may not record")
  t.eq({ bo:frames(), bo:scrub(10, ragdoll) }, { { 0, 10 }, 10 })
  ada:say("keystage_share", "Bo", "edit", 5, 15)
  bo:control("Move", { 10 }, { 20 })
  bo:hears("refusals", "only from frame 5 to 15")
  bo:control("Move", { 10 }, { 12 })
  t.eq({ ada:frames(), bo:frames() }, { { 0, 12 }, { 0, 12 } })
end)

t.case("what is open to a player plays for them only once they take it up", function()
  local world, ada, bo, ragdoll = scene()
  local cy = world:join("Cy", { group = "superadmin" })
  ada:say("keystage_share", "*")
  for _, player in ipairs({ bo, cy }) do
    t.eq(player:scrub(5, ragdoll), -1)
    player:select(ragdoll)
    t.eq(player:scrub(5, ragdoll), 5)
  end
  bo:key(ragdoll, 20)
  bo:select(bo.index)
  cy:select(cy.index)
  t.eq({ bo:scrub(5, ragdoll), cy:scrub(5, ragdoll) }, { 5, -1 })
end)

t.case("request, transfer and release", function()
  local world, ada, bo, ragdoll = scene()
  world.server:run(function(ply, entity)
    stand_in.state(Entity(ply)).profile.aim = Entity(entity)
  end, bo.index, ragdoll)
  bo:say("keystage_request")
  ada:hears("news", "Bo asks for kleiner.mdl")
  bo:say("keystage_transfer", "Bo")
  bo:hears("refusals", "Bo does not own")
  ada:say("keystage_transfer", bo.id)
  bo:hears("news", "kleiner.mdl is yours now")
  t.eq({ ada:selection(), bo:scrub(5, ragdoll) }, { {}, 5 })
  bo:say("keystage_release")
  ada:key(ragdoll, 20)
  t.eq({ world:entity("kleiner.mdl").owner, ada:frames() }, { ada.id, { 0, 10, 20 } })
end)

t.case("defaults share what is keyed next, and keep the successor", function()
  local world, ada, bo = scene({ convars = { keystage_grace = 1 } })
  local cy, crate = world:join("Cy"), world:spawn(studio.CRATE)
  ada:say("keystage_successor", "Cy")
  ada:say("keystage_defaults", "edit", "Bo")
  ada:key(crate, 0)
  bo:key(crate, 5)
  cy:select(crate)
  t.eq({ ada:frames(), cy:selection() }, { { 0, 5 }, {} })
  world:disconnect(ada)
  cy:hears("news", "crate.mdl is yours now")
end)

t.case("an owner who is back in time has everything, and one who is not has an exit save", function()
  local world, ada, bo, ragdoll = scene()
  world:disconnect(ada)
  bo:select(ragdoll)
  bo:hears("refusals", "a player who is away")
  ada = world:join("Ada")
  t.eq(ada:scrub(5, ragdoll), 5)
  world.server:command("keystage_grace", 1)
  world:disconnect(ada)
  world:wait("the ragdoll to be freed", function()
    return not world:entity("kleiner.mdl")
  end)
  ada = world:join("Ada")
  local saves = ada:ask("GetServerSavesResponse", "Send", "RequestGoToFolder", false, "exit")[2]
  ada:load(saves[#saves], "kleiner.mdl", ragdoll)
  t.eq(ada:frames(), { 0, 10 })
end)

t.case("a stalled player is not kicked, holds nobody up, and catches up", function()
  local world, ada, bo, ragdoll = scene()
  world:put_save("long.txt", studio.crate_save("box", 20000))
  ada:say("keystage_share", "Bo")
  bo:select(ragdoll)
  bo.down.is_stalled = true
  ada:load("long", "box", ragdoll)
  ada:await_markers(20000)
  bo.down.is_stalled = false
  bo:await_markers(20000)
  t.eq(bo:frames(), ada:frames())
end)

t.case("commands say what is wrong with their arguments", function()
  local world, ada, bo = scene()
  world:join("Bob", { steam_id = "76561198000000007" })
  for complaint, command in pairs({
    ["name a player"] = { "keystage_share" },
    ["nobody here is called zed"] = { "keystage_transfer", "Zed" },
    ["b could be several players"] = { "keystage_revoke", "b" },
    ["play, edit or manage"] = { "keystage_share", "Bo", "all" },
    ["as numbers"] = { "keystage_share", "Bo", "edit", "1" },
    ["no such animation"] = { "keystage_bind", "ghost" },
    ["keystage_admin"] = { "keystage_recover" },
  }) do
    ada:say(unpack(command))
    ada:hears("refusals", complaint)
  end
  bo:say("keystage_share", "Ada")
  bo:hears("refusals", "select an entity")
  t.eq(world:entity("kleiner.mdl").grants, {})
end)
