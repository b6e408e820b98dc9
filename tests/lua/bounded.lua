-- Work and memory stay within their limits.

local harness = require("harness")
local new_stage = require("stage")
local t = require("t")

local MIB = 2 ^ 20

local function pose_of(tracks, prefix)
  local pose = {}
  for i = 1, tracks do
    pose[(prefix or "t") .. i] = i
  end
  return pose
end

local function spawn_props(player, count)
  local ids = {}
  for i = 1, count do
    ids[i] = assert(player:spawn({ name = "prop" .. i, props = i }))
  end
  return ids
end

-- The bytes that Lua holds and cannot collect.
local function live_bytes()
  collectgarbage()
  collectgarbage()
  return collectgarbage("count") * 1024
end

t.case("a track past max_tracks is refused", function()
  local ada, hero = new_stage({ max_tracks = 1 }):cast()
  assert(ada:set_key(hero, "a", 0, 1))
  t.contains(t.refused("limit", ada:set_key(hero, "b", 0, 1)), "max_tracks")
end)

t.case("a track past max_tracks is refused even if the entity gets smaller", function()
  local ada, hero = new_stage({ max_tracks = 2 }):cast()
  assert(ada:set_pose(hero, 0, { a = ("x"):rep(10000), b = 1 }))
  t.contains(t.refused("limit", ada:set_pose(hero, 0, { a = 1, c = 1 })), "max_tracks")
end)

