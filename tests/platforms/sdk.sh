# shellcheck shell=bash
# The checks of an unpacked SDK. Each uses it as docs/install.md says, from a project outside the checkout.

readonly DUET_ENDS="the digests match"

# The folder's name has a space, and is not the one that was packed.
unpack_sdk() {
  if is_windows; then unzip -q "dist/$SDK_ARCHIVE" -d "$SCRATCH"; else tar -xf "dist/$SDK_ARCHIVE" -C "$SCRATCH"; fi
  mv "$SCRATCH/$SDK" "$(sdk)"
}

sdk() { echo "$SCRATCH/sdk $PLATFORM"; }

# Moves to a new folder that has copies of the files, and of the SDK's C example.
new_project() {
  local project
  project=$(mktemp -d -p "$SCRATCH")
  cp -R "$(sdk)/examples/c/duet.c" "$@" "$project"
  cd "$project" || return
}

# The block of code in this language from the SDK's docs/install.md.
documented() { sed -n "/^\`\`\`$1\$/,/^\`\`\`\$/{/^\`/!p}" "$(sdk)/docs/install.md"; }

# Puts the shared library beside the project's programs.
ship_library() { cp "$(sdk)/$C_LIBRARY" .; }

needed_libraries() { objdump -p "$1" | awk '$1 == "NEEDED" || /DLL Name:/ { print $NF }'; }

needs_no_keystage() {
  local needed
  needed=$(needed_libraries "$1")
  [[ $needed != *keystage* ]] || fail "$1 needs the shared library"
}

# Sets FLAGS to what pkg-config gives, which it quotes as a shell would.
pkg_config_flags() {
  local text
  text=$(PKG_CONFIG_LIBDIR="$(sdk)/lib/pkgconfig" pkg-config "$@" keystage)
  eval "FLAGS=($text)"
}

configure() {
  local system=()
  ! is_windows || system=(-DCMAKE_SYSTEM_NAME=Windows)
  rm -rf build
  cmake -S . -B build "${system[@]}" -DCMAKE_C_COMPILER="${CROSS}gcc" -DCMAKE_C_FLAGS="-m$BITS" \
    -DCMAKE_PREFIX_PATH="$(sdk)" "$@"
}

c_case_files() {
  # memory.c needs a process for each case. heap.c measures glibc's heap.
  local left_out=memory
  ! is_windows || left_out+='|heap'
  grep -l '^CASES(' tests/c/*.c | grep -vE "/($left_out)\.c$"
}

# The C tests hold the header's layouts to the library's, which differ from one platform to the next.
# c_cases FILE shared|static
c_cases() {
  # With the x87's extra precision, 0.1 would differ from the nearest double.
  local flags=(-std=c99 -msse2 -mfpmath=sse -lm -pthread) linked=("$(sdk)/$C_LIBRARY") project
  ! is_windows || flags+=(-static -include tests/platforms/mkdir.h)
  if [[ $2 == static ]]; then
    pkg_config_flags --static --libs
    linked=("$(sdk)/lib/libkeystage.a" "-Wl,--as-needed" "${FLAGS[@]}")
  fi
  project=$(mktemp -d -p "$SCRATCH")
  [[ $2 == static ]] || cp "${linked[0]}" "$project"
  compile -I"$(sdk)/include" tests/c/support.c "$1" "${linked[@]}" "${flags[@]}" -o "$project/cases$EXE"
  LD_LIBRARY_PATH=$project run "$project/cases$EXE" "$(native "$(mktemp -d -p "$SCRATCH")")"
}

sdk_links_lead_somewhere() {
  local page link
  for page in "$(sdk)"/{,docs/}*.md; do
    for link in $(local_links "$page"); do
      [[ -e ${page%/*}/$link ]] || fail "${page##*/} links to $link, which the SDK lacks"
    done
  done
  local_links "$(sdk)/docs/c.md" | contains ../include/keystage.h
}

sdk_runs_lua() {
  cd "$(sdk)" || return
  export LUA_PATH='lua/?.lua' LUA_CPATH="lib/?.${LIBRARY##*.}"
  run "$HOSTS/$PLATFORM/lua$EXE" examples/relay.lua | contains "frame 75: the runner is at 75"
  echo 'print(require("keystage.lite").client({ send = print }):state())' >"../lite-$PLATFORM.lua"
  run "$HOSTS/$PLATFORM/lua$EXE" "../lite-$PLATFORM.lua" | contains connecting
}

sdk_converts() {
  new_project tests/fixtures/smh/v4.txt
  cp "$(sdk)/bin/keystage$EXE" .
  run "./keystage$EXE" convert v4.txt take.dat
  run "./keystage$EXE" verify take.dat
  run "./keystage$EXE" convert take.dat back.txt
  run "./keystage$EXE" diff v4.txt back.txt
}

sdk_links_by_hand() {
  new_project
  # shellcheck disable=SC2016 # It is the loader's variable.
  compile -I"$(sdk)/include" duet.c -L"$(sdk)/lib" -lkeystage -Wl,-rpath,'$ORIGIN' -o "duet$EXE"
  needed_libraries "duet$EXE" | grep -Fx "${C_LIBRARY##*/}"
  ship_library
  run "./duet$EXE" | contains "$DUET_ENDS"
}

