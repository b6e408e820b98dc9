-- Brings keys, or whole entities, back from a version in the history.

local errands = Keystage.import("host.server.errands") --[[@as keystage.gmod.errands]]
local notices = Keystage.import("host.server.notices") --[[@as keystage.gmod.notices]]
local cast = Keystage.import("smh.server.cast") --[[@as keystage.gmod.cast]]
local claims = Keystage.import("smh.server.claims") --[[@as keystage.gmod.claims]]
local loading = Keystage.import("smh.server.loading") --[[@as keystage.gmod.loading]]
local playback = Keystage.import("smh.server.playback") --[[@as keystage.gmod.playback]]
local spawning = Keystage.import("smh.server.spawning") --[[@as keystage.gmod.spawning]]
local steps = Keystage.import("smh.server.steps") --[[@as keystage.gmod.steps]]
local strays = Keystage.import("smh.server.strays") --[[@as keystage.gmod.strays]]
local versions = Keystage.import("smh.server.versions") --[[@as keystage.gmod.versions]]
local world = Keystage.import("smh.server.world") --[[@as keystage.gmod.world]]

local server = assert(Keystage.server)

---@class keystage.gmod.restoring
local restoring = {}

---@class keystage.gmod.Restore
---@field version integer
---@field entities Entity[] Those that take the keys.
---@field name string? The version's entity that gives them, if it is not each one's namesake.
---@field from integer?
---@field to integer?

---@param order keystage.gmod.Restore
---@return string
local function frames_of(order)
  if order.from and order.to then
    return (" at frames %d to %d"):format(order.from, order.to)
  end
  return order.from and (" from frame %d on"):format(order.from)
    or order.to and (" up to frame %d"):format(order.to)
    or ""
end

---Worlds are named in the order in which players key them, so a player's may have had another name.
---@param member keystage.gmod.Member
---@param number integer
---@return string
local function own_world(member, number)
  local name = nil
  for _, record in ipairs(versions.records(member, number)) do
    name = name or (record.is_world and record.animator == member.id and record.name or nil)
  end
  return errands.ensure(name, ("version %d has no world keys of yours"):format(number))
end

---The name of the version's entity whose keys one of the game's is to take.
---@param member keystage.gmod.Member
---@param order keystage.gmod.Restore
---@param entity Entity
---@return string
local function source_of(member, order, entity)
  if order.name then
    local is_world = versions.records(member, order.version, { order.name })[1].is_world
    errands.ensure(is_world == (entity == member.ply), strays.WRONG_KIND)
    return order.name
  elseif entity == member.ply then
    return own_world(member, order.version)
  end
  local advice = "that entity has no keys, so choose which of the version's entities it is"
  return errands.ensure(cast.by_entity[entity], advice).name
end

---@param member keystage.gmod.Member
---@param order keystage.gmod.Restore
---@param puppets table<string, keystage.gmod.Puppet> By name in the version.
local function replace_keys(member, order, puppets)
  local options =
    { only = {}, onto = {}, replace = true, from = order.from, to = order.to, trust = game.SinglePlayer() }
  local restored = {}
  for name, puppet in pairs(puppets) do
    table.insert(options.only, name)
    table.insert(restored, puppet)
    options.onto[name] = puppet.id
  end
  loading.warn(member, errands.await(member.api, "load_version", order.version, options).warnings)
  for _, puppet in ipairs(restored) do
    if puppet.is_world then
      world.vet(member, puppet.id)
    end
    if IsValid(member.ply) and cast.by_id[puppet.id] == puppet then
      cast.visit(puppet, member, "edited")
      playback.pose_again(member, puppet)
    end
  end
  local text = "restored %s%s from version %d"
  notices.confirm(member, text:format(cast.describe(restored), frames_of(order), order.version))
end

---Puts a version's keys in the place of some entities' own: all of those entities', or none.
---@param member keystage.gmod.Member
---@param order keystage.gmod.Restore
function restoring.keys(member, order)
  errands.start(member, function()
    versions.ensure_loadable(member, order.version)
    local sources, puppets, claimed = {}, {}, {}
    for _, entity in ipairs(order.entities) do
      sources[source_of(member, order, entity)] = entity
    end
    local function restore()
      for name, entity in pairs(sources) do
        local puppet, is_new = claims.take(member, entity)
        if not puppet then
          return
        end
        puppets[name], claimed[name] = puppet, is_new and puppet or nil
      end
      replace_keys(member, order, puppets)
      -- Under its old name, an entity that had no keys finds its other versions.
      for name, puppet in pairs(claimed) do
        loading.rename(member, puppet, name)
      end
    end
    steps.make(member, ("the restoring of version %d"):format(order.version), function()
      errands.finally(restore, function()
        for _, puppet in pairs(claimed) do
          claims.drop_if_empty(puppet)
        end
      end)
    end)
  end)
end

---Loads some of a version's entities as waiting animations.
---@param member keystage.gmod.Member
---@param number integer
---@param names string[]
---@return keystage.Loaded
local function load(member, number, names)
  return steps.make(member, ("the restoring of version %d"):format(number), function()
    return errands.await(member.api, "load_version", number, { only = names, trust = game.SinglePlayer() })
  end)
end

---Brings back one entity, and spawns it unless the game has a free entity of its name.
---@param member keystage.gmod.Member
---@param number integer
---@param name string
function restoring.entity(member, number, name)
  errands.start(member, function()
    versions.records(member, number, { name })
    claims.vacate(name)
    local loaded = load(member, number, { name })
    loading.admit(member, loaded)
    local info = server:entity(loaded.entities[name])
    if info then
      notices.confirm(member, ("brought back %s from version %d"):format(info.name, number))
    end
    for _, stray in ipairs(strays.of(member)) do
      if stray.id == loaded.entities[name] and not stray.is_world then
        spawning.respawn(member, stray)
      end
    end
  end)
end

---Brings back all of a version's entities that the scene lacks, except other players' worlds.
---@param member keystage.gmod.Member
---@param number integer
function restoring.all_gone(member, number)
  errands.start(member, function()
    local names = {}
    for _, record in ipairs(versions.records(member, number)) do
      local is_gone = not server:find(record.name)
      if record.is_world then
        is_gone = record.animator == member.id and not cast.by_entity[member.ply]
      end
      names[#names + 1] = is_gone and record.name or nil
    end
    errands.ensure(#names > 0, ("version %d holds nothing that is gone"):format(number))
    loading.receive(member, load(member, number, names))
  end)
end

return restoring
