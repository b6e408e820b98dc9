-- The streams between the adapter's two halves, and the convar that one of them carries.

---@class keystage.gmod.channels
local channels = {
  TIMELINE = "keystage/smh/timeline",
  STATUS = "keystage/smh/status",
  TRUST = "keystage/smh/trust",
  UPLOAD = "keystage/smh/upload",
  TRUST_CONVAR = "keystage_trust_world",
}

return channels
