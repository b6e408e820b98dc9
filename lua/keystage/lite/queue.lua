---First in, first out, in constant time.
---@class keystage.lite.Queue
---@field length integer
---@field private first integer
---@field private items table<integer, any>
local Queue = {}
Queue.__index = Queue

---@return keystage.lite.Queue
function Queue.new()
  return setmetatable({ length = 0, first = 1, items = {} }, Queue)
end

---@param item any
function Queue:push(item)
  self.items[self.first + self.length] = item
  self.length = self.length + 1
end

---@param skipped integer? How many items to look past.
---@return any
function Queue:peek(skipped)
  return self.items[self.first + (skipped or 0)]
end

---@return any item Nil if there is none.
function Queue:pop()
  local item = self.items[self.first]
  if item ~= nil then
    self.items[self.first] = nil
    self.length = self.length - 1
    self.first = self.length == 0 and 1 or self.first + 1
  end
  return item
end

return Queue
