-- Draws the stage and the timeline, reading the session afresh each frame.
-- luacheck: read globals love

local layout = require("layout")

local g = love.graphics
local view = {}

---@param hex integer
---@return number[]
local function rgb(hex)
  return { math.floor(hex / 0x10000) / 255, math.floor(hex / 0x100) % 0x100 / 255, hex % 0x100 / 255 }
end

local STAGE, PANEL, LINE = rgb(0x14161f), rgb(0x1e2130), rgb(0x2e3348)
local TEXT, FAINT = rgb(0xe8eaf2), rgb(0x8a90a8)
local PLAYERS = { rgb(0xff7a6b), rgb(0x7bd88f), rgb(0xc49bff), rgb(0xff8fc7), rgb(0xffc857), rgb(0x5cc8ff) }
local HELP = "1 2 3  add a shape      Drag  set a key      Right-click  remove      Space  play for all      "
  .. "Z Y  undo, redo"
local ROWS_TOP, ROW_HEIGHT = layout.timeline_top + 30, 18
local POSITIONS = { tracks = { "position" } }

---@param colour number[]
---@param alpha number?
local function pen(colour, alpha)
  g.setColor(colour[1], colour[2], colour[3], alpha or 1)
end

---A name has the same colour on every screen.
---@param player string?
---@return number[]
local function colour_of(player)
  local sum = 0
  for _, byte in ipairs { (player or ""):byte(1, -1) } do
    sum = sum + byte
  end
  return player and PLAYERS[sum % #PLAYERS + 1] or FAINT
end

---@param shape string
---@param mode "fill"|"line"
---@param x number
---@param y number
---@param r number
local function figure(shape, mode, x, y, r)
  if shape == "square" then
    g.rectangle(mode, x - r * 0.9, y - r * 0.9, r * 1.8, r * 1.8, r / 4)
  elseif shape == "triangle" then
    g.polygon(mode, x, y - r * 1.1, x + r * 1.05, y + r * 0.75, x - r * 1.05, y + r * 0.75)
  else
    g.circle(mode, x, y, r, 48)
  end
end

---@param session keystage.Session
---@param entity table
local function draw_path(session, entity)
  local at = {} -- refilled by each read
  pen(colour_of(entity.owner), 0.5)
  for frame = entity.from or 1, entity.to or 0 do
    at = session:sample(entity.id, "position", frame, at)
    g.circle("fill", at.x, at.y, 1.5, 8)
  end
  for _, key in ipairs(session:keys(entity.id, POSITIONS)) do
    at = session:get_key(entity.id, "position", key.frame, at)
    figure(entity.props.shape, "line", at.x, at.y, 7)
  end
end

---@param editor Editor
---@param entity table
local function draw_shape(editor, entity)
  local at, radius = editor:position(entity.id), layout.radius
  if not at then
    return
  end
  pen(colour_of(entity.owner))
  figure(entity.props.shape, "fill", at.x, at.y, radius)
  if entity.authority then
    -- The outline is at the latest state to have arrived, and the shape itself where smoothing puts it.
    local latest = editor.session:get_state(entity.id) or at
    figure(entity.props.shape, "line", latest.x, latest.y, radius + 7)
    g.printf(entity.authority .. " is dragging", math.floor(at.x) - 90, math.floor(at.y) + 38, 180, "center")
  end
end

---@param session keystage.Session
---@param entity table
---@param y number
local function draw_row(session, entity, y)
  local colour = colour_of(entity.owner)
  pen(TEXT)
  g.print(entity.name, 34, y - 8)
  pen(colour)
  figure(entity.props.shape, "fill", 21, y, 5)
  for _, key in ipairs(session:keys(entity.id, POSITIONS)) do
    g.circle("fill", layout.x_of(key.frame), y, 6, 4)
  end
  pen(colour, 0.3)
  g.line(layout.x_of(entity.from or 0), y, layout.x_of(entity.to or 0), y)
end

---@param player string
---@param frame number
local function draw_playhead(player, frame)
  local x, y, width = math.floor(layout.x_of(frame)), layout.timeline_top + 5, g.getFont():getWidth(player)
  pen(colour_of(player))
  g.line(x, y, x, layout.height - 30)
  g.rectangle("fill", x - width / 2 - 6, y, width + 12, 17, 4)
  pen(STAGE)
  g.print(player, math.floor(x - width / 2), y + 1)
end

local function draw_panels()
  g.clear(STAGE)
  pen(PANEL)
  g.rectangle("fill", 0, 0, layout.width, layout.stage_top)
  g.rectangle("fill", 0, layout.timeline_top, layout.width, layout.height)
  for frame = 0, layout.last_frame, 10 do
    local x = math.floor(layout.x_of(frame))
    pen(LINE)
    g.rectangle("fill", x, ROWS_TOP - 4, 1, layout.height - 26 - ROWS_TOP)
    pen(FAINT)
    g.printf(frame, x - 20, layout.timeline_top + 6, 40, "center")
  end
  g.print(HELP, 16, layout.height - 22)
end

---@param editor Editor
local function draw_players(editor)
  local x = 22
  for _, player in ipairs(editor.session:players()) do
    local is_me, presence = player == editor.me:id(), editor.session:presence(player)
    local label = is_me and player .. " (you)" or player
    pen(colour_of(player))
    g.circle("fill", x, 22, 6, 24)
    pen(TEXT)
    g.print(label, x + 12, 14)
    x = x + g.getFont():getWidth(label) + 40
    draw_playhead(player, is_me and editor.frame or presence and presence.frame or 0)
  end
end

---@param status string
---@param progress number
local function draw_join(status, progress)
  pen(STAGE, 0.8)
  g.rectangle("fill", 0, layout.stage_top, layout.width, layout.height)
  pen(LINE)
  g.rectangle("fill", 330, 230, 300, 8)
  pen(TEXT)
  g.rectangle("fill", 330, 230, 300 * progress, 8)
  g.printf(status, 330, 204, 300, "center")
end

---@param editor Editor
---@param status string
function view.draw(editor, status)
  local session, entities = editor.session, {}
  g.setLineWidth(2)
  draw_panels()
  for row, id in ipairs(session:entities()) do
    entities[row] = session:entity(id)
    draw_path(session, entities[row])
    draw_row(session, entities[row], ROWS_TOP + (row - 0.5) * ROW_HEIGHT)
  end
  for _, entity in ipairs(entities) do
    draw_shape(editor, entity)
  end
  draw_players(editor)
  if status ~= "live" then
    draw_join(status, status == "joining" and editor.progress or 0)
  end
  pen(FAINT, math.min(editor.notice.seconds, 1))
  g.printf(editor.notice.text, 400, 14, layout.width - 416, "right")
end

return view
