local harness = require("harness")
local new_stage = require("stage")
local t = require("t")

local RIGHTS = { "view", "play", "record", "save", "manage" }

local function setup(options)
  local stage = new_stage(options)
  local ada, hero, server = stage:cast()
  return ada, stage:player("bo"), hero, server, stage
end

local function rights_of(player, entity)
  local held = {}
  for _, right in ipairs(RIGHTS) do
    held[#held + 1] = player:can(right, entity) and right or nil
  end
  return table.concat(held, " ")
end

t.case("a stranger may view, and is told why they may do no more", function()
  local ada, bo, hero = setup()
  t.eq({ rights_of(ada, hero), rights_of(bo, hero) }, { table.concat(RIGHTS, " "), "view" })
  t.eq(t.refused("denied", bo:set_key(hero, "skin", 12, 1)), "bo may not record on hero")
  t.eq({ bo:can("play", hero) }, { false, "bo may not play hero", "denied" })
  t.refused("denied", bo:select({ hero }))
  t.refused("denied", bo:rename(hero, "mine"))
  t.refused("denied", bo:despawn(hero))
  t.refused("denied", bo:grant(hero, "bo", { record = true }))
  t.refused("denied", bo:transfer(hero, "bo"))
  t.refused("denied", bo:release(hero))
  t.refused("denied", bo:spawn({ parent = hero }))
end)

t.case("each right is granted and revoked by itself", function()
  local ada, bo, hero, server, stage = setup()
  local access = t.record(server, "access")
  for i = 2, #RIGHTS do
    assert(ada:grant(hero, "bo", { [RIGHTS[i]] = true }))
    t.eq(rights_of(bo, hero), "view " .. RIGHTS[i])
  end
  assert(ada:grant(hero, "*", { play = true }))
  assert(ada:revoke(hero, "bo"))
  t.eq(rights_of(bo, hero), "view play")
  assert(bo:select({ hero }))
  assert(ada:grant(hero, "bo", { view = false }))
  t.eq(rights_of(bo, hero), "")
  t.eq(stage:hear(access, 7).entity, hero)
end)

t.case("a grant's tracks and frames bind both ends of a move", function()
  local ada, bo, hero, server = setup()
  ada:set_key(hero, "a", 20, "ada")
  ada:grant(hero, "bo", { record = true, tracks = { "a" }, frames = { 0, 10 } })
  assert(bo:set_key(hero, "a", 10, "bo"))
  t.contains(t.refused("denied", bo:set_key(hero, "a", 11, 1)), "only from frame 0 to 10")
  t.contains(t.refused("denied", bo:set_pose(hero, 5, { a = 1, b = 1 })), "the b track")
  t.refused("denied", bo:move_keys(hero, { frames = { 10 } }, { by = 1 }))
  t.refused("denied", bo:move_keys(hero, { frames = { 20 } }, { to = { 5 } }))
  t.refused("denied", bo:delete_keys(hero, {}))
  t.refused("denied", bo:set_track(hero, "a", { blend = "step" }))
  t.eq(t.track(server, hero, "a"), { [10] = "bo", [20] = "ada" })
end)

t.case("own_keys guards the keys of others, even from being landed on", function()
  local ada, bo, hero, server = setup()
  ada:set_key(hero, "a", 1, "ada")
  ada:grant(hero, "bo", { record = true, own_keys = true })
  assert(bo:set_key(hero, "a", 2, "bo"))
  t.refused("denied", bo:set_key(hero, "a", 1, "bo"))
  t.refused("denied", bo:move_keys(hero, { frames = { 2 } }, { by = -1 }))
  assert(bo:move_keys(hero, { frames = { 2 } }, { by = 1 }))
  t.eq(t.track(server, hero, "a"), { "ada", nil, "bo" })
end)

t.case("an undo needs today's rights", function()
  local ada, bo, hero, server = setup()
  ada:grant(hero, "bo", { record = true })
  bo:set_key(hero, "a", 1, "bo")
  ada:revoke(hero, "bo")
  t.refused("denied", bo:undo())
  t.eq(t.track(server, hero, "a"), { "bo" })
end)

t.case("a manager hands out no more than they hold", function()
  local ada, bo, hero = setup()
  ada:grant(hero, "bo", { manage = true, play = true })
  assert(bo:grant(hero, "cy", { play = true }))
  t.refused("denied", bo:grant(hero, "cy", { record = true }))
  t.refused("denied", bo:transfer(hero, "bo"))
end)

t.case("the first to key owns", function()
  local ada, bo, _, server, stage = setup()
  local prop = server:host():spawn({ name = "prop" })
  t.refused("denied", bo:set_key(prop, "a", 0, 1))
  assert(server:host():release(prop))
  local owners = t.record(server, "owner")
  assert(bo:set_key(prop, "a", 0, 1))
  t.refused("denied", ada:set_key(prop, "a", 1, 1))
  t.eq({ server:entity(prop).owner, stage:hear(owners).player, owners[1].entity }, { "bo", "bo", prop })
end)

t.case("ownership is requested, transferred and released, each change raising the epoch", function()
  local ada, bo, hero, server, stage = setup()
  local requests = t.record(server, "request")
  assert(bo:request(hero))
  t.eq({ stage:hear(requests).player, requests[1].entity, server:entity(hero).owner }, { "bo", hero, "ada" })
  t.refused("not_found", ada:transfer(hero, "nobody"))
  assert(ada:transfer(hero, "bo"))
  t.eq({ server:entity(hero).owner, server:entity(hero).epoch, rights_of(ada, hero) }, { "bo", 2, "view" })
  assert(bo:release(hero))
  t.eq(server:entity(hero).owner, nil)
  assert(ada:request(hero))
  t.eq({ server:entity(hero).owner, server:entity(hero).epoch }, { "ada", 4 })
end)

t.case("defaults apply to what a player comes to own", function()
  local ada, bo, hero, _, stage = setup()
  local cy = stage:player("cy")
  assert(ada:set_defaults({ rights = { play = true } }))
  t.eq({ rights_of(bo, hero), rights_of(bo, (ada:spawn())) }, { "view", "view play" })
  assert(ada:set_defaults({ allowlist = { "cy" } }))
  local gift = bo:spawn()
  bo:transfer(gift, "ada")
  t.eq({ rights_of(bo, gift), rights_of(cy, gift) }, { "view", "view play record save" })
end)

t.case("a superadmin may do anything, and an admin may not", function()
  local _, bo, hero, server = setup()
  server:set_player("bo", { role = "admin" })
  t.refused("denied", bo:set_key(hero, "a", 0, 1))
  server:set_player("bo", { role = "superadmin" })
  assert(bo:set_key(hero, "a", 0, 1))
  t.eq(server:entity(hero).owner, "ada")
  assert(bo:transfer(hero, "bo"))
end)

t.case("no player can take the host's id", function()
  local server = new_stage().server
  for _, id in ipairs({ "@host", "*" }) do
    local passed, player = pcall(server.add_player, server, id)
    assert(not (passed and player))
  end
  t.eq(server:players(), {})
end)

-- Succession

local function leave(stage, id)
  assert(stage.server:remove_player(id))
  stage:settle()
  stage:leap(1001)
  stage:settle()
end

t.case("an entity passes to the successor, a friend, the earliest collaborator, then an admin", function()
  local heirs = { "successor", "friend", "early", "late", "admin" }
  for first = 1, #heirs do
    local stage = new_stage({ grace = 1000, admin_inherits = true })
    local ada, hero, server = stage:cast()
    for _, i in ipairs({ 5, 3, 4, 2, 1 }) do
      if i >= first then
        stage:player(heirs[i], { role = heirs[i] == "admin" and "admin" or nil })
      end
    end
    server:hook("is_friend", function(question)
      return question.owner == "ada" and question.player == "friend" or nil
    end)
    ada:set_defaults({ successor = "successor" })
    ada:grant(hero, "late", { record = true })
    ada:grant(hero, "early", { play = true })
    local owners = t.record(server, "owner")
    leave(stage, "ada")
    t.eq({ server:entity(hero).owner, t.pluck(owners, "player") }, { heirs[first], { heirs[first] } })
  end
end)

t.case("an owner who returns in time keeps everything", function()
  local ada, bo, hero, server, stage = setup({ grace = 1000 })
  ada:grant(hero, "bo", { play = true })
  server:remove_player("ada")
  stage:step()
  stage:leap(900)
  t.refused("denied", bo:set_key(hero, "a", 0, 1))
  stage:player("ada")
  stage:leap(900)
  stage:settle()
  t.eq({ server:entity(hero).owner, rights_of(bo, hero) }, { "ada", "view play" })
  assert(ada:set_key(hero, "a", 0, 1))
end)

t.case("with no heir, an entity is saved and then freed, unless the host spawned it", function()
  local ada, _, hero, server, stage = setup({ grace = 1000, dir = harness.tempdir() })
  stage:player("admin", { role = "admin" })
  local fixture = server:host():spawn()
  server:host():transfer(fixture, "ada")
  ada:set_key(hero, "a", 1, "work")
  local saved, despawned = t.record(server, "saved"), t.record(server, "despawned")
  leave(stage, "ada")
  t.eq({ stage:hear(despawned).entity, server:entities(), saved[1].what }, { hero, { fixture }, "exit_save" })
  local loaded = assert(stage:await(stage:player("ada"), "load", saved[#saved].path, {}))
  t.eq(t.track(server, loaded.entities.hero, "a"), { "work" })
end)

t.case("an entity whose exit save fails is kept", function()
  local dir = harness.tempdir()
  harness.write(dir .. "/exit", "in the way")
  local ada, _, hero, server, stage = setup({ grace = 1000, dir = dir })
  local errors = stage:expect_errors()
  ada:set_key(hero, "a", 1, "work")
  leave(stage, "ada")
  t.eq({ errors[1].player, t.track(server, hero, "a") }, { "ada", { "work" } })
  harness.remove(dir .. "/exit")
end)

t.case("with exit saves off it is just freed", function()
  local dir = harness.tempdir()
  local ada, _, hero, server, stage = setup({ grace = 1000, dir = dir, exit_saves = false })
  ada:set_key(hero, "a", 1, "work")
  leave(stage, "ada")
  t.eq({ server:entities(), (harness.stat(dir .. "/exit")) }, { {} })
end)
