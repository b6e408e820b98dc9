-- Runs examples/love, from the repository's root, with a script in place of the player.
-- luacheck: globals love

package.path = "examples/love/?.lua;" .. package.path
dofile("examples/love/conf.lua")

local example = love.conf
function love.conf(config)
  example(config)
  if os.getenv("KEYSTAGE_WINDOW") ~= "1" then
    local modules = config.modules
    modules.window, modules.graphics, modules.keyboard, modules.mouse = false, false, false, false
  end
end

function love.errorhandler(message)
  print(debug.traceback(message))
  os.exit(1)
end
