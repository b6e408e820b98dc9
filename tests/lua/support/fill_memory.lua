-- Doubles a track until that is refused, and prints the refusal. Its caller limits the process's memory.

local stage = require("stage")({ exit_saves = false })
local t = require("t")

local ada, hero, server = stage:cast()
local refusals = t.record(server, "refused")
assert(ada:set_key(hero, "x", 0, 1))
for doubling = 0, 29 do
  assert(ada:copy_keys(hero, {}, { by = 2 ^ doubling }))
  stage:settle()
  if refusals[1] then
    break
  end
end
print(refusals[1].code)
assert(server:close())
