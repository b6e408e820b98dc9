-- World keys run console commands, so each fires only for its author and for players who trust that author.

local channels = Keystage.import("smh.channels") --[[@as keystage.gmod.channels]]
local roster = Keystage.import("host.server.roster") --[[@as keystage.gmod.roster]]
local cast = Keystage.import("smh.server.cast") --[[@as keystage.gmod.cast]]

---@class keystage.gmod.world
local world = {}

world.FIELDS = { Console = true, Push = true, Release = true }

world.DISTRUST = "those world keys are not yours, and would run commands in your console. To allow that, set "
  .. channels.TRUST_CONVAR

---@param member keystage.gmod.Member
---@param author string? Nothing if nobody knows.
---@return boolean
function world.trusts(member, author)
  if author == member.id or game.SinglePlayer() then
    return true
  end
  for trusted in (member.ply:GetInfo(channels.TRUST_CONVAR) or ""):gmatch("[%w_]+") do
    if trusted == "all" or trusted == author then
      return true
    end
  end
  return false
end

---@param keyframe keystage.gmod.Keyframe?
---@return table<string, string>?
function world.value(keyframe)
  local value = keyframe and keyframe.Modifiers.world
  for field in pairs(world.FIELDS) do
    if type(value) ~= "table" or type(value[field]) ~= "string" then
      return nil
    end
  end
  return value
end

function world.install()
  ---@type fun(ply: Player, frame: integer, keyframes: keystage.gmod.Keyframe[])
  local fire = SMH.WorldKeyframesManager.Load
  SMH.WorldKeyframesManager.Load = function(ply, frame)
    local member = roster.members[ply]
    for animator in pairs(member and roster.members or {}) do
      local puppet = cast.by_entity[animator]
      local keyframe = puppet and puppet.viewers[member] and puppet.frames[frame]
      if keyframe and world.value(keyframe) and world.trusts(member, keyframe.Author) then
        fire(ply, frame, { keyframe })
      end
    end
  end
end

return world
