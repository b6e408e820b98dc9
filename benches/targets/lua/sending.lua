-- Sending a file. The case `bytes` counts what travels, beside rsync and gzip, which it runs.
-- The case `large` watches memory and stalls, and needs nine times its file's size on the disk.

local bench = require("bench")
local ffi = require("ffi")
local harness = require("harness")
local system = require("system")

local MB = 1000000
local SIZE = 50 * MB
local LARGE = (tonumber(harness.getenv("BENCH_LARGE_MB") or "") or 1000) * MB
local DIR = bench.path("sending")

math.randomseed(1)

--- Runs a command in the suite's folder, and gives what it printed.
---@param command string
---@return string
local function shell(command)
  local pipe = assert(io.popen(('cd "$BENCH_DIR/sending" && %s && echo succeeded'):format(command)))
  local printed = pipe:read("*a")
  pipe:close()
  return (assert(printed:match("^(.*)succeeded\n$"), command .. " failed"))
end

---@param count integer
---@param symbols integer? How many different bytes there are.
---@return string
local function noise(count, symbols)
  local bytes = ffi.new("uint8_t[?]", count)
  for i = 0, count - 1 do
    bytes[i] = math.random(symbols or 256) - 1
  end
  return ffi.string(bytes, count)
end

---@param path string
---@param bytes string
local function write(path, bytes)
  assert(harness.write(DIR .. "/" .. path, bytes))
end

--- A server in `host`, and clients in folders that are named after them.
---@class Party
---@field server table
---@field clients table<string, table>
---@field inboxes table<string, { up: string[], down: string[] }>
---@field bytes integer Sent so far, both ways.
---@field watch Watch
local Party = {}
Party.__index = Party

---@return Party
local function new_party()
  local party = setmetatable({ clients = {}, inboxes = {}, bytes = 0, watch = bench.watch() }, Party)
  shell("rm -rf ./* && mkdir -p host rsync bo/in")
  party.server = bench.ks.server({
    dir = DIR .. "/host",
    bytes_per_second = 1e9,
    send = function(id, bytes)
      party:carry(party.inboxes[id].down, bytes)
    end,
  })
  return party
end

