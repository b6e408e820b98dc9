-- A listen server: several Lua states in one process, with one image of the module or two.

local harness = require("harness")
local t = require("t")

local GMSV = harness.getenv("KEYSTAGE_LIBRARY")
local GMCL = GMSV:gsub("gmsv_([^/]*)$", "gmcl_%1")
assert(GMCL ~= GMSV, "this needs the release files")

local SERVER = [[
  require("keystage")
  local dir, name = ...
  heard, outbox = 0, {}
  server = assert(keystage.server({
    dir = dir,
    journal = true,
    send = function(_, bytes) outbox[#outbox + 1] = bytes end,
  }))
  server:on("keys", function() heard = heard + 1 end)
  player = server:add_player(name)
  hero = player:spawn({ name = name })
  assert(player:set_key(hero, "at", 0, Vector(#name, 2, 3)))
]]

local function start(module, ...)
  local realm = harness.realm({ module = module })
  t.after(function()
    realm:close()
  end)
  realm:run(...)
  return realm
end

local function wait(condition)
  local deadline = harness.now() + 60
  while not condition() do
    assert(harness.now() < deadline, "the condition never held")
    harness.sleep(0.001)
  end
end

for images, other in pairs({ ["one image"] = GMSV, ["two images"] = GMCL }) do
  t.case(images .. ": scenes, events and vectors stay in their realm", function()
    local first = start(GMSV, SERVER, harness.tempdir(), "ada")
    local second = start(other, SERVER, harness.tempdir(), "bo")
    wait(function()
      return first:run("server:tick(0) return heard > 0")
    end)
    local look = [[
      local at = server:get_key(hero, "at", 0)
      return server:find(...), server:player(...), heard, at.x, getmetatable(at) == FindMetaTable("Vector")
    ]]
    t.eq({ first:run(look, "bo") }, { nil, nil, 1, 3, true })
    t.eq({ second:run(look, "ada") }, { nil, nil, 0, 2, true })
  end)

  t.case(images .. ": a realm keeps its journal and goes on saving while the other comes and goes", function()
    local dir = harness.tempdir()
    local lasting = start(other, SERVER, dir, "bo")
    wait(function()
      lasting:run("server:tick(...)", harness.now())
      return table.concat(harness.list(dir .. "/.keystage/journal") or {}):find(".open", 1, true)
    end)
    for round, order in ipairs({ "before", "during" }) do
      local passing = start(GMSV, SERVER, harness.tempdir(), "ada")
      passing:run(
        [[
          rival = keystage.server({ dir = ..., journal = true })
          rival:on("error", function(event) refusal = event.code end)
        ]],
        dir
      )
      wait(function()
        return passing:run("rival:tick(0) return refusal")
      end)
      t.eq(passing:run("return refusal"), "locked")
      passing:close(order)
      lasting:run(
        "assert(server:host():save('take' .. ..., {}, function(...) saved = assert(...).path end))",
        round
      )
      wait(function()
        return lasting:run("assert(server:tick(...)) return saved", harness.now())
          == ("take%d.dat"):format(round)
      end)
    end
  end)

  t.case(images .. ": a client in one realm joins the server in the other", function()
    local server = start(GMSV, SERVER .. "server:add_player('bo')", harness.tempdir(), "ada")
    local client = start(
      other,
      [[
        require("keystage")
        outbox = {}
        client = assert(keystage.client({ send = function(bytes) outbox[#outbox + 1] = bytes end }))
      ]]
    )
    local function carry(from, to, receive)
      while from:run("return #outbox > 0") do
        to:run(receive, from:run("return table.remove(outbox, 1)"))
      end
    end
    wait(function()
      server:run("server:tick(...)", harness.now())
      carry(server, client, "client:receive(...)")
      client:run("client:tick(...)", harness.now())
      carry(client, server, "server:receive('bo', ...)")
      return client:run("return client:state()") == "live"
    end)
    t.eq(client:run("return client:digest()"), server:run("return server:digest()"))
  end)
end
