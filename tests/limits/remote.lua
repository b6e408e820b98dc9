-- A client in a process of its own, with as much of a client's methods as a stage uses.

local Process = require("process")
local t = require("t")

local Remote = {}
Remote.__index = Remote

-- In the client's process: the client, and what it has sent and raised since its last tick.
local client, sent, errors

function Remote.open(options)
  sent, errors = {}, {}
  function options.send(bytes)
    sent[#sent + 1] = bytes
  end
  client = assert(t.ks.client(options))
  client:on("error", function(event)
    errors[#errors + 1] = event
  end)
end

function Remote.client()
  return client
end

function Remote.exchange(now, received)
  for _, bytes in ipairs(received) do
    client:receive(bytes)
  end
  client:tick(now)
  local news = { sent = sent, errors = errors }
  sent, errors = {}, {}
  return news
end

-- For `Stage:dial`, in place of `ks.client`.
function Remote.make(options)
  local self = setmetatable({ process = Process.start(), send = options.send, received = {} }, Remote)
  options.send = nil
  self.process:call(function()
    Remote.open(options)
  end)
  return self
end

-- Calls `body(client, player)` in the client's process.
function Remote:run(body)
  return self.process:call(function()
    return body(Remote.client(), Remote.client():player())
  end)
end

-- The same for a call that takes `done`: `body(client, player, done)`. Gives what that gets, or the refusal.
function Remote:await(stage, body)
  local started, message, code = self:run(function(session, player)
    Remote.outcome = nil
    return body(session, player, function(...)
      Remote.outcome = { ... }
    end)
  end)
  if not started then
    return nil, message, code
  end
  local outcome = stage:wait(function()
    return self:run(function()
      return Remote.outcome
    end)
  end)
  return outcome[1], outcome[2], outcome[3]
end

-- Waits for the client's next such event, and gives it.
function Remote:hear(stage, event)
  return self:await(stage, function(session, _, done)
    session:on(event, done)
    return true
  end)
end

function Remote:on(event, listener)
  assert(event == "error")
  self.on_error = listener
end

function Remote:receive(bytes)
  self.received[#self.received + 1] = bytes
end

function Remote:tick(now)
  local news = self.process:call(function(...)
    return Remote.exchange(...)
  end, now, self.received)
  self.received = {}
  for _, bytes in ipairs(news.sent) do
    self.send(bytes, true)
  end
  for _, event in ipairs(news.errors) do
    self.on_error(event)
  end
end

for _, method in ipairs({ "state", "stats", "digest" }) do
  Remote[method] = function(self)
    return self:run(function(session)
      return session[method](session)
    end)
  end
end

function Remote:close()
  self.process:stop()
end

return Remote
