-- The limits on what waits for a link or crosses it.

local capped = require("capped")
local harness = require("harness")
local t = require("t")

local case, fill, refused = capped.case, capped.fill, capped.refused

local MIB = 2 ^ 20

-- Gives Bo's client, and an entity of his.
local function join_with_hero(stage)
  local bo = capped.join(stage, "bo")
  local hero = bo:run(function(_, player)
    return (assert(player:spawn()))
  end)
  stage:settle()
  return bo, hero
end

case("max_edit", function(stage, _, server)
  local bo, hero = join_with_hero(stage)
  local function set_pose(tracks)
    return bo:run(function(_, player)
      local pose = {}
      for i = 1, tracks do
        pose["track" .. i] = capped.largest_value(i)
      end
      return player:set_pose(hero, 0, pose)
    end)
  end
  refused("max_edit", set_pose(17))
  assert(set_pose(16))
  stage:converge()
  t.eq(capped.count_keys(server), 16)
end)

case("the operations of a batch", function(stage, _, server)
  local bo, hero = join_with_hero(stage)
  local function batch(count)
    return bo:run(function(_, player)
      return player:batch(function()
        for frame = 1, count do
          player:set_key(hero, "a", frame, frame)
        end
      end)
    end)
  end
  assert(batch(2 ^ 18 + 1))
  local refusal = bo:hear(stage, "refused")
  refused("262144 operations", nil, refusal.message, refusal.code)
  assert(batch(2 ^ 18))
  stage:converge()
  t.eq(capped.count_keys(server), 2 ^ 18)
end)

case("max_pending, in small edits", function(stage, _, server)
  local bo, hero = join_with_hero(stage)
  bo:run(function(_, player)
    for frame = 1, 16384 do
      assert(player:set_key(hero, "a", frame, frame))
    end
    t.contains(t.refused("busy", player:set_key(hero, "a", 0, 0)), "max_pending")
  end)
  stage:converge()
  t.eq(capped.count_keys(server), 16384)
end)

case("max_pending, in the largest edits", function(stage, _, server)
  local bo, hero = join_with_hero(stage)
  local last = bo:run(function(_, player)
    for i = 1, math.huge do
      local edit, message = player:set_key(hero, "a", 0, capped.largest_value(i))
      if not edit then
        t.contains(message, "max_memory")
        return i - 1
      end
    end
  end)
  stage:converge()
  assert(server:get_key(hero, "a", 0) == capped.largest_value(last))
end)

local function join_sixteen(stage)
  for i = 1, 16 do
    capped.dial(stage, "player" .. i)
  end
  stage:converge()
end

case("sixteen clients that join a full scene at once", function(stage, host)
  fill(stage, "max_memory", 1, function(i)
    return capped.spawn_and(host, i, function(id)
      for frame = 1, 3 do
        host:set_key(id, "a", frame, capped.largest_value(i * 4 + frame))
      end
      return host:set_key(id, "a", 0, capped.largest_value(i * 4))
    end)
  end)
  join_sixteen(stage)
end)

case("sixteen clients that join one entity that fills the scene", function(stage, host)
  local hero = assert(host:spawn({}))
  fill(stage, "max_memory", 1, function(frame)
    return host:set_key(hero, "a", frame, capped.largest_value(frame))
  end)
  join_sixteen(stage)
end)

case("max_players, each with a client that edits", function(stage, _, server)
  -- One place is left for the client that joins at the end of each case.
  local joins = t.record(server, "joined")
  for i = 1, 255 do
    capped.dial(stage, "player" .. i)
  end
  stage:hear(joins, 255)
  for _, link in pairs(stage.links) do
    link.client:run(function(_, player)
      assert(player:set_key(assert(player:spawn()), "a", 0, player:id()))
    end)
  end
  stage:converge()
  t.eq(capped.count_keys(server), 255)
end)

case("requests_per_second", function(stage, _, server)
  local bo, hero = join_with_hero(stage)
  local began = stage.now
  bo:run(function(_, player)
    for frame = 1, 16000 do
      assert(player:set_key(hero, "a", frame, frame))
    end
  end)
  stage:converge()
  t.eq(capped.count_keys(server), 16000)
  assert(stage.now - began > 2, "the server read more than a second's burst and its rate")
end)

case("live states of max_value", function(stage, host, server)
  local ids = capped.list(5000, function(i)
    return assert(host:spawn({ name = "ball" .. i }))
  end)
  refused("max_value", host:set_state(ids[1], ("x"):rep(MIB + 1)))
  local count = fill(stage, "max_memory", 1, function(i)
    return host:set_state(ids[i], capped.largest_value(i))
  end)
  assert(server:get_state(ids[count]) == capped.largest_value(count))
end)

