-- What Keystage promises under default options, from end to end.

local new_stage = require("stage")
local t = require("t")

t.case("an accepted edit reaches a player who joins later", function()
  local stage = new_stage()
  local ada, hero = stage:cast()
  assert(ada:set_key(hero, "a", 0, 7))
  t.eq(t.track(stage:join("bo"), hero, "a"), { [0] = 7 })
end)
