-- Turns a bare Lua state into a server or a client, and is the driver's door into it.

local harness = require("harness")
local codec = require("tests.gmod.support.codec")

local logs, outbox, metatables = {}, {}, {}

stand_in = { codec = codec, counts = {} }
util = {}

function stand_in.log(name, text)
  logs[name] = logs[name] or {}
  table.insert(logs[name], text)
end

function stand_in.take_log(name)
  local log = logs[name] or {}
  logs[name] = nil
  return log
end

function stand_in.count(name)
  stand_in.counts[name] = (stand_in.counts[name] or 0) + 1
end

function stand_in.post(message)
  outbox[#outbox + 1] = message
end

-- The game reports a script's error and carries on.
function stand_in.guard(run, ...)
  local is_sound, problem = xpcall(run, debug.traceback, ...)
  if not is_sound then
    stand_in.log("errors", tostring(problem))
  end
  return is_sound
end

function stand_in.metatable(name)
  metatables[name] = metatables[name] or {}
  return metatables[name]
end

local find_native = FindMetaTable

function FindMetaTable(name)
  return metatables[name] or find_native(name)
end

function print(...)
  local parts = {}
  for i = 1, select("#", ...) do
    parts[i] = tostring((select(i, ...)))
  end
  stand_in.log("printed", table.concat(parts, "\t"))
end

Msg, MsgN = print, print

function ErrorNoHalt(...)
  stand_in.log("errors", table.concat({ ... }))
end

local HANDLERS = {}

function HANDLERS.net(message, ply)
  stand_in.receive(message, ply)
end

function HANDLERS.command(message, ply)
  stand_in.run_command(ply, message.name, message.arguments)
end

function HANDLERS.info(message, ply)
  stand_in.state(ply).profile.info[message.name] = message.value
end

function HANDLERS.removal(message)
  Entity(message.index):Remove()
end

function HANDLERS.chat(message)
  stand_in.log("chat", message.text)
end

function HANDLERS.console(message)
  stand_in.log("console", message.text)
end

function stand_in_boot(config)
  stand_in.config = codec.decode(config)
  SERVER, CLIENT = not stand_in.config.profile, stand_in.config.profile ~= nil
  for name in ("library geometry json files events entities models players net"):gmatch("%S+") do
    require("tests.gmod.game." .. name)
  end
  if CLIENT then
    require("tests.gmod.game.screen")
    stand_in.add_player(stand_in.config.profile)
  end
  if stand_in.config.game_lua then
    require("tests.gmod.real.libraries")
  end
  if stand_in.config.game_lua and CLIENT then
    require("tests.gmod.real.derma")
  end
end

-- Runs a function of the driver's.
function stand_in_run(code, arguments)
  return codec.encode(assert(loadstring(code))(codec.decode(arguments)))
end

-- Takes the sender and the text of each message that has arrived. Gives the frame's CPU time, its first
-- error, and the receiver, size and text of each message that was sent. Both lists are nil when empty.
function stand_in_frame(arrived)
  local messages = arrived and codec.decode(arrived) or {}
  for i, entry in ipairs(messages) do
    messages[i] = { codec.decode(entry.text), entry.from and Entity(entry.from) }
  end
  stand_in.begin_frame()
  local start = harness.cpu()
  for _, entry in ipairs(messages) do
    stand_in.guard(HANDLERS[entry[1].kind], entry[1], entry[2])
  end
  stand_in.think()
  local seconds, sent = harness.cpu() - start, {}
  for i, message in ipairs(outbox) do
    sent[i] = { to = message.to, bytes = message.bytes, text = codec.encode(message) }
  end
  outbox = {}
  return seconds, stand_in.take_log("errors")[1], sent[1] and codec.encode(sent)
end
