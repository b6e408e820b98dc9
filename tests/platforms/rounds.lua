-- Two hundred changes of map, each in the middle of saves.

local harness = require("harness")
local new_stage = require("stage")
local t = require("t")

local ROUNDS = 200

-- Takes up the last map's scene from the journal, adds to it, and leaves saves and a stream unfinished.
local MAP = [[
  local dir, round = ...
  require("keystage")
  local harness = require("harness")
  server = assert(keystage.server({
    dir = dir,
    journal = true,
    autosaves_kept = 3,
    exit_saves_kept = 2,
    close_timeout = 300, -- A busy machine may need more than the default.
    send = function(_, bytes) client:receive(bytes) end,
  }))
  client = assert(keystage.client({ send = function(bytes) server:receive("bo", bytes) end }))
  ada, bo = server:add_player("ada"), server:add_player("bo")

  local function tick()
    assert(client:tick(harness.now()))
    assert(server:tick(harness.now()))
  end

  local recovered, deadline = round == 1, harness.now() + 60
  if not recovered then
    assert(server:recover(function(...) recovered = assert(...) end))
  end
  while not recovered do
    assert(harness.now() < deadline, "nothing was recovered")
    tick()
    harness.sleep(0.001)
  end
  local inherited = server:digest()

  local hero = server:find("hero") or ada:spawn({ name = "hero" })
  for frame = 1, 300 do
    assert(ada:set_key(hero, "at", frame, { Pos = Vector(round, frame / 7, 0), Ang = Angle(0, frame, 0) }))
  end
  assert(not pcall(ada.set_key, ada, hero, "at", "soon", 1))
  assert(server:stream("bo", "notes", ("x"):rep(100000), {}, Msg))
  assert(server:host():save("host", {}, Msg))
  assert(server:host():save("text", { format = "smh" }, Msg))
  assert(ada:save("ada", {}, Msg))
  return inherited, server:digest(), server:stats().pending_tasks
]]

-- The system may list a thread for a moment after it has been joined.
local function threads_fall_to(count)
  local deadline = harness.now() + 5
  while harness.threads() > count and harness.now() < deadline do
    harness.sleep(0.001)
  end
  t.eq(harness.threads(), count)
end

local function files_have(digest, dir)
  local stage = new_stage({ exit_saves = false })
  local host, paths = stage.server:host(), { "host.dat", "ada.dat" }
  for _, path in ipairs(paths) do
    local hero =
      assert(stage:await(host, "import", assert(harness.read(dir .. "/" .. path)), {})).entities.hero
    t.eq(stage.server:digest(), digest)
    assert(host:despawn(hero))
    stage:settle()
  end
  local text = assert(stage:await(host, "import", assert(harness.read(dir .. "/text.txt")), {}))
  t.eq(stage.server:entity(text.entities.hero).tracks, { at = 300 })
  assert(stage.server:close())
end

-- Each map reads the list of all versions. With all of them kept, the time would grow as the square of
-- the rounds.
local function clear_history(dir)
  local folder = dir .. "/.keystage/history/"
  for _, name in ipairs(assert(harness.list(folder))) do
    assert(harness.remove(folder .. name))
  end
end

for _, order in ipairs({ "before", "during" }) do
  t.case(("%d rounds of unloading %s lua_close"):format(ROUNDS, order), function()
    local dir, idle, last = harness.tempdir(), harness.threads(), nil
    for round = 1, ROUNDS do
      local realm = harness.realm()
      local inherited, digest, in_flight = realm:run(MAP, dir, round)
      assert(in_flight >= 3 and harness.threads() > idle, "no save is in flight")
      assert(digest ~= last and inherited == (last or inherited), "the journal lost the last round")
      realm:close(order)
      threads_fall_to(idle)
      files_have(digest, dir)
      threads_fall_to(idle)
      last = digest
      if round % 3 == 0 then
        clear_history(dir)
      end
    end
    local names = harness.list(dir)
    table.sort(names)
    t.eq(names, { ".keystage", "ada.dat", "autosave", "exit", "host.dat", "text.txt" })
    t.eq({ #harness.list(dir .. "/autosave"), #harness.list(dir .. "/exit") }, { 3, 2 })
  end)
end
