# shellcheck shell=bash
# The checks of scripts/test-dist that are not Lua cases. Each runs in a subshell, and ends at its first failure.

# Standard input, which is passed on, must contain the text.
contains() {
  local text
  text=$(cat)
  echo "$text"
  [[ $text == *"$1"* ]] || fail "expected: $1"
}

checksums_match() {
  cd dist || return
  sha256sum --check --strict SHA256SUMS
  diff <(awk '{ print $2 }' SHA256SUMS) <(printf '%s\n' * | grep -vx SHA256SUMS)
}

# The archive must have every script of the addon and the lite peer where `include` looks, and no other.
addon_is_whole() {
  test -f "$SCRATCH/addons/keystage/addon.json"
  diff <(find "$SCRATCH/addons/keystage/lua" -type f -printf '%P\n' | sort) \
    <({ find lua/gmod/lua -type f -printf '%P\n' && find lua/keystage -type f -printf 'keystage/%P\n'; } | sort)
}

bad_binaries_are_refused() {
  local name=$SCRATCH/gmsv_keystage
  # `getrandom` came with glibc 2.25.
  gcc -w -shared -fPIC -xc -o "${name}_linux64.dll" - <<<'
    int lua_gettop(), getrandom();
    int gmod13_open() { return lua_gettop() + getrandom(); }
    void lua_settop() {}'
  for wrong in linux.dll win64.dll linux64.so; do cp "${name}_linux64.dll" "${name}_$wrong"; done
  refuses() { { ! scripts/check-binary "${name}_$1" 2>&1; } | contains "$2"; }
  refuses linux64.dll "needs GLIBC 2.25"
  refuses linux64.dll "imports lua_gettop"
  refuses linux64.dll "exports lua_settop"
  refuses linux64.dll "does not export gmod13_close ks_"
  refuses linux64.dll "unwinder"
  refuses linux.dll "is elf64-x86-64, not elf32-i386"
  refuses win64.dll "is elf64-x86-64, not pei-x86-64"
  refuses linux64.so "would not look for"
}

each_name_of_lua_shared() {
  for name in lua_shared.so lua_shared_client.so; do
    cp "$HOSTS/$PLATFORM/lua_shared_srv.so" "$SCRATCH/$name"
    LUA_SHARED=$SCRATCH/$name lua_cases tests/lua/calls.lua
  done
}

unpack_sdk() {
  if is_windows; then unzip -q "dist/$SDK_ARCHIVE" -d "$SCRATCH"; else tar -xf "dist/$SDK_ARCHIVE" -C "$SCRATCH"; fi
}

# The C tests hold the header's layouts to the library's, which differ from one platform to the next.
c_cases() {
  # With the x87's extra precision, 0.1 would differ from the nearest double.
  local sdk=$SCRATCH/$SDK flags=(-msse2 -mfpmath=sse -lm -pthread)
  ! is_windows || flags+=(-static -include tests/platforms/mkdir.h)
  compile -std=c99 -I"$sdk/include" tests/c/support.c "$1" "$sdk/lib/$LIBRARY" "${flags[@]}" -o "$sdk/lib/cases$EXE"
  run "$sdk/lib/cases$EXE" "$(native "$(mktemp -d -p "$SCRATCH")")"
}

# These three follow docs/install.md.

sdk_runs_lua() {
  cd "$SCRATCH/$SDK" || return
  export LUA_PATH='lua/?.lua' LUA_CPATH="lib/?.${LIBRARY##*.}"
  run "$HOSTS/$PLATFORM/lua$EXE" examples/relay.lua | contains "frame 75: the runner is at 75"
  echo 'print(require("keystage.lite").client({ send = print }):state())' >"$SCRATCH/lite.lua"
  run "$HOSTS/$PLATFORM/lua$EXE" ../lite.lua | contains connecting
}

sdk_runs_c() {
  cd "$SCRATCH/$SDK" || return
  compile -Iinclude examples/c/duet.c -Llib -lkeystage -o "duet$EXE"
  LD_LIBRARY_PATH=lib WINEPATH=$(native "$PWD/lib") run "./duet$EXE" | contains "the digests match"
}

sdk_converts() {
  cp tests/fixtures/smh/v4.txt "$SCRATCH/$SDK/take.txt"
  cd "$SCRATCH/$SDK" || return
  run "bin/keystage$EXE" convert take.txt take.dat
  run "bin/keystage$EXE" verify take.dat
  run "bin/keystage$EXE" convert take.dat back.txt
  run "bin/keystage$EXE" diff take.txt back.txt
}
