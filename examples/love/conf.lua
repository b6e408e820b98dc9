-- luacheck: globals love

---@param config table
function love.conf(config)
  config.identity = "keystage-animator"
  config.version = "11.4"
  config.window.title = "Keystage animator"
  config.window.width, config.window.height, config.window.msaa = 960, 600, 4

  local modules = config.modules
  modules.audio, modules.sound, modules.joystick, modules.physics = false, false, false, false
  if arg[2] == "serve" then
    modules.window, modules.graphics, modules.keyboard, modules.mouse = false, false, false, false
  end
end
