-- How an entity of the game's comes to be animated, and what becomes of its keys when it is removed.

local notices = Keystage.import("host.server.notices") --[[@as keystage.gmod.notices]]
local policy = Keystage.import("host.server.policy") --[[@as keystage.gmod.policy]]
local protection = Keystage.import("host.server.protection") --[[@as keystage.gmod.protection]]
local cast = Keystage.import("smh.server.cast") --[[@as keystage.gmod.cast]]
local props = Keystage.import("smh.server.props") --[[@as keystage.gmod.props]]

local server = assert(Keystage.server)

---@class keystage.gmod.claims
local claims = {}

local removed_kept =
  policy.convar("smh_removed_kept", 16, "Removed entities whose keys are kept, for each owner", 0)

---The ids of entities that were removed from the game, oldest first, by owner.
---@type table<string, integer[]>
local removed_of = {}
---@type table<integer, true>
local is_removed = {}

---@param id integer
---@return boolean
function claims.is_removed(id)
  return is_removed[id] == true
end

---Keys that have been tied to an entity again, or discarded, are no longer a removed entity's.
---@param id integer
function claims.forget(id)
  is_removed[id] = nil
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
  if is_name and holder and is_removed[holder] and #name < 200 then
    server:host():rename(holder, name .. " (removed)")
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

---Unties a puppet and keeps its keys, until its owner has removed too many others.
---@param puppet keystage.gmod.Puppet
function claims.retire(puppet)
  if claims.drop_if_empty(puppet) then
    return
  end
  cast.untie(puppet)
  local owner, kept = puppet.owner or "", { puppet.id }
  is_removed[puppet.id] = true
  for _, id in ipairs(removed_of[owner] or {}) do
    if is_removed[id] and id ~= puppet.id then
      table.insert(kept, #kept, id)
    end
  end
  while #kept > removed_kept:GetInt() do
    server:host():despawn(table.remove(kept, 1))
  end
  removed_of[owner] = kept
end

return claims
