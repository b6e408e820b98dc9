-- An entity follows one playhead at a time: its driver's, who is the last to have selected, scrubbed or
-- played it. Nobody else can become its driver while it is being posed.

local notices = Keystage.import("host.server.notices") --[[@as keystage.gmod.notices]]
local cast = Keystage.import("smh.server.cast") --[[@as keystage.gmod.cast]]
local flavour = Keystage.import("smh.server.flavour") --[[@as keystage.gmod.flavour]]
local poses = Keystage.import("smh.server.poses") --[[@as keystage.gmod.poses]]

---@class keystage.gmod.playheads
local playheads = {}

---@class keystage.gmod.Playhead
---@field frame integer
---@field settings table SMH's, as they were at the last scrub.
---@field selected table<keystage.gmod.Puppet, true>
---@field recorded table<Entity, any> What the player's physics recorder is taking.

---@type table<keystage.gmod.Member, keystage.gmod.Playhead>
local heads = setmetatable({}, { __mode = "k" })

---@param member keystage.gmod.Member
---@return keystage.gmod.Playhead
function playheads.of(member)
  heads[member] = heads[member]
    or { frame = 0, settings = { FreezeAll = true }, selected = {}, recorded = {} }
  return heads[member]
end

---@param puppet keystage.gmod.Puppet
---@param driver keystage.gmod.Member?
local function hand_over(puppet, driver)
  puppet.driver, cast.version = driver, cast.version + 1
  poses.watch(puppet)
  if driver then
    flavour.forget_keys(driver.ply, puppet.entity)
  end
end

---@param puppet keystage.gmod.Puppet
---@return boolean
local function is_being_posed(puppet)
  return playheads.of(puppet.driver).recorded[puppet.entity] ~= nil or poses.is_changed(puppet)
end

---@param member keystage.gmod.Member
---@param puppet keystage.gmod.Puppet
---@param passed table<keystage.gmod.Member, keystage.gmod.Puppet[]>
local function note_onlookers(member, puppet, passed)
  for viewer in pairs(puppet.viewers) do
    if viewer ~= member and (viewer == puppet.driver or playheads.of(viewer).selected[puppet]) then
      passed[viewer] = passed[viewer] or {}
      table.insert(passed[viewer], puppet)
    end
  end
end

---Makes a player the driver of those entities that nobody else is posing, and tells everyone concerned.
---@param member keystage.gmod.Member
---@param puppets keystage.gmod.Puppet[]
---@return keystage.gmod.Puppet[] taken Those that followed another's playhead until now.
function playheads.take(member, puppets)
  local taken, passed, posed = {}, {}, {}
  for _, puppet in ipairs(puppets) do
    if puppet.driver ~= member and puppet.viewers[member] and not puppet.is_world then
      if puppet.driver and is_being_posed(puppet) then
        posed[#posed + 1] = puppet
      else
        taken[#taken + 1] = puppet.driver and puppet or nil
        note_onlookers(member, puppet, passed)
        hand_over(puppet, member)
      end
    end
  end
  for viewer, lost in pairs(passed) do
    notices.tell(viewer, "%s's playhead has %s now", member.name, cast.describe(lost))
  end
  if #posed > 0 then
    local described, poser = cast.describe(posed), posed[1].driver --[[@as keystage.gmod.Member]]
    notices.tell(member, "your playhead cannot move %s: %s is posing", described, poser.name)
  end
  return taken
end

---Gives up an entity, with any pose that is not keyed. It passes to someone else who has it selected.
---@param puppet keystage.gmod.Puppet
---@param member keystage.gmod.Member
function playheads.let_go(puppet, member)
  if puppet.driver == member then
    local heir = nil
    for viewer in pairs(puppet.viewers) do
      heir = viewer ~= member and playheads.of(viewer).selected[puppet] and viewer or heir
    end
    poses.accept(puppet)
    hand_over(puppet, heir)
  end
end

cast.on_hide = playheads.let_go

---Notes a player's selection. They let go of what has left it.
---@param member keystage.gmod.Member
---@param puppets keystage.gmod.Puppet[]
function playheads.select(member, puppets)
  local head, selected, free = playheads.of(member), {}, {}
  for _, puppet in ipairs(puppets) do
    selected[puppet], free[#free + 1] = true, not puppet.driver and puppet or nil
  end
  for puppet in pairs(head.selected) do
    if not selected[puppet] then
      playheads.let_go(puppet, member)
    end
  end
  head.selected = selected
  playheads.take(member, free)
end

return playheads
