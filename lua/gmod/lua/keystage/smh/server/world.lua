-- World keys run console commands, so each fires only for its author and for players who trust that author.

local channels = Keystage.import("smh.channels") --[[@as keystage.gmod.channels]]
local notices = Keystage.import("host.server.notices") --[[@as keystage.gmod.notices]]
local roster = Keystage.import("host.server.roster") --[[@as keystage.gmod.roster]]
local cast = Keystage.import("smh.server.cast") --[[@as keystage.gmod.cast]]

local server = assert(Keystage.server)

---@class keystage.gmod.world
local world = {}

world.FIELDS = { Console = true, Push = true, Release = true }

world.DISTRUST = "those world keys are not yours, and would run commands in your console. "
  .. "keystage_trust PLAYER allows theirs, by adding them to "
  .. channels.TRUST_CONVAR

-- Room for over three thousand SteamID64s.
local MAX_TRUST_BYTES = 65536

---The ids, or "all", that each player has said they trust.
---@type table<Player, table<string, true>>
local trusted_by = setmetatable({}, { __mode = "k" })

---@param member keystage.gmod.Member
---@param author string? Nothing if nobody knows.
---@return boolean
function world.trusts(member, author)
  local trusted = trusted_by[member.ply] or {}
  return author == member.id or game.SinglePlayer() or trusted.all or trusted[author] or false
end

---@param event table
local function take_trust(event)
  local member = event.channel == channels.TRUST and roster.by_id[event.from]
  if not member then
    return
  end
  trusted_by[member.ply] = {}
  if #event.data < event.total or event.total > MAX_TRUST_BYTES then
    return notices.refuse(member, channels.TRUST_CONVAR .. " is too long, so you trust nobody")
  end
  for id in event.data:gmatch("[%w_]+") do
    trusted_by[member.ply][id] = true
  end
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
  server:on("stream", take_trust)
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
