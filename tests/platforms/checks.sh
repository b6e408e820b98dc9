# shellcheck shell=bash
# The checks of scripts/test-dist that are about the files themselves. Each runs in a subshell, and ends at its first failure.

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
  for fault in "imports lua_gettop" "exports gmod13_open lua_settop" "does not export ks_" "lacks the soname"; do
    { ! scripts/check-binary --c-library linux64 "${name}_linux64.so" 2>&1; } | contains "$fault"
  done
}

each_name_of_lua_shared() {
  local folder
  folder=$(mktemp -d -p "$SCRATCH")
  for name in lua_shared.so lua_shared_client.so; do
    cp "$HOSTS/$PLATFORM/lua_shared_srv.so" "$folder/$name"
    LUA_SHARED=$folder/$name lua_cases tests/lua/calls.lua
  done
}
