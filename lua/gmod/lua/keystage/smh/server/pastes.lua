-- Animation that arrives as Lua tables, in a dupe or from another addon. It is recorded over several ticks.

local notices = Keystage.import("host.server.notices") --[[@as keystage.gmod.notices]]
local cast = Keystage.import("smh.server.cast") --[[@as keystage.gmod.cast]]
local claims = Keystage.import("smh.server.claims") --[[@as keystage.gmod.claims]]
local edits = Keystage.import("smh.server.edits") --[[@as keystage.gmod.edits]]
local offsets = Keystage.import("smh.server.offsets") --[[@as keystage.gmod.offsets]]
local steps = Keystage.import("smh.server.steps") --[[@as keystage.gmod.steps]]

---@class keystage.gmod.pastes
local pastes = {}

local RECORDS_A_STEP = 8

---@class keystage.gmod.Paste
---@field member keystage.gmod.Member
---@field puppet keystage.gmod.Puppet
---@field records table[] Frame records, as in a save.
---@field done integer
---@field offsets keystage.gmod.Offsets

---@type keystage.gmod.Paste[]
local queue = {}

---@param ease any A number, or one for each modifier.
---@param track string
---@return number
local function ease_of(ease, track)
  return edits.share(type(ease) == "table" and ease[track] or ease)
end

---Replaces an entity's keys.
---@param member keystage.gmod.Member
---@param entity Entity
---@param records any
---@param name any
function pastes.start(member, entity, records, name)
  -- A dupe can be anyone's, so it never brings world keys.
  if type(records) ~= "table" or not IsValid(entity) or entity:IsPlayer() then
    return
  end
  local paste = { member = member, records = records, done = 0, offsets = {} }
  steps.open(member, paste, "the paste")
  -- Prop protection learns whose a pasted entity is only after this, so it is not asked.
  local is_new = not cast.by_entity[entity]
  local puppet = (is_new and claims.enlist or claims.take)(member, entity)
  if puppet and (is_new or notices.attempt(member, "delete_keys", puppet.id, {})) then
    if type(name) == "string" and name ~= puppet.name and member.api:can("manage", puppet.id) then
      claims.vacate(name)
      notices.attempt(member, "rename", puppet.id, name)
    end
    paste.puppet, queue[#queue + 1] = puppet, paste
  else
    steps.close(member, paste)
  end
end

---Has the paste that was just started begin where its entity now is.
---@param entity Entity
function pastes.place(entity)
  local paste, origins, frames = queue[#queue], {}, {}
  if not paste or paste.puppet.entity ~= entity then
    return
  end
  for _, record in ipairs(paste.records) do
    local is_sound = type(record) == "table" and type(record.EntityData) == "table"
    for track, value in pairs(is_sound and edits.is_frame(record.Position) and record.EntityData or {}) do
      if record.Position < (frames[track] or math.huge) then
        origins[track], frames[track] = value, record.Position
      end
    end
  end
  paste.offsets = offsets.of_paste(entity, origins)
end

---@return boolean worked
function pastes.step()
  local paste = table.remove(queue, 1)
  if not paste then
    return false
  end
  local member, puppet, records = paste.member, paste.puppet, paste.records
  local last = math.min(paste.done + RECORDS_A_STEP, #records)
  local is_made = cast.by_id[puppet.id] == puppet
    and notices.attempt(member, "batch", function()
      for i = paste.done + 1, last do
        local record = records[i]
        edits.set_blends(member, puppet, record.EntityData)
        for track, value in pairs(record.EntityData) do
          local ease = { ease_in = ease_of(record.EaseIn, track), ease_out = ease_of(record.EaseOut, track) }
          member.api:set_key(puppet.id, track, record.Position, value, ease)
        end
      end
    end)
  paste.done = last
  if is_made and last < #records then
    queue[#queue + 1] = paste
    notices.progress(member, "Pasting", last / #records)
    return true
  elseif is_made then
    offsets.apply(member, puppet, paste.offsets)
  else
    claims.drop_if_empty(puppet)
  end
  steps.close(member, paste)
  return true
end

return pastes
