-- The glue between the game and the session.

local harness = require("harness")
local t = require("t")
local studio = require("tests.gmod.support.studio")

t.case("without the binary it names the file and the folder, and SMH goes on as before", function()
  local world = studio.open({ binary = false })
  t.contains(world.server:take("printed"), "Put gmsv_keystage_linux64.dll in the folder garrysmod/lua/bin")
  local ada, crate = world:arrive("Ada", { group = "admin" }), world:spawn(studio.CRATE)
  ada:key(crate, 0, 10)
  ada:key(crate, 10, 20)
  t.near(ada:scrub(5, crate), 15)
  ada:save("take")
  assert(harness.stat(world:path("take.txt")))
  ada:hears("chat", "gmsv_keystage_linux64.dll")
end)

t.case("a binary for another platform, or one that does not load, is named", function()
  local printed =
    studio.open({ binary = "gmsv_keystage_linux.dll", is_windows = true }).server:take("printed")
  t.contains(printed, "Put gmsv_keystage_win64.dll")
  t.contains(printed, "cannot use gmsv_keystage_linux.dll")
  printed = studio.open({ binary = "gmsv_keystage_linux64.dll" }).server:take("printed")
  t.contains(printed, "garrysmod/lua/bin/gmsv_keystage_linux64.dll did not load")
end)

