-- Who may open a save.

local harness = require("harness")
local new_stage = require("stage")
local t = require("t")

t.case("a save that hides nothing is open to all", function()
  local stage = new_stage({ dir = harness.tempdir() })
  local ada = stage:cast()
  assert(stage:await(ada, "save", "open", {}))
  t.eq(stage:await(stage:player("bo"), "save_info", "open").entities[1].name, "hero")
end)
