-- Authority that players ask for and give back.

local new_stage = require("stage")
local t = require("t")

-- Ada is on the server and owns the hero, which Bo and Cy may play from their clients.
local function setup()
  local stage = new_stage({ max_unreliable = 1200 })
  local ada, hero, server = stage:cast()
  local cast, answers = { ada = ada, host = server:host() }, {}
  local function listen(session)
    for _, event in ipairs({ "accepted", "refused" }) do
      session:on(event, function(answer)
        answers[answer.player .. answer.edit] = answer
      end)
    end
  end
  listen(server)
  for _, id in ipairs({ "bo", "cy" }) do
    assert(ada:grant(hero, id, { play = true }))
    cast[id .. "_client"], cast[id], cast[id .. "_link"] = stage:join(id)
    listen(cast[id .. "_client"])
  end

  -- Gives "accepted", or else a refusal's code and message, whether that comes from the call or as an event.
  function cast.outcome(player, edit, message, code)
    if not edit then
      return code, message
    end
    local answer = stage:hear(answers, player:id() .. edit)
    return answer.code or answer.event, answer.message
  end
  function cast.take(player, id)
    return cast.outcome(player, player:request_authority(id or hero))
  end
  function cast.release(player)
    return cast.outcome(player, player:release_authority(hero))
  end
  return stage, hero, server, cast
end

t.case("a client takes authority, moves the entity from its accepted listener, and gives it back", function()
  local stage, hero, server, cast = setup()
  local handovers = t.record(server, "authority")
  local function move()
    assert(cast.bo:set_state(hero, "first"))
  end
  cast.bo_client:on("accepted", move)
  t.eq(cast.take(cast.bo), "accepted")
  cast.bo_client:off("accepted", move)
  stage:settle()
  t.eq({ cast.cy_client:get_state(hero), cast.cy_client:entity(hero).authority }, { "first", "bo" })
  t.eq(cast.take(cast.bo), "accepted")

  function cast.bo_link.filter(bytes, _, reliable)
    return reliable and bytes or nil
  end
  assert(cast.bo:set_state(hero, "last"))
  t.eq(cast.release(cast.bo), "accepted")
  t.refused("denied", cast.bo:set_state(hero, "late"))
  stage:settle()
  t.eq({ server:get_state(hero), cast.cy_client:get_state(hero) }, { "last", "last" })
  t.eq({ t.pluck(handovers, "reason"), t.pluck(handovers, "player") }, { { "request", "release" }, { "bo" } })
end)

t.case("one of two who ask at once wins, and nobody takes it from them or releases it for them", function()
  local _, hero, server, cast = setup()
  server:hook("can_take_authority", function() end)
  local bo, cy = cast.bo:request_authority(hero), cast.cy:request_authority(hero)
  local outcomes = { bo = cast.outcome(cast.bo, bo), cy = cast.outcome(cast.cy, cy) }
  local winner = server:entity(hero).authority
  local loser = winner == "bo" and "cy" or "bo"
  t.eq(outcomes, { [winner] = "accepted", [loser] = "conflict" })
  for _, other in ipairs({ cast[loser], cast.ada, cast.host }) do
    t.eq({ cast.take(other) }, { "conflict", winner .. " has authority over hero already" })
    t.eq(cast.release(other), "denied")
  end
  t.eq({ cast.release(cast[winner]), (cast.take(cast[loser])) }, { "accepted", "accepted" })
end)

