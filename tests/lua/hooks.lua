local harness = require("harness")
local new_stage = require("stage")
local t = require("t")
local ks = t.ks

-- Sets a hook that gives the same answer each time, and gives the list of its questions.
local function answering(server, name, allow, reason)
  local questions = {}
  assert(server:hook(name, function(question)
    questions[#questions + 1] = question
    return allow, reason
  end))
  return questions
end

t.case("can_keyframe is asked about each key, but never for the host", function()
  local ada, hero, server = new_stage():cast()
  local questions = answering(server, "can_keyframe")
  assert(ada:set_key(hero, "a", 1, 1))
  t.eq(questions, { { player = "ada", entity = hero, track = "a", frame = 1 } })
  assert(ada:move_keys(hero, {}, { by = 4 }))
  assert(server:host():set_key(hero, "a", 9, 1))
  t.eq(t.pluck(questions, "frame"), { 1, 1, 5 })
  answering(server, "can_keyframe", false, "the scene is locked")
  t.eq(t.refused("denied", ada:delete_keys(hero, {})), "the scene is locked")
  assert(server:hook("can_keyframe", nil))
  assert(ada:delete_keys(hero, {}))
end)

t.case("a hook's yes gives no right", function()
  local stage = new_stage()
  local _, hero, server = stage:cast()
  answering(server, "can_keyframe", true)
  t.refused("denied", stage:player("bo"):set_key(hero, "a", 0, 1))
end)

t.case("a client hears a hook's reason", function()
  local stage = new_stage()
  local client, bo = stage:join("bo")
  local refused = t.record(client, "refused")
  answering(stage.server, "can_keyframe", false, "not now")
  local edit = bo:set_key(bo:spawn(), "a", 0, 1)
  t.eq(
    stage:hear(refused),
    { event = "refused", edit = edit, player = "bo", code = "denied", message = "not now" }
  )
  stage:converge()
end)

t.case("can_spawn is asked about every way in which a player's entity gets props or a parent", function()
  local stage = new_stage()
  local ada, hero, server = stage:cast()
  local questions = answering(server, "can_spawn")
  local hat = ada:spawn({ props = "hat" })
  local head = ada:spawn({ parent = hero })
  assert(ada:set_parent(hat, head))
  assert(ada:set_props(hat, "cap"))
  t.eq(questions, {
    { player = "ada", entity = hat, props = "hat" },
    { player = "ada", entity = head, parent = hero },
    { player = "ada", entity = hat, props = "hat", parent = head },
    { player = "ada", entity = hat, props = "cap", parent = head },
  })

  questions = answering(server, "can_spawn")
  assert(ada:set_key(hat, "a", 0, 1))
  assert(ada:rename(hat, "cap"))
  assert(ada:set_props(hat, "cap"))
  assert(server:host():spawn({ props = "lamp" }))
  local bytes = assert(stage:await(ada, "export", { entities = { hat, head } }))
  assert(ada:despawn(head, { children = true }))
  t.eq(questions, {})
  assert(ada:undo())
  t.eq(t.pluck(questions, "entity"), { head, hat })

  questions = answering(server, "can_spawn")
  assert(stage:await(ada, "import", bytes, {}))
  t.eq({ #questions, questions[2].props, questions[2].parent }, { 2, "cap", questions[1].entity })

  local digest = server:digest()
  answering(server, "can_spawn", false, "no more props")
  t.eq(t.refused("denied", ada:spawn()), "no more props")
  t.refused("denied", ada:set_props(hat, "crown"))
  t.refused("denied", stage:await(ada, "import", bytes, {}))
  t.eq(server:digest(), digest)
end)

t.case("no peer sees what can_spawn refuses or replaces", function()
  local stage = new_stage()
  local client, bo = stage:join("bo")
  local watcher, seen, refused = stage:join("cy"), {}, t.record(client, "refused")
  watcher:on("spawned", function(event)
    seen[#seen + 1] = watcher:entity(event.entity).props
  end)
  stage.server:hook("can_spawn", function(question)
    return question.props ~= "bomb", question.props == "gun" and "toy" or nil
  end)
  bo:spawn({ props = "bomb" })
  local gun = bo:spawn({ props = "gun" })
  t.eq(stage:hear(refused).code, "denied")
  stage:converge()
  t.eq({ seen, client:entities(), client:entity(gun).props }, { { "toy" }, { gun }, "toy" })
end)

t.case("props that can_spawn puts in are undone with the edit", function()
  local ada, hero, server = new_stage():cast()
  server:hook("can_spawn", function(question)
    return true, question.props == "gun" and "toy" or nil
  end)
  assert(ada:set_props(hero, "gun"))
  local gun = ada:spawn({ props = "gun" })
  assert(ada:undo())
  assert(ada:undo())
  t.eq({ server:entities(), server:entity(hero).props }, { { hero } })
  assert(ada:redo())
  assert(ada:redo())
  t.eq({ server:entity(hero).props, server:entity(gun).props }, { "toy", "toy" })
end)

t.case("an edit that is made afresh keeps to what can_spawn said", function()
  for props, times in pairs({ ball = 1, toy = 2 }) do
    local ada, _, server = new_stage():cast()
    local asked = 0
    server:hook("can_spawn", function()
      asked = asked + 1
      if asked == 1 then
        server:host():spawn({ name = "taken" })
      end
      return true, props ~= "ball" and props or nil
    end)
    local id = ada:spawn({ name = "taken", props = "ball" })
    t.eq({ server:entity(id).props, asked }, { props, times })
  end
end)

t.case("can_spawn sees each entity of a long edit", function()
  local stage = new_stage()
  local ada, _, server = stage:cast()
  for _ = 1, 400 do
    ada:spawn({ props = "gun" })
  end
  local bytes = assert(stage:await(ada, "export", {}))
  local questions = answering(server, "can_spawn", true, "toy")
  assert(stage:await(ada, "import", bytes, {}))
  t.eq(#questions, 401)
  for _, question in ipairs(questions) do
    t.eq(server:entity(question.entity).props, "toy")
  end
end)

t.case("can_select, can_save and can_load refuse", function()
  local stage = new_stage({ dir = harness.tempdir() })
  local ada, hero, server = stage:cast()
  assert(stage:await(ada, "save", "take", {}))
  local bytes = assert(stage:await(ada, "export", {}))
  local selects, saves = answering(server, "can_select", false), answering(server, "can_save", false)
  local loads = answering(server, "can_load", false)
  t.refused("denied", ada:select({ hero }))
  t.refused("denied", stage:await(ada, "save", "Other", {}))
  t.refused("denied", stage:await(ada, "export", {}))
  t.refused("denied", stage:await(ada, "load", "take", {}))
  t.refused("denied", stage:await(ada, "import", bytes, {}))
  t.eq(selects, { { player = "ada", entity = hero } })
  t.eq(saves, { { player = "ada", name = "other" }, { player = "ada" } })
  t.eq(loads, { { player = "ada", name = "take" }, { player = "ada" } })
  t.eq(server:entities(), { hero })
end)

t.case("a hook that raises, or answers nonsense, refuses without showing the player why", function()
  local stage = new_stage()
  local ada, hero, server = stage:cast()
  local errors = stage:expect_errors()
  server:hook("can_keyframe", function()
    error("secret")
  end)
  t.eq(t.refused("denied", ada:set_key(hero, "a", 0, 1)):find("secret"), nil)
  answering(server, "can_keyframe", "yes")
  t.refused("denied", ada:set_key(hero, "a", 0, 1))
  t.eq(stage:hear(errors, 2).message, "the can_keyframe hook's result must be a boolean or nil, got string")
  t.contains(errors[1].message, "secret")
  t.eq(errors[1].player, "ada")
end)

t.case("what a hook does to the entity, the rights or the session counts", function()
  for code, sabotage in pairs({
    not_found = function(server, hero)
      server:host():despawn(hero)
    end,
    denied = function(server, hero)
      server:host():revoke(hero, "bo")
    end,
  }) do
    local stage = new_stage()
    local ada, hero, server = stage:cast()
    ada:grant(hero, "bo", { record = true })
    server:hook("can_keyframe", function()
      sabotage(server, hero)
    end)
    t.refused(code, stage:player("bo"):set_key(hero, "a", 0, 1))
  end
  local ada, hero, server = new_stage():cast()
  server:hook("can_keyframe", function()
    server:close()
  end)
  ada:set_key(hero, "a", 0, 1)
  t.refused("closed", server:digest())
end)

t.case("a hook that calls itself without end is stopped", function()
  local stage = new_stage()
  local ada, hero, server = stage:cast()
  server:hook("can_select", function()
    local edit, message = ada:select({ hero })
    return edit ~= nil, message
  end)
  t.contains(t.refused("denied", ada:select({ hero })), "nested")
end)

t.case("can_join turns a client down with a reason", function()
  local stage = new_stage()
  local errors = stage:expect_errors()
  local questions = answering(stage.server, "can_join", false, "the server is full")
  local client = stage:dial("bo")
  t.eq(
    { stage:hear(errors).code, questions, client:state() },
    { "rejected", { { player = "bo" } }, "closed" }
  )
  t.contains(errors[1].message, "the server is full")
end)

t.case("can_join may answer later", function()
  local stage = new_stage()
  local errors = stage:expect_errors()
  local questions = answering(stage.server, "can_join", ks.later)
  local bo, cy = stage:dial("bo"), stage:dial("cy")
  stage:hear(questions, 2)
  stage:pass(2)
  t.eq({ bo:state(), cy:state() }, { "connecting", "connecting" })
  assert(stage.server:answer_join("bo", true))
  assert(stage.server:answer_join("cy", false, "no room"))
  stage:wait(function()
    return bo:state() == "live" and cy:state() == "closed"
  end)
  t.contains(stage:hear(errors).message, "no room")
  t.refused("not_found", stage.server:answer_join("bo", true))
end)
