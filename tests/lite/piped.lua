-- A lite client that the Rust tests drive. Each line of input is a chunk to run, and what the client did
-- comes back as lines of words, up to one that gives its state. Bytes are in hexadecimal, after an "x".

package.path = "lua/?.lua;tests/lite/?.lua"

local lite = require("keystage.lite")
local t = require("support")

local random, client = t.random(1), nil

local function say(...)
  io.write(table.concat({ ... }, " "), "\n")
end

local calls = {}

function calls.start(options)
  options.tick_budget = math.huge
  function options.send(message)
    if random(10) == 0 then
      return false
    end
    say("send", t.to_hex(message))
  end
  client = lite.client(options)
  client:on("stream", function(event)
    say("stream", t.to_hex(event.channel), t.to_hex(event.from or ""), event.offset, t.to_hex(event.data))
  end)
  client:on("error", function(event)
    say("error", event.code, t.to_hex(event.message))
  end)
end

function calls.stream(channel, data, opts)
  local id
  id = assert(client:stream(t.from_hex(channel), t.from_hex(data), opts, function(result, _, code)
    say("done", id, result and "ok" or code)
  end))
end

function calls.tick(now, messages)
  for _, message in ipairs(messages) do
    client:receive(t.from_hex(message))
  end
  client:tick(now)
end

for line in io.lines() do
  assert((loadstring or load)("local calls, client = ...; " .. line))(calls, client)
  say("state", client:state())
  io.flush()
end
