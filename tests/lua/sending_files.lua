-- Files from one session's disk to another's.

local harness = require("harness")
local lite = require("keystage.lite")
local new_stage = require("stage")
local t = require("t")

local WORLD = t.noise(900000)

-- A server that has `world.sav`.
local function hosting(options)
  options = options or {}
  options.dir = harness.tempdir()
  assert(harness.write(options.dir .. "/world.sav", WORLD))
  local stage = new_stage(options)
  return stage, stage.server, options.dir
end

-- A client that takes files into `worlds`, with its `dir` and its link.
local function guest(stage, id, dir)
  dir = dir or harness.tempdir()
  local client, link = stage:dial(id, { dir = dir })
  assert(client:accept_files({ folder = "worlds", max_bytes = 4e6 }))
  return client, dir, link
end

-- Starts a call, and gives a list that gets the arguments of its `done`, and its number.
local function begin(session, ...)
  local arguments, outcomes = { ... }, {}
  arguments[#arguments + 1] = function(...)
    outcomes[1] = { ... }
  end
  return outcomes, assert(session:send_file((table.unpack or unpack)(arguments)))
end

local function wait_for_bytes(stage, link, count)
  stage:wait(function()
    return link.down.bytes > count
  end)
end

t.case("a file arrives whole, and then only what has changed", function()
  local stage, server, dir = hosting()
  local client, own, link = guest(stage, "bo")
  local files, progress = t.record(client, "file"), t.record(client, "progress")
  local sent = t.record(server, "progress")
  t.eq(
    stage:await(server, "send_file", "bo", "world.sav", {}),
    { bytes = #WORLD, spared = 0, failed = {}, targets = { bo = { ok = true, spared = 0 } } }
  )
  t.eq(files, { { event = "file", path = "worlds/world.sav", bytes = #WORLD } })
  assert(harness.read(own .. "/worlds/world.sav") == WORLD)

  local changed, before = WORLD:sub(1, 400000) .. "a castle" .. WORLD:sub(400001), link.down.bytes
  assert(harness.write(dir .. "/world.sav", changed))
  local outcomes, request = begin(server, "bo", "world.sav", {})
  local spared = stage:hear(outcomes)[1].spared
  assert(spared > #changed - 10000 and link.down.bytes - before < 30000)
  assert(harness.read(own .. "/worlds/world.sav") == changed)
  local report = { event = "progress", what = "file", done = #changed, total = #changed, spared = spared }
  report.path = "worlds/world.sav"
  t.eq(progress[#progress], report)
  report.path, report.request, report.player = "world.sav", request, "bo"
  t.eq(sent[#sent], report)
end)

t.case("a file is compressed, and may be longer than a stream", function()
  local stage, server, dir = hosting({ max_stream = 200000 })
  local _, own, link = guest(stage, "bo")
  local text = ("the same line again\n"):rep(50000)
  assert(harness.write(dir .. "/Notes.txt", text))
  assert(stage:await(server, "send_file", "bo", "Notes.txt", { save_as = "Old/Notes.md" }))
  assert(harness.read(own .. "/worlds/Old/Notes.md") == text and link.down.bytes < 20000)
end)

t.case("each player's uploads have a folder of their own", function()
  local stage, server, dir = hosting()
  assert(server:accept_files({ folder = "uploads" }))
  local files = t.record(server, "file")
  for place, id in ipairs({ "bo", "STEAM_0:1:2" }) do
    local client, own = guest(stage, id)
    assert(harness.write(own .. "/build.bin", id))
    t.eq(stage:await(client, "send_file", "build.bin", nil).bytes, #id)
    t.eq({ files[place].from, harness.read(dir .. "/" .. files[place].path) }, { id, id })
  end
  t.eq(files[1], { event = "file", from = "bo", path = "uploads/bo/build.bin", bytes = 2 })
  t.refused("denied", stage:await(server:player("bo"), "list_saves", "uploads"))
end)

t.case("the result and the events name who failed, and why", function()
  local stage, server = hosting()
  local errors, deliveries = stage:expect_errors(), t.record(server, "delivery")
  guest(stage, "bo")
  local _, _, link = guest(stage, "leaver")
  assert(guest(stage, "small"):accept_files({ folder = "worlds", max_bytes = #WORLD - 1 }))
  stage:join("unwilling", { dir = harness.tempdir() })
  stage:join("lite", {}, lite.client)
  local outcomes, request = begin(server, { "bo", "leaver", "small", "unwilling", "lite" }, "world.sav", {})
  wait_for_bytes(stage, link, 100000)
  link.client:close()
  local result, codes = stage:hear(outcomes)[1], {}
  for _, event in ipairs(deliveries) do
    local target = result.targets[event.player]
    t.eq(
      { event.request, event.ok, event.code, event.message },
      { request, target.ok, target.code, target.message }
    )
    codes[event.player] = event.code or "ok"
  end
  t.eq(codes, { bo = "ok", leaver = "disconnected", small = "limit", unwilling = "denied", lite = "denied" })
  table.sort(result.failed)
  t.eq(result.failed, { "leaver", "lite", "small", "unwilling" })
  t.contains(result.targets.small.message, "max_bytes")
  t.eq(t.pluck(errors, "code"), { "limit" })

  local message = t.refused("denied", stage:await(server, "send_file", { "unwilling" }, "world.sav", {}))
  t.eq(message, "unwilling: the receiver does not accept files")
  -- With no `done`, even one failure among several is an event.
  assert(server:send_file({ "bo", "unwilling" }, "world.sav"))
  t.eq({ stage:hear(errors, 2).player, errors[2].code }, { "unwilling", "denied" })
end)

t.case("a new client resumes from what the last one had", function()
  local stage, server = hosting()
  local client, own, link = guest(stage, "bo")
  local outcomes = begin(server, "bo", "world.sav", {})
  local progress = t.record(client, "progress")
  stage:wait(function()
    return progress[1] and progress[#progress].what == "file" and progress[#progress].done > 700000
  end)
  -- The server hears no goodbye, as after a kill.
  link.filter = function() end
  client:close()
  t.eq(harness.stat(own .. "/worlds/world.sav"), nil)
  guest(stage, "bo", own)
  assert(stage:hear(outcomes)[1].spared > 100000)
  assert(harness.read(own .. "/worlds/world.sav") == WORLD)
end)

t.case("either end stops a file, and nothing of it is left", function()
  for _, stopper in ipairs({ "sender", "receiver" }) do
    local stage, server = hosting()
    stage:expect_errors()
    local client, own, link = guest(stage, "bo")
    local outcomes, request = begin(server, "bo", "world.sav", {})
    wait_for_bytes(stage, link, 200000)
    assert(stopper == "sender" and server:cancel(request) or client:refuse_files())
    t.eq(stage:hear(outcomes)[3], "cancelled")
    t.refused("not_found", server:cancel(request))
    stage:settle()
    local parts = own .. "/.keystage/incoming/"
    t.eq(harness.list(parts .. harness.list(parts)[1]), { "lock" })
    t.eq(harness.stat(own .. "/worlds/world.sav"), nil)
  end
end)

t.case("a file that changes while it is sent fails", function()
  local stage, server, dir = hosting()
  local errors, _, own, link = stage:expect_errors(), guest(stage, "bo")
  local outcomes = begin(server, "bo", "world.sav", {})
  wait_for_bytes(stage, link, 50000)
  assert(harness.write(dir .. "/world.sav", t.noise(#WORLD, 2)))
  t.eq(stage:hear(outcomes), { nil, "bo: world.sav changed while it was being sent", "conflict" })
  t.eq({ stage:hear(errors).code, (harness.stat(own .. "/worlds/world.sav")) }, { "conflict" })
end)

t.case("a change is noticed even after all of the file has been read", function()
  local stage, server, dir = hosting()
  local _, _, own, link = stage:expect_errors(), guest(stage, "bo")
  local function send_and_change(bytes, is_due)
    local outcomes = begin(server, "bo", "small", {})
    stage:wait(is_due)
    assert(harness.write(dir .. "/small", bytes))
    link.frozen = false
    t.eq(stage:hear(outcomes)[3], "conflict")
  end
  local small = WORLD:sub(1, 100000)
  assert(harness.write(dir .. "/small", small))
  send_and_change(small .. "1", function()
    return link.down.bytes > 20000
  end)
  t.eq(harness.stat(own .. "/worlds/small"), nil)
  assert(stage:await(server, "send_file", "bo", "small", {}).spared > 90000)

  -- Nothing is read for a peer that has the version which was offered.
  stage:settle()
  link.frozen = true
  send_and_change(small .. "22", function()
    return server:stats().bytes_queued > 0
  end)
end)

t.case("a file arrives though the game changes or deletes its earlier copy meanwhile", function()
  for _, copy in ipairs({ false, "", WORLD:sub(1, 800000) .. t.noise(100000, 2) }) do
    local stage, server, dir = hosting()
    local client, own, link = guest(stage, "bo")
    local path, files = own .. "/worlds/world.sav", t.record(client, "file")
    assert(harness.mkdir(own .. "/worlds") and harness.write(path, WORLD))
    local new = t.noise(300000, 3) .. WORLD
    assert(harness.write(dir .. "/world.sav", new))
    local outcomes = begin(server, "bo", "world.sav", {})
    wait_for_bytes(stage, link, 50000)
    assert(copy and harness.write(path, copy) or harness.remove(path))
    assert(stage:hear(outcomes)[1], outcomes[1][2])
    assert(harness.read(path) == new and #files == 1)
    assert(link.down.bytes < (copy and #copy > 0 and 500000 or #new + 100000))
  end
end)

t.case("one player cannot take the room for everyone's uploads", function()
  local stage, server = hosting({ player_quota = 5000 })
  local errors = stage:expect_errors()
  assert(server:accept_files({ folder = "uploads", max_bytes = 10000 }))
  local function upload(id, size)
    local client, own = guest(stage, id)
    assert(harness.write(own .. "/build", WORLD:sub(1, size)))
    return stage:await(client, "send_file", "build", nil)
  end
  t.contains(t.refused("quota", upload("bo", 10000)), "player_quota")
  t.eq({ upload("cy", 5000).bytes, errors[1].player, errors[1].code }, { 5000, "bo", "quota" })
end)

t.case("a close ends the files that are on their way", function()
  local stage, server = hosting()
  stage:player("bo")
  local outcomes = begin(server, "bo", "world.sav", {})
  assert(server:close())
  t.eq(stage:hear(outcomes)[3], "closed")
end)

t.case("what cannot work is refused with its cause", function()
  local stage, server = hosting()
  local client = stage:join("bo")
  for _, name in ipairs({ "", "../a", "/a", "a\\b", ".keystage/owners.jsonl", "con.sav", "a.", "\255" }) do
    t.refused("bad_name", server:send_file("bo", name))
    t.refused("bad_name", server:send_file("bo", "world.sav", { save_as = name }))
    t.refused("bad_name", server:accept_files({ folder = name }))
  end
  t.refused("bad_name", server:accept_files({ folder = "Autosave" }))
  t.refused("not_found", server:send_file("nobody", "world.sav"))
  t.contains(t.refused("not_found", stage:await(server, "send_file", "bo", "missing", {})), "missing")
  t.refused("no_disk", client:send_file("a"))
  t.refused("no_disk", client:accept_files({ folder = "a" }))
  t.raises("folder must be a string", function()
    server:accept_files({ max_bytes = 1 })
  end)
  t.raises("timeout must be above 0", function()
    server:send_file("bo", "world.sav", { timeout = 0 })
  end)
end)