t.case("it takes the right to play or record, and then the hook's leave", function()
  local stage, hero, server, cast = setup()
  local eve, asked = stage:player("eve"), {}
  server:hook("can_take_authority", function(question)
    asked[#asked + 1] = { question.player, question.entity }
    return question.player ~= "bo", "too far away"
  end)
  t.eq({ cast.take(eve) }, { "denied", "eve may not take authority over hero" })
  t.eq({ cast.take(cast.bo) }, { "denied", "too far away" })
  assert(cast.ada:grant(hero, "eve", { record = true }))
  t.eq({ cast.take(eve), (eve:set_state(hero, 1)) }, { "accepted", true })
  t.eq(asked, { { "bo", hero }, { "eve", hero } })
end)

t.case("a refusal tells nothing of a hidden entity", function()
  local stage, hero, server, cast = setup()
  assert(cast.ada:request_authority(hero))
  assert(server:set_visible(hero, "bo", false))
  stage:settle()
  t.eq({ cast.take(cast.bo) }, { "not_found", "there is no entity " .. hero })
  t.eq({ cast.take(cast.bo, 999999) }, { "not_found", "there is no entity 999999" })
  for _, call in ipairs({ cast.take, cast.release }) do
    t.eq({ call(server:player("bo")) }, { "denied", "bo may not view entity " .. hero })
  end
end)

t.case("authority that was asked for goes with the right, and what the host gave does not", function()
  local stage, hero, server, cast = setup()
  t.eq(cast.take(cast.bo), "accepted")
  stage:settle()
  local handovers = t.record(server, "authority")
  assert(cast.ada:revoke(hero, "bo"))
  t.eq(stage:hear(handovers).reason, "denied")
  stage:settle()
  t.refused("denied", cast.bo:set_state(hero, 1))

  assert(server:set_player("bo", { role = "superadmin" }))
  t.eq(cast.take(cast.bo), "accepted")
  assert(server:set_player("bo", { role = "user" }))
  stage:settle()
  t.eq(server:entity(hero).authority, nil)

  t.eq(cast.take(cast.cy), "accepted")
  assert(server:set_authority(hero, "cy"))
  assert(cast.ada:revoke(hero, "cy"))
  stage:settle()
  t.eq({ server:entity(hero).authority, (cast.release(cast.cy)) }, { "cy", "accepted" })
end)

t.case("claiming an entity with no owner does not take it from its holder", function()
  local stage, hero, server, cast = setup()
  assert(cast.ada:release(hero))
  t.eq(cast.take(cast.bo), "accepted")
  assert(cast.cy:request(hero))
  stage:settle()
  t.eq({ server:entity(hero).owner, (cast.take(cast.cy)) }, { "cy", "conflict" })
  assert(cast.cy:grant(hero, "bo", { view = true }))
  stage:settle()
  t.eq(server:entity(hero).authority, nil)
end)

t.case("the host's own player holds an entity against the others", function()
  local _, hero, _, cast = setup()
  t.eq({ cast.take(cast.host), (cast.take(cast.bo)) }, { "accepted", "conflict" })
  t.refused("denied", cast.ada:set_state(hero, 1))
  assert(cast.host:set_state(hero, 2))
  t.eq({ cast.release(cast.host), (cast.take(cast.bo)) }, { "accepted", "accepted" })
end)

t.case("a despawn ends it, and a client with no connection cannot ask", function()
  local stage, hero, server, cast = setup()
  for _, player in ipairs({ cast.bo, cast.host }) do
    t.eq(cast.take(player), "accepted")
    assert(cast.ada:despawn(hero))
    assert(cast.ada:undo())
    stage:settle()
    t.eq({ cast.take(cast.cy), (cast.release(cast.cy)) }, { "accepted", "accepted" })
  end
  assert(server:remove_player("bo"))
  stage:wait(function()
    return cast.bo_client:state() == "connecting"
  end)
  t.refused("disconnected", cast.bo:request_authority(hero))
end)

t.case("a player who leaves hands back hundreds of entities over several steps, each once", function()
  local stage, _, server, cast = setup()
  local ids = {}
  for i = 1, 500 do
    ids[i] = assert(cast.host:spawn({}))
    assert(server:set_authority(ids[i], "bo"))
  end
  stage:settle()
  local handovers = t.record(server, "authority")
  assert(server:remove_player("bo"))
  t.eq(server:entity(ids[500]).authority, "bo")
  assert(cast.host:set_state(ids[500], "needed at once"))
  stage:settle()
  local seen = {}
  for _, event in ipairs(handovers) do
    t.eq({ event.reason, seen[event.entity], server:entity(event.entity).authority }, { "left" })
    seen[event.entity] = true
  end
  t.eq({ #handovers, (cast.cy_client:get_state(ids[500])) }, { 500, "needed at once" })
end)
