-- World keys run console commands, and never another player's unless asked to.

local t = require("t")
local studio = require("tests.gmod.support.studio")

-- Ada has a command at frame 5.
local function scene(options)
  local world = studio.open(options)
  local ada, bo = world:join("Ada"), world:join("Bo")
  ada:select(ada.index)
  ada:control("Record", 5)
  ada:control("Send", "UpdateWorld", "say hello", "Console", 5)
  return world, ada, bo
end

local function fired(player)
  player:control("SetFrame", 5)
  return player:take("console")
end

t.case("they fire for their author, who can edit them and has them again after rejoining", function()
  local world, ada, bo = scene()
  t.eq({ fired(ada), fired(bo), ada:frames() }, { "say hello", "", { 5 } })
  ada:control("Record", 5)
  t.eq(ada:ask("RequestWorldDataResponse", "Send", "RequestWorldData", 5), { "say hello", "", "" })
  t.eq(ada:ask("RequestWorldDataResponse", "Send", "RequestWorldData", 6), { "", "", "" })
  bo:select(ada.index)
  t.eq(bo:selection(), {})
  world:disconnect(ada)
  t.eq(fired(world:join("Ada")), "say hello")
end)

t.case("shared, they fire only for a player who trusts the author", function()
  local _, ada, bo = scene()
  bo:say("keystage_trust_world", ada.id)
  t.eq(fired(bo), "")
  ada:say("keystage_share", "Bo")
  t.eq(fired(bo), "say hello")
  bo:say("keystage_trust_world", "76561198000000003")
  t.eq(fired(bo), "")
  ada:say("keystage_transfer", "Bo")
  ada:hears("refusals", "not given away")
end)

t.case("inherited, they neither fire nor bind", function()
  local world, ada, bo = scene({ convars = { keystage_grace = 0 } })
  ada:say("keystage_successor", "Bo")
  world:disconnect(ada)
  world:wait("the succession", function()
    return world:entity("world").owner == bo.id
  end)
  world.server:command("keystage_grace", 1000)
  world:disconnect(bo)
  bo = world:join("Bo")
  bo:say("keystage_bind", "world")
  bo:hears("refusals", "keystage_trust_world")
  t.eq(fired(bo), "")
end)

t.case("another's save loads them only for a player who trusts its owner", function()
  local _, ada, bo = scene()
  ada:save("take")
  ada:control("Delete", { 5 })
  ada:load("take", "world", ada.index)
  t.eq(fired(ada), "say hello")
  bo:select(bo.index)
  bo:control("Load", "take", "world")
  bo:hears("refusals", "keystage_trust_world")
  t.eq(fired(bo), "")
  bo:say("keystage_trust_world", "all")
  bo:load("take", "world", bo.index)
  t.eq(fired(bo), "say hello")
end)

t.case("an upload keeps only the uploader's own", function()
  local world, ada = scene()
  ada:say("keystage_save_local", "take")
  ada:hears("news", "saved data")
  world:close()
  world = studio.open()
  local bo = world:join("Bo", { root = ada.root })
  bo:say("keystage_load_local", "take")
  bo:hears("refusals", "keystage_trust_world")
  t.eq({ fired(bo), world:session("entities") }, { "", {} })
  ada = world:join("Ada", { root = ada.root })
  ada:say("keystage_load_local", "take")
  ada:hears("news", "world has its animation back")
  t.eq(fired(ada), "say hello")
end)

t.case("a record that hides them among an entity's keys never runs them", function()
  local world, _, bo = scene()
  local hidden = '"world":{"Console":"quit","Push":"","Release":""},"position"'
  world:put_save("odd.txt", (studio.crate_save("box", 6):gsub('"position"', hidden)))
  bo:select(bo.index)
  bo:control("Load", "odd", "box")
  bo:hears("refusals", "cannot be loaded onto the world")
  bo:load("odd", "box", world:spawn(studio.CRATE))
  t.eq(fired(bo), "")
end)

t.case("in single player, an old save's load with no fuss", function()
  local world = studio.open({ is_single_player = true })
  local ada = world:join("Ada", { steam_id = "0" })
  world:put_save(
    "old.txt",
    [[{"Map":"","Entities":[{"Model":"world","Properties":{"Name":"world","IsWorld":true},"Frames":[
    {"Position":5,"EaseIn":0,"EaseOut":0,
    "EntityData":{"world":{"Console":"say old","Push":"","Release":""}}}]}]}]]
  )
  ada:load("old", "world", world:spawn())
  t.eq(fired(ada), "say old")
  ada:save("old")
end)
