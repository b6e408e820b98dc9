-- The stand-in is only worth testing on if it has the game's limits.

local harness = require("harness")
local t = require("t")
local studio = require("tests.gmod.support.studio")
local translate = require("tests.gmod.game.dialect")

local function evaluate(source)
  return assert(loadstring(translate(source)))()
end

t.case("the dialect's operators and comments are translated, and strings are left alone", function()
  t.eq(evaluate("return !(1 != 1) && (false || true) // !"), true)
  t.eq(
    { evaluate([=[/* a
    b */ return "a // b != c", [[ /* && */ ]], '\'!' -- continue]=]) },
    { "a // b != c", " /* && */ ", "'!" }
  )
  t.contains(select(2, pcall(evaluate, "/*\n\n*/ error('here')")), ":3: here")
end)

t.case("continue leaves only the innermost loop's turn", function()
  local source = [[
    local seen, n = {}, 0
    for i = 1, (function() for _ = 1, 2 do end return 3 end)() do
      if i == 2 then continue end
      local j = 0
      while j < 3 do
        j = j + 1
        do if j == 2 then continue end end
        seen[#seen + 1] = i * 10 + j
      end
    end
    repeat n = n + 1 if n < 3 then continue end return seen, n until false
  ]]
  t.eq({ evaluate(source) }, { { 11, 13, 31, 33 }, 3 })
end)

t.case("any addon folder loads, and a client has only what it was sent", function()
  local addon = harness.tempdir()
  harness.mkdir(addon .. "/lua")
  harness.mkdir(addon .. "/lua/autorun")
  harness.write(addon .. "/lua/autorun/other.lua", "if !SERVER then return end OTHER = include('secret.lua')")
  harness.write(addon .. "/lua/secret.lua", "return 7")
  local world = studio.open({ addons = { addon } })
  local ada = world:arrive("Ada")
  t.eq(
    world.server:run(function()
      return rawget(_G, "OTHER")
    end),
    7
  )
  t.contains(
    select(
      2,
      pcall(ada.run, ada, function()
        include("secret.lua")
      end)
    ),
    "was not sent"
  )
end)

local function flood(count, bytes)
  for _ = 1, count do
    net.Start("SMHSetFrame")
    net.WriteData(("x"):rep(bytes))
    net.Send(player.GetAll()[1])
  end
end

t.case("a message has at most 65,533 bytes, and a backlog of 256 kB kicks", function()
  local world = studio.open({ binary = false })
  world:arrive("Ada")
  t.contains(select(2, pcall(world.server.run, world.server, flood, 1, 65531)), "65534 bytes")
  world.server:run(flood, 4, 65530)
  world:step()
  world.server:run(flood, 1, 100)
  t.contains(select(2, pcall(world.step, world)), "Ada was kicked")
end)

t.case("an empty server hibernates", function()
  local world = studio.open({ binary = false })
  world.server:run(function()
    hook.Add("Think", "test", function()
      stand_in.count("think")
    end)
    timer.Create("fast", 0, 0, function()
      stand_in.count("fast")
    end)
    timer.Create("slow", 0.1, 0, function()
      stand_in.count("slow")
    end)
    stand_in.counts = {}
  end)
  world:pass(0.3)
  t.eq(
    world.server:run(function()
      return stand_in.counts
    end),
    { fast = 20 }
  )
end)

t.case("scripts write only whitelisted names under data", function()
  local written = studio.open({ binary = false }).server:run(function()
    for _, name in ipairs({ "A.DAT", "b.txt", "c.lua", "d", "e:f.txt", "g  h.txt", "../i.txt" }) do
      file.Write(name, "x")
    end
    return (file.Find("*", "DATA"))
  end)
  t.eq(written, { "a.dat", "b.txt" })
end)

t.case("on Windows no name outside ASCII is written", function()
  local written = studio.open({ binary = false, is_windows = true }).server:run(function()
    file.CreateDir("é")
    return { file.Write("é.txt", "x"), file.Write("e.txt", "x"), file.Find("*", "DATA") }
  end)
  t.eq(written, { false, true, { "e.txt" }, {} })
end)

t.case("a timer that raises is removed", function()
  local world = studio.open({ binary = false })
  world.server:run(function()
    timer.Create("faulty", 0, 0, function()
      error("broken")
    end)
  end)
  t.contains(select(2, pcall(world.step, world)), "broken")
  t.eq(
    world.server:run(function()
      return timer.Exists("faulty")
    end),
    false
  )
end)

t.case("a listen host leaves unreported, and a player's convar is cut to 31 bytes", function()
  local world = studio.open({ binary = false })
  local ada, bo = world:arrive("Ada", { is_host = true }), world:arrive("Bo")
  ada:run(function()
    CreateClientConVar("long", ("x"):rep(40), false, true)
  end)
  world:pass(0.25)
  local info = world.server:run(function(index)
    hook.Add("PlayerDisconnected", "test", function(ply)
      stand_in.log("left", ply:Nick())
    end)
    return Entity(index):GetInfo("long")
  end, ada.index)
  world:disconnect(ada)
  world:disconnect(bo)
  t.eq({ #info, world.server:take("left") }, { 31, "Bo" })
end)
