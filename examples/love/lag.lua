-- A bad connection, to try the example on: each way of a client's link goes through one of these.

local DELAY, JITTER, LOSS = 0.065, 0.02, 0.05 -- so a round trip is about 150 ms

---@class Lag
---@field packets {due: number, bytes: string, reliable: boolean}[]
---@field reliable_due number reliable packets keep their order
local Lag = {}
Lag.__index = Lag

---@return Lag
function Lag.new()
  return setmetatable({ packets = {}, reliable_due = 0 }, Lag)
end

---@param now number
---@param bytes string
---@param reliable boolean
function Lag:put(now, bytes, reliable)
  local due = now + DELAY + JITTER * math.random()
  if reliable then
    due = math.max(due, self.reliable_due)
    self.reliable_due = due
  elseif math.random() < LOSS then
    return
  end
  table.insert(self.packets, { due = due, bytes = bytes, reliable = reliable })
end

---Passes on the packets that have waited long enough.
---@param now number
---@param deliver fun(bytes: string, reliable: boolean)
function Lag:release(now, deliver)
  local packets = self.packets
  self.packets = {}
  for _, packet in ipairs(packets) do
    if packet.due <= now then
      deliver(packet.bytes, packet.reliable)
    else
      table.insert(self.packets, packet)
    end
  end
end

return Lag