t.case("a client refuses a pose past max_tracks in the call", function()
  local stage = new_stage()
  local client, bo = stage:join("bo")
  local hero = assert(bo:spawn({}))
  stage:settle()
  t.contains(t.refused("limit", bo:set_pose(hero, 0, pose_of(1025))), "max_tracks")
  t.eq(client:stats().pending_edits, 0)
  assert(bo:set_pose(hero, 0, pose_of(1024)))
  stage:converge()
  t.eq(#stage.server:keys(hero), 1024)
end)

t.case("a client does not show poses that together pass max_tracks", function()
  local stage = new_stage()
  local client, bo = stage:join("bo")
  local hero, refused = assert(bo:spawn({})), t.record(client, "refused")
  assert(bo:set_pose(hero, 0, pose_of(1000, "a")))
  assert(bo:set_pose(hero, 0, pose_of(1000, "b")))
  t.eq(#client:keys(hero), 1000)
  t.contains(stage:hear(refused).message, "max_tracks")
end)

t.case("a wide pose and its undo name their tracks in order", function()
  local stage = new_stage()
  local ada, hero, server = stage:cast()
  local client, names = stage:join("bo"), {}
  for name in pairs(pose_of(500)) do
    names[#names + 1] = name
  end
  table.sort(names)
  local here, there = t.record(server, "keys"), t.record(client, "keys")
  assert(ada:set_pose(hero, 0, pose_of(500)))
  stage:converge()
  assert(ada:undo())
  stage:converge()
  t.eq({ t.pluck(here, "tracks"), t.pluck(there, "tracks") }, { { names, names }, { names, names } })
end)

local LONG_BATCHES = {
  despawns = function(player, ids)
    for _, id in ipairs(ids) do
      player:despawn(id)
    end
  end,
  renames = function(player, ids)
    for _, id in ipairs(ids) do
      player:rename(id, "renamed" .. id)
    end
  end,
  ["keys on one entity"] = function(player, ids)
    t.ramp(player, ids[1], "x", 3000)
  end,
}

for what, fill in pairs(LONG_BATCHES) do
  for _, side in ipairs({ "server", "client" }) do
    t.case(("a long batch of %s on a %s lands after the call, and whole"):format(what, side), function()
      local stage = new_stage()
      local session, player = stage:join("bo")
      local ids = spawn_props(stage.server:player("bo"), 1200)
      if side == "server" then
        session, player = stage.server, stage.server:player("bo")
      end
      stage:converge()
      local before, accepted = session:digest(), t.record(session, "accepted")
      local edit = assert(player:batch(function()
        fill(player, ids)
      end))
      t.eq(session:digest(), before)
      local landed = stage:wait(function()
        return stage.server:digest() ~= before and stage.server:digest()
      end)
      t.eq(stage:hear(accepted).edit, edit)
      t.eq(session:digest(), landed)
      assert(player:undo())
      stage:converge()
      t.eq(session:digest(), before)
    end)
  end
end

t.case("a client's edit follows its long batch onto an entity that it cannot see yet", function()
  local stage = new_stage()
  local _, bo = stage:join("bo")
  local hero
  assert(bo:batch(function()
    hero = bo:spawn({})
    t.ramp(bo, hero, "x", 3000)
  end))
  assert(bo:set_key(hero, "x", 1, "last"))
  stage:converge()
  t.eq({ stage.server:get_key(hero, "x", 1), (stage.server:get_key(hero, "x", 3000)) }, { "last", 3000 })
end)

t.case("a client's long batch is encoded after the call, where max_edit refuses it alone", function()
  local stage = new_stage({ max_edit = 65536 })
  local client, bo = stage:join("bo")
  local hero, refused = assert(bo:spawn({})), t.record(client, "refused")
  local edit = assert(bo:batch(function()
    t.ramp(bo, hero, "x", 10000)
  end))
  assert(bo:set_key(hero, "y", 0, "later"))
  local refusal = stage:hear(refused)
  t.eq(refusal.edit, edit)
  t.contains(refusal.message, "max_edit")
  stage:converge()
  t.eq(t.pluck(stage.server:keys(hero), "track"), { "y" })
end)

t.case("a client's close takes its long batch along", function()
  local stage = new_stage()
  local client, bo = stage:join("bo")
  local ids = spawn_props(stage.server:player("bo"), 1200)
  stage:converge()
  assert(bo:batch(function()
    LONG_BATCHES.despawns(bo, ids)
  end))
  client:close()
  stage:wait(function()
    return stage.server:stats().entities == 0
  end)
end)

-- A call that reads a string in place has to keep it from the collector, and a call that copies it does not.
local function assert_reads_in_place(stage, start, text)
  local before, outcome = live_bytes(), nil
  assert(start(text(), function(...)
    outcome = { ... }
  end))
  assert(live_bytes() > before + 0.9 * MIB, "the string was copied")
  local result = stage:wait(function()
    return outcome
  end)
  assert(result[1], result[2])
  stage:wait(function()
    return live_bytes() < before + 0.5 * MIB
  end)
  return result[1]
end

t.case("a stream reads its string in place, and then lets it go", function()
  local stage, noise = new_stage(), t.noise(1024)
  local client, arrived = stage:join("bo"), 0
  local function text()
    return noise:rep(1024)
  end
  for _, session in ipairs({ client, stage.server }) do
    session:on("stream", function(event)
      arrived = arrived + (event.data == text() and 1 or 0)
    end)
  end
  assert_reads_in_place(stage, function(bytes, done)
    return stage.server:stream("bo", "map", bytes, {}, done)
  end, text)
  assert_reads_in_place(stage, function(bytes, done)
    return client:stream("map", bytes, {}, done)
  end, text)
  stage:settle()
  t.eq(arrived, 2)
end)

local function padded_smh_file()
  return harness.read("tests/fixtures/smh/v4.txt") .. (" "):rep(MIB)
end

t.case("an import reads its string in place, and then lets it go", function()
  local stage = new_stage()
  local _, bo = stage:join("bo")
  for _, player in ipairs({ stage.server:host(), bo }) do
    local loaded = assert_reads_in_place(stage, function(bytes, done)
      return player:import(bytes, {}, done)
    end, padded_smh_file)
    assert(next(loaded.entities))
  end
end)

t.case("a session that is collected lets go of the strings that it was reading", function()
  local before = live_bytes()
  for _ = 1, 4 do
    assert(t.ks.server({}):host():import(padded_smh_file(), {}))
    collectgarbage()
  end
  collectgarbage()
  assert(live_bytes() < before + 0.5 * MIB)
end)

t.case("a large table for done is built over several ticks", function()
  local stage = new_stage({ dir = harness.tempdir(), exit_saves = false })
  local server, host, count = stage.server, stage.server:host(), 2500
  spawn_props(host, count)
  assert(stage:await(host, "save", "props", {}))
  assert(server:configure({ tick_budget = 1e-9 }))

  -- Gives the result, and the ticks from the end of the work to its delivery.
  local function deliver(start)
    local result, ticks = nil, 0
    assert(start(function(answer)
      result = assert(answer)
    end))
    stage:wait(function()
      ticks = ticks + (server:stats().pending_tasks == 0 and 1 or 0)
      return result
    end)
    return result, ticks
  end

  local info, info_ticks = deliver(function(done)
    return host:save_info("props", done)
  end)
  local loaded, load_ticks = deliver(function(done)
    return host:load("props", {}, done)
  end)
  assert(info_ticks > 3 and load_ticks > 3, ("%d and %d ticks"):format(info_ticks, load_ticks))
  t.eq({ #info.entities, loaded.warnings }, { count, {} })
  for _, entity in ipairs(info.entities) do
    t.eq(server:entity(loaded.entities[entity.name]).props, assert(entity.props))
  end
end)

t.case("a table that is half built at the close is still delivered whole", function()
  local stage = new_stage({ dir = harness.tempdir(), exit_saves = false })
  local server, host, info = stage.server, stage.server:host(), nil
  spawn_props(host, 1000)
  assert(stage:await(host, "save", "props", {}))
  assert(server:configure({ tick_budget = 1e-9 }))
  assert(host:save_info("props", function(answer)
    info = answer
  end))
  stage:wait(function()
    return server:stats().pending_tasks == 0
  end)
  stage:step()
  t.eq(info, nil)
  assert(server:close())
  stage:step()
  t.eq(#info.entities, 1000)
end)

t.case("a client's pending edits stay within max_memory", function()
  local stage = new_stage()
  local client, bo = stage:join("bo", { max_memory = MIB })
  local hero = assert(bo:spawn({}))
  stage:settle()
  local function set_key(i)
    return bo:set_key(hero, "a", 0, i .. ("x"):rep(MIB / 4))
  end
  for _ = 1, 2 do
    for i = 1, 4 do
      assert(set_key(i))
    end
    t.contains(t.refused("busy", set_key(5)), "max_memory")
    assert(client:stats().memory > MIB)
    stage:converge()
  end
end)

t.case("live states stay within max_memory", function()
  local stage = new_stage({ max_memory = MIB })
  local errors = stage:expect_errors()
  local server, host, large = stage.server, stage.server:host(), ("x"):rep(400000)
  local ids = spawn_props(host, 3)
  assert(host:set_state(ids[1], large) and server:correct_state(ids[2], large))
  t.contains(t.refused("limit", host:set_state(ids[3], large)), "max_memory")
  t.contains(t.refused("limit", server:correct_state(ids[3], large)), "max_memory")
  t.contains(t.refused("limit", host:set_presence(large)), "max_memory")
  assert(host:set_state(ids[1], ("y"):rep(#large)))

  local _, bo = stage:join("bo")
  assert(server:set_authority(ids[3], "bo"))
  stage:settle()
  for _, letter in ipairs({ "a", "b" }) do
    assert(bo:set_state(ids[3], letter .. large))
    stage:settle()
  end
  t.eq(server:get_state(ids[3]), nil)
  t.eq({ #errors, errors[1].code, errors[1].player }, { 1, "limit", "bo" })
  t.contains(errors[1].message, "the state of entity " .. ids[3] .. " was dropped")

  assert(host:despawn(ids[1]))
  stage:settle()
  assert(host:set_presence(large))
  stage:leap(10)
  local late = assert(host:spawn({ state = large }))
  stage:settle()
  t.eq({ #errors, server:get_state(late) }, { 2 })
  t.contains(errors[2].message, "max_memory")
end)

t.case("among full live states a client's presence arrives, and its release's state is reported", function()
  local stage = new_stage({ max_memory = MIB })
  local server, errors, large = stage.server, stage:expect_errors(), ("x"):rep(400000)
  local ids = spawn_props(server:host(), 3)
  assert(server:host():set_state(ids[1], large) and server:host():set_state(ids[2], large))
  local client, bo = stage:join("bo")
  assert(server:set_authority(ids[3], "bo"))
  stage:settle()
  assert(bo:set_state(ids[3], large) and bo:release_authority(ids[3]))
  stage:settle()
  t.eq({ #errors, server:get_state(ids[3]), (client:get_state(ids[3])) }, { 1 })

  assert(bo:set_presence(large))
  stage:settle()
  assert(server:presence("bo") == large)
end)

t.case("a state that a hook puts in another's place must fit too", function()
  local stage = new_stage({ max_memory = MIB })
  local server, ada, large = stage.server, stage:player("ada"), ("x"):rep(400000)
  local ids = spawn_props(ada, 3)
  assert(ada:set_state(ids[1], large) and ada:set_state(ids[2], large))
  server:hook("validate_state", function(question)
    return true, question.state == "small" and large or "small"
  end)
  t.contains(t.refused("limit", ada:set_state(ids[3], "small")), "max_memory")
  assert(ada:set_state(ids[3], large))
  t.eq(server:get_state(ids[3]), "small")
end)

t.case("grants and rooms stay within max_memory", function()
  local server, names = new_stage({ max_memory = 100000 }).server, {}
  local host = server:host()
  for i = 1, 200 do
    names[i] = i .. ("x"):rep(250)
  end
  local ids, rights = spawn_props(host, 2), { record = true, tracks = names }
  assert(server:set_rooms(ids[1], names))
  t.contains(t.refused("limit", server:set_rooms(ids[2], names)), "max_memory")
  t.contains(t.refused("limit", host:grant(ids[2], "bo", rights)), "max_memory")
  assert(host:set_defaults({ rights = rights }))
  t.contains(t.refused("limit", host:spawn({})), "max_memory")
  assert(server:set_rooms(ids[1], {}))
  assert(host:grant(ids[2], "bo", rights))
end)

t.case("a join carries an entity that is larger than a player's share", function()
  local stage = new_stage({ max_memory = MIB / 4 })
  local host = stage.server:host()
  assert(host:set_key(assert(host:spawn({})), "a", 0, t.noise(170000)))
  stage:join("bo")
  stage:converge()
end)

t.case("edits and streams go on while clients are sent a large entity", function()
  local stage = new_stage({ max_memory = 2 * MIB, bytes_per_second = 2e5 })
  local server, host, noise = stage.server, stage.server:host(), t.noise(700000)
  local hero = assert(host:spawn({}))
  assert(host:set_key(hero, "a", 0, noise) and host:set_key(hero, "a", 1, "b" .. noise))
  stage:dial("bo")
  stage:dial("cy")
  stage:wait(function()
    return server:stats().bytes_queued > 2 * MIB
  end)
  stage:step()
  assert(server:stats().memory < 2 * MIB)
  assert(host:set_key(hero, "b", 0, 1))
  assert(server:stream("bo", "chat", "hello"))
  stage:converge()
end)

t.case("clients that join together share max_memory", function()
  local stage = new_stage({ max_memory = 9 * MIB, bytes_per_second = 1e5 })
  local server, host, noise = stage.server, stage.server:host(), t.noise(730000)
  for place, id in ipairs(spawn_props(host, 12)) do
    assert(host:set_key(id, "a", 0, place .. noise))
  end
  stage:player("ada")
  stage:dial("bo")
  stage:dial("cy")
  -- A third of the memory holds one bundle of three entities, so the next waits until that has arrived.
  local bundles = 2 * 3 * #noise
  stage:wait(function()
    return server:stats().bytes_queued > 0.9 * bundles
  end)
  local sent = server:stats().bytes_sent
  stage:wait(function()
    assert(server:stats().bytes_queued < 1.1 * bundles)
    return server:stats().bytes_sent > sent + MIB
  end)
end)
