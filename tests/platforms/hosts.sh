# shellcheck shell=bash
# Builds and runs the programs that load a platform's release files.

readonly HOSTS=$WORK/hosts C=$ROOT/tests/lua-host/c
# The seconds that one program may run. A Lua case waits KEYSTAGE_PATIENCE for each thing that it expects.
readonly PATIENCE=$((8 * ${KEYSTAGE_PATIENCE:-120}))

# With a backtrace, a panic that a test expects crashes 32-bit wine.
export WINEDEBUG=-all RUST_BACKTRACE=0
export WINEDLLOVERRIDES='mscoree,mshtml,winemenubuilder.exe,winedbg.exe=d'

# Leaves the stand-in for Garry's Mod and a stock Lua 5.1 in $HOSTS/$PLATFORM.
prepare_hosts() {
  local out=$HOSTS/$PLATFORM folders lua
  say "preparing the hosts for $PLATFORM"
  need_c_compiler
  mkdir -p "$out"
  folders=$(crate_folders)
  # Relative paths keep spaces out of make's targets.
  make -s -j"$(nproc)" -f tests/lua-host/c/game.mk OUT="${out#"$ROOT"/}" BITS="$BITS" CROSS="$CROSS" \
    LUAJIT="$(grep /luajit-src- <<<"$folders")" >/dev/null

  local flags=(-DLUA_USE_POSIX -DLUA_USE_DLOPEN -rdynamic -lm -ldl)
  ! is_windows || flags=("-Wl,--export-all-symbols")
  lua=$(echo "$(grep /lua-src- <<<"$folders")"/lua-5.1.*)
  [[ $out/lua$EXE -nt $C/plain.c ]] || compile -w -I"$lua" "$C/plain.c" "$lua"/*.c "${flags[@]}" -o "$out/lua$EXE"

  if is_windows; then
    compile -shared -Wl,--kill-at tests/platforms/bcryptprimitives.c -o "$out/bcryptprimitives.dll"
    cp tests/platforms/game.exe.manifest "$out"
    start_wine
  fi
}

# Each platform has its own, since a prefix's server does all of its programs' work on files in one thread.
wine_prefix() { echo "$TOOLS/wine-$PLATFORM"; }

WINE_PREFIXES=()

start_wine() {
  need_packages wine wine64 wine32:i386
  local -x WINEPREFIX
  WINEPREFIX=$(wine_prefix)
  mkdir -p "$WINEPREFIX"
  WINE_PREFIXES+=("$WINEPREFIX")
  wineserver -p || true # It fails if this prefix has a server already.
  timeout "$PATIENCE" wineboot --init &>/dev/null || fail "wine cannot start in $WINEPREFIX"
}

stop_wine() {
  local prefix
  for prefix in "${WINE_PREFIXES[@]}"; do WINEPREFIX=$prefix wineserver -k || true; done
}

# An absolute path, as the platform's programs spell it.
native() { if is_windows; then echo "Z:$1"; else echo "$1"; fi; }

# Runs one of the platform's programs.
run() {
  if is_windows; then
    WINEPREFIX=$(wine_prefix) WINEPATH=$(native "$HOSTS/$PLATFORM")${WINEPATH:+;$WINEPATH} timeout "$PATIENCE" wine "$@"
  else
    timeout "$PATIENCE" "$@"
  fi
}

# Runs the cases in a file on the stand-in, or those whose names contain a text.
lua_cases() {
  mkdir -p "$SCRATCH/exchange"
  HARNESS_TMP=$(native "$(mktemp -d -p "$SCRATCH")") KEYSTAGE_CASE=${2-${KEYSTAGE_CASE-}} \
  KEYSTAGE_LIBRARY=$(native "$ROOT/dist/gmsv_keystage_$PLATFORM.dll") \
  KEYSTAGE_ADDON=$(native "$SCRATCH/addons/keystage") KEYSTAGE_FLAVOUR=upstream \
  KEYSTAGE_EXCHANGE=$(native "$SCRATCH/exchange") KEYSTAGE_PLATFORMS=${PLATFORMS[*]} \
  LUA_PATH="$(native "$(sdk)")/lua/?.lua;tests/lua/support/?.lua;?.lua" \
    run "$HOSTS/$PLATFORM/game$EXE" tests/lua/support/run.lua "$1"
}
