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
---@field recorded table<Entity, any> What the player's physics recorder is taking, or counting down to.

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
  puppet.driver, puppet.helper, cast.version = driver, nil, cast.version + 1
  poses.watch(puppet)
  if driver then
    flavour.forget_keys(driver.ply, puppet.entity)
  end
end

---@param puppet keystage.gmod.Puppet
---@return boolean
local function is_being_recorded(puppet)
  return puppet.driver ~= nil and playheads.of(puppet.driver).recorded[puppet.entity] ~= nil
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
function playheads.take(member, puppets)
  local passed, posed = {}, {}
  for _, puppet in ipairs(puppets) do
    if puppet.driver ~= member and puppet.viewers[member] and not puppet.is_world then
      if puppet.driver and (is_being_recorded(puppet) or poses.is_changed(puppet)) then
        posed[#posed + 1] = puppet
      else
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
    local advice = is_being_recorded(posed[1]) and "" or ". keystage_take drops their pose"
    notices.tell(member, "your playhead cannot move %s: %s is posing%s", described, poser.name, advice)
  end
end

---Makes a player the driver of an entity even if another is posing it, though not if they are recording it.
---@param member keystage.gmod.Member
---@param puppet keystage.gmod.Puppet
function playheads.seize(member, puppet)
  local driver = puppet.driver
  if driver and driver ~= member and is_being_recorded(puppet) then
    notices.refuse(member, ("%s's physics recorder has %s"):format(driver.name, puppet.name))
  elseif driver ~= member then
    hand_over(puppet, member)
    if driver then
      notices.tell(driver, "%s has taken %s, and any pose that you had not keyed", member.name, puppet.name)
    end
  end
end

---A tool in a player's hand shows whose pose is about to be made.
---@param member keystage.gmod.Member
---@param puppet keystage.gmod.Puppet
function playheads.touch(member, puppet)
  playheads.take(member, { puppet })
  if puppet.driver == member then
    puppet.placed_by = member.id
  elseif puppet.viewers[member] and not is_being_recorded(puppet) and member.api:can("record", puppet.id) then
    puppet.helper = member
  end
end

---A player is done with an entity's pose. If two were making it, it stays with the other.
---@param member keystage.gmod.Member
---@param puppet keystage.gmod.Puppet
function playheads.move_on(member, puppet)
  local helper = puppet.helper
  if helper and puppet.driver == member and not is_being_recorded(puppet) and poses.is_changed(puppet) then
    hand_over(puppet, helper)
    puppet.placed_by = helper.id
  elseif helper == member or puppet.driver == member then
    puppet.helper = nil
  end
end

---@param member keystage.gmod.Member
---@param puppet keystage.gmod.Puppet
---@param keyed table<string, any> By modifier.
function playheads.note_key(member, puppet, keyed)
  if puppet.driver == member then
    puppet.placed_by = member.id
    if poses.accept_keyed(puppet, keyed) then
      puppet.helper = nil
    end
  end
end

---Gives up an entity, with any pose that is not keyed. It passes to someone else who has it selected.
---@param puppet keystage.gmod.Puppet
---@param member keystage.gmod.Member
function playheads.let_go(puppet, member)
  playheads.move_on(member, puppet)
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

---Notes what a player's physics recorder has. What it has done with may still be falling, so it is nobody's.
---@param member keystage.gmod.Member
---@param entities table<Entity, any>
function playheads.reserve(member, entities)
  local head = playheads.of(member)
  for entity in pairs(head.recorded) do
    local puppet = cast.by_entity[entity]
    if puppet and puppet.driver == member and not (entities[entity] or head.selected[puppet]) then
      poses.accept(puppet)
      hand_over(puppet, nil)
    end
  end
  head.recorded = entities
end

---Notes a player's selection. They let go of what has left it, unless their physics recorder has it.
---@param member keystage.gmod.Member
---@param puppets keystage.gmod.Puppet[]
function playheads.select(member, puppets)
  local head, selected, free = playheads.of(member), {}, {}
  for _, puppet in ipairs(puppets) do
    selected[puppet], free[#free + 1] = true, not puppet.driver and puppet or nil
  end
  for puppet in pairs(head.selected) do
    if not (selected[puppet] or head.recorded[puppet.entity]) then
      playheads.let_go(puppet, member)
    end
  end
  head.selected = selected
  playheads.take(member, free)
end

return playheads
