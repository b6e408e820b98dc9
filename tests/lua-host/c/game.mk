# Builds the Garry's Mod stand-in into OUT: the program `game` and its lua_shared.
#
#   make -f game.mk LUAJIT=<the luajit-src crate> OUT=<folder> [BITS=32] [CROSS=i686-w64-mingw32-]

HERE := $(dir $(lastword $(MAKEFILE_LIST)))
JIT := $(OUT)/luajit/src
WIDTH := $(if $(BITS),-m$(BITS))
COMPILE := $(if $(CROSS),$(CROSS)gcc,$(CC)) $(WIDTH) -O2 -Wall -Wextra -I$(JIT)
# The 32-bit game unwinds by itself, which runs no destructor.
UNWIND := $(if $(filter 32,$(BITS)),-DLUAJIT_UNWIND_INTERNAL)
SOURCES := $(addprefix $(HERE),game.c vectors.c harness.c)
HEADERS := $(wildcard $(HERE)*.h)

ifneq (,$(findstring mingw,$(CROSS)))
  GAME := $(OUT)/game.exe
  SHARED := $(OUT)/lua_shared.dll
  EXPORTS := $(OUT)/exports.def
  LINK := $(EXPORTS) -static-libgcc
  JIT_FLAGS := TARGET_SYS=Windows CROSS=$(CROSS) CC=gcc HOST_CC="$(CC) $(WIDTH)"
else
  GAME := $(OUT)/game
  SHARED := $(OUT)/lua_shared_srv.so
  EXPORTS := $(OUT)/exports.map
  LOADER := -ldl
  LINK := -fPIC -Wl,--version-script=$(EXPORTS),-Bsymbolic -lm $(LOADER)
  JIT_FLAGS := CC="$(CC) $(WIDTH)" TARGET_CFLAGS=-fPIC
endif

all: $(GAME) $(SHARED)

$(GAME): $(HERE)launcher.c $(HEADERS)
	$(COMPILE) -o $@ $< $(LOADER)

$(SHARED): $(SOURCES) $(HEADERS) $(JIT)/libluajit.a $(EXPORTS)
	$(COMPILE) -shared -o $@ $(SOURCES) $(JIT)/libluajit.a $(LINK)

# What LuaJIT 2.0.4 exports in the game.
$(OUT)/exports.map: $(HERE)exports.txt
	{ echo '{ global:'; printf '%s;\n' $$(cat $<); echo 'local: *; };'; } > $@

$(OUT)/exports.def: $(HERE)exports.txt
	{ echo EXPORTS; printf '%s\n' $$(cat $<); } > $@

$(JIT)/libluajit.a:
	rm -rf $(OUT)/luajit
	cp -R "$(LUAJIT)/luajit2" $(OUT)/luajit
	cp "$(LUAJIT)/luajit_relver.txt" $(OUT)/luajit/.relver
	sed 's/^#define LUA_IDSIZE.*/#define LUA_IDSIZE 128/' "$(LUAJIT)/luajit2/src/luaconf.h" > $(JIT)/luaconf.h
	$(MAKE) -C $(JIT) libluajit.a BUILDMODE=static $(JIT_FLAGS) \
	  XCFLAGS="-DLUAJIT_DISABLE_FFI -Dlua_typename=stock_typename $(UNWIND)"
