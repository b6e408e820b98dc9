-- A small animator for several players. net.lua carries Keystage over ENet, editor.lua turns input into
-- edits, and view.lua draws what the session holds.
-- luacheck: globals love

local USAGE = [[
love examples/love host NAME [ADDRESS]   animate, and let others join
love examples/love join NAME [ADDRESS]   animate on another's server
love examples/love lag NAME [ADDRESS]    the same, with 150 ms of delay and 5% loss
love examples/love serve [ADDRESS]       run a server with no window

NAME is 1 to 12 letters or digits. ADDRESS is 127.0.0.1:6789 by default.]]

-- If the module is not installed, use the one that `cargo build --release` leaves in the checkout.
local library = ({ Windows = "?.dll", ["OS X"] = "lib?.dylib" })[love.system.getOS()] or "lib?.so"
package.cpath = ("%s;%s/../../target/release/%s"):format(package.cpath, love.filesystem.getSource(), library)

local Editor = require("editor")
local net = require("net")

---@type Link?, Editor?
local link, editor

---@param args string[]
function love.load(args)
  io.stdout:setvbuf("line")
  local mode = table.remove(args, 1)
  local name = mode ~= "serve" and table.remove(args, 1)
  local address, saves = args[1] or "127.0.0.1:6789", love.filesystem.getSaveDirectory()

  if mode == "serve" then
    link = net.serve(address, saves .. "/server")
  elseif mode == "host" and net.is_name(name) then
    link = net.serve(address, saves .. "/server")
    editor = Editor.new(link.session, assert(link.session:add_player(name)))
  elseif (mode == "join" or mode == "lag") and net.is_name(name) then
    link = net.join(address, saves .. "/players/" .. name, name, mode == "lag")
    editor = Editor.new(link.session, link.session:player())
  else
    print(USAGE)
    os.exit(2)
  end
  link.session:on("error", function(event)
    print(event.message)
  end)
end

---@param dt number
function love.update(dt)
  if editor then
    editor:update(dt)
  end
  link.update(love.timer.getTime())
end

function love.draw()
  require("view").draw(editor, link.status())
end

for _, input in ipairs { "keypressed", "mousepressed", "mousemoved", "mousereleased" } do
  love[input] = function(...)
    editor[input](editor, ...)
  end
end

function love.quit()
  if link then
    link.close()
  end
end
