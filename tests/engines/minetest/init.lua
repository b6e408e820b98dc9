-- luacheck: read globals minetest vector

local insecure = assert(minetest.request_insecure_environment(), "the mod is not in secure.trusted_mods")
local library = minetest.get_modpath(minetest.get_current_modname()) .. "/libkeystage.so"
local ks = assert(insecure.package.loadlib(library, "luaopen_keystage"))()

local client
local server = ks.server {
  dir = minetest.get_worldpath() .. "/keystage",
  send = function(_, bytes)
    client:receive(bytes)
  end,
}
client = ks.client {
  send = function(bytes)
    server:receive("bo", bytes)
  end,
}
local ada, bo = server:add_player("ada"), server:add_player("bo")

local function await(call, name)
  local result
  assert(call(ada, name, {}, function(...)
    result = { ... }
  end))
  repeat
    coroutine.yield()
  until result
  return assert(unpack(result))
end

local script = coroutine.wrap(function()
  local cart = ada:spawn { name = "cart" }
  ada:set_key(cart, "position", 0, vector.new(0, 8, 0))
  ada:set_key(cart, "position", 10, vector.new(20, 8, -4))
  assert(select(3, bo:set_key(cart, "position", 5, vector.zero())) == "denied")

  -- Minetest wraps every C function in a C++ handler, which an error has to pass through.
  local ok, message = pcall(ada.set_key, ada, cart, "position", "five", 1)
  assert(not ok and message:find("frame must be an integer"), message)

  repeat
    coroutine.yield()
  until client:state() == "live" and client:digest() == server:digest()
  assert(vector.equals(client:sample(cart, "position", 5), vector.new(10, 8, -2)))

  local digest = server:digest()
  await(ada.save, "ride")
  ada:despawn(cart)
  assert(server:digest() ~= digest)
  await(ada.load, "ride")
  print("digest " .. server:digest())
  minetest.request_shutdown()
  while true do
    coroutine.yield()
  end
end)

minetest.register_globalstep(function()
  local now = minetest.get_us_time() / 1e6
  assert(server:tick(now))
  assert(client:tick(now))
  script()
end)

minetest.register_on_shutdown(function()
  assert(client:close())
  assert(server:close())
  print("closed")
end)

minetest.after(60, error, "the script did not finish")
