-- Run `luarocks make` in a checkout. It needs Cargo.
rockspec_format = "3.0"
package = "keystage"
version = "dev-1"
source = { url = "git+file://." }

description = {
  summary = "Shared keyframe animation for game hosts: ownership, off-thread saves and paced sync",
  license = "MIT OR Apache-2.0",
}

dependencies = { "lua >= 5.1, ~= 5.2, ~= 5.3, < 5.5" }

build = {
  type = "command",
  build_command = '"$(LUA)" scripts/rock.lua build',
  install_command = '"$(LUA)" scripts/rock.lua install "$(LIBDIR)/keystage.$(LIB_EXTENSION)"',
  install = {
    lua = {
      ["keystage.lite"] = "lua/keystage/lite.lua",
      ["keystage.lite.arguments"] = "lua/keystage/lite/arguments.lua",
      ["keystage.lite.bytes"] = "lua/keystage/lite/bytes.lua",
      ["keystage.lite.connection"] = "lua/keystage/lite/connection.lua",
      ["keystage.lite.context"] = "lua/keystage/lite/context.lua",
      ["keystage.lite.incoming"] = "lua/keystage/lite/incoming.lua",
      ["keystage.lite.link"] = "lua/keystage/lite/link.lua",
      ["keystage.lite.outgoing"] = "lua/keystage/lite/outgoing.lua",
      ["keystage.lite.queue"] = "lua/keystage/lite/queue.lua",
      ["keystage.lite.wire"] = "lua/keystage/lite/wire.lua",
    },
  },
}
