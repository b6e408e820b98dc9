-- Puts the server's pages of markers on SMH's own timeline.

local rows = Keystage.import("host.rows") --[[@as keystage.gmod.rows]]

---@class keystage.gmod.client.timeline
local timeline = {}

---@param row string[]
---@param style string[] Each modifier, then its two eases. PEAK knows a modifier by number.
---@return table
local function keyframe_of(row, style)
  local keyframe = {
    ID = tonumber(row[2]),
    Entity = Entity(tonumber(row[3]) or 0),
    Frame = tonumber(row[4]),
    Modifiers = {},
    EaseIn = {},
    EaseOut = {},
  }
  for i = 2, #style, 3 do
    local modifier = tonumber(style[i]) or style[i]
    keyframe.Modifiers[modifier] = true
    keyframe.EaseIn[modifier], keyframe.EaseOut[modifier] = tonumber(style[i + 1]), tonumber(style[i + 2])
  end
  return keyframe
end

---When a marker is dropped on another, SMH removes the lower one's panel but remembers its id, and raises an
---error at the next word of it. Appending that id again mends this.
---@param name "DeleteKeyframe"|"UpdateKeyframe"
---@param argument any
---@return boolean
local function try(name, argument)
  return (pcall(SMH.UI[name], argument))
end

---@param data string
function timeline.apply(data)
  local page, added, place_of = rows.parse(data), {}, {}
  for _, row in ipairs(page) do
    local kind = row[1]
    if kind == "clear" then
      SMH.UI.SetKeyframes({})
    elseif kind == "gone" then
      try("DeleteKeyframe", tonumber(row[2]))
    elseif kind == "key" or kind == "dragged" then
      local keyframe = keyframe_of(row, page[tonumber(row[5])])
      -- The page may have been on its way when the player selected something else.
      local is_selected = SMH.State.Entity[keyframe.Entity]
      if is_selected and not (kind == "dragged" and try("UpdateKeyframe", keyframe)) then
        -- Only appending leaves out the markers of the player's other timelines.
        try("DeleteKeyframe", keyframe.ID)
        place_of[keyframe.ID] = place_of[keyframe.ID] or #added + 1
        added[place_of[keyframe.ID]] = keyframe
      end
    end
  end
  if #added > 0 then
    SMH.UI.SetKeyframes(added, true)
  end
end

return timeline
