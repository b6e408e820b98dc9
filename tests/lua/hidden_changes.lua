-- Files that are rewritten in place and keep their size and their time, as some tools for copying leave them.

local harness = require("harness")
local new_stage = require("stage")
local t = require("t")

local function write(path, bytes)
  assert(harness.write(path, bytes))
  assert(harness.set_time(path, 1e9))
end

-- A server and its client Bo, with the path of the file `world` at each end.
local function setup()
  local dir, own = harness.tempdir(), harness.tempdir()
  local stage = new_stage({ dir = dir })
  local client, _, link = stage:join("bo", { dir = own })
  assert(client:accept_files({ folder = "in" }) and harness.mkdir(own .. "/in"))
  return stage, dir .. "/world", own .. "/in/world", link
end

t.case("a later call sends the file as it is then", function()
  local stage, source, copy = setup()
  local server, new = stage.server, t.noise(5000, 2)
  write(source, t.noise(5000))
  -- The file stays on its way to a player who has not connected.
  stage:player("cy")
  assert(server:send_file({ "bo", "cy" }, "world", { timeout = 1e6 }, function() end))
  stage:hear(t.record(server, "delivery"))
  write(source, new)
  assert(stage:await(server, "send_file", "bo", "world", {}))
  assert(harness.read(copy) == new, "the old bytes were left")
end)

t.case("a file arrives though its earlier copy is rewritten meanwhile", function()
  local stage, source, copy, link = setup()
  local old, deliveries = t.noise(100000), t.record(stage.server, "delivery")
  local new = t.noise(900000, 2) .. old
  write(copy, old)
  write(source, new)
  assert(stage.server:send_file("bo", "world"))
  stage:wait(function()
    return link.down.bytes > 50000
  end)
  write(copy, t.noise(#old, 3))
  assert(stage:hear(deliveries).ok and harness.read(copy) == new)
end)

t.case("a save is kept when it is replaced, though the history's copy of it was spoiled", function()
  local dir = harness.tempdir()
  local stage = new_stage({ dir = dir })
  local ada, hero, server = stage:cast()
  local function rewrite_packs(change)
    local folder, count = dir .. "/.keystage/history/", 0
    for _, name in ipairs(assert(harness.list(folder))) do
      if name:find("%.pack$") then
        write(folder .. name, change(assert(harness.read(folder .. name))))
        count = count + 1
      end
    end
    assert(count > 0)
  end
  local function save()
    assert(stage:await(ada, "save", "take", {}))
    assert(stage:await(ada, "versions", {}))
  end

  stage:expect_errors()
  assert(ada:set_key(hero, "a", 0, "the only copy"))
  save()
  rewrite_packs(tostring)
  save()
  rewrite_packs(function(bytes)
    return ("\0"):rep(#bytes)
  end)
  assert(ada:set_key(hero, "a", 0, "new"))
  save()

  local kept = {}
  for _, version in ipairs(stage:await(ada, "versions", {})) do
    local loaded = stage:await(ada, "load_version", version.version, {})
    kept[loaded and server:get_key(loaded.entities.hero, "a", 0) or "damaged"] = true
  end
  assert(kept["the only copy"])
end)
