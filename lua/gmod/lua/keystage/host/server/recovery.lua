-- Offers the work that a crash interrupted, and brings it back.

local guard = Keystage.import("host.guard") --[[@as keystage.gmod.guard]]
local notices = Keystage.import("host.server.notices") --[[@as keystage.gmod.notices]]
local policy = Keystage.import("host.server.policy") --[[@as keystage.gmod.policy]]
local roster = Keystage.import("host.server.roster") --[[@as keystage.gmod.roster]]
local throttle = Keystage.import("host.server.throttle") --[[@as keystage.gmod.throttle]]

---@class keystage.gmod.recovery
---@field is_offered boolean
local recovery = { is_offered = false }

local OFFER = "the last run ended in a crash. An admin can bring its work back with keystage_recover"

local is_automatic = policy.convar("auto_recover", false, "Whether work is recovered after a crash unasked")

---@param member keystage.gmod.Member? Who asks. The server's console, if left out.
local function recover(member)
  local function report(result, reason)
    if not result then
      print("Keystage: nothing was recovered: " .. reason)
      return member and notices.refuse(member, reason)
    end
    recovery.is_offered = false
    local news = ("recovered the animation of %d entities"):format(table.Count(result.entities))
    for _, text in ipairs({ news, unpack(result.warnings) }) do
      print("Keystage: " .. text)
      for _, listener in pairs(roster.members) do
        notices.tell(listener, "%s", text)
      end
    end
    guard.announce("KeystageRecovered", result.entities)
  end
  local request, reason = Keystage.server:recover(report)
  if not request then
    report(nil, reason)
  end
end

---@param server keystage.Server
function recovery.start(server)
  server:on("recoverable", function()
    recovery.is_offered = true
    if is_automatic:GetBool() then
      recover()
    else
      print("Keystage: " .. OFFER)
    end
  end)
  hook.Add("KeystagePlayerLinked", "KeystageRecovery", function(member)
    if recovery.is_offered then
      notices.tell(member, OFFER)
    end
  end)
  concommand.Add("keystage_recover", function(ply)
    if not IsValid(ply) then
      return recover()
    end
    local member = throttle.admit(ply)
    if member and member.role == "user" then
      notices.refuse(member, "recovering takes the privilege keystage_admin")
    elseif member then
      recover(member)
    end
  end, nil, "Brings back the work that a crash interrupted")
end

return recovery
