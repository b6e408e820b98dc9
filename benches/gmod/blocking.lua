-- A blocking save and load at their best: blocking.lua SAVE_FILE RUNS
--
-- Only the JSON, by lua-cjson, and the file. SMH also copies every key twice to save, makes vectors of
-- strings to load, and searches the entity's keys for each one that it adds.

local cjson = require("cjson")

local path, runs = ...

local function measure(what, work)
  collectgarbage()
  local start = os.clock()
  local result = work()
  print(("%s %.9f"):format(what, os.clock() - start))
  return result
end

for _ = 1, tonumber(runs) do
  local root = measure("load", function()
    local file = assert(io.open(path, "rb"))
    local text = file:read("*a")
    file:close()
    return cjson.decode(text)
  end)
  measure("save", function()
    local file = assert(io.open(path .. ".copy", "wb"))
    assert(file:write(cjson.encode(root)))
    file:close()
  end)
end