t.case("with no SMH another addon has the session and the links", function()
  local world = studio.open({ smh = false })
  local ada = world:join("Ada")
  ada:run(function()
    Keystage.client:on("stream", function(event)
      stand_in.log("got", event.channel .. " " .. #event.data)
    end)
  end)
  world:session("stream", ada.id, "theirs", ("x"):rep(400000))
  ada:hears("got", "theirs 400000")
  assert(ada.down.most_queued < 100000)
end)

t.case("nothing is sent to a player who is still loading", function()
  local world = studio.open()
  local ada = world:arrive("Ada", { is_loading = true })
  world:pass(3)
  t.eq({ world:member(ada).is_linked, ada.down.carried }, { false, 0 })
  world.finish_loading(ada)
  world:wait("the link", function()
    return world:member(ada).is_linked
  end)
end)

t.case("work finishes on a hibernating server", function()
  local world = studio.open()
  world.server:run(function()
    local host = Keystage.server:host()
    host:set_key(host:spawn({ name = "door" }), "open", 0, 1)
    host:save("alone", {}, function(result)
      print(result.path)
    end)
  end)
  world:wait("the save", function()
    return world.server:take("printed"):find("alone.dat")
  end)
end)

t.case("only a confirmed SteamID64 is durable, and no id is ever shared", function()
  local world = studio.open()
  local players = {
    world:arrive("Ada"),
    world:arrive("Twin", { steam_id = "76561198000000001" }),
    world:arrive("One", { steam_id = "0" }),
    world:arrive("Two", { steam_id = "0" }),
    world:connect({ nick = "Bot", steam_id = "90071996842377216", is_bot = true }),
    world:arrive("Host", { steam_id = "0", is_host = true }),
    world:arrive("Cy", { is_unverified = true }),
  }
  world:pass(1)
  t.eq(world:member(players[7]), nil)
  world:pass(15)
  local kinds, is_taken = {}, {}
  for i, player in ipairs(players) do
    local id = world:member(player).id
    assert(not is_taken[id])
    kinds[i], is_taken[id] = id:match("^[^_]*"), true
  end
  table.sort(kinds)
  t.eq(kinds, { "76561198000000001", "bot", "guest", "guest", "guest", "guest", "local" })
end)

t.case("a nickname that is cut in mid-letter still joins", function()
  local world = studio.open()
  t.eq(world:member(world:join("Ада\208", { steam_id = "76561198000000009" })).name, "Ада\239\191\189")
end)

t.case("convars reach the running session, and a bad value changes nothing", function()
  local world = studio.open()
  local ada = world:join("Ada")
  ada:key(world:spawn(), 0)
  world.server:command("keystage_save_to", "player")
  world.server:command("keystage_save_to", "moon")
  t.contains(world.server:take("printed"), "keystage_save_to is ignored")
  ada:control("Save", "take")
  ada:hears("refusals", "does not let players save")
end)

local function configured(name, options)
  return studio.open(options).server:run(function(option)
    local value = nil
    Keystage.import("host.server.policy").follow({
      configure = function(_, given)
        value = given[option] or value
      end,
    })
    return value or "nothing"
  end, name)
end

t.case("on Linux the module fits its memory to the process, unless the convar says otherwise", function()
  t.eq(configured("max_memory"), "nothing")
  t.eq(configured("max_memory", { convars = { keystage_max_memory = 64 } }), 64 * 2 ^ 20)
  t.eq(configured("max_memory", { is_windows = true }), 512 * 2 ^ 20)
end)

t.case("the module chooses its own time in a tick, unless the convar says otherwise", function()
  t.eq(configured("tick_budget"), "nothing")
  t.eq(configured("tick_budget", { convars = { keystage_tick_budget = 2 } }), 0.002)
end)

t.case("the manual lists every convar and command", function()
  local world, manual = studio.open(), assert(harness.read("docs/garrys-mod.md"))
  local function names()
    local all = {}
    for _, list in ipairs({ stand_in.convars, concommand.GetTable() }) do
      for name in pairs(list) do
        all[#all + 1] = name:match("^keystage_.*")
      end
    end
    return all
  end
  for _, realm in ipairs({ world.server, world:join("Ada") }) do
    for _, name in ipairs(realm:run(names)) do
      assert(manual:find("`" .. name .. "[` ]"), name)
    end
  end
end)

t.case("roles follow the game's groups", function()
  local world = studio.open()
  for nick, group in pairs({ Ada = "user", Bo = "admin", Cy = "superadmin" }) do
    t.eq(world:member(world:join(nick, { group = group })).role, group)
  end
end)

t.case("CAMI's late answers set roles, and can put a player out", function()
  local world = studio.open({
    prepare = function()
      CAMI = { registered = {}, has = { keystage_use = true, keystage_admin = true } }
      function CAMI.RegisterPrivilege(privilege)
        CAMI.registered[privilege.Name] = privilege.MinAccess
      end
      function CAMI.PlayerHasAccess(ply, name, answer)
        timer.Simple(0.1, function()
          answer(not IsValid(ply) or CAMI.has[name] == true)
        end)
      end
    end,
  })
  t.eq(
    world.server:run(function()
      return CAMI.registered
    end),
    { keystage_use = "user", keystage_admin = "admin", keystage_superadmin = "superadmin" }
  )
  local ada, bo = world:join("Ada", { group = "superadmin" }), world:arrive("Bo")
  world:step()
  world:disconnect(bo)
  world:pass(1)
  t.eq({ world:member(ada).role, world:session("players") }, { "admin", { ada.id } })
  world.server:run(function(index)
    CAMI.has = {}
    hook.Run("CAMI.PlayerUsergroupChanged", Entity(index))
  end, ada.index)
  ada:hears("chat", "you lack the privilege keystage_use")
  t.eq(world:member(ada), nil)
  world.server:run(function()
    CAMI.has.keystage_use = true
  end)
  world:wait("the link to come back", function()
    return (world:member(ada) or {}).is_linked
  end)
end)

local function install_protection()
  local entity = FindMetaTable("Entity")
  CPPI = { CPPI_DEFER = 100100, CPPI_NOTIMPLEMENTED = 7080 }
  function entity.CPPICanTool()
    return CPPI.CPPI_NOTIMPLEMENTED
  end
  function entity:CPPICanPhysgun(ply)
    return self.Spawner == ply:Nick() or CPPI.CPPI_DEFER
  end
  FindMetaTable("Player").CPPIGetFriends = function(ply)
    return ply:Nick() == "Ada" and { Entity(3) } or CPPI.CPPI_DEFER
  end
end

t.case("prop protection decides who may start on an entity, and a friend inherits", function()
  local world = studio.open({ prepare = install_protection, convars = { keystage_grace = 1 } })
  local ada, bo, cy, ragdoll = world:join("Ada"), world:join("Bo"), world:join("Cy"), world:spawn()
  world.server:run(function(index)
    Entity(index).Spawner = "Ada"
  end, ragdoll)
  bo:select(ragdoll)
  bo:hears("refusals", "prop protection")
  ada:key(ragdoll, 0)
  ada:say("keystage_share", "Bo")
  bo:key(ragdoll, 5)
  t.eq(ada:frames(), { 0, 5 })
  world:disconnect(ada)
  cy:hears("news", "kleiner.mdl is yours now")
end)

t.case("each of the session's hooks is one of the game's", function()
  local world = studio.open({ convars = { keystage_grace = 1 } })
  local ada, crate = world:join("Ada"), world:spawn(studio.CRATE)
  ada:key(crate, 0)
  ada:save("take")
  world.server:run(function()
    for _, name in ipairs({ "CanJoin", "CanSelect", "CanKeyframe", "CanLoad", "CanSave", "ValidateState" }) do
      hook.Add("Keystage" .. name, "test", function(asked)
        if asked.ply:Nick() ~= "Cy" then
          return false, ("%s says no to %s%s"):format(name, asked.ply:Nick(), asked.frame or asked.name or "")
        end
      end)
    end
    hook.Add("KeystageIsFriend", "test", function(asked)
      return asked.ply:Nick() == "Cy"
    end)
  end)
  world:arrive("Bo"):hears("chat", "CanJoin says no to Bo")
  ada:control("Record", 7)
  ada:hears("refusals", "CanKeyframe says no to Ada7")
  ada:control("Save", "other")
  ada:hears("refusals", "CanSave says no to Adaother")
  ada:control("Load", "take", "crate.mdl")
  ada:hears("refusals", "CanLoad says no to Adatake")
  ada:select(crate)
  ada:hears("refusals", "CanSelect says no to Ada")
  local _, reason = world.server:run(function(id)
    return Keystage.server:player(id):set_state(Keystage.server:find("crate.mdl"), 1)
  end, ada.id)
  t.contains(reason, "ValidateState says no")
  local cy = world:join("Cy")
  world:disconnect(ada)
  cy:hears("news", "crate.mdl is yours now")
end)

-- Errors

-- Has a realm's errors go to the log `raised`, where they fail no test.
local function tolerate_errors()
  local log = stand_in.log
  function stand_in.log(name, text)
    log(name == "errors" and "raised" or name, text)
  end
end

-- Adds listeners that raise, and has `hook.Run` come to one of them before Keystage's own.
local function break_hook(name)
  local run = hook.Run
  function hook.Run(event, ...)
    assert(event ~= name, "broken " .. name)
    return run(event, ...)
  end
  for i = 1, 50 do
    hook.Add(name, "broken " .. i, function()
      error("broken " .. name)
    end)
  end
end

for _, name in ipairs({
  "Initialize",
  "KeystageStarted",
  "KeystageTick",
  "KeystagePlayerAdded",
  "KeystagePlayerLinked",
  "KeystagePlayerLeaving",
  "KeystageClosing",
  "PlayerInitialSpawn",
  "PlayerDisconnected",
}) do
  t.case("an error in another addon's " .. name .. " hook is reported, and stops nothing", function()
    local world = studio.open({
      prepare = loadstring(
        ("loadstring(%q)() loadstring(%q)(%q)"):format(
          string.dump(tolerate_errors),
          string.dump(break_hook),
          name
        )
      ),
    })
    local ada, crate = world:join("Ada"), world:spawn(studio.CRATE)
    ada:key(crate, 0)
    ada:key(crate, 10)
    world:disconnect(ada)
    ada = world:join("Ada")
    ada:select(crate)
    ada:save("take")
    t.eq({ world:member(ada).id, ada:frames(), ada:scrub(5, crate) }, { ada.id, { 0, 10 }, 5 })
    world.server:run(function()
      hook.Run("ShutDown")
      hook.Remove("ShutDown", "Keystage")
    end)
    local raised = world.server:take("raised")
    t.contains(raised, "broken " .. name)
    assert(select(2, raised:gsub("broken " .. name, "")) < 10, "the console is flooded")
    assert(harness.stat(world:path(("exit/%s-000002.dat"):format(ada.id))))
  end)
end

t.case("an error in a join hook or an admin mod keeps out only the player that it is about", function()
  local world = studio.open({ prepare = tolerate_errors })
  world.server:run(function()
    hook.Add("KeystageCanJoin", "test", function(asked)
      assert(asked.ply:Nick() ~= "Bo", "broken hook")
    end)
    CAMI = {}
    function CAMI.PlayerHasAccess(ply, _, answer)
      answer(assert(ply:Nick() ~= "Cy", "broken admin mod"))
    end
  end)
  local bo, cy = world:arrive("Bo"), world:arrive("Cy")
  bo:hears("chat", "a KeystageCanJoin hook failed")
  local ada = world:join("Ada")
  t.eq({ world:session("players"), world:member(cy) }, { { ada.id } })
  t.contains(world.server:take("raised"), "broken admin mod")
end)

t.case("an error in another addon's InitPostEntity hook keeps no player from linking", function()
  local world = studio.open({ smh = false })
  local ada = world:arrive("Ada", { is_loading = true })
  ada:run(tolerate_errors)
  ada:run(break_hook, "InitPostEntity")
  world.finish_loading(ada)
  ada:hears("raised", "broken InitPostEntity")
  world:pass(3)
  assert(world:member(ada).is_linked)
end)

t.case("an error in another addon's Think hook leaves no timeline stale", function()
  local _, ada, bo = studio.pair()
  bo:run(tolerate_errors)
  bo:run(break_hook, "Think")
  ada:control("Move", { 10 }, 15)
  bo:hears("raised", "broken Think")
  t.eq(bo:frames(), { 0, 15, 20 })
end)

t.case("an error on a player's side does not end their link", function()
  local world = studio.open()
  local ada = world:join("Ada")
  ada:run(tolerate_errors)
  ada:run(function()
    Keystage.client.tick = function(client)
      client.tick = nil
      error("broken once")
    end
  end)
  ada:hears("raised", "broken once")
  ada:key(world:spawn(), 5)
  t.eq(ada:frames(), { 5 })
end)

for _, is_told in ipairs({ true, false }) do
  local how = is_told and "" or ", even if no hook says that their entity went"
  t.case("a listen host who types retry comes back as themselves" .. how, function()
    local world = studio.open()
    local ada, bo, crate = world:join("Ada", { is_host = true }), world:join("Bo"), world:spawn(studio.CRATE)
    ada:key(crate, 0)
    ada:say("keystage_share", "Bo")
    ada:select(ada.index)
    ada:control("Record", 3)
    if not is_told then
      world.server:run(function()
        hook.GetTable().EntityRemoved = nil
      end)
    end
    world:disconnect(ada)
    bo:key(crate, 10)
    world:pass(6)
    ada = world:join("Ada", { is_host = true, is_unverified = true })
    ada:select(ada.index)
    t.eq({ world:member(ada).id, ada:frames() }, { ada.id, { 3 } })
    ada:select(crate)
    ada:save("take")
    t.eq({ ada:frames(), world:entity("crate.mdl").owner }, { { 0, 10 }, ada.id })
  end)
end
