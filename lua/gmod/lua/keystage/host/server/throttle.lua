-- Bounds the work that one player's messages and commands can cause.

local notices = Keystage.import("host.server.notices") --[[@as keystage.gmod.notices]]
local roster = Keystage.import("host.server.roster") --[[@as keystage.gmod.roster]]

---@class keystage.gmod.throttle
local throttle = {}

-- Work is counted in keys, and a request costs as much as this many.
local REQUEST = 100
local BURST = 100000
local PER_SECOND = 20000

---@type table<Player, { left: number, at: number }>
local purses = {}

---@param ply Player
---@param cost number
---@return boolean
local function spend(ply, cost)
  local now = SysTime()
  local purse = purses[ply] or { left = BURST, at = now }
  purses[ply] = purse
  purse.left, purse.at = math.min(BURST, purse.left + (now - purse.at) * PER_SECOND), now
  if purse.left < cost then
    return false
  end
  purse.left = purse.left - cost
  return true
end

---Charges for some keys' worth of work, or tells the player to slow down.
---@param member keystage.gmod.Member
---@param keys number
---@return boolean
function throttle.charge(member, keys)
  local is_paid = spend(member.ply, keys)
  if not is_paid then
    notices.refuse(member, "too many requests at once; some were ignored")
  end
  return is_paid
end

---The member who makes a request, unless they are none or ask too much. They are told why not.
---@param ply Player
---@return keystage.gmod.Member?
function throttle.admit(ply)
  local member = roster.members[ply]
  if not (Keystage.server and IsValid(ply)) then
    return nil
  elseif member then
    return throttle.charge(member, REQUEST) and member or nil
  elseif spend(ply, BURST / 2) then
    notices.chat(ply, roster.absence(ply))
  end
  return nil
end

hook.Add("PlayerDisconnected", "KeystageThrottle", function(ply)
  purses[ply] = nil
end)

return throttle
