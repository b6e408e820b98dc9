-- Puts the session's questions to the game's hooks. The roster asks `KeystageCanJoin`.

local protection = Keystage.import("host.server.protection") --[[@as keystage.gmod.protection]]
local roster = Keystage.import("host.server.roster") --[[@as keystage.gmod.roster]]

---@class keystage.gmod.hooks
local hooks = {}

local ON_DEMAND = {
  can_select = "KeystageCanSelect",
  can_keyframe = "KeystageCanKeyframe",
  can_load = "KeystageCanLoad",
  can_save = "KeystageCanSave",
  validate_state = "KeystageValidateState",
}

---@type table<string, boolean>
local is_installed = {}

---An owner has gone by the time their friends matter, so these are noted as they leave.
---@type table<string, table<string, true>>
local friends_of = {}

---@param name string
---@param question table
---@return any verdict
---@return any reason
local function ask(name, question)
  local member = roster.by_id[question.player]
  question.ply = member and member.ply
  local verdict, reason = hook.Run(name, question)
  return verdict, reason
end

---Puts one of the session's questions about something that the session will not see a player do.
---@param question string Such as "can_load".
---@param asked table
---@return any verdict
---@return any reason
function hooks.ask(question, asked)
  return ask(ON_DEMAND[question], asked)
end

---A load asks `can_keyframe` about every key, so a question is put only while some addon listens.
---@param server keystage.Server
function hooks.tick(server)
  local listeners = hook.GetTable()
  for question, name in pairs(ON_DEMAND) do
    local is_heard = next(listeners[name] or {}) ~= nil or (GAMEMODE or {})[name] ~= nil
    if is_heard ~= (is_installed[question] or false) then
      is_installed[question] = is_heard
      server:hook(question, is_heard and function(asked)
        return ask(name, asked)
      end or nil)
    end
  end
end

---@param server keystage.Server
function hooks.start(server)
  hook.Add("KeystagePlayerLeaving", "Keystage", function(member)
    local friends = {}
    for _, ply in pairs(protection.friends(member.ply)) do
      if roster.members[ply] then
        friends[roster.members[ply].id] = true
      end
    end
    friends_of[member.id] = next(friends) and friends or nil
  end)
  server:hook("is_friend", function(question)
    local verdict = ask("KeystageIsFriend", question)
    if verdict == nil then
      return (friends_of[question.owner] or {})[question.player]
    end
    return verdict == true
  end)
end

return hooks
