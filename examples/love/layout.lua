-- Where things are in the window, for both the editor and the view.

local layout = {
  width = 960,
  height = 600,
  stage_top = 44,
  timeline_top = 396,
  radius = 26, -- of a shape
  last_frame = 120,
}

local TRACK_LEFT, FRAME_WIDTH = 112, 6.8

---@param frame number
---@return number
function layout.x_of(frame)
  return TRACK_LEFT + frame * FRAME_WIDTH
end

---@param x number
---@return integer
function layout.frame_at(x)
  return math.max(0, math.min(layout.last_frame, math.floor((x - TRACK_LEFT) / FRAME_WIDTH + 0.5)))
end

---The nearest place where a whole shape fits on the stage.
---@param x number
---@param y number
---@return {x: number, y: number}
function layout.on_stage(x, y)
  local radius = layout.radius
  return {
    x = math.max(radius, math.min(layout.width - radius, x)),
    y = math.max(layout.stage_top + radius, math.min(layout.timeline_top - radius, y)),
  }
end

return layout