# MinGW's linker reads MSVC's format too.
sdk_has_an_import_library_for_msvc() {
  new_project
  compile -I"$(sdk)/include" duet.c "$(sdk)/lib/keystage.lib" -o duet.exe
  ship_library
  run ./duet.exe | contains "$DUET_ENDS"
}

pkg_config_links_shared() {
  new_project
  pkg_config_flags --modversion
  [[ ${FLAGS[0]} == "$VERSION" ]] || fail "pkg-config has the version ${FLAGS[0]}"
  pkg_config_flags --cflags --libs
  compile duet.c "${FLAGS[@]}" -o "duet$EXE"
  ship_library
  LD_LIBRARY_PATH=. run "./duet$EXE" | contains "$DUET_ENDS"
}

pkg_config_links_static() {
  new_project
  pkg_config_flags --static --cflags --libs
  compile duet.c "$(sdk)/lib/libkeystage.a" -Wl,--as-needed "${FLAGS[@]}" -o "mixed$EXE"
  compile -static duet.c "${FLAGS[@]}" -o "whole$EXE"
  for program in {mixed,whole}"$EXE"; do
    needs_no_keystage "$program"
    run "./$program" | contains "$DUET_ENDS"
  done
}

cmake_links_both() {
  new_project tests/platforms/cmake/.
  configure -DWANTED="$VERSION"
  cmake --build build
  needed_libraries "build/shared$EXE" | grep -Fx "${C_LIBRARY##*/}"
  needs_no_keystage "build/static$EXE"
  for program in shared static; do run "build/$program$EXE" | contains "$DUET_ENDS"; done
  is_windows || diff <(nm -D -j --defined-only build/libplugin.so | grep -v '^ks_') <(echo main)
}

cmake_installs_a_program() {
  new_project
  mv duet.c game.c
  documented cmake >CMakeLists.txt
  configure
  cmake --build build
  run "build/game$EXE" | contains "$DUET_ENDS"
  cmake --install build --prefix installed
  rm -r build saves
  mv installed moved
  run "moved/bin/game$EXE" | contains "$DUET_ENDS"
  is_windows || ldd moved/bin/game | contains "/moved/bin/../lib/$SONAME"
}

cmake_takes_only_what_fits() {
  new_project tests/platforms/cmake/.
  refuses() { { ! configure "${@:2}" 2>&1; } | contains "$1"; }
  configure -DWANTED=0.0.1
  refuses "version: $VERSION" -DWANTED=999
  cmake -DSDK=other -DVERSION="$VERSION" -DSYSTEM=Haiku -DCMAKE_SIZEOF_VOID_P=$((BITS / 8)) -P "$ROOT/scripts/sdk/packages.cmake"
  configure -DCMAKE_PREFIX_PATH="$PWD/other;$(sdk)"
  grep keystage_DIR build/CMakeCache.txt | contains "$(sdk)"
  if is_windows; then
    refuses "(for Windows)" -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_C_COMPILER=gcc
  elif ((BITS == 32)); then
    refuses "(32bit)" -DCMAKE_C_FLAGS=-m64
  fi
}

static_library_shares_a_program() {
  new_project tests/platforms/neighbour.{c,rs}
  need_rust_target
  rustc neighbour.rs --edition 2024 --crate-type staticlib --sysroot "$SYSROOT" --target "$TARGET" -o libneighbour.a
  if ! is_windows; then
    diff <(nm -j --extern-only --defined-only "$(sdk)/lib/libkeystage.a" | sort) <(cd "$ROOT" && c_functions)
    # No call of Keystage's panics, so the neighbour shows that an archive still unwinds once it is packed.
    mv libneighbour.a whole.a
    pack_linux_archive whole.a libneighbour.a <<<catches_a_panic
  fi
  pkg_config_flags --static --cflags --libs
  compile neighbour.c "$(sdk)/lib/libkeystage.a" libneighbour.a -Wl,--as-needed "${FLAGS[@]}" -o "both$EXE"
  run "./both$EXE"
}

sdk_runs_cpp() {
  new_project tests/bindings/wrapper.cpp
  pkg_config_flags --cflags --libs
  g++ -std=c++11 wrapper.cpp "${FLAGS[@]}" -o wrapper
  LD_LIBRARY_PATH="$(sdk)/lib" run ./wrapper
}

sdk_runs_on_mono() {
  new_project "$(sdk)"/{examples/csharp/Program.cs,bindings/Keystage.cs}
  cp "$(sdk)/$C_LIBRARY" "$LIBRARY"
  mcs -unsafe -warnaserror -codepage:utf8 Program.cs Keystage.cs
  run mono Program.exe
}

sdk_runs_on_dotnet() {
  new_project "$(sdk)/examples/csharp/Program.cs" tests/platforms/dotnet/.
  echo "<Project>$(documented xml)</Project>" >keystage.props
  KeystageSdk=$(sdk) dotnet publish --disable-build-servers --output out
  run dotnet out/game.dll
}
