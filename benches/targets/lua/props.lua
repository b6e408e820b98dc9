-- Moves a thousand props at once, and counts the frames and bytes until a client shows them all.

local Pair = require("pair")
local bench = require("bench")

local PROPS, PACKETS, PACKET, MOVES = 1000, 200, 1200, 20

--- A vector and an angle.
local STATE_BYTES = 24

local ks = bench.ks
local pair = Pair.new({
  max_unreliable = PACKET,
  messages_per_tick = PACKETS,
  bytes_per_second = PACKETS * PACKET / bench.TICK,
})
local host, ids = pair.server:host(), {}
for i = 1, PROPS do
  ids[i] = assert(host:spawn({}))
end
pair:connect()

local frames, bytes = {}, {}
for move = 1, MOVES do
  pair:idle(1)
  for i, id in ipairs(ids) do
    assert(
      host:set_state(id, { Pos = ks.vector(move, i, math.random()), Ang = ks.angle(0, math.random(), 0) })
    )
  end
  local before, shown = pair.down.bytes, 0
  frames[move] = 0
  pair:run(function()
    frames[move] = frames[move] + 1
    while shown < PROPS do
      local state = pair.client:get_state(ids[shown + 1])
      if not state or state.Pos.x ~= move then
        return false
      end
      shown = shown + 1
    end
    return true
  end)
  bytes[move] = pair.down.bytes - before
end

bench.report("frames", bench.percentile(frames, 0.5), "frames")
bench.report("frames.most", bench.percentile(frames, 1), "frames")
bench.report("frames.unpacked", math.ceil(PROPS / PACKETS), "frames")
bench.report("overhead", bench.percentile(bytes, 0.5) / PROPS - STATE_BYTES, "B")
bench.finish(pair.server)
