-- A client can send any message at any time. None may raise an error, change a key or cost without bound.

local harness = require("harness")
local t = require("t")
local studio = require("tests.gmod.support.studio")

local HUGE = 2 ^ 32 - 1

local function scene(options)
  local world = studio.open(options)
  local ada, crate = world:join("Ada"), world:spawn(studio.CRATE)
  ada:key(crate, 0)
  ada:key(crate, 10)
  return world, ada, crate
end

t.case("counts, ids and frames that lie change nothing", function()
  local world, ada, crate = scene()
  local digest, id = world:session("digest"), ada:marker(10).ID
  for _, message in ipairs({
    { "DeleteKeyframe", HUGE, 1, id },
    { "DeleteKeyframe", 1, 1, HUGE },
    { "UpdateKeyframe", HUGE, id },
    { "UpdateKeyframe", 1, HUGE, "Frame", 5, 1 },
    { "UpdateKeyframe", 1, id, "Frame", HUGE, 1 },
    { "UpdateKeyframe", 1, id, "Modifiers", { float = 1 }, 1 },
    { "UpdateKeyframe", 1, id, "EaseIn", { float = 0 / 0 }, HUGE },
    { "CopyKeyframe", HUGE },
    { "CopyKeyframe", 1, id, HUGE, 1 },
    { "UpdateWorld", "x", "Other", 0 },
  }) do
    ada:control("Send", unpack(message))
    ada:control("Send", "UpdateKeyframeExecute")
    ada:control("Send", "CopyKeyframeExecute")
  end
  ada:control("Record", HUGE)
  ada:run(function(index)
    stand_in.hands.Send("SelectEntity", NULL, 2 ^ 32 - 1)
    stand_in.hands.Send("SelectEntity", NULL, 2, NULL, Entity(index))
    stand_in.hands.Send("Load", NULL, true)
  end, crate)
  ada:hears("refusals", "keystage_load_local")
  world:pass(0.25)
  t.eq({ world:session("digest"), ada:frames() }, { digest, { 0, 10 } })
end)

t.case("every message that the adapter takes may be empty", function()
  local world, ada = scene()
  local digest = world:session("digest")
  local names = [[SelectEntity UpdateTimeline UpdateKeyframe UpdateKeyframeExecute CopyKeyframe
    CopyKeyframeExecute DeleteKeyframe RequestWorldData Save RequestSave Append GetServerSaves
    RequestGoToFolder DeleteSave GetModelList GetModelInfo RequestAppend Load SetPreviewEntity SetSpawnOrigin
    SpawnEntity]]
  for name in names:gmatch("%S+") do
    ada:control("Send", name)
  end
  ada:ask("GetServerSavesResponse", "Send", "GetServerSaves")
  t.eq(world:session("digest"), digest)
end)

t.case("no name leaves the folder of saves", function()
  local world, ada = scene()
  for _, name in ipairs({ "../out", "/out", "a\\b", ".keystage/x", ("n"):rep(5000) }) do
    for _, request in ipairs({
      { "Save", name },
      { "RequestSave", name, false, true },
      { "Send", "RequestGoToFolder", false, name },
      { "Send", "DeleteSave", true, name },
    }) do
      world:pass(2)
      ada:control(unpack(request))
      ada:hears("refusals", "Keystage")
    end
  end
  t.eq(ada:ask("GetServerSavesResponse", "Send", "GetServerSaves"), { {}, {}, "smh/" })
  for _, name in ipairs(harness.list(world.server.root .. "/data")) do
    t.eq(name:sub(1, 3), "smh")
  end
end)

t.case("a flood is cut off, and only its sender waits", function()
  local world, ada, crate = scene()
  local bo = world:join("Bo")
  ada:say("keystage_share", "Bo")
  world.server:run(function()
    hook.Add("KeystageCanSelect", "test", function()
      stand_in.count("selections")
    end)
  end)
  bo:run(function(index)
    for _ = 1, 3000 do
      stand_in.hands.Select({ index })
      stand_in.hands.Send("GetServerSaves")
    end
  end, crate)
  ada:key(crate, 20)
  t.eq(ada:frames(), { 0, 10, 20 })
  bo:hears("refusals", "too many requests")
  world:pass(6)
  assert(world.server:run(function()
    return stand_in.counts.selections
  end) < 300)
  bo:select(crate)
  bo:await_markers(3)
end)

t.case("garbage on the link costs only a reconnection", function()
  local world, ada, crate = scene()
  ada:run(function()
    for _, length in ipairs({ 0, 5, 60000 }) do
      net.Start("keystage_link")
      net.WriteUInt(length, 16)
      net.WriteData("junk!")
      net.SendToServer()
      net.Start("keystage_ready")
      net.SendToServer()
    end
  end)
  world:pass(1)
  ada:key(crate, 20)
  ada:control("Delete", { 0 })
  world:wait("the timeline", function()
    return not t.difference(ada:frames(), { 10, 20 })
  end)
end)

t.case("one player cannot fill the others' links", function()
  local _, ada = scene()
  ada:run(function()
    Keystage.client:stream("junk", "junk", { to = "all" }, function(_, reason)
      stand_in.log("ended", reason)
    end)
  end)
  ada:hears("ended", "does not relay")
end)

t.case("where they may, one player cannot pose as the server to another", function()
  local world, ada = scene({ convars = { keystage_relay = 1 } })
  local bo = world:join("Bo")
  bo:run(function()
    for channel, data in pairs({
      ["keystage/smh/timeline"] = "clear\n",
      ["keystage/notice"] = "news\tforged\n",
      ["keystage/save/forged.dat"] = "forged",
    }) do
      Keystage.client:stream(channel, data, { to = "all" }, function(_, reason)
        stand_in.log("ended", reason)
      end)
    end
  end)
  bo:hears("ended", "never relayed")
  world:pass(2)
  t.eq({ ada:frames(), ada:take("news"), (harness.stat(ada.root .. "/data/keystage")) }, { { 0, 10 }, "" })
end)

t.case("a modifier whose value cannot be kept is refused, and claims nothing", function()
  local world = studio.open()
  local ada, crate = world:join("Ada"), world:spawn(studio.CRATE)
  world.server:run(function()
    SMH.Modifiers.skin.Save = function(_, entity)
      return { Owner = entity }
    end
  end)
  ada:key(crate, 0)
  ada:hears("refusals", "Owner")
  t.eq({ world:session("entities"), ada:frames() }, { {}, {} })
end)
