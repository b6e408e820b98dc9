-- Animations that drive nothing: recovered, uploaded, or left by a removed entity.

local errands = Keystage.import("host.server.errands") --[[@as keystage.gmod.errands]]
local notices = Keystage.import("host.server.notices") --[[@as keystage.gmod.notices]]
local cast = Keystage.import("smh.server.cast") --[[@as keystage.gmod.cast]]
local claims = Keystage.import("smh.server.claims") --[[@as keystage.gmod.claims]]
local props = Keystage.import("smh.server.props") --[[@as keystage.gmod.props]]
local world = Keystage.import("smh.server.world") --[[@as keystage.gmod.world]]

local server = assert(Keystage.server)

---@class keystage.gmod.strays
local strays = {}

strays.WRONG_KIND = "world keys go with the world, and other keys with an entity"

local BOUND = { one = "%s has its animation back", many = "%d entities have their animations back" }

---@class keystage.gmod.Stray: keystage.gmod.Record
---@field id integer
---@field is_removed boolean Whether it was left by a removed entity.
---@field is_unowned boolean

---A player's own, oldest first, and then those that nobody owns.
---@param member keystage.gmod.Member
---@return keystage.gmod.Stray[]
function strays.of(member)
  local found = {}
  for i, ids in ipairs({ server:entities({ owner = member.id }) or {}, claims.unowned() }) do
    for _, id in ipairs(ids) do
      local removed = claims.removed(id)
      local info = not (removed or cast.by_id[id]) and server:entity(id)
      local record = removed or (info and props.read(info))
      if record then
        local stray = { id = id, is_removed = removed ~= nil, is_unowned = i == 2 }
        found[#found + 1] = setmetatable(stray, { __index = record })
      end
    end
  end
  return found
end

---The strays that a command is about. The player comes to own one that they name and that was nobody's.
---@param member keystage.gmod.Member
---@param name string? `*` is all of their removed entities', and nothing is all their others.
---@return keystage.gmod.Stray[]
function strays.called(member, name)
  local found = {}
  for _, stray in ipairs(strays.of(member)) do
    if stray.name == name then
      errands.ensure(not stray.is_unowned or member.api:request(stray.id), name .. " has an owner now")
      return { stray }
    elseif not (stray.is_world or stray.is_unowned) and name == (stray.is_removed and "*" or nil) then
      found[#found + 1] = stray
    end
  end
  return errands.ensure(
    found[1] and found,
    "no such animation of yours is waiting for an entity; see keystage_list"
  )
end

---@param member keystage.gmod.Member
---@param record keystage.gmod.Record
---@param entity Entity
---@return string?
local function mismatch(member, record, entity)
  if record.is_world ~= (entity == member.ply) then
    return strays.WRONG_KIND
  elseif record.is_world and not world.trusts(member, record.animator) then
    return world.DISTRUST
  end
  return nil
end

---Ties a stray to an entity that the player is known to have the right to.
---@param member keystage.gmod.Member
---@param id integer
---@param entity Entity
function strays.adopt(member, id, entity)
  server:host():set_props(id, props.describe(member, entity, server:entity(id).props))
  claims.forget(id)
  notices.gather(member, BOUND, cast.tie(id, entity).name)
end

---Ties a stray to an entity that has no keys, or tells the player why not.
---@param member keystage.gmod.Member
---@param id integer
---@param entity Entity
function strays.bind(member, id, entity)
  if not notices.attempt(member, "can", "manage", id) then
    return
  end
  local record, holder = props.read(assert(server:entity(id))), cast.by_entity[entity]
  local objection = claims.objection(member, entity) or mismatch(member, record, entity)
  if objection then
    notices.refuse(member, objection)
  elseif cast.by_id[id] then
    notices.refuse(member, record.name .. " drives an entity already")
  elseif holder and not (member.api:can("manage", holder.id) and claims.drop_if_empty(holder)) then
    notices.refuse(member, "that entity is animated already, as " .. holder.name)
  else
    strays.adopt(member, id, entity)
  end
end

---An entity's name is the one that the map or a tool gave it, or else its model's, as in SMH.
---@param stray keystage.gmod.Stray
---@param entity Entity
---@return integer fit 2 for the same name, 1 for the same model alone, or 0.
local function fit(stray, entity)
  local model = props.model_of(entity)
  local is_alike = stray.model == model and stray.class == entity:GetClass()
  if not (model and is_alike and stray.map_id == entity:MapCreationID()) then
    return 0
  end
  local name = entity:GetName() ~= "" and entity:GetName() or model:match("[^/]*$")
  return (stray.name == name or stray.map_id >= 0) and 2 or 1
end

---@param member keystage.gmod.Member
---@param waiting keystage.gmod.Stray[]
---@param entities Entity[]
---@param least integer
local function match(member, waiting, entities, least)
  local by_model = {}
  for _, entity in ipairs(entities) do
    local model = not cast.by_entity[entity] and not entity.SMHGhost and props.model_of(entity)
    if model and not entity:IsPlayer() then
      by_model[model] = by_model[model] or {}
      table.insert(by_model[model], entity)
    end
  end
  for _, stray in ipairs(waiting) do
    for _, entity in ipairs(not stray.is_removed and by_model[stray.model] or {}) do
      local is_free = not (cast.by_entity[entity] or cast.by_id[stray.id] or stray.is_world)
      if is_free and fit(stray, entity) >= least and not claims.objection(member, entity) then
        strays.adopt(member, stray.id, entity)
      end
    end
  end
end

---Ties a player's recovered and uploaded animations to the entities that have their names.
---@param member keystage.gmod.Member
function strays.match_by_name(member)
  local waiting, candidates = strays.of(member), {}
  for _, stray in ipairs(waiting) do
    if
      stray.is_world
      and stray.animator == member.id
      and not stray.is_unowned
      and not cast.by_entity[member.ply]
    then
      strays.adopt(member, stray.id, member.ply)
    end
  end
  for _, entity in ipairs(#waiting > 0 and ents.GetAll() or {}) do
    local creator = entity:GetCreator()
    if creator == member.ply or not IsValid(creator) then
      candidates[#candidates + 1] = entity
    end
  end
  match(member, waiting, candidates, 2)
end

---The same for entities that the player has picked, where the model is enough.
---@param member keystage.gmod.Member
---@param entities Entity[]
function strays.match_picked(member, entities)
  local waiting = strays.of(member)
  match(member, waiting, entities, 2)
  match(member, waiting, entities, 1)
end

return strays
