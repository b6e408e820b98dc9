-- What Keystage promises under default options, from end to end.

local harness = require("harness")
local new_stage = require("stage")
local t = require("t")

-- The most keys that any autosave in `dir` has on a track of the entity with this name.
local function autosaved(dir, name, track)
  local stage, most = new_stage({ dir = dir }), 0
  local host = stage.server:host()
  for _, file in ipairs(stage:await(host, "list_saves", "autosave")) do
    for _, entity in ipairs(stage:await(host, "save_info", file.name).entities) do
      most = math.max(most, entity.name == name and entity.tracks[track] or 0)
    end
  end
  return most
end

-- Has a client key 50 frames, and hands them to the server's `receive` with no tick after it.
local function send_keys(stage, link, entity)
  t.ramp(link.client:player(), entity, "a", 50)
  while link.client:stats().bytes_queued == 0 or not link.up[1] do
    link.client:tick(stage.now)
  end
  for _ = 1, 50 do
    link.client:tick(stage.now)
  end
  while link.up[1] do
    assert(stage.server:receive(link.id, table.remove(link.up, 1).bytes))
  end
end

local function with_client(options)
  local stage = new_stage(options)
  local _, bo, link = stage:join("bo")
  local hero = bo:spawn({ name = "hero" })
  stage:converge()
  return stage, link, hero
end

t.case("a close saves the keys of a collaborator who may not save", function()
  local dir = harness.tempdir()
  local stage = new_stage({ dir = dir })
  local ada, hero, server = stage:cast()
  local bo, saved = stage:player("bo"), t.record(server, "saved")
  ada:set_key(hero, "a", 0, 0)
  ada:grant(hero, "bo", { record = true })
  server:remove_player("ada")
  stage:hear(saved)
  t.ramp(bo, hero, "a", 100)
  assert(server:close())
  t.eq(autosaved(dir, "hero", "a"), 101)
end)

t.case("a close lands and saves the edits that it has received", function()
  local dir = harness.tempdir()
  local stage, link, hero = with_client({ dir = dir })
  send_keys(stage, link, hero)
  assert(stage.server:close())
  t.eq(autosaved(dir, "hero", "a"), 50)
end)

t.case("a close that cannot land an edit says whose, and saves the rest", function()
  local dir = harness.tempdir()
  local stage, link, hero = with_client({ dir = dir })
  stage.server:host():set_key(hero, "b", 0, 1)
  stage.server:hook("can_keyframe", function() end)
  send_keys(stage, link, hero)
  t.contains(t.refused("timeout", stage.server:close()), "50 of bo's edits")
  t.eq(autosaved(dir, "hero", "b"), 1)
end)

t.case("a client's close reports an import that has no answer", function()
  local stage, link, hero = with_client()
  local file = stage:await(link.client:player(), "export", { entities = { hero } })
  assert(link.client:player():import(file, {}, function() end))
  t.contains(t.refused("timeout", link.client:close()), "an import")
end)

t.case("edits that were received land though their player is removed", function()
  local dir = harness.tempdir()
  local stage, link, hero = with_client({ dir = dir })
  local saved = t.record(stage.server, "saved")
  send_keys(stage, link, hero)
  link.frozen = true
  stage.server:remove_player("bo")
  t.eq({ stage.server:players(), (stage.server:player("bo")) }, { {} })
  local info = stage:await(stage.server:host(), "save_info", stage:hear(saved).path)
  t.eq({ info.entities[1].tracks.a, stage.server:entity(hero).tracks.a }, { 50, 50 })
end)

t.case("a client's close reports unanswered edits, saves them, and sends what it can", function()
  local dir, stage = harness.tempdir(), new_stage()
  local client, bo = stage:join("bo", { dir = dir })
  local hero = bo:spawn({ name = "hero" })
  stage:converge()
  t.ramp(bo, hero, "a", 200)
  bo:save("late", { to = "player" }, function() end)
  local message = t.refused("timeout", client:close())
  t.contains(message, "200")
  t.contains(message, "the save late")
  t.eq(autosaved(dir, "hero", "a"), 200)
  stage:hear(t.record(stage.server, "left"))
  stage:wait(function()
    return stage.server:entity(hero).tracks.a == 200
  end)
end)

t.case("a state that is set before a correction is heard does not undo it", function()
  local stage = new_stage()
  local server = stage.server
  local client, bo = stage:join("bo")
  local props, position = {}, 0
  for i = 1, 60 do
    props[i] = server:host():spawn()
  end
  local ball = table.remove(props)
  server:set_authority(ball, "bo")
  stage:wait(function()
    return client:entity(ball) and client:entity(ball).authority == "bo" and #client:entities() == 60
  end)
  client:configure({ tick_budget = 0 })
  client:on("state", function(event)
    position = event.entity == ball and client:get_state(ball) or position
  end)
  for _, prop in ipairs(props) do
    server:host():set_state(prop, 1)
  end
  stage:step(5)
  server:correct_state(ball, 1000)
  for _ = 1, 300 do
    position = position + 1
    assert(bo:set_state(ball, position))
    stage:step()
  end
  assert(position > 1000)
  stage:wait(function()
    return server:get_state(ball) == position
  end)
end)

