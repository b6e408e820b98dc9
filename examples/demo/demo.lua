-- Records an animation or loads one, saves it while a game loop runs, and syncs it to a second player.
-- `harness` has only what a game would supply: clocks, a folder and a console.

local dance = dofile("examples/demo/dance.lua")
local harness = require("harness")
local ks = require("keystage")

local file = ...
local FRAME, DANCERS, POSES = 1 / 66, 4, 1000
local dir = harness.tempdir()

-- The two ends, and a network of 2 MB a second between them

local client
local server = ks.server({
  dir = dir,
  bytes_per_second = 2e6,
  window = 256 * 1024,
  send = function(_, bytes)
    client:receive(bytes)
  end,
})
local ada = server:add_player("ada", { name = "Ada" })

-- The game

local longest_stall, frames_run = 0, 0

-- Calls a method, and notes how much of this thread's time that took.
local function timed(object, method, ...)
  local start = harness.cpu()
  local result, message = object[method](object, ...)
  longest_stall = math.max(longest_stall, harness.cpu() - start)
  if not result then
    harness.show(("%s: %s\n"):format(method, message))
    os.exit(1)
  end
  return result
end

local function run_frames_until(is_over)
  repeat
    local now = harness.now()
    timed(server, "tick", now)
    if client then
      timed(client, "tick", now)
    end
    frames_run = frames_run + 1
    harness.sleep(math.max(0, now + FRAME - harness.now()))
  until is_over()
end

-- Starts one of Ada's calls on a file, and lets the game run until it is done.
local function finish(method, name)
  local result, failure
  timed(ada, method, name, {}, function(...)
    result, failure = ...
  end)
  run_frames_until(function()
    return result or failure
  end)
  if failure then
    harness.show(("%s: %s\n"):format(method, failure))
    os.exit(1)
  end
  return result
end

-- The console

local function megabytes(bytes)
  return ("%.2f MB"):format(bytes / 1e6)
end

local function draw_bar(event)
  if harness.is_terminal() and event.total > 0 then
    local share = event.done / event.total
    local bar = ("#"):rep(math.floor(share * 40))
    harness.show(("\r%-7s [%-40s] %3d%%"):format(event.what, bar, math.floor(share * 100)))
  end
end

local function stage(name, work)
  longest_stall, frames_run = 0, 0
  local start = harness.now()
  local outcome = work()
  local line = "%-7s %-44s %6.2f s, %4d frames, longest stall %.2f ms\n"
  harness.show(harness.is_terminal() and "\r\27[K" or "")
  harness.show(line:format(name, outcome, harness.now() - start, frames_run, longest_stall * 1000))
end

local function describe_scene()
  local entities, keys = server:entities(), 0
  for _, id in ipairs(entities) do
    for _, count in pairs(server:entity(id).tracks) do
      keys = keys + count
    end
  end
  return ("%d entities, %d keys"):format(#entities, keys)
end

-- The show

server:on("progress", function(event)
  if event.what ~= "join" then
    draw_bar(event)
  end
end)

if file then
  local bytes, problem = harness.read(file)
  if not bytes then
    harness.show(problem .. "\n")
    os.exit(1)
  end
  assert(harness.write(dir .. "/given.txt", bytes))
  -- Otherwise Lua would free the buffers of that copy inside a call that is being timed.
  collectgarbage()
  stage("load", function()
    finish("load", "given")
    return ("%s from %s"):format(describe_scene(), megabytes(#bytes))
  end)
else
  stage("record", function()
    for dancer = 1, DANCERS do
      local id = timed(ada, "spawn", { name = "dancer" .. dancer, props = { model = "kleiner.mdl" } })
      for frame = 1, POSES do
        timed(ada, "set_pose", id, frame, dance(dancer, frame))
      end
      run_frames_until(function()
        return true
      end)
    end
    return describe_scene()
  end)
end

stage("save", function()
  local saved = finish("save", "take1")
  return ("%s, %s"):format(saved.path, megabytes(saved.bytes))
end)

stage("join", function()
  server:add_player("bo", { name = "Bo" })
  client = ks.client({
    window = 256 * 1024,
    send = function(bytes)
      server:receive("bo", bytes)
    end,
  })
  client:on("progress", draw_bar)
  run_frames_until(function()
    return client:state() == "live" or client:state() == "closed"
  end)
  return ("%s sent to Bo"):format(megabytes(server:stats().bytes_sent))
end)

local matches = client:digest() == server:digest()
harness.show(("digests %s: %s\n"):format(matches and "match" or "DIFFER", server:digest()))
client:close()
server:close()
os.exit(matches and 0 or 1)
