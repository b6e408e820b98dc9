-- Three players make random gestures at once, on several entities and two timelines each. Whenever they
-- pause, every timeline must show the server's keys. The stand-in fails the test on any script's error.

local harness = require("harness")
local t = require("t")
local studio = require("tests.gmod.support.studio")

local SEEDS = tonumber(harness.getenv("KEYSTAGE_SEEDS")) or 3
local GESTURES, BETWEEN_PAUSES, LAST_FRAME = 300, 15, 12
local TIMELINES = { { "position", "physbones" }, { "skin", "color" } }

local function any(items)
  return items[math.random(#items)]
end

-- One to `most` different items.
local function some(items, most)
  local left, chosen = { unpack(items) }, {}
  for i = 1, math.min(math.random(most), #left) do
    chosen[i] = table.remove(left, math.random(#left))
  end
  return chosen
end

local function any_frame()
  return math.random(0, LAST_FRAME)
end

-- Each gets the player, the frames of their markers, and the entities.
local ANY_TIME, ON_MARKERS = {}, {}

function ANY_TIME.record(player, _, entities)
  player.world:place(any(entities), math.random(100))
  player:act("Record", any_frame())
end

ANY_TIME.record_again = ANY_TIME.record

function ANY_TIME.select(player, _, entities)
  player:act("Select", some(entities, 4))
end

function ANY_TIME.scrub(player)
  player:act("SetFrame", any_frame())
end

function ANY_TIME.play(player)
  player:command(any({ "+smh_playback", "-smh_playback", "-smh_playback" }))
end

function ANY_TIME.turn(player)
  player.timeline = math.random(#TIMELINES)
  player:act("TurnTo", player.timeline)
end

function ANY_TIME.undo(player)
  player:command(any({ "keystage_undo", "keystage_undo", "keystage_redo" }))
end

function ANY_TIME.ease(player)
  player:act("Ease", any({ "EaseIn", "EaseOut" }), math.random(0, 10) / 10)
end

function ANY_TIME.rename(player)
  player:act("Rename", math.random(2) == 1 and "name" .. math.random(6) or nil)
end

function ON_MARKERS.click(player, frames)
  player:act("Click", any(frames), math.random(2) == 1)
end

function ON_MARKERS.delete(player, frames)
  player:act("Delete", some(frames, 2))
end

-- The marker stays in the hand until the player's next turn.
for name, purpose in pairs({ move = "move", move_again = "move", copy = "copy" }) do
  ON_MARKERS[name] = function(player, frames)
    player:act("Press", purpose, some(frames, 3))
    player.is_holding = true
  end
end

local NAMES = {}
for _, gestures in ipairs({ ANY_TIME, ON_MARKERS }) do
  for name in pairs(gestures) do
    NAMES[#NAMES + 1] = name
  end
end
table.sort(NAMES)

local function drop(player)
  player.is_holding = false
  player:act("Drop", any_frame())
end

local function make_gesture(player, entities)
  local name, frames = any(NAMES), player:frames()
  if player.is_holding then
    drop(player)
  else
    (frames[1] and ON_MARKERS[name] or ANY_TIME[name] or ANY_TIME.record)(player, frames, entities)
  end
end

-- What the session has on some tracks of the entities that a player has selected, and the names of all.
local function read_session(ply, selection, tracks)
  local keyframes, names = {}, {}
  for entity, properties in pairs(SMH.Properties.Players[Entity(ply)].Entities) do
    local id, frames = assert(Keystage.server:find(properties.Name)), {}
    for _, key in ipairs(Keystage.server:keys(id, { tracks = tracks })) do
      frames[#frames + 1] = key.frame ~= frames[#frames] and key.frame or nil
    end
    names[#names + 1] = properties.Name
    keyframes[entity:EntIndex()] = frames[1] and table.HasValue(selection, entity:EntIndex()) and frames
      or nil
  end
  table.sort(names)
  return keyframes, names
end

local function check(player)
  local tracks = TIMELINES[player.timeline]
  local keyframes, names = player.world.server:run(read_session, player.index, player:selection(), tracks)
  local is_marked, frames = {}, {}
  for _, list in pairs(keyframes) do
    for _, frame in ipairs(list) do
      frames[#frames + 1], is_marked[frame] = not is_marked[frame] and frame or nil, true
    end
  end
  table.sort(frames)
  t.eq({ player:act("keyframes"), player:frames(), player:act("names").list }, { keyframes, frames, names })
  return #frames
end

for seed = 1, SEEDS do
  t.case(("random gestures, seed %d."):format(seed), function()
    local world, team, entities, compared = studio.open(), {}, {}, 0
    for i, nick in ipairs({ "Ada", "Bo", "Cy" }) do
      team[i] = world:join(nick)
      team[i].timeline = 1
      team[i]:control("SetTimelines", TIMELINES)
    end
    for i = 1, 4 do
      entities[i] = world:spawn(studio.CRATE)
    end
    for _, player in ipairs(team) do
      player:say("keystage_defaults", "manage", "Ada", "Bo", "Cy")
      player:select(unpack(entities))
    end
    math.randomseed(seed)
    for made = 1, GESTURES do
      make_gesture(any(team), entities)
      -- Less than a round trip, so gestures cross on the wire.
      world:pass(math.random(0, 5) * 0.015)
      if made % BETWEEN_PAUSES == 0 then
        for _, player in ipairs(team) do
          if player.is_holding then
            drop(player)
          end
        end
        world:pass(0.6)
        for _, player in ipairs(team) do
          compared = compared + check(player)
        end
      end
    end
    assert(compared > 50, "the timelines were nearly empty")
  end)
end
