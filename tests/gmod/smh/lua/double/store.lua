-- Keyframes, names and saves, as SMH keeps them when it is left alone.

SMH.KeyframeData, SMH.Properties = { NextKeyframeId = 0, Players = {} }, { Players = {} }
SMH.KeyframeManager, SMH.PropertiesManager, SMH.Saves = {}, {}, {}

local folders = {}

hook.Add("PlayerInitialSpawn", "SMHInitPlayerProperties", function(ply)
  SMH.Properties.Players[ply] = { Entities = {}, TimelineSetting = {} }
end)

hook.Add("PlayerDisconnected", "SMHDeleteProperties", function(ply)
  SMH.Properties.Players[ply] = nil
end)

hook.Add("EntityRemoved", "SMHKeyframesEntityRemoved", function(entity)
  for _, store in pairs({ SMH.KeyframeData, SMH.Properties }) do
    for _, own in pairs(store.Players) do
      own.Entities[entity] = nil
    end
  end
end)

function SMH.PropertiesManager.AddEntity(ply, entities)
  local names = SMH.Properties.Players[ply].Entities
  for _, entity in ipairs(entities) do
    local model = entity:GetModel()
    names[entity] = names[entity]
      or { Name = model:match("[^/]*$"), Class = entity:GetClass(), Model = model }
  end
end

function SMH.KeyframeManager.Create(ply, entities, frame)
  local data, made = SMH.KeyframeData, {}
  data.Players[ply] = data.Players[ply] or { Keyframes = {}, Entities = {} }
  for i, entity in ipairs(entities) do
    local id, own = data.NextKeyframeId, data.Players[ply]
    made[i] = { ID = id, Entity = entity, Frame = frame, Modifiers = {}, EaseIn = {}, EaseOut = {} }
    for name, modifier in pairs(SMH.Modifiers) do
      local value = modifier:Save(entity)
      made[i].Modifiers[name], made[i].EaseIn[name], made[i].EaseOut[name] = value, value and 0, value and 0
    end
    data.NextKeyframeId, own.Keyframes[id], own.Entities[entity] = id + 1, made[i], own.Entities[entity] or {}
    table.insert(own.Entities[entity], made[i])
    if SMH.IS_PEAK then
      SMH.SortKeyframes(ply, entity)
    end
  end
  return made
end

function SMH.KeyframeManager.GetAll(ply)
  return table.Copy((SMH.KeyframeData.Players[ply] or {}).Keyframes or {})
end

if SMH.IS_PEAK then
  function SMH.SortKeyframes(ply, entity)
    local list = SMH.KeyframeData.Players[ply].Entities[entity]
    table.sort(list, function(a, b)
      return a.Frame < b.Frame
    end)
    for i, keyframe in ipairs(list) do
      keyframe.Previous, keyframe.Next = list[i - 1], list[i + 1]
    end
  end
end

function SMH.Saves.GetPath(ply)
  return folders[ply] or ""
end

function SMH.Saves.SetPath(path, ply)
  folders[ply] = path
end

function SMH.Saves.AddFolder(name, ply)
  file.CreateDir("smh/" .. SMH.Saves.GetPath(ply) .. name)
  return name
end

function SMH.Saves.DeleteFolder(name, ply)
  return file.Delete("smh/" .. SMH.Saves.GetPath(ply) .. name)
end

function SMH.Saves.Load(name, ply)
  return assert(util.JSONToTable(assert(file.Read("smh/" .. SMH.Saves.GetPath(ply) .. name .. ".txt"))))
end

function SMH.Saves.Serialize(keyframes, properties)
  local root, records = { Map = game.GetMap(), Entities = {} }, {}
  for _, key in pairs(keyframes) do
    if not records[key.Entity] then
      local own = properties[key.Entity]
      records[key.Entity] = { Model = (own.Model or "world"):match("[^/]*$"), Properties = own, Frames = {} }
      table.insert(root.Entities, records[key.Entity])
    end
    local record =
      { Position = key.Frame, EaseIn = key.EaseIn, EaseOut = key.EaseOut, EntityData = key.Modifiers }
    table.insert(records[key.Entity].Frames, table.Copy(record))
  end
  return root
end

function SMH.Saves.Save(name, root, ply)
  file.CreateDir("smh")
  file.Write("smh/" .. SMH.Saves.GetPath(ply) .. name .. ".txt", util.TableToJSON(root))
end
