-- Keeps the list of entities in each player's SMH current. SMH itself asks for it only when its dialog opens.

local cast = Keystage.import("smh.server.cast") --[[@as keystage.gmod.cast]]
local messages = Keystage.import("smh.server.messages") --[[@as keystage.gmod.messages]]

---@class keystage.gmod.names
local names = {}

-- The list is one of SMH's own messages, which nothing else paces.
local MAX_BYTES = 48000
local BYTES_PER_SECOND = 4000

---@type table<keystage.gmod.Member, true>
local is_outdated = {}
---@type table<keystage.gmod.Member, number>
local due = setmetatable({}, { __mode = "k" })

---@param member keystage.gmod.Member
function names.outdate(member)
  is_outdated[member] = true
end

cast.on_name = names.outdate

---@param member keystage.gmod.Member
---@return integer bytes
local function send(member)
  local listed, bytes = {}, 0
  for _, puppet in ipairs(cast.of(member)) do
    bytes = bytes + #puppet.name + 3
    listed[#listed + 1] = bytes <= MAX_BYTES and puppet or nil
  end
  messages.reply(member, "GetServerEntitiesResponse", function()
    messages.write_number(#listed)
    for _, puppet in ipairs(listed) do
      net.WriteEntity(puppet.entity)
      net.WriteString(puppet.name)
    end
  end)
  return math.min(bytes, MAX_BYTES)
end

---Sends one player's list at most.
function names.tick()
  local now = SysTime()
  for member in pairs(is_outdated) do
    if now >= (due[member] or 0) then
      is_outdated[member] = nil
      -- A player who is still loading has no dialog yet, and asks for the list once they are linked.
      due[member] = member.is_linked and now + send(member) / BYTES_PER_SECOND or nil
      return
    end
  end
end

function names.install()
  messages.take("GetServerEntities", names.outdate)
end

return names
