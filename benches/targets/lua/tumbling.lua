-- Boxes tumble and bounce at 60 Hz. Counts every byte that their live state adds to a link, both ways.

local Pair = require("pair")
local bench = require("bench")

local SECONDS, GRAVITY, ROOM = 10, 9.81, 10
local PRECISION = { position = 0.002, rotation = 0.25 }

local ks, abs, sqrt = bench.ks, math.abs, math.sqrt
bench.TICK = 1 / 60

---@param reach number
---@return number[]
local function any_vector(reach)
  return { (2 * math.random() - 1) * reach, (2 * math.random() - 1) * reach, (2 * math.random() - 1) * reach }
end

---@param a number[]
---@param b number[]
---@return number[]
local function multiply(a, b)
  return {
    a[4] * b[1] + a[1] * b[4] + a[2] * b[3] - a[3] * b[2],
    a[4] * b[2] - a[1] * b[3] + a[2] * b[4] + a[3] * b[1],
    a[4] * b[3] + a[1] * b[2] - a[2] * b[1] + a[3] * b[4],
    a[4] * b[4] - a[1] * b[1] - a[2] * b[2] - a[3] * b[3],
  }
end

--- The quaternion that turns about a vector by its length.
---@param v number[]
---@return number[]
local function turn(v)
  local length = sqrt(v[1] ^ 2 + v[2] ^ 2 + v[3] ^ 2)
  local scale = math.sin(length / 2) / length
  return { v[1] * scale, v[2] * scale, v[3] * scale, math.cos(length / 2) }
end

---@return table
local function new_box()
  local position = any_vector(ROOM - 1)
  position[3] = 1 + 5 * math.random()
  return {
    position = position,
    velocity = any_vector(5),
    rotation = turn(any_vector(3)),
    momentum = any_vector(6),
    -- Its sides are unequal, so its axis wanders in flight.
    extra_inertia = any_vector(0.3),
  }
end

--- A bounce loses speed and changes the spin. A box that has nearly stopped bouncing is thrown up again.
---@param box table
local function move(box)
  local p, v, q, m = box.position, box.velocity, box.rotation, box.momentum
  local spin = multiply(multiply({ -q[1], -q[2], -q[3], q[4] }, { m[1], m[2], m[3], 0 }), q)
  v[3] = v[3] - GRAVITY * bench.TICK
  for i = 1, 3 do
    p[i], spin[i] = p[i] + v[i] * bench.TICK, spin[i] / (1 + box.extra_inertia[i]) * bench.TICK
    v[i] = i < 3 and abs(p[i]) > ROOM and p[i] * v[i] > 0 and -v[i] or v[i]
  end
  box.rotation = multiply(q, turn(spin))
  if p[3] < 0 and v[3] < 0 then
    local push, twist = any_vector(1), any_vector(5)
    v[3] = -0.7 * v[3]
    for i = 1, 3 do
      v[i], m[i] = v[i] + push[i], 0.6 * m[i] + twist[i]
    end
    v[3] = v[3] < 2 and v[3] + 6 or v[3]
  end
end

--- Pitch, yaw and roll, as Garry's Mod gives them.
---@param x number
---@param y number
---@param z number
---@param w number
---@return table
local function angle(x, y, z, w)
  return ks.angle(
    math.deg(math.asin(math.max(-1, math.min(1, 2 * (w * y - z * x))))),
    math.deg(math.atan2(2 * (w * z + x * y), 1 - 2 * (y * y + z * z))),
    math.deg(math.atan2(2 * (w * x + y * z), 1 - 2 * (x * x + y * y)))
  )
end

---@class Case
---@field rotation function? Makes one from a quaternion's components.
---@field props integer?
---@field delay number? Each way.
---@field max_unreliable integer?
---@field precision table?
---@field rests boolean?

--- The bytes for each prop and frame when every state is set on every frame, less those of an idle link.
---@param case Case
---@return number
local function measure(case)
  math.randomseed(1)
  local pair = Pair.new({
    max_unreliable = case.max_unreliable or 1200,
    bytes_per_second = 1e6,
    tick_budget = 1,
    state_precision = case.precision or PRECISION,
  }, { rate = math.huge, delay = case.delay or 0.05, loss = 0.05 })
  local host, boxes, frames = pair.server:host(), {}, SECONDS / bench.TICK
  for i = 1, case.props or 100 do
    boxes[i] = new_box()
    boxes[i].id = assert(host:spawn({}))
  end
  pair:connect()
  local function run(act)
    local before = pair:traffic()
    for _ = 1, frames do
      for _, box in ipairs(boxes) do
        act(box)
      end
      pair:step()
    end
    return pair:traffic() - before
  end
  local function set(box)
    local state =
      { Pos = ks.vector(unpack(box.position)), Rot = (case.rotation or angle)(unpack(box.rotation)) }
    assert(host:set_state(box.id, state))
  end
  run(set)
  local idle = run(function() end)
  local busy = run(function(box)
    if not case.rests then
      move(box)
    end
    set(box)
  end)
  pair:idle(1)
  for _, box in ipairs(boxes) do
    assert(abs(pair.client:get_state(box.id).Pos.z - box.position[3]) <= PRECISION.position)
  end
  pair.client:close()
  pair.server:close()
  -- A lost ping has no answer, so two idle runs differ by a few bytes.
  return math.floor((busy - idle) / frames / #boxes * 100 + 0.5) / 100
end

bench.report("rest", measure({ rests = true }), "B")
bench.report("quat", measure({ rotation = ks.quat }), "B")
bench.report("angle", measure({}), "B")
bench.report("far", measure({ delay = 0.15 }), "B")
bench.report("few", measure({ props = 10 }), "B")
bench.report("reliable", measure({ max_unreliable = 0 }), "B")
bench.report("exact", measure({ precision = {} }), "B")
