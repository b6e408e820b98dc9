-- Clocks, hooks, timers, convars and console commands.

local harness = require("harness")

-- Time

local TICK = 0.015
local frame_time, frame_cpu, latest, game_time = 0, harness.cpu(), 0, 0

-- Each frame takes at least a tick, and within one the clock follows the work that is done.
function SysTime()
  latest = frame_time + harness.cpu() - frame_cpu
  return latest
end

RealTime = SysTime

function CurTime()
  return game_time
end

function FrameTime()
  return TICK
end

-- Hooks

local hooks = {}
hook = {}

function hook.GetTable()
  return hooks
end

function hook.Add(event, id, listener)
  hooks[event] = hooks[event] or {}
  hooks[event][id] = listener
end

function hook.Remove(event, id)
  (hooks[event] or {})[id] = nil
end

function hook.Run(event, ...)
  local listeners = {}
  for _, listener in pairs(hooks[event] or {}) do
    listeners[#listeners + 1] = listener
  end
  for _, listener in ipairs(listeners) do
    local a, b, c = listener(...)
    if a ~= nil then
      return a, b, c
    end
  end
end

-- Timers

local timers = {}
timer = {}

function timer.Create(id, delay, repetitions, run)
  timers[id] = { due = game_time + delay, delay = delay, left = repetitions, run = run }
end

function timer.Simple(delay, run)
  timer.Create({}, delay, 1, run)
end

function timer.Remove(id)
  timers[id] = nil
end

function timer.Exists(id)
  return timers[id] ~= nil
end

function stand_in.begin_frame()
  frame_time, frame_cpu = math.max(frame_time + TICK, latest), harness.cpu()
end

-- An empty server hibernates: its game time stands still, so only timers with no delay run.
function stand_in.think()
  if CLIENT or #player.GetAll() > 0 then
    game_time = game_time + TICK
    stand_in.guard(hook.Run, "Tick")
    stand_in.guard(hook.Run, "Think")
  end
  local due = {}
  for id, entry in pairs(timers) do
    due[id] = entry.due <= game_time and entry or nil
  end
  for id, entry in pairs(due) do
    entry.due, entry.left = game_time + entry.delay, entry.left - 1
    if entry.left == 0 then
      timers[id] = nil
    end
    -- The game removes a timer that raises.
    if not stand_in.guard(entry.run) and timers[id] == entry then
      timers[id] = nil
    end
  end
end

-- Convars

FCVAR_PROTECTED, FCVAR_ARCHIVE, FCVAR_NOTIFY, FCVAR_REPLICATED, FCVAR_CHEAT = 32, 128, 256, 8192, 16384

local convars, CONVAR = {}, {}
CONVAR.__index = CONVAR
stand_in.convars = convars
cvars = {}

function CONVAR:GetName()
  return self.name
end

function CONVAR:GetString()
  return self.value
end

function CONVAR:GetFloat()
  return tonumber(self.value) or 0
end

function CONVAR:GetInt()
  return math.floor(self:GetFloat())
end

function CONVAR:GetBool()
  return self:GetInt() ~= 0
end

function CONVAR:SetString(value)
  local old, number = self.value, tonumber(value) or 0
  local clamped = math.Clamp(number, self.min or -math.huge, self.max or math.huge)
  self.value = tostring(clamped == number and value or clamped)
  if self.is_sent then
    stand_in.post({ kind = "info", name = self.name, value = self.value, bytes = 64 })
  end
  for _, changed in pairs(self.listeners) do
    changed(self.name, old, self.value)
  end
end

function CreateConVar(name, default, _, help, min, max)
  if not convars[name] then
    convars[name] = setmetatable({ name = name, help = help, min = min, max = max, listeners = {} }, CONVAR)
    convars[name]:SetString((stand_in.config.convars or {})[name] or default)
  end
  return convars[name]
end

function CreateClientConVar(name, default, _, is_sent, help, min, max)
  local convar = CreateConVar(name, default, 0, help, min, max)
  convar.is_sent = is_sent
  convar:SetString(convar.value)
  return convar
end

function GetConVar(name)
  return convars[name]
end

function cvars.AddChangeCallback(name, changed, id)
  convars[name].listeners[id or changed] = changed
end

-- Commands

local commands = {}
concommand = {}

function concommand.GetTable()
  return commands
end

function concommand.Add(name, run)
  commands[name] = run
end

function concommand.Remove(name)
  commands[name] = nil
end

function stand_in.run_command(ply, name, arguments)
  assert(commands[name], "unknown command " .. name)(ply, name, arguments, table.concat(arguments, " "))
end

-- A player's console hands the server what it does not know.
function RunConsoleCommand(name, ...)
  local arguments = { ... }
  for i, argument in ipairs(arguments) do
    arguments[i] = tostring(argument)
  end
  if convars[name] then
    convars[name]:SetString(arguments[1])
  elseif commands[name] or SERVER then
    stand_in.run_command(CLIENT and LocalPlayer() or NULL, name, arguments)
  else
    stand_in.post({ kind = "command", name = name, arguments = arguments, bytes = 64 })
  end
end