---@param inbox string[]
---@param bytes string
function Party:carry(inbox, bytes)
  inbox[#inbox + 1], self.bytes = bytes, self.bytes + #bytes
end

--- Gives a player a new client. An earlier one's goodbye is lost, as if it had been killed.
---@param id string
---@return table
function Party:join(id)
  if self.clients[id] then
    self.clients[id]:close()
  else
    assert(self.server:add_player(id))
  end
  local inbox = { up = {}, down = {} }
  local client = bench.ks.client({
    dir = DIR .. "/" .. id,
    bytes_per_second = 1e9,
    send = function(bytes)
      self:carry(inbox.up, bytes)
    end,
  })
  assert(client:accept_files({ folder = "in", max_bytes = 2 * math.max(LARGE, SIZE) }))
  self.clients[id], self.inboxes[id] = client, inbox
  self:run(function()
    return client:state() == "live"
  end)
  return client
end

---@param is_done fun(): any
function Party:run(is_done)
  repeat
    local now, watch = bench.next_tick(), self.watch
    watch:call(self.server, "tick", now)
    for id, client in pairs(self.clients) do
      local inbox = self.inboxes[id]
      for _, bytes in ipairs(inbox.down) do
        watch:call(client, "receive", bytes)
      end
      watch:call(client, "tick", now)
      for _, bytes in ipairs(inbox.up) do
        watch:call(self.server, "receive", id, bytes)
      end
      inbox.up, inbox.down = {}, {}
    end
  until is_done()
end

--- Starts sending `file` to everyone. Gives a function that says whether they all have it.
---@return fun(): boolean
function Party:send()
  local targets, has_ended = {}, false
  for id in pairs(self.clients) do
    targets[#targets + 1] = id
  end
  self.watch:call(self.server, "send_file", targets, "file", {}, function(result, message)
    has_ended = assert(result and #result.failed == 0, message)
  end)
  return function()
    return has_ended
  end
end

--- Checks every copy, and ends the sessions.
function Party:finish()
  for id, client in pairs(self.clients) do
    shell(("cmp host/file %s/in/file"):format(id))
    client:close()
  end
  bench.finish(self.server)
end

--- Reports the bytes, both ways, that rsync needs for the same job, with or without `-z`.
---@param name string
---@param earlier string?
local function rsync(name, earlier)
  local least = math.huge
  for _, flags in ipairs({ "", "-z" }) do
    write("rsync/file", earlier or "")
    local stats =
      shell(("LC_ALL=C rsync --no-whole-file -I --no-h --stats %s host/file rsync/"):format(flags))
    least =
      math.min(least, stats:match("Total bytes sent: (%d+)") + stats:match("Total bytes received: (%d+)"))
  end
  bench.report(name .. ".rsync", least, "B")
end

---@param name string
---@param file string
---@param earlier string? What the receiver has under that name.
local function transfer(name, file, earlier)
  local party = new_party()
  write("host/file", file)
  if earlier then
    write("bo/in/file", earlier)
  end
  party:join("bo")
  party.bytes = 0
  party:run(party:send())
  bench.report(name, party.bytes, "B")
  bench.report(name .. ".file", #file, "B")
  if not earlier then
    bench.report(name .. ".gzip", assert(tonumber(shell("gzip -c host/file | wc -c"))), "B")
  end
  rsync(name, earlier)
  party:finish()
end

--- Puts noise in the place of 1% of a file, at a random place in each tenth of it.
---@param file string
---@return string
local function changed(file)
  local parts, tenth, length = {}, math.floor(#file / 10), math.floor(#file / 1000)
  for start = 0, 9 * tenth, tenth do
    local at = start + math.random(tenth - length)
    parts[#parts + 1] = file:sub(start + 1, at) .. noise(length) .. file:sub(at + length + 1, start + tenth)
  end
  return table.concat(parts) .. file:sub(10 * tenth + 1)
end

---@param file string
local function resume(file)
  local party, done = new_party(), 0
  write("host/file", file)
  party:join("bo"):on("progress", function(event)
    done = event.what == "file" and event.done or done
  end)
  local has_ended = party:send()
  party:run(function()
    return done >= 0.9 * #file
  end)
  party.bytes = 0
  party:join("bo")
  party:run(has_ended)
  bench.report("resumed", party.bytes, "B")
  bench.report("resumed.file", #file, "B")
  rsync("resumed", file:sub(1, 0.9 * #file))
  party:finish()
end

--- All nine sessions are in this process, and the figures are theirs together.
local function large()
  local party = new_party()
  local file = assert(io.open(DIR .. "/host/file", "wb"))
  for _ = 1, LARGE / MB do
    assert(file:write(noise(MB)))
  end
  assert(file:close())
  for peer = 1, 8 do
    party:join("peer" .. peer)
  end
  collectgarbage()
  local before, most, ticks = system.heap(), 0, 0
  party.watch = bench.watch()
  local has_ended = party:send()
  party:run(function()
    ticks = ticks + 1
    most = ticks % 4 == 0 and math.max(most, system.heap()) or most
    return has_ended()
  end)
  party.watch:report("large")
  bench.report("large.memory", most - before, "B")
  bench.report("large.file", LARGE, "B")
  party:finish()
end

harness.mkdir(DIR)
if bench.case == "large" then
  large()
else
  local random, scene = noise(SIZE), assert(harness.read(bench.path("scene.txt"))):sub(1, SIZE)
  transfer("changed", changed(random), random)
  transfer("changed.scene", changed(scene), scene)
  transfer("halved", noise(10 * MB, 12))
  transfer("program", assert(harness.read(assert(shell("command -v rsync"):match("%S+")))))
  resume(random)
end
shell("rm -rf ./*")
