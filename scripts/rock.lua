-- The rockspec's steps: `build`, then `install FILE`. LuaRocks runs them in the Lua that it is building for.

local FEATURES = { ["Lua 5.1"] = "lua51", ["Lua 5.4"] = "lua54" }

local function build()
  local feature = FEATURES[_VERSION] or error("Keystage needs LuaJIT, Lua 5.1 or Lua 5.4, not " .. _VERSION)
  local status =
    os.execute("cargo build --release --locked --lib --no-default-features --features " .. feature)
  assert(status == true or status == 0, "cargo could not build the module")
end

---@param destination string
local function install(destination)
  local folder = (os.getenv("CARGO_TARGET_DIR") or "target") .. "/release/"
  local library = io.open(folder .. "libkeystage.so", "rb")
    or io.open(folder .. "libkeystage.dylib", "rb")
    or io.open(folder .. "keystage.dll", "rb")
    or error("cargo left no library in " .. folder)
  local copy = assert(io.open(destination, "wb"))
  assert(copy:write(library:read("*a")))
  assert(copy:close())
end

local step = assert(({ build = build, install = install })[arg[1]], "usage: rock.lua build | install FILE")
step(arg[2])
