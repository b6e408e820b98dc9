-- Puts the session behind Stop Motion Helper, and passes on what happens in the session and in the game.
--
--   SMH's messages -> edits -> the session -> its events -> mirror -> SMH's playback
--                                                                  -> timeline -> players

local notices = Keystage.import("host.server.notices") --[[@as keystage.gmod.notices]]
local policy = Keystage.import("host.server.policy") --[[@as keystage.gmod.policy]]
local roster = Keystage.import("host.server.roster") --[[@as keystage.gmod.roster]]
local cast = Keystage.import("smh.server.cast") --[[@as keystage.gmod.cast]]
local claims = Keystage.import("smh.server.claims") --[[@as keystage.gmod.claims]]
local messages = Keystage.import("smh.server.messages") --[[@as keystage.gmod.messages]]
local mirror = Keystage.import("smh.server.mirror") --[[@as keystage.gmod.mirror]]
local names = Keystage.import("smh.server.names") --[[@as keystage.gmod.names]]
local pastes = Keystage.import("smh.server.pastes") --[[@as keystage.gmod.pastes]]
local playback = Keystage.import("smh.server.playback") --[[@as keystage.gmod.playback]]
local poses = Keystage.import("smh.server.poses") --[[@as keystage.gmod.poses]]
local recorder = Keystage.import("smh.server.recorder") --[[@as keystage.gmod.recorder]]
local selection = Keystage.import("smh.server.selection") --[[@as keystage.gmod.selection]]
local skeletons = Keystage.import("smh.server.skeletons") --[[@as keystage.gmod.skeletons]]
local status = Keystage.import("smh.server.status") --[[@as keystage.gmod.status]]
local strays = Keystage.import("smh.server.strays") --[[@as keystage.gmod.strays]]
local timeline = Keystage.import("smh.server.timeline") --[[@as keystage.gmod.timeline]]

local server = assert(Keystage.server)

local budget = policy.convar("smh_budget", 1.5, "Milliseconds a tick for filling SMH's tables", 0.1, 100)

for _, name in ipairs({
  "absence",
  "browsing",
  "commands",
  "loading",
  "manager",
  "names",
  "playback",
  "recorder",
  "saving",
  "selection",
  "spawning",
  "steps",
  "world",
}) do
  Keystage.import("smh.server." .. name).install()
end

-- The session's events

---Undoing a claim despawns its entity, and redoing it must find the game's again.
---@type table<Entity, integer>
local undone = {}
---The despawned animations that have had an entity. One that comes back to none is a removed entity's.
---@type table<integer, true>
local had_entity = {}

server:on("keys", function(event)
  local puppet, member = cast.by_id[event.entity], roster.by_id[event.player]
  if puppet then
    mirror.outdate(puppet, event.from, event.to)
  end
  if puppet and member and (event.cause == "undo" or event.cause == "redo") then
    playback.pose_again(member, puppet)
  end
end)

server:on("spawned", function(event)
  for entity, id in pairs(undone) do
    if id == event.entity and event.reason ~= "recover" and not cast.by_entity[entity] then
      undone[entity] = nil
      cast.tie(id, entity)
    end
  end
  if had_entity[event.entity] and event.reason ~= "recover" and not cast.by_id[event.entity] then
    claims.keep(event.entity)
  end
  had_entity[event.entity] = nil
end)

server:on("despawned", function(event)
  local puppet = cast.by_id[event.entity]
  had_entity[event.entity] = (puppet or claims.removed(event.entity)) and true or nil
  claims.forget(event.entity)
  if puppet and not server:entity(puppet.id) then
    undone[puppet.entity] = puppet.id
    cast.untie(puppet)
  end
end)

---Tells players who have just come by an entity through someone else.
---@param event table
local function review(event)
  local puppet = cast.by_id[event.entity]
  if not puppet then
    return
  end
  local owner, was_viewer = puppet.owner, {}
  for member in pairs(puppet.viewers) do
    was_viewer[member] = true
  end
  cast.review(puppet)
  for member in pairs(puppet.viewers) do
    if puppet.owner == member.id and owner ~= member.id then
      notices.tell(member, "%s is yours now", puppet.name)
    elseif not was_viewer[member] then
      notices.tell(member, "%s has shared %s with you", status.name_of(puppet.owner), puppet.name)
    end
  end
end

for _, name in ipairs({ "owner", "access", "changed" }) do
  server:on(name, review)
end

server:on("request", function(event)
  local puppet = cast.by_id[event.entity]
  local owner = puppet and roster.by_id[puppet.owner]
  if owner then
    notices.tell(owner, "%s asks for %s", status.name_of(event.player), puppet.name)
  end
end)

---A newcomer has rights to be shown, and a new role may give or take some.
---@type table<keystage.gmod.Member, string>
local reviewed_roles = setmetatable({}, { __mode = "k" })

server:on("roster", function(event)
  local member = roster.by_id[event.player]
  if member and reviewed_roles[member] ~= member.role then
    reviewed_roles[member] = member.role
    cast.review_all()
  end
end)

for _, name in ipairs({ "spawned", "despawned", "changed", "owner", "access", "roster", "recoverable" }) do
  server:on(name, function()
    status.outdate()
  end)
end

-- The game's events

hook.Add("KeystageTick", "KeystageSMH", function()
  skeletons.wrap_modifiers()
  local seconds = budget:GetFloat() / 1000
  local deadline = SysTime() + seconds
  repeat
    local has_pasted, has_copied = pastes.step(), mirror.step()
  until not (has_pasted or has_copied) or SysTime() >= deadline
  timeline.tick(SysTime() + seconds / 2)
  poses.tick(SysTime() + seconds / 2)
  recorder.tick()
  names.tick()
  status.tick()
  playback.tick()
end)

hook.Add("KeystagePlayerAdded", "KeystageSMH", strays.match_by_name)

hook.Add("KeystagePlayerLinked", "KeystageSMH", function(member)
  timeline.refresh(member)
  status.outdate(member)
end)

hook.Add("KeystagePlayerLeaving", "KeystageSMH", function(member)
  selection.forget(member)
  cast.dismiss(member)
  if cast.by_entity[member.ply] then
    cast.untie(cast.by_entity[member.ply])
  end
end)

hook.Add("KeystageRecovered", "KeystageSMH", function()
  for _, member in pairs(roster.members) do
    strays.match_by_name(member)
  end
  status.outdate()
end)

hook.Add("KeystageRecoveryDismissed", "KeystageSMH", status.outdate)

hook.Add("EntityRemoved", "KeystageSMH", function(entity)
  undone[entity] = nil
  if cast.by_entity[entity] and Keystage.server then
    claims.retire(cast.by_entity[entity])
  end
end)

-- PEAK's "new session" empties the player's tables. What they own is set aside, and what is shared returns.
local NEW_SESSION = SMH.MessageTypes.RequestNewSession
local start_afresh = NEW_SESSION and net.Receivers[NEW_SESSION:lower()]
messages.take("RequestNewSession", function(member, bits)
  selection.forget(member)
  for _, puppet in ipairs(cast.of(member)) do
    if puppet.owner == member.id then
      claims.retire(puppet)
    end
  end
  cast.dismiss(member)
  -- PEAK would forget the player's timelines too, while their client goes on showing them.
  local timelines = (SMH.Properties.Players[member.ply] or {}).TimelineSetting
  start_afresh(bits, member.ply)
  SMH.Properties.Players[member.ply] = { Entities = {}, TimelineSetting = timelines or {} }
  cast.review_all()
end)
