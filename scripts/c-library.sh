# shellcheck shell=bash
# Lays out the C library in an SDK: shared and static, with what CMake and pkg-config need to find them.

# pack_c_library BUILT SDK, where BUILT has Cargo's libraries and rustc's list of the system's that they need.
pack_c_library() {
  local built=$1 sdk=$2 system=Linux libraries
  mkdir -p "$sdk"/{bin,lib,include}
  cp include/keystage.h bindings/keystage.hpp "$sdk/include"
  cp "$built/$LIBRARY" "$sdk/$C_LIBRARY"
  if is_windows; then
    system=Windows
    pack_import_libraries "$built" "$sdk"
    cp "$built/libkeystage.a" "$sdk/lib"
  else
    ln -s "$SONAME" "$sdk/lib/$LIBRARY"
    pack_linux_archive "$built/libkeystage.a" "$sdk/lib/libkeystage.a" < <(c_functions)
  fi
  scripts/check-binary --c-library "$PLATFORM" "$sdk/$C_LIBRARY"

  # The compiler adds these two itself, and with `-static` it needs another libgcc.
  libraries=$(tr ' ' '\n' <"$built/system-libraries" | grep -vxE -- '-lc|-lgcc_s' | paste -sd' ')
  cmake -DSDK="$sdk" -DVERSION="$VERSION" -DSYSTEM="$system" -DCMAKE_SIZEOF_VOID_P=$((BITS / 8)) -DSONAME="$SONAME" \
    -DSHARED_LIBRARY="$C_LIBRARY" -DSYSTEM_LIBRARIES="$libraries" -P scripts/sdk/packages.cmake
}

# One for MinGW, and one in MSVC's format.
pack_import_libraries() {
  local -A machines=([64]=i386:x86-64 [32]=i386)
  cp "$1/libkeystage.dll.a" "$2/lib"
  { printf 'LIBRARY %s\nEXPORTS\n' "$LIBRARY" && c_functions; } >"$2/lib/keystage.def"
  zig dlltool -m "${machines[$BITS]}" -d "$2/lib/keystage.def" -l "$2/lib/keystage.lib"
}

# pack_linux_archive FROM TO leaves global only the names on standard input. Cargo's archive also defines all of Rust's
# runtime and parts of libm, which would clash with a host's own, or be exported from its plug-in.
pack_linux_archive() {
  local -A emulations=([64]=elf_x86_64 [32]=elf_i386)
  local folder names
  folder=$(mktemp -d)
  mapfile -t names
  ld --relocatable -m "${emulations[$BITS]}" --gc-sections --force-group-allocation --strip-debug \
    "${names[@]/#/--require-defined=}" "$1" -o "$folder/keystage.o"
  objcopy "${names[@]/#/--keep-global-symbol=}" --remove-section=.llvmbc --remove-section=.llvmcmd "$folder/keystage.o"
  ar rcsD "$2" "$folder/keystage.o"
  rm -r "$folder"
}
