-- Runs the manual's example of a hook, which the variable EXAMPLE holds, on the stand-in's server.

local harness = require("harness")
local t = require("t")
local studio = require("tests.gmod.support.studio")

t.case("the hook refuses late keys, except an admin's", function()
  local world = studio.open()
  world.server:run(function(example)
    assert(loadstring(example))()
  end, harness.getenv("EXAMPLE"))
  local ada, bo = world:join("Ada"), world:join("Bo", { group = "admin" })
  local crate = world:spawn(studio.CRATE)
  ada:key(crate, 3000)
  ada:key(crate, 3001)
  ada:hears("refusals", "films here end at frame 3000")
  bo:key(world:spawn(studio.CRATE), 3001)
  t.eq({ ada:frames(), bo:frames() }, { { 3000 }, { 3001 } })
end)