case("a presence of max_value for max_players", function(stage, host, server)
  assert(host:spawn())
  for i = 1, 255 do
    local value = capped.largest_value(i)
    if capped.done_or_refused("max_memory", stage:player("player" .. i):set_presence(value)) then
      assert(server:presence("player" .. i) == value)
    end
    stage:step()
  end
end)

-- Starts streams that all differ, with no tick, until the queue is full. Gives how many it took.
local function flood(stream)
  for i = 1, math.huge do
    local started, message, code = stream(capped.largest_value(i))
    if not started then
      t.contains(t.refused("busy", started, message, code), "max_memory")
      return i - 1
    end
  end
end

case("streams that wait, in both directions", function(stage, _, server)
  local bo, arrived = join_with_hero(stage), 0
  server:on("stream", function(event)
    arrived = arrived + 1
    assert(event.data == capped.largest_value(arrived))
  end)
  local up = bo:run(function(client)
    return flood(function(bytes)
      return client:stream("c", bytes)
    end)
  end)
  local deliveries = t.record(server, "delivery")
  local down = flood(function(bytes)
    return server:stream("bo", "c", bytes)
  end)
  stage:wait(function()
    return arrived == up and #deliveries == down
  end)
  for _, delivery in ipairs(deliveries) do
    assert(delivery.ok, delivery.message)
  end
end)

case("the longest stream", function(stage, _, server)
  local bo, arrived = join_with_hero(stage), nil
  server:on("stream", function(event)
    arrived = #event.data
  end)
  local prop = assert(server:player("bo"):spawn({ name = "prop" }))
  local mebibytes = fill(stage, "player_share", 1, function(i)
    return server:player("bo"):set_key(prop, "a", i, ("x"):rep(MIB - 100))
  end)
  local function send(length)
    return bo:await(stage, function(client, _, done)
      return client:stream("c", ("x"):rep(length), {}, done)
    end)
  end
  -- Under a large cap, max_stream is the nearer limit.
  local longest = math.min(mebibytes - 2, 256) * MIB
  refused("max_", send(longest + 4 * MIB))
  assert(send(longest))
  stage:settle()
  t.eq(arrived, longest)
end)

case("a file that is sent, up to player_quota", function(stage, host, server)
  local dir, files = harness.tempdir(), t.record(server, "file")
  local bo = capped.join(stage, "bo", dir)
  assert(host:spawn() and server:accept_files({ folder = "uploads" }))
  local function send(name, size)
    capped.make_file(dir .. "/" .. name, size)
    return bo:await(stage, function(client, _, done)
      return client:send_file(name, {}, done)
    end)
  end
  assert(send("fits", 255 * MIB))
  t.eq(select(2, harness.stat(stage.options.dir .. "/" .. stage:hear(files).path)), 255 * MIB)
  local failure = capped.expect_error(stage, function()
    t.refused("quota", send("more", 2 * MIB))
  end)
  t.contains(failure.message, "player_quota")
end)

case("the files that a player has sent", function(stage, host, server)
  local dir, folder = harness.tempdir(), stage.options.dir .. "/uploads"
  assert(harness.mkdir(folder) and harness.mkdir(folder .. "/bo"))
  for i = 1, 16384 do
    capped.make_file(folder .. "/bo/" .. i, 0)
  end
  local bo = capped.join(stage, "bo", dir)
  assert(host:spawn() and server:accept_files({ folder = "uploads" }))
  capped.make_file(dir .. "/more", 1)
  local failure = capped.expect_error(stage, function()
    t.refused(
      "quota",
      bo:await(stage, function(client, _, done)
        return client:send_file("more", {}, done)
      end)
    )
  end)
  t.contains(failure.message, "16384")
end)

case("a file that is sent, up to max_bytes", function(stage, host, server)
  local dir = harness.tempdir()
  assert(harness.mkdir(dir .. "/worlds"))
  capped.make_file(dir .. "/worlds/earlier", 999 * MIB)
  capped.join(stage, "bo", dir):run(function(client)
    assert(client:accept_files({ folder = "worlds" }))
  end)
  assert(host:spawn())
  local function send(name, size)
    capped.make_file(stage.options.dir .. "/" .. name, size)
    return stage:await(server, "send_file", "bo", name, {})
  end
  assert(send("fits", 24 * MIB))
  t.eq(select(2, harness.stat(dir .. "/worlds/fits")), 24 * MIB)
  local failure = capped.expect_error(stage, function()
    refused("max_bytes", send("more", 2 * MIB))
  end)
  t.contains(failure.message, "max_bytes")
end)
