-- The streams between the adapter's two halves, and the convar that one of them carries.

---@class keystage.gmod.channels
local channels = {
  TIMELINE = "keystage/smh/timeline",
  RESET = "keystage/smh/reset",
  STATUS = "keystage/smh/status",
  TRUST = "keystage/smh/trust",
  UPLOAD = "keystage/smh/upload",
  VERSIONS = "keystage/smh/versions",
  VERSION_CONTENTS = "keystage/smh/contents",
  ---A net message, so that it keeps its place among SMH's own.
  GESTURE = "keystage_smh_gesture",
  ---Likewise. The physics recorder is about to drop the selection and count down.
  COUNTDOWN = "keystage_smh_countdown",
  TRUST_CONVAR = "keystage_trust_world",
}

return channels
