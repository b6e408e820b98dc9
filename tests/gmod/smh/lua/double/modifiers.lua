-- The ten common modifiers. All are recorded, and those that tests look at are played back.

local function each(count, read)
  local values = {}
  for i = 0, count - 1 do
    values[i] = read(i)
  end
  return values
end

local function placement(object)
  return { Pos = object:GetPos(), Ang = object:GetAngles() }
end

local function place(object, from, to, share)
  object:SetPos(LerpVector(share, from.Pos, to.Pos))
  object:SetAngles(LerpAngle(share, from.Ang, to.Ang))
end

local READERS = { position = placement }

function READERS.physbones(entity)
  return each(entity:GetPhysicsObjectCount(), function(i)
    local object, parent = entity:GetPhysicsObjectNum(i), entity:GetPhysicsObjectNum(i - 1)
    local bone = placement(object)
    bone.Moveable = object:IsMoveable()
    if parent then
      bone.LocalPos, bone.LocalAng = WorldToLocal(bone.Pos, bone.Ang, parent:GetPos(), parent:GetAngles())
    end
    return bone
  end)
end

function READERS.bones(entity)
  return each(entity:GetBoneCount(), function(i)
    return {
      Pos = entity:GetManipulateBonePosition(i),
      Ang = entity:GetManipulateBoneAngles(i),
      Scale = entity:GetManipulateBoneScale(i),
    }
  end)
end

function READERS.flex(entity)
  local weights = each(entity:GetFlexNum(), function(i)
    return entity:GetFlexWeight(i)
  end)
  return weights[0] and { Scale = entity:GetFlexScale(), Weights = weights }
end

function READERS.eyetarget(entity)
  return entity:IsRagdoll() and { EyeTarget = entity:GetEyeTarget() } or nil
end

function READERS.color(entity)
  return { Color = entity:GetColor() }
end

function READERS.bodygroup(entity)
  return { [0] = entity:GetBodygroup(0) }
end

function READERS.skin(entity)
  return entity:GetSkin()
end

function READERS.modelscale(entity)
  return { ModelScale = entity:GetModelScale() }
end

function READERS.poseparameter()
  return {}
end

local WRITERS = { position = place }

function WRITERS.physbones(entity, from, to, share)
  for i, bone in pairs(from) do
    place(entity:GetPhysicsObjectNum(i), bone, to[i], share)
  end
end

function WRITERS.skin(entity, skin)
  entity:SetSkin(skin)
end

SMH.Modifiers, SMH.ModifierInfo = {}, SMH.IS_PEAK and { Names = { "world" }, Ids = { world = 1 } } or nil

for name, read in pairs(READERS) do
  local write, modifier = WRITERS[name] or function() end, {}
  function modifier.Save(_, entity)
    return read(entity)
  end
  function modifier.Load(_, entity, value)
    write(entity, value, value, 0)
  end
  function modifier.LoadBetween(_, entity, from, to, share)
    write(entity, from, to, share)
  end
  SMH.Modifiers[name] = modifier
  if SMH.IS_PEAK then
    table.insert(SMH.ModifierInfo.Names, name)
    SMH.ModifierInfo.Ids[name] = #SMH.ModifierInfo.Names
  end
end

-- Offsets carry a value rigidly from one frame of reference to another. The root bone stands for a ragdoll.
local function carry(value, from_pos, from_ang, to_pos, to_ang)
  local moved = {}
  if not value.Pos then
    for i, bone in pairs(value) do
      moved[i] = carry(bone, from_pos, from_ang, to_pos, to_ang)
    end
    return moved
  end
  local pos, ang = WorldToLocal(value.Pos, value.Ang, from_pos, from_ang)
  moved.Pos, moved.Ang = LocalToWorld(pos, ang, to_pos, to_ang)
  return moved
end

for _, name in ipairs({ "position", "physbones" }) do
  SMH.Modifiers[name].Offset = function(_, value, origin, shift, turn, aim)
    local start = (origin[0] or origin).Pos
    return carry(value, start, Angle(), (aim or start) + shift, turn)
  end
  SMH.Modifiers[name].OffsetDupe = function(_, entity, value, origin)
    local start, now = origin[0] or origin, origin[0] and entity:GetPhysicsObjectNum(0) or entity
    return carry(value, start.Pos, start.Ang, now:GetPos(), now:GetAngles())
  end
end
