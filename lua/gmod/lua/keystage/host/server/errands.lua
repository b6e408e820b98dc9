-- Runs a player's work on files, one errand after another, each as a coroutine that waits for the module.

local notices = Keystage.import("host.server.notices") --[[@as keystage.gmod.notices]]

---@class keystage.gmod.errands
local errands = {}

local MAX_WAITING = 8

---@type table<keystage.gmod.Member, thread[]>
local queues = {}
---@type table<thread, keystage.gmod.Member>
local members = {}

---@param errand thread
---@param ... any
local function resume(errand, ...)
  local is_sound, problem = coroutine.resume(errand, ...)
  if coroutine.status(errand) ~= "dead" then
    return
  end
  local member = members[errand]
  local queue = queues[member]
  members[errand] = nil
  table.remove(queue, 1)
  if type(problem) == "table" then
    notices.refuse(member, problem.reason)
  elseif not is_sound then
    notices.refuse(member, "that failed; the server's console says why")
    ErrorNoHalt(debug.traceback(errand, "Keystage: " .. tostring(problem)), "\n")
  end
  if queue[1] then
    return resume(queue[1])
  end
  queues[member] = nil
end

---@param member keystage.gmod.Member
---@param body fun()
function errands.start(member, body)
  local queue = queues[member] or {}
  if #queue >= MAX_WAITING then
    return notices.refuse(member, "your earlier requests are still running")
  end
  local errand = coroutine.create(function()
    errands.ensure(Keystage.server and IsValid(member.ply), "the player has left")
    body()
  end)
  queues[member], members[errand] = queue, member
  table.insert(queue, errand)
  if #queue == 1 then
    resume(errand)
  end
end

---@param member keystage.gmod.Member
---@return boolean
function errands.is_busy(member)
  return queues[member] ~= nil
end

---Ends the errand with a refusal, unless `value` is true.
---@generic T
---@param value T?
---@param reason string?
---@return T
function errands.ensure(value, reason)
  if not value then
    error({ reason = reason })
  end
  return value
end

---Calls a method that takes a `done` callback last, and waits for its result or its refusal.
---@param object table
---@param method string
---@param ... any
---@return any result
---@return string? reason
---@return keystage.Code? code
function errands.attempt(object, method, ...)
  local errand, count, arguments = coroutine.running(), select("#", ...), { ... }
  arguments[count + 1] = function(...)
    resume(errand, ...)
  end
  local has_run, request, reason, code = pcall(object[method], object, unpack(arguments, 1, count + 1))
  errands.ensure(has_run, request)
  if not request then
    return nil, reason, code
  end
  local result, failure, failure_code = coroutine.yield()
  errands.ensure(Keystage.server, "the server is closing")
  return result, failure, failure_code
end

---As `attempt`, but a refusal ends the errand.
---@param object table
---@param method string
---@param ... any
---@return any
function errands.await(object, method, ...)
  return errands.ensure(errands.attempt(object, method, ...))
end

---Runs `cleanup` however `body` ends.
---@param body fun()
---@param cleanup fun()
function errands.finally(body, cleanup)
  local is_sound, problem = pcall(body)
  if Keystage.server then
    cleanup()
  end
  if not is_sound then
    error(problem, 0)
  end
end

return errands
