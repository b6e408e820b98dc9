-- The console commands, which the panel runs too. Those about entities act on the selection in SMH.

local channels = Keystage.import("smh.channels") --[[@as keystage.gmod.channels]]
local errands = Keystage.import("host.server.errands") --[[@as keystage.gmod.errands]]
local notices = Keystage.import("host.server.notices") --[[@as keystage.gmod.notices]]
local roster = Keystage.import("host.server.roster") --[[@as keystage.gmod.roster]]
local throttle = Keystage.import("host.server.throttle") --[[@as keystage.gmod.throttle]]
local absence = Keystage.import("smh.server.absence") --[[@as keystage.gmod.absence]]
local cast = Keystage.import("smh.server.cast") --[[@as keystage.gmod.cast]]
local claims = Keystage.import("smh.server.claims") --[[@as keystage.gmod.claims]]
local mirror = Keystage.import("smh.server.mirror") --[[@as keystage.gmod.mirror]]
local names = Keystage.import("smh.server.names") --[[@as keystage.gmod.names]]
local playback = Keystage.import("smh.server.playback") --[[@as keystage.gmod.playback]]
local playheads = Keystage.import("smh.server.playheads") --[[@as keystage.gmod.playheads]]
local saving = Keystage.import("smh.server.saving") --[[@as keystage.gmod.saving]]
local selection = Keystage.import("smh.server.selection") --[[@as keystage.gmod.selection]]
local spawning = Keystage.import("smh.server.spawning") --[[@as keystage.gmod.spawning]]
local status = Keystage.import("smh.server.status") --[[@as keystage.gmod.status]]
local steps = Keystage.import("smh.server.steps") --[[@as keystage.gmod.steps]]
local strays = Keystage.import("smh.server.strays") --[[@as keystage.gmod.strays]]
local world = Keystage.import("smh.server.world") --[[@as keystage.gmod.world]]

local server = assert(Keystage.server)

---@class keystage.gmod.commands
local commands = {}

-- In keys' worth of work.
local COMMAND_COST = 2000

---Each player's defaults, which the session takes only whole.
---@type table<string, table>
local defaults_of = {}

-- A command ends with a refusal as an errand does.
local need = errands.ensure

---@param level string?
---@return table
local function rights_of(level)
  need(level == "play" or level == "edit" or level == "manage", "the level must be play, edit or manage")
  return { play = true, record = level ~= "play", save = level ~= "play", manage = level == "manage" }
end

