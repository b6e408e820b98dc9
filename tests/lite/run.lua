-- The lite peer's tests. Run from the repository's root, in any Lua. An argument picks cases by name.

package.path = "lua/?.lua;tests/lite/?.lua;" .. package.path

local t = require("support")

for _, file in ipairs({ "vectors", "calls", "streams", "faults", "abuse", "budget", "soak" }) do
  require(file)
end
t.run(... or "")
