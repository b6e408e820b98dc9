-- How an entity of the game's comes to be animated, and what becomes of its keys when it is removed.

local notices = Keystage.import("host.server.notices") --[[@as keystage.gmod.notices]]
local protection = Keystage.import("host.server.protection") --[[@as keystage.gmod.protection]]
local roster = Keystage.import("host.server.roster") --[[@as keystage.gmod.roster]]
local cast = Keystage.import("smh.server.cast") --[[@as keystage.gmod.cast]]
local props = Keystage.import("smh.server.props") --[[@as keystage.gmod.props]]

local server = assert(Keystage.server)

---@class keystage.gmod.claims
local claims = {}

local KEPT = {
  one = '%s has no entity now, and is kept. keystage_respawn "%s" spawns one',
  many = "%d animations have no entity now, and are kept. keystage_respawn * spawns them",
}
local KEPT_FOR_OWNER = {
  one = "%s has no entity now, and is kept for its owner",
  many = "%d animations have no entity now, and are kept for their owners",
}
-- Seconds between looks for entities that went unreported.
local SWEEP_INTERVAL = 1

---The animations whose entities were removed from the game. They stay until they are discarded.
---@type table<integer, keystage.gmod.Record>
local removed = {}
---Those of them that had no owner, and so wait for anybody.
---@type table<integer, true>
local unowned = {}

---What an animation drove, if its entity was removed.
---@param id integer
---@return keystage.gmod.Record?
function claims.removed(id)
  return removed[id]
end

---The animations of removed entities that nobody owns, oldest first.
---@return integer[]
function claims.unowned()
  local ids = {}
  for id in pairs(unowned) do
    ids[#ids + 1] = id
  end
  table.sort(ids)
  return ids
end

---Keys that have been tied to an entity again, or discarded, are no longer a removed entity's.
---@param id integer
function claims.forget(id)
  removed[id], unowned[id] = nil, nil
end

---@param id integer
local function note_removed(id)
  local info = server:entity(id)
  removed[id], unowned[id] = info and props.read(info), info and not info.owner or nil
end

---Keeps an animation that has lost its entity, and tells whoever can give it one.
---@param id integer
function claims.keep(id)
  note_removed(id)
  local info = server:entity(id)
  for _, member in pairs(roster.members) do
    if info and member.id == (info.owner or member.id) then
      notices.gather(member, KEPT, info.name)
    end
  end
end

---Why a player may not take up an entity, if they may not. Once it has an owner, their grants decide.
---@param member keystage.gmod.Member
---@param entity Entity
---@return string?
function claims.objection(member, entity)
  local puppet = cast.by_entity[entity]
  if not IsValid(entity) then
    return "that entity is gone"
  elseif entity:IsPlayer() then
    return entity ~= member.ply and "a player cannot be animated" or nil
  elseif not (puppet and puppet.owner) and not protection.allows(member.ply, entity) then
    return "prop protection does not let you animate that"
  end
  return nil
end

---Frees a name that only a removed entity has, so that spawning the same thing again adds no counter.
---@param name string
function claims.vacate(name)
  local is_name, holder = pcall(server.find, server, name)
  if is_name and holder and removed[holder] and #name < 200 then
    server:host():rename(holder, name .. " (removed)")
    note_removed(holder)
  end
end

---Gives an entity to a player with no questions to prop protection.
---@param member keystage.gmod.Member
---@param entity Entity
---@return keystage.gmod.Puppet?
function claims.enlist(member, entity)
  local model = entity:GetModel() or ""
  local name = entity == member.ply and "world" or model:match("[^/]+$") or entity:GetClass()
  claims.vacate(name)
  local id = notices.attempt(member, "spawn", { name = name, props = props.describe(member, entity) })
  if not id and next(removed) then
    notices.tell(member, "removed entities' animations take room too: keystage_discard * deletes yours")
  end
  return id and cast.tie(id, entity)
end

---The puppet that a player is about to key, which is theirs if it was nobody's. They are told of a refusal.
---@param member keystage.gmod.Member
---@param entity Entity
---@return keystage.gmod.Puppet?
---@return boolean? is_new
function claims.take(member, entity)
  local objection, puppet = claims.objection(member, entity), cast.by_entity[entity]
  if objection then
    return notices.refuse(member, objection)
  elseif puppet then
    return notices.attempt(member, "can", "record", puppet.id) and puppet, false
  end
  return claims.enlist(member, entity), true
end

---Drops an entity that has no keys, so that a refused key or a failed load claims nothing.
---@param puppet keystage.gmod.Puppet
---@return boolean was_empty
function claims.drop_if_empty(puppet)
  local is_empty = #(server:keys(puppet.id, { limit = 1 }) or {}) == 0
  if is_empty and cast.by_id[puppet.id] == puppet then
    cast.untie(puppet)
    server:host():despawn(puppet.id)
  end
  return is_empty
end

---Unties a puppet and keeps its keys.
---@param puppet keystage.gmod.Puppet
function claims.retire(puppet)
  if claims.drop_if_empty(puppet) then
    return
  end
  for member in pairs(puppet.viewers) do
    if member.id ~= (puppet.owner or member.id) then
      notices.gather(member, KEPT_FOR_OWNER, puppet.name)
    end
  end
  cast.untie(puppet)
  claims.keep(puppet.id)
end

local sweep_at = 0

-- Another addon's `EntityRemoved` hook can keep the adapter's from running.
hook.Add("KeystageTick", "KeystageClaims", function()
  if SysTime() >= sweep_at then
    sweep_at = SysTime() + SWEEP_INTERVAL
    for entity, puppet in pairs(cast.by_entity) do
      if not IsValid(entity) then
        claims.retire(puppet)
      end
    end
  end
end)

for name, note in pairs({ changed = note_removed, owner = claims.keep }) do
  server:on(name, function(event)
    if removed[event.entity] then
      note(event.entity)
    end
  end)
end

return claims
