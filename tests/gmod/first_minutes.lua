-- docs/first-shot.md, step for step.

local t = require("t")
local eyes = require("tests.gmod.support.eyes")
local figure = require("tests.gmod.support.figure")
local studio = require("tests.gmod.support.studio")

local function poses(player, entity)
  local places = {}
  for i, frame in ipairs({ 5, 15, 40 }) do
    places[i] = figure.scrub(player, entity, frame)
  end
  return places
end

t.case("a new player can tell that the addon is running", function()
  local ada = studio.open():join("Ada")
  ada:say("keystage_undo")
  ada:hears("refusals", "nothing to undo")
end)

t.case("two animators make a shot, and either goes on with it another day", function()
  local world = studio.open()
  local ada, bo = world:join("Ada"), world:join("Bo")
  ada:say("keystage_team", "add", "Bo")
  bo:say("keystage_team", "add", "Ada")

  local ragdoll = figure.spawn(world)
  ada:select(ragdoll)
  for _, key in ipairs({ { 0, 0 }, { 30, 60 }, { 60, 30 } }) do
    ada:control("SetFrame", key[1])
    figure.place(world, ragdoll, key[2])
    ada:control("Record")
  end
  t.eq(world:entity(figure.NAME).owner, ada.id)
  t.contains(bo:take("news"), "Ada has shared figure.mdl with you")

  bo:select(ragdoll)
  world:pass(1.25)
  local seen = bo:run(eyes.playheads)
  t.eq({ bo:frames(), seen.labels, seen.lines }, { { 0, 30, 60 }, { "Ada" }, { 60 } })

  bo:say("keystage_follow", "Ada")
  ada:control("SetFrame", 45)
  t.eq(bo:run(eyes.own_frame), 45)
  bo:control("SetFrame", 15)
  ada:take("news")
  t.contains(bo:take("news"), "you have stopped following Ada")

  figure.place(world, ragdoll, 99, { figure.L_ARM, figure.L_HAND })
  bo:say("keystage_key")
  t.eq(figure.frames(world, figure.L_HAND), { 0, 15, 30, 60 })
  t.eq(figure.frames(world, figure.HEAD), { 0, 30, 60 })
  local colour = world:wait("Bo's label to stop saying that he is posing", function()
    return ada:run(eyes.playheads).colours.Bo
  end)
  local marker = ada:run(eyes.marker, 15)
  t.eq({ marker.tooltip, marker.bands }, { "Keyed by Bo", { colour } })

  local straight = poses(ada, ragdoll)
  ada:say("keystage_curves", "smooth")
  local smooth = poses(ada, ragdoll)
  assert(t.difference(smooth, straight))
  ada:say("keystage_undo")
  t.eq(poses(ada, ragdoll), straight)
  ada:say("keystage_redo")

  bo:control("Delete", { 30 })
  ada:hears("news", "Bo deleted keys of figure.mdl at frame 30")
  ada:say("keystage_take_back")
  t.eq({ bo:frames(), poses(ada, ragdoll) }, { { 0, 15, 30, 60 }, smooth })

  ada:say("keystage_save_film", "shot")
  ada:say("keystage_share_save", "shot", "@team")
  ada:hears("news", "shot.txt is shared with Bo")
  bo:say("keystage_save_film", "shot")
  bo:hears("news", "saved shot.txt")
  t.eq({ ada:take("refusals"), bo:take("refusals") }, { "", "" })

  world:close()
  world = studio.open({ root = world.server.root })
  world:remove(figure.spawn(world))
  ada, bo = world:join("Ada"), world:join("Bo")
  bo:say("keystage_load_film", "shot")
  bo:hears("news", "1 of them spawned")
  ada:hears("news", "Bo has shared figure.mdl with you")
  ragdoll = world:find(figure.MODEL)[1]
  ada:select(ragdoll)
  t.eq({ poses(ada, ragdoll), figure.frames(world, figure.HEAD) }, { smooth, { 0, 30, 60 } })
  ada:control("Record", 50)
  ada:say("keystage_save_film", "shot")
  ada:hears("news", "saved shot.txt")
  t.eq({ bo:take("refusals"), ada:take("refusals") }, { "", "" })
end)
