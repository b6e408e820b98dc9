-- Ties the session's entities to the game's, and decides in whose SMH each one plays.

local roster = Keystage.import("host.server.roster") --[[@as keystage.gmod.roster]]
local flavour = Keystage.import("smh.server.flavour") --[[@as keystage.gmod.flavour]]
local markers = Keystage.import("smh.server.markers") --[[@as keystage.gmod.markers]]
local mirror = Keystage.import("smh.server.mirror") --[[@as keystage.gmod.mirror]]

local server = assert(Keystage.server)

---@class keystage.gmod.cast
---@field on_review fun(entity: Entity) An entity was tied or untied, or the rights to it may have changed.
---@field on_hide fun(puppet: keystage.gmod.Puppet, member: keystage.gmod.Member) It has left their SMH.
---@field on_name fun(member: keystage.gmod.Member) The names that their SMH lists have changed.
---@field version integer Rises whenever what some player's SMH lists may have changed.
local cast = { version = 0 }

---An entity of the session's while it drives one of the game's. A player is the puppet of their world keys.
---@class keystage.gmod.Puppet
---@field id integer
---@field entity Entity
---@field is_world boolean
---@field name string
---@field owner string?
---@field list keystage.gmod.Keyframe[] By frame.
---@field frames table<integer, keystage.gmod.Keyframe>
---@field markers table<integer, integer> By frame.
---@field outdated { from: integer, to: integer }[]
---@field viewers table<keystage.gmod.Member, true> Those in whose SMH it plays.
---@field driver keystage.gmod.Member? The viewer whose playhead it follows.
---@field helper keystage.gmod.Member? Another who has taken hold of it while its driver is posing it.
---@field placed_by string? The player whose playhead or hand put it where it is.
---@field guests table<keystage.gmod.Member, "selected"|"edited"> Those who came to it of their own accord.

---@type table<Entity, keystage.gmod.Puppet>
cast.by_entity = {}
---@type table<integer, keystage.gmod.Puppet>
cast.by_id = {}

---The owners whose invitations each player declines.
---@type table<keystage.gmod.Member, table<string, true>>
local ignored = setmetatable({}, { __mode = "k" })

-- SMH's index of a player's keyframes by id, without a copy for each viewer.
local BY_MARKER = {
  __index = function(_, id)
    return markers.keyframe(id)
  end,
}

---SMH's tables of a player's keyframes and names, by entity.
---@param ply Player
---@return table<Entity, keystage.gmod.Keyframe[]>
---@return table<Entity, table>
local function tables_of(ply)
  local keys, properties = SMH.KeyframeData.Players, SMH.Properties.Players
  keys[ply] = keys[ply] or { Keyframes = setmetatable({}, BY_MARKER), Entities = {} }
  properties[ply] = properties[ply] or { Entities = {}, TimelineSetting = {} }
  return keys[ply].Entities, properties[ply].Entities
end

---@param puppet keystage.gmod.Puppet
---@param member keystage.gmod.Member
---@param info table? The session's description of the entity, or nothing to hide it.
local function show(puppet, member, info)
  if not (info or puppet.viewers[member]) then
    return
  end
  local ply, entity = member.ply, puppet.entity
  local lists, names = tables_of(ply)
  puppet.viewers[member], cast.version = info and true or nil, cast.version + 1
  if puppet.is_world and entity ~= ply then
    -- SMH looks for world keys only when the player has a list of their own.
    lists[ply] = lists[ply] or {}
    return
  end
  local props = info and type(info.props) == "table" and info.props or {}
  if not (info and names[entity] and names[entity].Name == info.name) then
    cast.on_name(member)
  end
  lists[entity] = info and puppet.list
  names[entity] = info and { Name = info.name, Class = props.class, Model = props.model }
  flavour.forget_keys(ply, entity)
  if not info then
    cast.on_hide(puppet, member)
  end
end

