-- Keeps the session's players equal to those of the game's who may use it.

local guard = Keystage.import("host.guard") --[[@as keystage.gmod.guard]]
local identity = Keystage.import("host.server.identity") --[[@as keystage.gmod.identity]]
local nicknames = Keystage.import("host.server.nicknames") --[[@as keystage.gmod.nicknames]]
local notices = Keystage.import("host.server.notices") --[[@as keystage.gmod.notices]]
local privileges = Keystage.import("host.server.privileges") --[[@as keystage.gmod.privileges]]

---@class keystage.gmod.roster
local roster = {}

-- Not every admin mod says when a group changes, and nothing says when a nickname does.
local REVIEW_INTERVAL = 5

---A player who is in the session.
---@class keystage.gmod.Member
---@field ply Player
---@field id string
---@field name string
---@field role string
---@field api keystage.Player Acts with their rights.
---@field is_linked boolean Whether streams reach them.

---@class keystage.gmod.Visit
---@field since number
---@field review_at number
---@field id string?
---@field refusal string?

---@type table<Player, keystage.gmod.Member>
roster.members = {}
---@type table<string, keystage.gmod.Member>
roster.by_id = {}
---@type table<Player, keystage.gmod.Visit>
local visits = {}
---The game still lists a player for a moment after they have disconnected.
---@type table<Player, true>
local has_left = setmetatable({}, { __mode = "k" })

---@param ply Player
local function remove(ply)
  local member = roster.members[ply]
  if member then
    guard.announce("KeystagePlayerLeaving", member)
    roster.members[ply], roster.by_id[member.id], member.is_linked = nil, nil, false
    Keystage.server:remove_player(member.id)
  end
end

---@param ply Player
---@param reason string
local function refuse(ply, reason)
  if visits[ply].refusal ~= reason then
    visits[ply].refusal = reason
    notices.chat(ply, reason)
  end
end

---The game cuts a long nickname even in the middle of a letter, and a name must be whole UTF-8.
---@param ply Player
---@return string
local function nickname(ply)
  local name = ply:Nick():gsub("%c", "")
  return name ~= "" and utf8.force(name) or "Player " .. ply:UserID()
end

---@param ply Player
---@param id string
---@param role string
local function add(ply, id, role)
  id = roster.by_id[id] and identity.passing(ply) or id
  local is_sound, verdict, reason = guard.call(hook.Run, "KeystageCanJoin", { player = id, ply = ply })
  if not is_sound then
    return refuse(ply, "a KeystageCanJoin hook failed; the server's console says why")
  elseif verdict == false then
    return refuse(ply, tostring(reason or "the server's rules keep you out"))
  end
  local name = nickname(ply)
  local api, problem = Keystage.server:add_player(id, { name = name, role = role })
  if not api then
    return refuse(ply, tostring(problem))
  end
  nicknames.note(id, name)
  local member = { ply = ply, id = id, name = name, role = role, api = api, is_linked = false }
  roster.members[ply], roster.by_id[id], visits[ply].refusal = member, member, nil
  guard.announce("KeystagePlayerAdded", member)
end

---@param ply Player
---@param id string
local function review(ply, id)
  privileges.role(ply, function(role)
    local member = roster.members[ply]
    if not (visits[ply] and Keystage.server) then
      return
    elseif not role then
      remove(ply)
      refuse(ply, "you lack the privilege keystage_use")
    elseif not member then
      add(ply, id, role)
    elseif member.role ~= role or member.name ~= nickname(ply) then
      member.role, member.name = role, nickname(ply)
      nicknames.note(member.id, member.name)
      Keystage.server:set_player(member.id, { name = member.name, role = role })
    end
  end)
end

---Why a player is no member.
---@param ply Player
---@return string
function roster.absence(ply)
  return visits[ply] and visits[ply].refusal or "waiting for Steam to confirm who you are"
end

---@param ply Player
local function leave(ply)
  if visits[ply] and Keystage.server then
    visits[ply], has_left[ply] = nil, true
    remove(ply)
  end
end

---Goes by who is there, since another addon's hook can keep the game's news of a player from reaching ours.
---@param now number
function roster.tick(now)
  for _, ply in ipairs(player.GetAll()) do
    if not (visits[ply] or has_left[ply]) then
      visits[ply] = { since = now, review_at = 0 }
    end
  end
  for ply in pairs(visits) do
    if not IsValid(ply) then
      leave(ply)
    end
  end
  for ply, visit in pairs(visits) do
    if now >= visit.review_at then
      visit.id = visit.id or identity.of(ply, now - visit.since)
      if visit.id then
        visit.review_at = now + REVIEW_INTERVAL
        guard.call(review, ply, visit.id)
      end
    end
  end
end

function roster.start()
  privileges.register()
  hook.Add("PlayerDisconnected", "Keystage", leave)
  -- The host of a listen server leaves with no `PlayerDisconnected`.
  hook.Add("EntityRemoved", "Keystage", leave)
  hook.Add("CAMI.PlayerUsergroupChanged", "Keystage", function(ply)
    if visits[ply] then
      visits[ply].review_at = 0
    end
  end)
end

return roster
