-- What only the C library can say. Needs LuaJIT's FFI, glibc and ../fsync.c.

local ffi = require("ffi")

ffi.cdef([[
  struct mallinfo2 {
    size_t arena, ordblks, smblks, hblks, hblkhd, usmblks, fsmblks, uordblks, fordblks, keepcost;
  };
  struct mallinfo2 mallinfo2(void);
  int sched_setaffinity(int thread, size_t size, const uint64_t *cores);
  double seconds_in_fsync(void);
]])

local system = { seconds_in_fsync = ffi.C.seconds_in_fsync }

--- The bytes that `malloc` has handed out, with its own overhead. LuaJIT's heap is not among them.
---@return number
function system.heap()
  local info = ffi.C.mallinfo2()
  return tonumber(info.uordblks + info.hblkhd) or 0
end

---@return number
function system.resident()
  local status = assert(io.open("/proc/self/status"))
  local kilobytes = status:read("*a"):match("VmRSS:%s*(%d+)")
  status:close()
  return kilobytes * 1024
end

--- Keeps this thread, and those that it starts, to one core, if the machine has that core.
---@param core integer
function system.keep_to_core(core)
  ffi.C.sched_setaffinity(0, 8, ffi.new("uint64_t[1]", 2 ^ core))
end

return system