---A player's id, from an id or from a part of a nickname that only one player has.
---@param text string?
---@return string
local function player_id(text)
  local wanted, matches = need(text ~= "" and text, "name a player"):lower(), {}
  if roster.by_id[wanted] or wanted:find("^7656%d%d%d%d%d%d%d%d%d%d%d%d%d$") then
    return wanted
  end
  for _, member in pairs(roster.members) do
    matches[#matches + 1] = member.name:lower():find(wanted, 1, true) and member or nil
  end
  local exact = {}
  for _, member in ipairs(matches) do
    exact[#exact + 1] = member.name:lower() == wanted and member or nil
  end
  matches = #exact > 0 and exact or matches
  need(#matches > 0, "nobody here is called " .. wanted)
  need(#matches == 1, wanted .. " could be several players; use the panel, or a SteamID64")
  return matches[1].id
end

---Calls a method of the player's for each target that is animated.
---@param member keystage.gmod.Member
---@param news string With a `%s` for the entity's name.
---@param method string
---@param ... any
local function for_targets(member, news, method, ...)
  local is_animated = false
  for _, entity in ipairs(selection.targets(member)) do
    local puppet = cast.by_entity[entity]
    is_animated = is_animated or puppet ~= nil
    local is_parting = method == "transfer" or method == "release"
    need(not (is_parting and puppet and puppet.is_world), "world keys can be shared, but not given away")
    if puppet and notices.attempt(member, method, puppet.id, ...) then
      notices.tell(member, news, puppet.name)
    end
  end
  need(is_animated, "select an entity that has keys in SMH first")
end

---A player's name, fit to be part of a format.
---@param id string?
---@return string
local function quoted(id)
  return (status.name_of(id):gsub("%%", "%%%%"))
end

---@param member keystage.gmod.Member
---@param change fun(defaults: table)
---@return any is_taken
local function change_defaults(member, change)
  local defaults = table.Copy(defaults_of[member.id] or {})
  change(defaults)
  local is_taken = notices.attempt(member, "set_defaults", defaults)
  defaults_of[member.id] = is_taken and defaults or defaults_of[member.id]
  return is_taken
end

---Its help, and what it does.
---@alias keystage.gmod.Command { [1]: string, [2]: fun(member: keystage.gmod.Member, ...: string) }

---@type table<string, keystage.gmod.Command>
local COMMANDS = table.Copy(Keystage.import("smh.server.history_commands"))

COMMANDS.share = {
  "PLAYER|* [play|edit|manage [FIRST LAST]]: shares the selection, or only some frames of it",
  function(member, who, level, first, last)
    local id, rights = who == "*" and who or player_id(who), rights_of(level or "edit")
    if first then
      local reason = "give the first and the last frame as numbers"
      rights.frames = { need(tonumber(first), reason), need(tonumber(last or ""), reason) }
    end
    for_targets(member, "shared %s with " .. quoted(id), "grant", id, rights)
  end,
}

COMMANDS.revoke = {
  "PLAYER|*: stops sharing the selection",
  function(member, who)
    local id = who == "*" and who or player_id(who)
    for_targets(member, "%s is no longer shared with " .. quoted(id), "revoke", id)
  end,
}

COMMANDS.ignore = {
  "PLAYER: keeps what they share out of your playback and saves, or lets it in again",
  function(member, who)
    local id = player_id(who)
    local verb = cast.toggle_ignoring(member, id) and "ignoring" or "no longer ignoring"
    notices.tell(member, "%s what %s shares", verb, status.name_of(id))
  end,
}

COMMANDS.transfer = {
  "PLAYER: gives the selection away",
  function(member, who)
    local id = player_id(who)
    for_targets(member, "gave %s to " .. quoted(id), "transfer", id)
  end,
}

COMMANDS.release = {
  "Gives up the selection, for the next player who keys it",
  function(member)
    for_targets(member, "released %s", "release")
  end,
}

COMMANDS.request = {
  "Asks the owner for the entity that you are looking at",
  function(member)
    local entity = member.ply:GetEyeTrace().Entity
    local puppet = need(cast.by_entity[entity], "look at an entity that has keys")
    local objection = claims.objection(member, entity)
    need(not objection, objection)
    if notices.attempt(member, "request", puppet.id) then
      notices.tell(member, "asked for %s", puppet.name)
    end
  end,
}

COMMANDS.successor = {
  "[PLAYER]: names who inherits your entities if you leave, or nobody",
  function(member, who)
    local id = who and player_id(who)
    if change_defaults(member, function(defaults)
      defaults.successor = id
    end) then
      notices.tell(member, "your successor is %s", status.name_of(id))
    end
  end,
}

COMMANDS.defaults = {
  "none|play|edit|manage [PLAYER...]: shares what you key from now on, with these players or with everyone",
  function(member, level, ...)
    local rights, allowlist = level ~= "none" and rights_of(level) or nil, {}
    for i, who in ipairs(rights and { ... } or {}) do
      allowlist[i] = player_id(who)
    end
    if
      change_defaults(member, function(defaults)
        defaults.rights, defaults.allowlist = rights, allowlist[1] and allowlist
      end)
    then
      notices.tell(member, "new entities are shared at the level: %s", level)
    end
  end,
}

for _, name in ipairs({ "undo", "redo" }) do
  COMMANDS[name] = {
    name == "undo" and "Takes back your last edit" or "Makes the edit that you took back",
    function(member)
      steps.reverse(member, name)
    end,
  }
end

COMMANDS.let_go = {
  "Lets other playheads move what you are posing",
  function(member)
    for _, puppet in ipairs(cast.of(member)) do
      playheads.let_go(puppet, member)
    end
    notices.tell(member, "other playheads may move your entities now")
  end,
}

COMMANDS.take = {
  "Brings the selection to your playhead, and drops any pose that another has not keyed",
  function(member)
    local puppets = {}
    for _, entity in ipairs(selection.targets(member)) do
      local puppet = cast.by_entity[entity]
      puppets[#puppets + 1] = puppet and puppet.viewers[member] and not puppet.is_world and puppet or nil
    end
    need(puppets[1], "select an entity that has keys in SMH first")
    for _, puppet in ipairs(puppets) do
      if puppet.driver ~= member and notices.attempt(member, "can", "record", puppet.id) then
        playheads.seize(member, puppet)
        playback.pose(member, { puppet })
      end
    end
  end,
}

COMMANDS.resync = {
  "Builds your timeline and your playback afresh",
  function(member)
    if throttle.charge(member, 20 * COMMAND_COST) then
      for _, puppet in ipairs(cast.of(member)) do
        cast.review(puppet)
        mirror.outdate(puppet)
      end
      server:stream(member.id, channels.RESET, "", {}, function() end)
      selection.resend(member)
      names.outdate(member)
      status.outdate(member)
      notices.tell(member, "resyncing")
    end
  end,
}

COMMANDS.bind = {
  "NAME: gives a waiting animation to the selected entity",
  function(member, name)
    local stray = strays.called(member, need(name, "name the animation; see keystage_list"))[1]
    strays.bind(member, stray.id, stray.is_world and member.ply or selection.targets(member)[1])
  end,
}

COMMANDS.unbind = {
  "Takes the selected entity's animation off it, and keeps it waiting",
  function(member)
    local puppet =
      need(cast.by_entity[selection.targets(member)[1]], "select an entity that has keys in SMH first")
    if notices.attempt(member, "can", "manage", puppet.id) then
      claims.retire(puppet)
    end
  end,
}

COMMANDS.respawn = {
  "[NAME|*]: spawns an entity for a waiting animation, for all removed ones, or for all the others",
  function(member, name)
    for _, stray in ipairs(strays.called(member, name)) do
      if throttle.charge(member, COMMAND_COST) then
        spawning.respawn(member, stray)
      end
    end
  end,
}

COMMANDS.discard = {
  "NAME|*: deletes a waiting animation, or those of all your removed entities",
  function(member, name)
    local found = strays.called(member, need(name, "name the animation; see keystage_list"))
    local function despawn(api)
      for _, stray in ipairs(found) do
        api:despawn(stray.id)
      end
    end
    local described = found[2] and #found .. " animations" or found[1].name
    steps.make(member, "the discarding of " .. described, function()
      if notices.attempt(member, "batch", despawn) then
        notices.tell(member, "discarded %s", described)
      end
    end)
  end,
}

COMMANDS.restore = {
  "Brings back the work that was put away when you last left",
  absence.restore,
}

COMMANDS.save_local = {
  "NAME: saves your entities on your own disk",
  function(member, name)
    saving.to_player(member, need(name, "name the save"))
  end,
}

COMMANDS.share_save = {
  "NAME PLAYER|* [read|write|none]: lets them open a private save of yours, or overwrite it too",
  function(member, name, who, level)
    level = level or "write"
    need(level == "read" or level == "write" or level == "none", "the level must be read, write or none")
    saving.share(member, need(name, "name the save"), who == "*" and who or player_id(who), level)
  end,
}

COMMANDS.trust_keys = {
  "Makes the silent keys on your world your own, so that they run commands in your console",
  world.adopt_keys,
}

function commands.install()
  for name, command in pairs(COMMANDS) do
    concommand.Add("keystage_" .. name, function(ply, _, arguments)
      local member = throttle.admit(ply)
      if not IsValid(ply) then
        print(("keystage_%s is for players"):format(name))
      elseif member and throttle.charge(member, COMMAND_COST) then
        local is_sound, problem = pcall(command[2], member, unpack(arguments))
        if type(problem) == "table" then
          notices.refuse(member, problem.reason)
        elseif not is_sound then
          error(problem, 0)
        end
      end
    end, nil, command[1])
  end
end

return commands