---A superadmin may play everything, and anyone may play what is shared with all. That must not make their
---playhead move it, until they take it up.
---@param puppet keystage.gmod.Puppet
---@param member keystage.gmod.Member
---@param info table
---@return boolean
local function is_viewer(puppet, member, info)
  local is_invited = info.grants[member.id] and not (ignored[member] or {})[info.owner]
  local is_concerned = info.owner == member.id or is_invited or puppet.guests[member]
  return is_concerned and member.api:can("play", puppet.id) == true or false
end

---@param puppet keystage.gmod.Puppet
function cast.review(puppet)
  local info = server:entity(puppet.id)
  if not info then
    return cast.untie(puppet)
  end
  puppet.name, puppet.owner = info.name, info.owner
  for _, member in pairs(roster.members) do
    show(puppet, member, is_viewer(puppet, member, info) and info or nil)
  end
  cast.on_review(puppet.entity)
end

function cast.review_all()
  for _, puppet in pairs(cast.by_id) do
    cast.review(puppet)
  end
end

---Sharing puts an entity in a player's playback and saves unasked, so they must be able to decline.
---@param member keystage.gmod.Member
---@param owner string
---@return boolean is_ignored
function cast.toggle_ignoring(member, owner)
  ignored[member] = ignored[member] or {}
  ignored[member][owner] = not ignored[member][owner] or nil
  for _, puppet in pairs(cast.by_id) do
    if puppet.owner == owner then
      puppet.guests[member] = puppet.guests[member] == "selected" and "selected" or nil
      cast.review(puppet)
    end
  end
  return ignored[member][owner] == true
end

---@param puppet keystage.gmod.Puppet
---@param member keystage.gmod.Member
---@param reason "selected"|"edited"|nil Nothing once they no longer have it selected.
function cast.visit(puppet, member, reason)
  if
    puppet.guests[member] ~= reason
    and puppet.guests[member] ~= "edited"
    and cast.by_id[puppet.id] == puppet
  then
    puppet.guests[member] = reason
    local info = server:entity(puppet.id)
    show(puppet, member, info and is_viewer(puppet, member, info) and info or nil)
  end
end

---@param id integer
---@param entity Entity
---@return keystage.gmod.Puppet
function cast.tie(id, entity)
  ---@type keystage.gmod.Puppet
  local puppet = {
    id = id,
    entity = entity,
    is_world = entity:IsPlayer(),
    name = "",
    list = {},
    frames = {},
    markers = {},
    outdated = {},
    viewers = {},
    guests = {},
  }
  cast.by_id[id], cast.by_entity[entity] = puppet, puppet
  mirror.outdate(puppet)
  cast.review(puppet)
  return puppet
end

---Leaves the keys in the session.
---@param puppet keystage.gmod.Puppet
function cast.untie(puppet)
  cast.by_id[puppet.id], cast.by_entity[puppet.entity] = nil, nil
  for member in pairs(puppet.viewers) do
    show(puppet, member, nil)
  end
  mirror.drop(puppet)
  cast.on_review(puppet.entity)
end

---Takes everything out of a player's SMH.
---@param member keystage.gmod.Member
function cast.dismiss(member)
  for _, puppet in pairs(cast.by_id) do
    puppet.guests[member] = nil
    show(puppet, member, nil)
  end
  SMH.KeyframeData.Players[member.ply] = nil
end

---@param a keystage.gmod.Puppet
---@param b keystage.gmod.Puppet
---@return boolean
local function by_name(a, b)
  return a.name < b.name
end

---What a player's SMH lists, by name.
---@param member keystage.gmod.Member
---@return keystage.gmod.Puppet[]
function cast.of(member)
  local puppets = {}
  for _, puppet in pairs(cast.by_id) do
    if puppet.viewers[member] and (not puppet.is_world or puppet.entity == member.ply) then
      puppets[#puppets + 1] = puppet
    end
  end
  table.sort(puppets, by_name)
  return puppets
end

---Sorts one or more entities by name, and gives words for them, such as "crate.mdl and 2 more".
---@param puppets keystage.gmod.Puppet[]
---@return string
function cast.describe(puppets)
  table.sort(puppets, by_name)
  return puppets[1].name .. (#puppets > 1 and (" and %d more"):format(#puppets - 1) or "")
end

return cast
