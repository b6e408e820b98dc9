-- What the cases share: the promise that ends each of them, and ways to reach a limit.

local Process = require("process")
local Remote = require("remote")
local harness = require("harness")
local new_stage = require("stage")
local t = require("t")

local capped = {}

-- A stage shortens the waits between saves and speeds up its links. Every limit has its default.
local function open(dir)
  return new_stage({ dir = dir, max_memory = tonumber(harness.getenv("KEYSTAGE_MAX_MEMORY") or "") })
end

-- No call tells when the journal has caught up, so this waits until the workers have been idle for 1.5 s.
local function wait_for_the_journal(stage)
  repeat
    local before = os.clock() - harness.cpu()
    for _ = 1, 30 do
      stage:step()
      harness.sleep(0.05)
    end
  until os.clock() - harness.cpu() - before < 0.005
end

-- Gives the digest of a server in a new process, once `restore(stage)` has brought the scene back.
local function digest_after_restart(dir, restore)
  local process = Process.start()
  local digest = process:call(function()
    local stage = open(dir)
    assert(restore(stage))
    local restored = stage.server:digest()
    assert(stage.server:close())
    return restored
  end)
  process:stop()
  return digest
end

local function step(name)
  harness.show(name .. "\n")
end

-- The scene must reach a client that joins, and come back whole from a save and from the journal.
local function assert_nothing_is_lost(stage)
  stage:settle()
  local server, dir, crashed = stage.server, stage.options.dir, harness.tempdir()
  local digest = server:digest()
  assert(server:stats().entities > 0, "the case left no scene")

  step("saving")
  assert(stage:await(server:host(), "save", "full", {}))
  step("joining")
  capped.join(stage, "late")
  stage:converge()
  for _, link in pairs(stage.links) do
    t.eq(link.client:state(), "live")
  end
  step("journalling")
  wait_for_the_journal(stage)
  os.execute(("cd '%s' && cp -R --parents .keystage/journal '%s'"):format(dir, crashed))
  t.eq(server:digest(), digest)
  step("closing")
  assert(server:close())

  step("loading")
  local loaded = digest_after_restart(dir, function(restarted)
    return restarted:await(restarted.server:host(), "load", "full", {})
  end)
  t.eq(loaded, digest)
  step("recovering")
  local recovered = digest_after_restart(crashed, function(restarted)
    return restarted:await(restarted.server, "recover")
  end)
  t.eq(recovered, digest)
end

-- `body(stage, host, server)` takes a limit to its edge and past it.
function capped.case(name, body)
  t.case(name, function()
    local stage = open(harness.tempdir())
    step("reaching the limit")
    body(stage, stage.server:host(), stage.server)
    assert_nothing_is_lost(stage)
    local status = assert(io.open("/proc/self/status")):read("*a")
    local mapped, resident = status:match("VmPeak:%s*(%d+).*VmHWM:%s*(%d+)")
    step(("peak: %d MiB mapped, %d resident"):format(mapped / 1024, resident / 1024))
  end)
end

-- Gives a live client, which has a process to itself.
function capped.join(stage, id, dir)
  return (stage:join(id, { dir = dir }, Remote.make))
end

-- Leaves such a client to join.
function capped.dial(stage, id)
  stage:dial(id, {}, Remote.make)
end

-- The results must be a refusal with the code `limit` that names `cause`.
function capped.refused(cause, ...)
  t.contains(t.refused("limit", ...), cause)
end

-- The same, unless they are a success: for work that fits under one cap and not under another.
function capped.done_or_refused(cause, result, ...)
  if not result then
    capped.refused(cause, result, ...)
  end
  return result
end

-- Makes `edit(1)`, `edit(2)` and so on, with a tick after every `per_tick`, until one is refused for `cause`.
-- Gives how many landed.
function capped.fill(stage, cause, per_tick, edit)
  local refusals, count, refusal = t.record(stage.server, "refused"), 0, nil
  while not refusal do
    local made, message, code = edit(count + 1)
    count = count + (made and 1 or 0)
    if not made or count % per_tick == 0 then
      repeat
        stage:step()
        local stats = stage.server:stats()
      until stats.pending_edits + stats.pending_events == 0 or harness.sleep(0.001)
      refusal = not made and { message = message, code = code } or refusals[1]
    end
  end
  capped.refused(cause, nil, refusal.message, refusal.code)
  assert(count > #refusals, "nothing fitted")
  return count - #refusals
end

function capped.count_keys(session)
  local count = 0
  for _, id in ipairs(session:entities()) do
    for _, keys in pairs(session:entity(id, { joints = false }).tracks) do
      count = count + keys
    end
  end
  return count
end

-- `{ make(1), ..., make(count) }`
function capped.list(count, make)
  local list = {}
  for i = 1, count do
    list[i] = make(i)
  end
  return list
end

-- A rig whose joints are named j1, j2 and so on.
function capped.rig(count)
  local joints = capped.list(count, function(i)
    return { name = "j" .. i, parent = i > 1 and "j" .. math.floor(i / 2) or nil }
  end)
  return { joints = joints }
end

-- Spawns the `i`th extra, and gives what `edit(id)` gives, or the spawn's refusal.
function capped.spawn_and(player, i, edit)
  local id, message, code = player:spawn({ name = "extra" .. i })
  if not id then
    return nil, message, code
  end
  return edit(id)
end

-- `body(errors)` must lead to `error` events with one code. Gives the first.
function capped.expect_error(stage, body)
  local errors = stage:expect_errors()
  body(errors)
  stage:hear(errors)
  local first = errors[1]
  stage:settle()
  while errors[1] do
    t.eq(table.remove(errors).code, first.code)
  end
  stage.expects_errors = false
  return first
end

-- A file of zeros, which takes no room on the disk.
function capped.make_file(path, size)
  assert(harness.write(path, "") and harness.resize(path, size))
end

local noise

-- A string that does not compress, differs for each `seed`, and is just within max_value.
function capped.largest_value(seed)
  noise = noise or t.noise(2 ^ 20 - 100)
  return seed .. noise
end

return capped
