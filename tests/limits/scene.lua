-- The limits on what a scene holds. Most cases fill max_memory with things that are each at another limit.

local capped = require("capped")
local t = require("t")
local ks = t.ks

local case, fill, list, refused = capped.case, capped.fill, capped.list, capped.refused

local function long_name(i)
  return ("%06d"):format(i) .. ("x"):rep(249)
end

case("max_value, in strings, up to player_share and max_memory", function(stage, host, server)
  local ada, hero = stage:cast()
  local prop = assert(host:spawn())
  local hers = fill(stage, "player_share", 1, function(i)
    return ada:set_key(hero, "a", i, capped.largest_value(i))
  end)
  local his = fill(stage, "max_memory", 1, function(i)
    return host:set_key(prop, "a", i, capped.largest_value(-i))
  end)
  t.near(his, hers, 2)
  t.eq(capped.count_keys(server), hers + his)
end)

case("max_value, in numbers", function(stage, host, server)
  local hero, numbers = assert(host:spawn()), list(2 ^ 17, math.sin)
  refused("max_value", host:set_key(hero, "a", 0, numbers))
  while not host:set_key(hero, "a", 0, numbers) do
    for _ = 1, 1000 do
      table.remove(numbers)
    end
  end
  local count = fill(stage, "max_memory", 1, function(i)
    numbers[1] = i
    return host:set_key(hero, "a", i, numbers)
  end)
  t.eq(capped.count_keys(server), count + 1)
end)

case("max_memory, in the smallest keys", function(stage, host, server)
  local hero = assert(host:spawn())
  local count = fill(stage, "max_memory", 2000, function(i)
    return host:set_key(hero, "a", i, math.sin(i))
  end)
  t.eq(capped.count_keys(server), count)
end)

case("max_memory, in strings that all differ", function(stage, host, server)
  local hero = assert(host:spawn())
  local count = fill(stage, "max_memory", 2000, function(i)
    return host:set_key(hero, "line", i, tostring(i))
  end)
  t.eq(capped.count_keys(server), count)
end)

case("max_entities, with the longest names", function(stage, host, server)
  t.raises("255", function()
    host:spawn({ name = long_name(0) .. "x" })
  end)
  local count = fill(stage, "the scene would pass max_", 1000, function(i)
    return host:spawn({ name = long_name(i) })
  end)
  assert(count <= 100000)
  t.eq(server:stats().entities, count)
end)

case("max_tracks", function(stage, host, server)
  local pose = {}
  for i = 1, 1024 do
    pose["track" .. i] = i
  end
  local hero = assert(host:spawn())
  assert(host:set_pose(hero, 0, pose))
  stage:settle()
  refused("max_tracks", host:set_key(hero, "another", 0, 1))
  local count = fill(stage, "max_memory", 1, function(i)
    return capped.spawn_and(host, i, function(id)
      return host:set_pose(id, 0, pose)
    end)
  end)
  t.eq(capped.count_keys(server), (count + 1) * 1024)
end)

