-- Turns input into edits. The scene lives in the session alone, and this code is the same for a player on the
-- server and one on a client.

local layout = require("layout")

local FPS = 30
local SHAPES = { ["1"] = "circle", ["2"] = "square", ["3"] = "triangle" }

---@alias Point {x: number, y: number}

---@class Editor
---@field session keystage.Session
---@field me keystage.Player
---@field frame number
---@field mouse Point
---@field playing boolean? whether this player's frame follows the shared playhead
---@field scrubbing boolean?
---@field drag {id: integer, grip: Point, at: Point?}? `at` is set once the mouse has moved
---@field progress number how much of the join is done, from 0 to 1
---@field notice {text: string, seconds: number}
local Editor = {}
Editor.__index = Editor

---@param session keystage.Session
---@param me keystage.Player
---@return Editor
function Editor.new(session, me)
  local self = setmetatable({ session = session, me = me, frame = 0, progress = 0 }, Editor)
  self.mouse, self.notice = { x = 480, y = 220 }, { text = "", seconds = 0 }

  session:on("progress", function(event)
    if event.what == "join" then
      self.progress = event.done / math.max(event.total, 1)
    end
  end)
  session:on("playback", function()
    self.playing = session:playback().playing
    self:seek(session:playhead())
  end)
  session:on("saved", function(event)
    self:say("Saved " .. event.path)
  end)
  session:on("refused", function(event)
    if event.player == me:id() then
      self:say(event.message)
    end
  end)
  session:on("error", function(event)
    self:say(event.message)
  end)
  return self
end

---@param text string
function Editor:say(text)
  self.notice = { text = text, seconds = 4 }
end

---Takes what a call returned, and shows the message if that is a refusal.
---@param result any
---@param message any
---@return any result
function Editor:check(result, message)
  if not result then
    self:say(message)
  end
  return result
end

---Where a shape is: under this player's mouse, under another's, or where its keys put it.
---@param id integer
---@return Point?
function Editor:position(id)
  local dragged = self.drag and self.drag.id == id and self.drag.at
  return dragged or self.session:sample_state(id) or self.session:sample(id, "position", self.frame)
end

---@param x number
---@param y number
---@return integer? id of the topmost shape there
function Editor:shape_at(x, y)
  local found
  for _, id in ipairs(self.session:entities()) do
    local at = self:position(id)
    if at and (at.x - x) ^ 2 + (at.y - y) ^ 2 <= layout.radius ^ 2 then
      found = id
    end
  end
  return found
end

---Moves the playhead, which the other players see as this one's presence.
---@param frame number
function Editor:seek(frame)
  self.frame = frame
  self.me:set_presence { frame = self.frame }
end

---Plays or pauses for everyone, from this player's frame.
function Editor:toggle_playback()
  self:check(self.me:set_playback {
    playing = not self.playing,
    frame = self.frame,
    rate = FPS,
    to = layout.last_frame,
    loop = true,
  })
end

---One batch is one step to undo.
---@param shape string
function Editor:add(shape)
  self:check(self.me:batch(function(me)
    local id = me:spawn { name = shape, props = { shape = shape } }
    if id then
      me:set_track(id, "position", { blend = "cubic" })
      me:set_key(id, "position", math.floor(self.frame), layout.on_stage(self.mouse.x, self.mouse.y))
    end
  end))
end

---@param dt number
function Editor:update(dt)
  self.notice.seconds = self.notice.seconds - dt
  if self.playing then
    self:seek(self.session:playhead() or self.frame)
  end
  if self.drag and self.drag.at then
    -- Refused for the moment that it takes the server to hand over authority, and so offered every frame.
    self.me:set_state(self.drag.id, self.drag.at)
  end
end

---@param key string
function Editor:keypressed(key)
  if SHAPES[key] then
    self:add(SHAPES[key])
  elseif key == "space" then
    self:toggle_playback()
  elseif key == "z" then
    self:check(self.me:undo())
  elseif key == "y" then
    self:check(self.me:redo())
  end
end

---@param x number
---@param y number
---@param button integer
function Editor:mousepressed(x, y, button)
  local id = self:shape_at(x, y)
  if y >= layout.timeline_top then
    self.playing, self.scrubbing = false, true
    self:seek(layout.frame_at(x))
  elseif id and button == 2 then
    self:check(self.me:despawn(id))
  elseif id and self:check(self.me:can("record", id)) then
    local at = assert(self:position(id))
    self.playing, self.drag = false, { id = id, grip = { x = x - at.x, y = y - at.y } }
    self:check(self.me:request_authority(id))
  end
end

---@param x number
---@param y number
function Editor:mousemoved(x, y)
  self.mouse = { x = x, y = y }
  if self.scrubbing then
    self:seek(layout.frame_at(x))
  elseif self.drag then
    self.drag.at = layout.on_stage(x - self.drag.grip.x, y - self.drag.grip.y)
  end
end

function Editor:mousereleased()
  local drag = self.drag
  self.drag, self.scrubbing = nil, false
  if drag then
    if drag.at then
      self:check(self.me:set_key(drag.id, "position", math.floor(self.frame), drag.at))
    end
    self.me:release_authority(drag.id)
  end
end

return Editor
