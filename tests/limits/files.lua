-- The limits on saves, the history, imports and exports.

local capped = require("capped")
local harness = require("harness")
local t = require("t")
local ks = t.ks

local case, fill, list, refused = capped.case, capped.fill, capped.list, capped.refused

local MIB = 2 ^ 20

-- Keys that compress poorly, until there is no room. Gives their entity.
local function fill_with_poses(stage, host)
  local hero = assert(host:spawn({ name = "hero" }))
  assert(host:set_rig(hero, capped.rig(50)))
  fill(stage, "max_memory", 50, function(frame)
    local poses = {}
    for i = 1, 50 do
      local x = frame * 50 + i
      poses["j" .. i] = { position = ks.vector(math.sin(x), 1, 0), rotation = ks.angle(0, x % 7, 0) }
    end
    return host:set_joints(hero, frame, poses)
  end)
  return hero
end

-- Keys the same frames again, with `count` MiB that no earlier `round` had.
local function rewrite(stage, player, hero, round, count)
  for frame = 1, count do
    assert(player:set_key(hero, "a", frame, capped.largest_value(round * count + frame)))
    stage:step()
  end
end

case("player_quota", function(stage)
  local ada, hero = stage:cast()
  rewrite(stage, ada, hero, 1, 15)
  for i = 1, 17 do
    assert(stage:await(ada, "save", "take" .. i, {}))
  end
  t.contains(t.refused("quota", stage:await(ada, "save", "more", {})), "quota of " .. 256 * MIB)
  t.eq(#assert(stage:await(ada, "list_saves", "")), 17)
end)

case("history_quota", function(stage, host, server)
  local hero, rounds, last = assert(host:spawn()), 0, nil
  local warning = capped.expect_error(stage, function(errors)
    while not errors[1] do
      rounds = rounds + 1
      rewrite(stage, host, hero, rounds, 16)
      last = assert(stage:await(host, "mark_version", "round " .. rounds)).version
    end
    -- This waits for the last mark's thinning too.
    t.eq(assert(stage:await(host, "versions", {}))[1].version, last)
  end)
  t.contains(warning.message, "history_quota")
  t.near(rounds, 1024 / 16, 3)

  -- The last save and the close make versions too, which must not push out more.
  assert(server:configure({ history_quota = math.huge }))
end)

case("the players that a save is shared with", function(stage, host)
  assert(host:spawn() and stage:await(host, "save", "film", {}))
  local function share(i)
    return stage:await(host, "share_save", "film", ("x"):rep(250) .. i, { read = true })
  end
  for i = 1, 256 do
    assert(share(i))
  end
  refused("256 players", share(257))
end)

case("a reduction of a full scene", function(stage, host, server)
  local hero, refusals = fill_with_poses(stage, host), t.record(server, "refused")
  local before = server:digest()
  assert(host:reduce(hero, {}, { error = 2 }))
  stage:settle()
  if refusals[1] then
    refused("", nil, refusals[1].message, refusals[1].code)
  end
  t.eq(server:digest() == before, refusals[1] ~= nil)
end)

case("a player's calls on files, on a full scene", function(stage, host)
  fill_with_poses(stage, host)
  local ada, ended = stage:player("ada", { role = "superadmin" }), 0
  for _ = 1, 8 do
    assert(ada:export({}, function(...)
      capped.done_or_refused("memory", ...)
      ended = ended + 1
    end))
  end
  t.contains(t.refused("busy", ada:export({})), "8 saves")
  stage:wait(function()
    return ended == 8
  end)
end)

case("a full scene in every format", function(stage, host)
  fill_with_poses(stage, host)
  for _, format in ipairs({ "smh", "glb", "gltf", "bvh" }) do
    harness.show(format .. "\n")
    capped.done_or_refused("memory", stage:await(host, "save", "take", { format = format }))
  end
end)

case("max_entities in every format", function(stage, host)
  fill(stage, "the scene would pass max_", 1000, function(i)
    return capped.spawn_and(host, i, function(id)
      return host:set_key(id, "position", 0, ks.vector(i, 0, 0))
    end)
  end)
  for _, format in ipairs({ "smh", "glb", "gltf" }) do
    harness.show(format .. "\n")
    capped.done_or_refused("memory", stage:await(host, "save", "take", { format = format }))
  end
end)

case("the poses of a BVH export", function(stage, host)
  local hero = assert(host:spawn())
  assert(host:set_rig(hero, capped.rig(64)))
  local function save(frames)
    for _, frame in ipairs({ 0, frames - 1 }) do
      assert(host:set_joints(hero, frame, { j1 = { position = ks.vector(frame, 0, 0) } }))
    end
    return stage:await(host, "save", "take", { format = "bvh" })
  end
  capped.done_or_refused("memory", save(2 ^ 21 / 64))
  refused("lines of motion", save(2 ^ 22 / 64))
end)

-- Eased curves are all sampled on every keyed frame, so 8,192 keys on 2,048 joints bake to 2^24.
case("the keys of a glTF export", function(stage, host)
  local hero = assert(host:spawn())
  assert(host:set_rig(hero, capped.rig(2048)))
  local function save(first, last)
    for frame = first, last do
      local pose = { ["j" .. frame % 2048 + 1] = { position = ks.vector(frame % 3 * 1e-9, 0, 0) } }
      assert(host:set_joints(hero, frame, pose, { ease_in = 1, ease_out = 1 }))
    end
    return stage:await(host, "save", "take", { format = "glb" })
  end
  capped.done_or_refused("memory", save(1, 8192))
  refused("glTF file", save(8193, 8200))
end)

local function bvh(joints, frames)
  local parts = list(joints, function(i)
    return ("ROOT j%d { OFFSET 0 0 0 CHANNELS 1 Zrotation }\n"):format(i):gsub(" ([{}OC])", "\n%1")
  end)
  local header = ("HIERARCHY\n%sMOTION\nFrames: %d\nFrame Time: 0.04\n"):format(table.concat(parts), frames)
  return header .. (("1 "):rep(joints) .. "\n"):rep(frames)
end

-- Imports files of twice the size each time, in place of the last, until one is refused for want of memory.
local function import_ever_more(stage, host, size, make)
  assert(stage:await(host, "import", make(size), {}))
  repeat
    assert(host:undo())
    stage:settle()
    size = size * 2
  until not capped.done_or_refused("max_memory", stage:await(host, "import", make(size), {}))
  assert(host:redo())
end

case("a BVH import", function(stage, host)
  refused("4096 joints", stage:await(host, "import", bvh(4097, 1), {}))
  import_ever_more(stage, host, 64, function(frames)
    return bvh(4096, frames)
  end)
end)

case("an SMH import", function(stage, host)
  local bones = "[" .. ("1,"):rep(999) .. "1]"
  import_ever_more(stage, host, 256, function(frames)
    local records = list(frames, function(i)
      return ('{"Position":%d,"EntityData":{"bones":%s}}'):format(i, bones)
    end)
    return '{"Map":"","Entities":[{"Model":"m","Frames":[' .. table.concat(records, ",") .. "]}]}"
  end)
end)

-- Channels may share their keys, so a small file can hold a great many.
case("a glTF import", function(stage, host)
  local hero = assert(host:spawn())
  for frame = 0, 999 do
    assert(host:set_key(hero, "position", frame, ks.vector(math.sin(frame), 0, 0)))
  end
  local file = assert(stage:await(host, "export", { format = "gltf" }))
  import_ever_more(stage, host, 256, function(count)
    local nodes = list(count, function(i)
      return ('{"name":"n%d"}'):format(i)
    end)
    local channels = list(count, function(i)
      return ('{"sampler":0,"target":{"node":%d,"path":"translation"}}'):format(i - 1)
    end)
    local wider = file:gsub('"scenes?": %b[]', '"scenes": [{}]'):gsub('"scene": 0,', "")
    wider = wider:gsub('"nodes": %b[]', '"nodes": [' .. table.concat(nodes, ",") .. "]")
    return (wider:gsub('"channels": %b[]', '"channels": [' .. table.concat(channels, ",") .. "]"))
  end)
end)

case("files that are larger than max_memory", function(stage, host)
  assert(host:spawn())
  for _, name in ipairs({ "huge.dat", "huge.txt", "huge.glb", "huge.bvh" }) do
    capped.make_file(stage.options.dir .. "/" .. name, 2 ^ 33)
    refused("max_memory", stage:await(host, "load", name, {}))
    assert(harness.remove(stage.options.dir .. "/" .. name))
  end
end)
