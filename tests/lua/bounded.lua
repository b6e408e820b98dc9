-- Work and memory stay within their limits.

local new_stage = require("stage")
local t = require("t")

t.case("a track past max_tracks is refused", function()
  local ada, hero = new_stage({ max_tracks = 1 }):cast()
  assert(ada:set_key(hero, "a", 0, 1))
  t.contains(t.refused("limit", ada:set_key(hero, "b", 0, 1)), "max_tracks")
end)
