local harness = require("harness")
local t = require("t")
local ks = t.ks

local function settle(server)
  local deadline = harness.now() + 120
  repeat
    assert(harness.now() < deadline, "the work never ended")
    server:tick(0)
    harness.sleep(0.001)
  until server:stats().pending_tasks + server:stats().pending_events == 0
end

-- A server with work that it cannot save, since a file is in its folder's place.
local function doomed_server()
  local dir = harness.tempdir() .. "/file"
  assert(harness.write(dir, ""))
  local server = assert(ks.server({ dir = dir, journal = false, save_delay = 0, close_timeout = 300 }))
  assert(server:host():spawn())
  return server
end

t.case("work that is lost with a collected session is an error, given once", function()
  doomed_server()
  collectgarbage()
  collectgarbage()
  local last = table.remove(ks.take_log())
  t.eq({ last.level, ks.take_log() }, { "error", {} })
  t.contains(last.message, "autosave")
end)

t.case("a failure with no done and no listener is a warning", function()
  local server = doomed_server()
  assert(server:host():save("take"))
  settle(server)
  local log = ks.take_log()
  t.eq({ #log, log[1].level }, { 1, "warning" })

  local heard
  server:on("error", function(event)
    heard = event.message
  end)
  assert(server:host():save("take"))
  settle(server)
  t.contains(log[1].message, heard)
  t.refused("io", server:close())
  t.eq(ks.take_log(), {})
end)

t.case("the latest hundred are kept", function()
  local server = assert(ks.server({ dir = harness.tempdir(), close_timeout = 300 }))
  for i = 1, 105 do
    assert(server:host():load("missing" .. i))
    settle(server)
  end
  assert(server:close())
  local log = ks.take_log()
  t.eq(#log, 100)
  t.contains(log[1].message, "missing6")
  t.contains(log[100].message, "missing105")
end)

if t.in_game then
  t.case("the next map hears what the last one could not save", function()
    local dir, realm = harness.tempdir() .. "/file", harness.realm({})
    assert(harness.write(dir, ""))
    realm:run(
      [[require("keystage")
        server = keystage.server({ dir = ..., journal = false })
        server:host():spawn()]],
      dir
    )
    realm:close()
    t.contains(table.remove(ks.take_log()).message, "autosave")
  end)
end