case("a rig's joints", function(stage, host, server)
  local rig, ids =
    capped.rig(4096), list(2000, function(i)
      return assert(host:spawn({ name = "extra" .. i }))
    end)
  refused("4096 joints", host:set_rig(ids[1], capped.rig(4097)))
  local count = fill(stage, "max_memory", 1, function(i)
    rig.frame_rate = i
    return host:set_rig(ids[i], rig)
  end)
  t.eq(#server:entity(ids[count]).rig.joints, 4096)
end)

case("an entity's channel tracks", function(stage, host, server)
  local hero = assert(host:spawn())
  assert(host:set_track(hero, "bones", { per_joint = true }))
  local count = fill(stage, "16384", 500, function(i)
    return host:set_key(hero, "bones", i, { [i] = { Pos = ks.vector(i, 0, 0) } })
  end)
  -- The first key is of every joint that the track has, so it is stored as a pose.
  t.eq({ count, capped.count_keys(server) }, { 16385, 16385 })
end)

case("ancestors, and a selection", function(stage, host)
  local ids = {}
  local count = fill(stage, "1024 ancestors", 100, function(i)
    local id, message, code = host:spawn({ name = "link" .. i, parent = ids[i - 1] })
    ids[i] = id
    return id, message, code
  end)
  -- The last one's parent has that many.
  t.eq(count, 1026)
  table.remove(ids)
  refused("1024 entities", host:select(ids))
  table.remove(ids)
  assert(host:select(ids))
end)

case("grants, on as many entities as fit", function(stage, host)
  local hero, tracks = assert(host:spawn()), list(257, tostring)
  refused("256 tracks", host:grant(hero, "bo", { record = true, tracks = tracks }))
  local count = fill(stage, "256 grants", 100, function(i)
    return host:grant(hero, "player" .. i, { play = true })
  end)
  t.eq(count, 256)

  local ada = stage:player("ada")
  local rights = { record = true, tracks = list(200, long_name) }
  local first = assert(ada:spawn())
  assert(ada:grant(first, "bo", rights))
  refused("too many tracks", ada:grant(first, "cy", rights))
  fill(stage, "player_share", 20, function(i)
    return capped.spawn_and(ada, i, function(id)
      return ada:grant(id, "bo", rights)
    end)
  end)
end)

case("grants by the host, who has no share", function(stage, host)
  local rights = { record = true, tracks = list(200, long_name) }
  fill(stage, "max_memory", 20, function(i)
    return capped.spawn_and(host, i, function(id)
      return host:grant(id, "bo", rights)
    end)
  end)
end)

case("grants that come with each spawn", function(stage, host)
  assert(host:set_defaults({ rights = { record = true, tracks = list(200, long_name) } }))
  fill(stage, "max_memory", 20, function(i)
    return host:spawn({ name = "extra" .. i })
  end)
end)

case("rooms, on as many entities as fit", function(stage, host, server)
  local rooms = list(256, long_name)
  refused("256 rooms", server:set_rooms(assert(host:spawn()), list(257, long_name)))
  stage:player("late")
  assert(server:set_player_rooms("late", rooms))
  fill(stage, "max_memory", 20, function(i)
    return capped.spawn_and(host, i, function(id)
      return server:set_rooms(id, rooms)
    end)
  end)
end)

case("undo_steps and undo_memory, for max_players", function(stage, _, server)
  local ada, hero = stage:cast()
  t.ramp(ada, hero, "a", 300)
  t.eq((ada:history()), 256)
  for i = 1, 100 do
    assert(ada:set_key(hero, "b", 0, capped.largest_value(i)))
    stage:step()
  end
  assert(ada:history() <= 64)
  assert(ada:undo())
  assert(server:get_key(hero, "b", 0) == capped.largest_value(99))

  -- Each player's history holds what they have deleted.
  stage:player("late")
  for i = 3, 256 do
    local player = stage:player("player" .. i)
    local prop = capped.done_or_refused("max_memory", player:spawn({ props = capped.largest_value(i) }))
    assert(not prop or player:despawn(prop))
    stage:step()
  end
  refused("max_players", server:add_player("another"))
end)

case("long edits by many players at once", function(stage, _, server)
  local players = list(12, function(i)
    local player = stage:player("player" .. i)
    local hero = assert(player:spawn({ name = "hero" .. i }))
    t.ramp(player, hero, "a", 2048)
    return { player = player, hero = hero }
  end)
  local refusals, keys = t.record(server, "refused"), 2048
  while #refusals == 0 do
    for _, each in ipairs(players) do
      assert(each.player:copy_keys(each.hero, {}, { by = keys }))
    end
    stage:settle()
    keys = keys * 2
  end
  for _, refusal in ipairs(refusals) do
    refused("max_memory", nil, refusal.message, refusal.code)
  end
  t.eq(capped.count_keys(server), #players * keys - #refusals * keys / 2)
end)

case("hooks that edit, as deep as they go", function(stage, _, server)
  local ada, hero = stage:cast()
  local depth, refusal = 0, nil
  server:hook("can_keyframe", function()
    depth = depth + 1
    local made, message, code = ada:set_key(hero, "track" .. depth, 0, capped.largest_value(depth))
    refusal = refusal or (not made and { message = message, code = code }) or nil
    return false
  end)
  t.refused("denied", ada:set_key(hero, "a", 0, 1))
  t.eq(depth, 16)
  t.contains(refusal.message, "16")
end)
