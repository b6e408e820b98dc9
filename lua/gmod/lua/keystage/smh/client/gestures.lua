-- What the player does with SMH's pointers. The timeline stands still while one is in their hand.

local channels = Keystage.import("smh.channels") --[[@as keystage.gmod.channels]]
local transport = Keystage.import("host.transport") --[[@as keystage.gmod.transport]]
local timeline = Keystage.import("smh.client.timeline") --[[@as keystage.gmod.client.timeline]]

---@class keystage.gmod.client.gestures
local gestures = {}

-- PEAK stretches and smooths over many frames, each on a timer.
local TIMERS = { stretch = "SMH_Stretching_Timer", smoothing = "SMH_Smoothing_Timer" }

---The pointer that was pressed last, until it is let go. It may be the playhead, or an audio clip.
---@type Panel?
local hand = nil
---The panel that holds the pointers, once one has been pressed.
---@type Panel?
local track = nil
---The gesture of many messages that is under way.
---@type string?
local open_gesture = nil
local needs_review = false

---Tells the server that what follows is one step of undo, or that it has ended.
---@param kind string?
local function announce(kind)
  open_gesture = kind
  net.Start(channels.GESTURE)
  net.WriteString(kind or "")
  net.SendToServer()
end

---@param pointer Panel?
---@return boolean
local function is_marker(pointer)
  return pointer ~= nil and IsValid(pointer) and pointer.GetIDs ~= nil and not pointer.PointyBottom
end

local function think()
  if open_gesture and not timer.Exists(TIMERS[open_gesture] or "") then
    announce(nil)
  end
  if hand and not (IsValid(hand) and hand:IsDragging()) then
    hand, needs_review = nil, true
  end
  if is_marker(hand) or open_gesture == "stretch" then
    return
  elseif needs_review then
    needs_review = false
    timeline.review()
  end
  timeline.draw()
end

local function redraw()
  timeline.clear()
  think()
end

---The pointers on the timeline, the playhead aside.
---@return Panel[]
local function pointers()
  local found = {}
  for _, pointer in ipairs(track and IsValid(track) and track.FramePointers or {}) do
    found[#found + 1] = is_marker(pointer) and pointer or nil
  end
  return found
end

---Ends the gesture with no edit, and draws the timeline afresh.
function gestures.reset()
  for _, name in pairs(TIMERS) do
    timer.Remove(name)
  end
  -- SMH forgets the copies in the hand only when they are dropped. Before frame 0 they are dropped nowhere.
  if hand and is_marker(hand) and hand:IsDragging() and not next(hand:GetIDs()) then
    for _, pointer in ipairs(pointers()) do
      pointer:SetFrame(-1)
    end
    hand:OnPointerReleased(-1)
  end
  hand = nil
  for _, pointer in ipairs(pointers()) do
    if not next(pointer:GetIDs()) then
      pointer:GetParent():DeleteFramePointer(pointer)
    end
  end
  redraw()
end

---Puts a function in front of one of SMH's, if this version has it.
---@param owner table
---@param name string
---@param body fun(original: function, ...)
local function wrap(owner, name, body)
  local original = owner[name]
  owner[name] = original and function(...)
    return body(original, ...)
  end
end

---SMH sends a click as a move to the same frame, and likewise sends the keyframes that a drop lands on. That
---would take back whatever a collaborator has done to them meanwhile.
---@generic T
---@param ids integer[]
---@param wishes T[]
---@param frame_in fun(wish: T): integer
---@return integer[]
---@return T[]
local function going_elsewhere(ids, wishes, frame_in)
  local kept_ids, kept_wishes = {}, {}
  for i, id in ipairs(ids) do
    if frame_in(wishes[i]) ~= timeline.frame_of(id) then
      kept_ids[#kept_ids + 1], kept_wishes[#kept_ids + 1] = id, wishes[i]
    end
  end
  needs_review = true
  return kept_ids, kept_wishes
end

local function wrap_edits()
  wrap(SMH.Controller, "UpdateKeyframe", function(update, ids, changes, is_ease)
    if not is_ease then
      ids, changes = going_elsewhere(ids, changes, function(change)
        return change.Frame
      end)
      for i, id in ipairs(ids) do
        if changes[i].Frame then
          timeline.predict(id, changes[i].Frame)
        end
      end
    end
    if #ids > 0 then
      update(ids, changes, is_ease)
    end
  end)
  wrap(SMH.Controller, "CopyKeyframe", function(copy, ids, frames)
    ids, frames = going_elsewhere(ids, frames, tonumber)
    if #ids > 0 then
      copy(ids, frames)
    end
  end)
  -- A delete of many keyframes is several messages, with nothing to mark the last.
  wrap(SMH.Controller, "DeleteKeyframe", function(delete, ids)
    if open_gesture or #ids == 1 then
      return delete(ids)
    end
    announce("delete")
    delete(ids)
    announce(nil)
  end)
  for name, kind in pairs({ Stretch = "stretch", Smooth = "smoothing" }) do
    wrap(SMH.Controller, name, function(start, ...)
      start(...)
      announce(kind)
    end)
  end
end

function gestures.install()
  timeline.install(redraw)
  wrap_edits()
  -- SMH calls this whenever a pointer is picked up.
  wrap(SMH.UI, "SetOffsets", function(set_offsets, pointer)
    hand, track, needs_review = pointer, pointer:GetParent(), needs_review or hand ~= nil
    return set_offsets(pointer)
  end)
  -- A pointer that was in the hand when the menu closed is never dropped.
  wrap(SMH.UI, "Open", function(open)
    if is_marker(hand) then
      gestures.reset()
    end
    return open()
  end)
  -- Upstream leaves its pointers as they were when a modifier goes to another timeline.
  wrap(SMH.UI, "UpdateModifier", function(update, ...)
    update(...)
    redraw()
  end)
  wrap(SMH.PhysRecord, "RecordToggle", function(toggle)
    if not SMH.PhysRecord.IsActive() then
      net.Start(channels.COUNTDOWN)
      net.SendToServer()
    end
    return toggle()
  end)
  transport.every_frame("KeystageSMH", think)
end

return gestures
