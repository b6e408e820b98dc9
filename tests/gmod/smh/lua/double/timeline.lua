-- The timeline's markers, with no panels. Tests read them through `Count`, `Frames` and `At`.

SMH.State = { Entity = {}, Timeline = 1 }

local ui, markers, is_stale = { Count = 0 }, {}, {}
SMH.UI = ui

local function is_on_timeline(keyframe)
  local shown = (SMH.State.Timelines or {})[SMH.State.Timeline]
  for modifier in pairs(keyframe.Modifiers) do
    assert(type(modifier) == (SMH.IS_PEAK and "number" or "string"), "a modifier has the wrong kind of key")
    if not shown or table.HasValue(shown, SMH.IS_PEAK and SMH.State.Modifiers[modifier] or modifier) then
      return true
    end
  end
  return false
end

-- Dropping markers on a frame removes the one that was there, but SMH goes on believing in its id.
function ui.Displace(frames, dropped)
  local is_target = table.Flip(frames)
  for id, marker in pairs(markers) do
    if is_target[marker.Frame] and not table.HasValue(dropped, marker) then
      ui.DeleteKeyframe(id)
      is_stale[id] = true
    end
  end
end

-- A marker that is updated in place stays selected.
function ui.UpdateKeyframe(keyframe)
  assert(not is_stale[keyframe.ID], "the marker's panel is gone")
  ui.Count = ui.Count + (markers[keyframe.ID] and 0 or 1)
  keyframe.IsSelected = (markers[keyframe.ID] or {}).IsSelected
  markers[keyframe.ID] = keyframe
end

function ui.DeleteKeyframe(id)
  assert(not is_stale[id], "the marker's panel is gone")
  ui.Count, markers[id] = ui.Count - (markers[id] and 1 or 0), nil
end

function ui.SetKeyframes(keyframes, is_appending)
  if not is_appending then
    ui.Count, markers, is_stale = 0, {}, {}
  end
  for _, keyframe in ipairs(keyframes) do
    if is_on_timeline(keyframe) then
      assert(not markers[keyframe.ID], "a marker was appended twice")
      is_stale[keyframe.ID] = nil
      ui.UpdateKeyframe(keyframe)
    end
  end
end

function ui.Frames()
  local frames = {}
  for _, marker in pairs(markers) do
    frames[#frames + 1] = marker.Frame
  end
  table.sort(frames)
  return frames
end

function ui.At(frame)
  for _, marker in pairs(markers) do
    if marker.Frame == frame then
      return marker
    end
  end
end
