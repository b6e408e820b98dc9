-- Spawns entities from saves, and for strays. SMH's spawner needs only a first pose, so that is all it gets.

local errands = Keystage.import("host.server.errands") --[[@as keystage.gmod.errands]]
local notices = Keystage.import("host.server.notices") --[[@as keystage.gmod.notices]]
local claims = Keystage.import("smh.server.claims") --[[@as keystage.gmod.claims]]
local library = Keystage.import("smh.server.library") --[[@as keystage.gmod.library]]
local loading = Keystage.import("smh.server.loading") --[[@as keystage.gmod.loading]]
local messages = Keystage.import("smh.server.messages") --[[@as keystage.gmod.messages]]
local offsets = Keystage.import("smh.server.offsets") --[[@as keystage.gmod.offsets]]
local steps = Keystage.import("smh.server.steps") --[[@as keystage.gmod.steps]]
local strays = Keystage.import("smh.server.strays") --[[@as keystage.gmod.strays]]

---@class keystage.gmod.spawning
local spawning = {}

local SPAWN_HOOKS = {
  prop_physics = "PlayerSpawnProp",
  prop_dynamic = "PlayerSpawnProp",
  prop_ragdoll = "PlayerSpawnRagdoll",
  prop_effect = "PlayerSpawnEffect",
}

---A save can come from any player's disk, so its class and model get no more trust than a dupe's.
---@param member keystage.gmod.Member
---@param record keystage.gmod.Record
---@return string?
local function objection(member, record)
  local class, model = record.class, record.model
  if not (class and model) then
    return record.name .. " cannot be spawned: its save does not say what it is"
  elseif SPAWN_HOOKS[class] then
    local is_allowed = util.IsValidModel(model) and hook.Run(SPAWN_HOOKS[class], member.ply, model) ~= false
    return not is_allowed and ("you may not spawn %s here"):format(model) or nil
  elseif not (duplicator.IsAllowed(class) or member.role == "superadmin") then
    return ("you may not spawn a %s here"):format(class)
  end
  return nil
end

---What SMH is asked to preview or spawn.
---@class keystage.gmod.Order
---@field name string
---@field contents keystage.gmod.Contents
---@field record keystage.gmod.Record
---@field root table A save as SMH would have parsed it, cut down to this entity's first pose.

---@param member keystage.gmod.Member
---@param save string
---@param name string
---@return keystage.gmod.Order
local function prepare(member, save, name)
  local contents = library.contents(member, library.locate(member, save))
  local record = library.record(contents, name)
  if not contents.poses[name] then
    library.borrow(assert(Keystage.server):host(), contents, { name }, function(ids)
      contents.poses[name] = library.first_pose(ids[name])
    end)
  end
  local saved = {
    Properties = { Name = name, Class = record.class, Model = record.model },
    Frames = { { Position = 0, EntityData = contents.poses[name] } },
  }
  return { name = name, contents = contents, record = record, root = { Entities = { saved } } }
end

---@param member keystage.gmod.Member
---@param order keystage.gmod.Order
local function set_origin(member, order)
  local origin = SMH.Spawner.SetOrigin(order.name, member.ply, order.root)
  if origin then
    SMH.GhostsManager.SetSpawnOrigin(origin, member.ply)
  end
end

---@param member keystage.gmod.Member
---@param order keystage.gmod.Order
---@param settings table
local function preview(member, order, settings)
  local ply = member.ply
  local class, model, pose, is_origin = SMH.Spawner.SetPreviewEntity("", order.name, ply, order.root)
  if class then
    if is_origin then
      SMH.GhostsManager.SetSpawnOrigin(pose, ply)
    end
    SMH.GhostsManager.SetSpawnPreview(class, model, pose, settings, ply)
  end
end

---@param member keystage.gmod.Member
---@param order keystage.gmod.Order
---@param settings table
local function spawn(member, order, settings)
  local ply, problem = member.ply, objection(member, order.record)
  errands.ensure(not problem, problem)
  if not SMH.Spawner.OriginData[ply] then
    set_origin(member, order)
  end
  local entity, aim = SMH.Spawner.Spawn(order.name, settings, ply, order.root)
  steps.make(member, "the spawning of " .. order.name, function()
    local puppet = entity and claims.enlist(member, entity)
    if puppet then
      local found = offsets.of_spawn(ply, aim)
      loading.onto(member, order.contents, order.record, puppet, true)
      offsets.apply(member, puppet, found)
    end
  end)
end

---Makes a new entity for a stray, in its first pose.
---@param member keystage.gmod.Member
---@param stray keystage.gmod.Stray
function spawning.respawn(member, stray)
  local ply, problem = member.ply, objection(member, stray)
  if problem then
    return notices.refuse(member, problem)
  end
  local entity = ply:CheckLimit("smhentity") and ents.Create(stray.class)
  if not (entity and IsValid(entity)) then
    return notices.refuse(member, stray.name .. " could not be spawned")
  end
  entity:SetModel(stray.model)
  entity:Spawn()
  ply:AddCount("smhentity", entity)
  ply:AddCleanup("smhentity", entity)
  undo.Create("Keystage entity")
  undo.AddEntity(entity)
  undo.SetPlayer(ply)
  undo.Finish()
  strays.adopt(member, stray.id, entity)
  for track, value in pairs(library.first_pose(stray.id)) do
    local modifier = SMH.Modifiers[track]
    if modifier and not pcall(modifier.Load, modifier, entity, value, { FreezeAll = true }) then
      notices.refuse(member, ("the %s keys of %s do not fit its model"):format(track, stray.name))
    end
  end
end

---@param message string
---@param has_settings boolean
---@param act fun(member: keystage.gmod.Member, order: keystage.gmod.Order, settings: table)
local function take(message, has_settings, act)
  messages.take(message, function(member, bits)
    local save, name = net.ReadString(), net.ReadString()
    local settings = messages.plain_settings(has_settings and messages.read_table(member, bits))
    settings.FreezeAll, settings.GhostTransparency = true, tonumber(settings.GhostTransparency) or 0.5
    errands.start(member, function()
      local order = prepare(member, save, name)
      errands.ensure(IsValid(member.ply), "the player has left")
      act(member, order, settings)
    end)
  end)
end

function spawning.install()
  take("SetPreviewEntity", true, preview)
  take("SetSpawnOrigin", false, set_origin)
  take("SpawnEntity", true, spawn)
end

return spawning
