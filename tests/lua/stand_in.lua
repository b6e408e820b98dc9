-- The stand-in is only worth testing on if it has the game's differences.
-- luacheck: read globals Vector Angle FindMetaTable

local harness = require("harness")
local t = require("t")

t.case("scripts have only the game's libraries", function()
  t.eq({ rawget(_G, "io"), os.getenv, package.loadlib, (pcall(require, "ffi")) }, { nil, nil, nil, false })
  t.eq(select("#", require("keystage")), 0)
end)

t.case("names of sources are longer than stock Lua's", function()
  local name = ("n"):rep(100)
  t.eq(debug.getinfo(loadstring("", "=" .. name), "S").short_src, name)
end)

t.case("vectors and angles behave as the game's", function()
  local vector = Vector(1, 2, 3) * 2 + Vector(0.5, 0, 0)
  vector.z = 0.1
  t.eq({ vector.x, vector[2], type(vector) }, { 2.5, 4, "Vector" })
  assert(vector.z ~= 0.1 and math.abs(vector.z - 0.1) < 1e-7)
  t.eq({ (-Angle(1, 2, 3)):Unpack() }, { -1, -2, -3 })
  t.eq(FindMetaTable("Angle").MetaID, 11)
end)

t.case("realms pass strings and errors to their driver", function()
  local realm = harness.realm({ module = false })
  realm:run("function twice(text) return text .. text, #text end")
  t.eq({ realm:call("twice", "a\0") }, { "a\0a\0", 2 })
  t.contains(select(2, pcall(realm.run, realm, "require('keystage')")), "Module not found")
  realm:close()
end)