t.case("a correction is heard before it can be undone, by any player and to any value", function()
  local stage = new_stage()
  local ada, hero, server = stage:cast()
  server:on("state", function() end)
  server:correct_state(hero, 1000)
  assert(ada:set_state(hero, 2))
  t.eq(server:get_state(hero), 1000)

  local client = stage:join("bo")
  server:set_authority(hero, "bo")
  stage:converge()
  local heard = t.record(client, "state")
  server:correct_state(hero, 1000)
  t.eq(stage:hear(heard).reason, "correction")
end)

t.case("authority returns to the server when its holder loses sight of the entity", function()
  local ways = {
    function(server, _, hero)
      server:set_visible(hero, "bo", false)
    end,
    function(server, _, hero)
      server:set_rooms(hero, { "far" })
    end,
    function(_, ada, hero)
      ada:grant(hero, "bo", { view = false })
    end,
    function(server, _, hero)
      server:player("bo"):subscribe(hero, false)
    end,
  }
  for _, hide in ipairs(ways) do
    for _, add in ipairs({ "join", "player" }) do
      local stage = new_stage()
      local ada, hero, server = stage:cast()
      stage[add](stage, "bo")
      server:set_authority(hero, "bo")
      stage:converge()
      local handed = t.record(server, "authority")
      hide(server, ada, hero)
      t.eq({ stage:hear(handed).reason, server:entity(hero).authority }, { "hidden" })
    end
  end
end)

t.case("authority stays with a holder who changes rooms along with the entity", function()
  local stage = new_stage()
  local _, hero, server = stage:cast()
  stage:join("bo")
  server:set_authority(hero, "bo")
  server:set_rooms(hero, { "far" })
  server:set_player_rooms("bo", { "far" })
  stage:converge()
  t.eq(server:entity(hero).authority, "bo")
end)

t.case("a child raises changed when its parent goes, and when it comes back", function()
  local stage = new_stage()
  local ada, hero, server = stage:cast()
  local hat = ada:spawn({ parent = hero })
  local client = stage:join("bo")
  local on_server, on_client = t.record(server, "changed"), t.record(client, "changed")
  ada:despawn(hero)
  stage:converge()
  ada:undo()
  stage:converge()
  server:set_visible(hero, "bo", false)
  stage:settle()
  t.eq({ t.pluck(on_server, "entity"), t.pluck(on_client, "entity") }, { { hat, hat }, { hat, hat, hat } })
end)

t.case("an edit that changes nothing is no step, and keeps redo", function()
  local ada, hero = new_stage():cast()
  t.ramp(ada, hero, "a", 3)
  ada:undo()
  assert(ada:delete_keys(hero, { from = 500, to = 600 }))
  assert(ada:set_key(hero, "a", 1, 1))
  assert(ada:move_keys(hero, {}, { by = 0 }))
  assert(ada:rename(hero, "hero"))
  assert(ada:batch(function()
    ada:set_key(hero, "a", 9, 9)
    ada:delete_keys(hero, { from = 9 })
    ada:despawn((ada:spawn()))
  end))
  t.eq({ ada:history() }, { 3, 1 })
end)

t.case("an undo that can change nothing says so, and does not bar the way", function()
  local stage = new_stage()
  local ada, hero, server = stage:cast()
  t.ramp(ada, hero, "a", 2)
  server:host():set_key(hero, "a", 2, 7)
  t.contains(t.refused("stale", ada:undo()), "nothing")
  assert(ada:undo())
  t.eq(t.track(server, hero, "a"), { [2] = 7 })
end)

t.case("a grant outlasts a transfer to its holder and back", function()
  local stage = new_stage()
  local ada, hero = stage:cast()
  local bo = stage:player("bo")
  ada:grant(hero, "bo", { record = true })
  assert(ada:transfer(hero, "bo") and bo:transfer(hero, "ada"))
  t.eq({ bo:can("record", hero), (bo:can("manage", hero)) }, { true, false })
end)

t.case("an append keeps parents, on either disk", function()
  local stage = new_stage({ dir = harness.tempdir() })
  local dir = harness.tempdir()
  local _, bo = stage:join("bo", { dir = dir })
  local cart = bo:spawn({ name = "cart" })
  local rider = bo:spawn({ name = "rider", parent = cart })
  for _, to in ipairs({ "server", "player" }) do
    assert(stage:await(bo, "save", "shot", { to = to }))
    assert(stage:await(bo, "save", "shot", { to = to, append = true, entities = { rider } }))
  end
  for _, holder in ipairs({ stage, new_stage({ dir = dir }) }) do
    t.eq(holder:await(holder.server:host(), "save_info", "shot").entities[2].parent, "cart")
  end
end)

t.case("nobody inherits what is hidden from them", function()
  local stage = new_stage({ dir = harness.tempdir(), grace = 1 })
  local ada, hero, server = stage:cast()
  local prop = server:host():spawn()
  stage:player("eve")
  server:host():transfer(prop, "ada")
  ada:set_defaults({ successor = "eve" })
  ada:grant(hero, "eve", { view = false })
  ada:grant(prop, "eve", { view = false })
  server:remove_player("ada")
  stage:wait(function()
    return not server:entity(hero)
  end)
  t.eq({ server:entity(prop).owner, (server:player("eve"):can("view", prop)) }, { "@host", false })
end)
