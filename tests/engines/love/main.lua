-- Plays the part that KEYSTAGE_PART names. The parts take their cues from the scene alone.
-- luacheck: globals love

dofile("examples/love/main.lua")

local Editor, layout, net = require("editor"), require("layout"), require("net")
local session, editor

local new, serve = Editor.new, net.serve
function Editor.new(...)
  editor = new(...)
  session = editor.session
  return editor
end
function net.serve(...)
  local link = serve(...)
  session = link.session
  return link
end

local function await(what, condition)
  local deadline = love.timer.getTime() + 60
  while not condition() do
    assert(love.timer.getTime() < deadline, "timed out waiting for " .. what)
    coroutine.yield()
  end
end

local function await_server()
  await("the server", function()
    return session:state() == "live" and session:stats().pending_edits == 0
  end)
end

local function is_at(point, x, y)
  return point and point.x == x and point.y == y
end

local function await_key(name, frame, x, y)
  await(name .. "'s key", function()
    local id = session:find(name)
    return id and is_at(session:get_key(id, "position", frame), x, y) and not session:get_state(id)
  end)
end

local function add(key, x, y)
  love.mousemoved(x, y)
  love.keypressed(key)
end

local function seek(frame)
  love.mousepressed(layout.x_of(frame), layout.timeline_top + 10, 1)
  love.mousereleased()
end

local function pull(name, x, y)
  local from = editor:position(session:find(name))
  love.mousepressed(from.x, from.y, 1)
  love.mousemoved(x, y)
end

local parts = {}

function parts.server()
  local left, saved = 0, nil
  session:configure { autosave_interval = 0.1 }
  session:on("left", function()
    left = left + 1
  end)
  session:on("saved", function(event)
    if event.what == "autosave" then
      session:host():save_info(event.path, function(info)
        saved = info and info.digest
      end)
    end
  end)
  await("both to leave, and an autosave of all their work", function()
    return left == 2 and saved == session:digest()
  end)
end

function parts.early()
  await_server()
  add("1", 100, 100)
  seek(30)
  pull("circle", 300, 200)
  love.mousereleased()

  -- Enough for the join to take a while.
  local circle, random = session:find("circle"), love.math.newRandomGenerator(1)
  editor.me:batch(function(me)
    for frame = 0, 30 do
      local noise = {}
      for at = 1, 300 do
        noise[at] = random:random()
      end
      me:set_key(circle, "noise", frame, noise)
    end
  end)
  await_server()

  seek(60)
  pull("circle", 500, 150)
  print("dragging circle")

  -- She sweeps it to the right for as long as Bo's playhead says that he is watching.
  local function is_watched()
    return (session:presence("bo") or {}).frame == 1
  end
  await("bo to watch", is_watched)
  local start = session:time()
  await("bo to have seen enough", function()
    love.mousemoved(500 + 5 * (session:time() - start), 150)
    return not is_watched()
  end)
  love.mousemoved(500, 150)

  await_key("square", 90, 700, 300)
  love.mousereleased()
  love.keypressed("space")
  await("bo to pause", function()
    return select(2, session:playback()) == "bo"
  end)
  assert(not editor.playing and editor.frame == session:playback().frame)
  await_server()
end

function parts.late()
  local was_partway = false
  session:on("progress", function()
    was_partway = was_partway or editor.progress > 0 and editor.progress < 1
  end)
  await_server()
  assert(was_partway, "the progress bar never stood between its ends")

  local circle = session:find("circle")
  assert(session:entity(circle).owner == "ada")
  assert(is_at(session:get_key(circle, "position", 30), 300, 200))
  await("ada's drag and playhead", function()
    return is_at(editor:position(circle), 500, 150) and (session:presence("ada") or {}).frame == 60
  end)
  assert(not session:get_key(circle, "position", 60), "a drag is no key until it ends")

  seek(1)
  local arrived, drawn, blends = {}, 500, 0
  await("the drag to be drawn between its states", function()
    local x = editor:position(circle).x
    assert(x >= drawn - 0.5, "the drag stepped back")
    arrived[session:get_state(circle).x], drawn = true, x
    blends = blends + (arrived[x] and 0 or 1)
    return blends >= 30
  end)
  seek(0)

  pull("circle", 50, 50)
  assert(not editor.drag and editor.notice.text:find("bo may not"), editor.notice.text)
  love.mousereleased()

  add("3", 800, 100)
  await_server()
  love.keypressed("z")
  await("the undo", function()
    return not session:find("triangle")
  end)

  add("2", 200, 300)
  seek(90)
  pull("square", 700, 300)
  love.mousereleased()
  await_key("circle", 60, 500, 150)
  await("ada's play", function()
    return editor.playing and editor.frame ~= 60
  end)
  assert(select(2, session:playback()) == "ada")
  love.keypressed("space")
  await_server()
end

-- Hosts the scene of the last run, which is still hers.
function parts.returning()
  await_key("circle", 60, 500, 150)
  await_key("square", 90, 700, 300)
  local circle = session:find("circle")
  pull("circle", 50, 90)
  await("her live state", function()
    return is_at(session:get_state(circle), 50, 90)
  end)
  love.mousereleased()
  await_key("circle", 0, 50, 90)
  love.keypressed("z")
  await_key("circle", 0, 100, 100)
end

local update = love.update
local play = coroutine.wrap(function()
  parts[os.getenv("KEYSTAGE_PART")]()
  print("digest " .. session:digest())
  love.event.quit()
end)

function love.update(dt)
  update(dt)
  play()
end
