-- The module's life in the game: several Lua states, which end at each change of map.

local harness = require("harness")
local new_stage = require("stage")
local t = require("t")

local BUSY = [[
  require("keystage")
  -- A busy machine may need longer than the default to close.
  server = keystage.server({ dir = ..., send = Msg, close_timeout = 300 })
  local ada = server:add_player("ada")
  server:on("keys", Msg)
  server:on("saved", Msg)
  ada:set_key(ada:spawn({ name = "hero" }), "at", 0, Vector(1, 2, 3))
  assert(ada:save("take", {}, Msg))
  return server:digest()
]]

for _, order in ipairs({ "before", "during" }) do
  t.case("unloading " .. order .. " lua_close finishes the saves and runs no script", function()
    for _ = 1, 3 do
      local dir, realm = harness.tempdir(), harness.realm()
      local digest = realm:run(BUSY, dir)
      realm:close(order)
      local stage = new_stage({ dir = dir })
      t.eq(assert(stage:await(stage.server:host(), "save_info", "take")).digest, digest)
      t.eq(#harness.list(dir .. "/exit"), 1)
    end
  end)
end

t.case("closing one realm leaves another's sessions open", function()
  local first, second = harness.realm(), harness.realm()
  first:run(BUSY, harness.tempdir())
  local digest = second:run(BUSY, harness.tempdir())
  first:close()
  t.eq(second:run("return server:digest()"), digest)
  second:close()
end)

t.case("vectors of an unknown layout go through their methods", function()
  local realm = harness.realm({ moved = true })
  realm:run(BUSY, harness.tempdir())
  local source = [[
    local into = Vector(0, 0, 0)
    assert(rawequal(server:get_key(server:find("hero"), "at", 0, into), into))
    return into.z, server:get_key(server:find("hero"), "at", 0).y
  ]]
  t.eq({ realm:run(source) }, { 3, 2 })
  realm:close()
end)
