-- Another Lua process, with a cap on memory of its own, that calls the functions which it is sent.
--
-- A function travels with copies of its upvalues. Modules travel by name, so they keep a process's state.

local harness = require("harness")

local unpack = table.unpack or unpack

local function pack(...)
  return { count = select("#", ...), ... }
end

local function module_name(value)
  for name, module in pairs(package.loaded) do
    if module == value then
      return name
    end
  end
end

local function write(pipe, value)
  local kind = type(value)
  local module = (kind == "table" or kind == "function") and module_name(value)
  if module then
    pipe:write("module ", module, "\n")
  elseif kind == "string" then
    pipe:write("string ", #value, "\n", value)
  elseif kind == "table" then
    pipe:write("table \n")
    for key, item in pairs(value) do
      write(pipe, key)
      write(pipe, item)
    end
    write(pipe, nil)
  elseif kind == "function" then
    local upvalues = {}
    for place = 1, debug.getinfo(value, "u").nups do
      upvalues[place] = select(2, debug.getupvalue(value, place))
    end
    pipe:write("function \n")
    write(pipe, string.dump(value))
    write(pipe, upvalues)
  else
    pipe:write(kind, " ", kind == "number" and ("%.17g"):format(value) or tostring(value), "\n")
  end
end

local function read(pipe)
  local kind, rest = assert(pipe:read("*l"), "the other process has died"):match("^(%a+) (.*)")
  if kind == "module" then
    return require(rest)
  elseif kind == "string" then
    return rest == "0" and "" or pipe:read(tonumber(rest))
  elseif kind == "table" then
    local result = {}
    for key in read, pipe do
      result[key] = read(pipe)
    end
    return result
  elseif kind == "function" then
    local result = assert(load(read(pipe)))
    for place, value in pairs(read(pipe)) do
      debug.setupvalue(result, place, value)
    end
    return result
  elseif kind == "boolean" then
    return rest == "true"
  end
  assert(kind == "number" or kind == "nil", "only plain values and functions can be sent")
  return tonumber(rest)
end

local Process = {}
Process.__index = Process

function Process.start()
  local fifo = harness.tempdir() .. "/calls"
  os.execute(("mkfifo '%s'"):format(fifo))
  local answers = assert(io.popen(("exec luajit -e 'require(\"process\").serve()' <'%s'"):format(fifo)))
  return setmetatable({ answers = answers, calls = assert(io.open(fifo, "w")) }, Process)
end

-- Gives what `body(...)` gives there, or raises what it raises.
function Process:call(body, ...)
  write(self.calls, pack(body, ...))
  self.calls:flush()
  local answer = read(self.answers)
  assert(answer[1], answer[2])
  return unpack(answer, 2, answer.count)
end

function Process:stop()
  self.calls:close()
  self.answers:close()
end

-- The other process's whole life.
function Process.serve()
  while io.stdin:read(0) do
    local call = read(io.stdin)
    write(io.stdout, pack(xpcall(call[1], debug.traceback, unpack(call, 2, call.count))))
    io.stdout:flush()
  end
end

return Process
