# shellcheck shell=bash
# Installs what is missing for the platform in use. System packages are Debian's, and installing them needs root.

readonly ZIG=0.15.2 ZIGBUILD=0.24.1 DOTNET=8

as_root() {
  if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

# On a system that is not Debian's kin, the tools are left to its owner.
need_packages() {
  command -v apt-get >/dev/null || return 0
  local package missing=()
  for package; do
    [[ $(dpkg-query -W -f '${Status}' "$package" 2>/dev/null) == *'ok installed'* ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  say "installing ${missing[*]}"
  [[ ${missing[*]} != *:i386* ]] || as_root dpkg --add-architecture i386
  as_root apt-get update -qq
  as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get -o DPkg::Lock::Timeout=300 install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

need_c_compiler() {
  case $PLATFORM in
    linux64) need_packages gcc ;;
    linux) need_packages gcc-multilib ;;
    win64) need_packages gcc-mingw-w64-x86-64-win32 ;;
    # LuaJIT builds with tools of its target's width.
    win32) need_packages gcc-mingw-w64-i686-win32 gcc-multilib ;;
  esac
}

# Zig links against an old glibc without a copy of one, and writes import libraries for MSVC.
need_zig() {
  local folder=$TOOLS/zig-$ZIG-$ZIGBUILD
  if [[ ! -e $folder/ready ]]; then
    say "installing Zig $ZIG"
    python3 -c 'import ensurepip' 2>/dev/null || need_packages python3-venv
    python3 -m venv --clear "$folder"
    "$folder/bin/pip" install -q --disable-pip-version-check "ziglang==$ZIG" "cargo-zigbuild==$ZIGBUILD"
    touch "$folder/ready"
  fi
  export CARGO_ZIGBUILD_PYTHON_PATH=$folder/bin/python PATH=$folder/bin:$PATH
}

zig() { "$CARGO_ZIGBUILD_PYTHON_PATH" -m ziglang "$@"; }

need_dotnet() {
  if ! dotnet --list-sdks 2>/dev/null | grep -q "^$DOTNET\."; then
    local folder=$TOOLS/dotnet-$DOTNET
    export DOTNET_ROOT=$folder/lib/dotnet PATH=$folder/lib/dotnet:$PATH
    if [[ ! -x $DOTNET_ROOT/dotnet ]]; then
      say "installing .NET $DOTNET"
      command -v micromamba >/dev/null || fail "the C# check needs the .NET $DOTNET SDK or micromamba"
      micromamba create -y -q -p "$folder" -c conda-forge "dotnet-sdk=$DOTNET"
    fi
  fi
  export DOTNET_CLI_TELEMETRY_OPTOUT=1 DOTNET_NOLOGO=1 DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE=true
}

# Sets SYSROOT to a folder that has Rust's standard library for the target.
need_rust_target() {
  SYSROOT=$(rustc --print sysroot)
  [[ ! -d $SYSROOT/lib/rustlib/$TARGET ]] || return 0
  local built
  built=$TOOLS/rust-$(rustc -V | cut -d' ' -f2)
  [[ -d $built/lib/rustlib/$TARGET ]] || ! timeout 300 rustup target add "$TARGET" || return 0
  [[ -d $built/lib/rustlib/$TARGET ]] || build_std "$built"
  SYSROOT=$built
}

# For where rustup cannot add a target: builds the library from conda-forge's copy of its source.
build_std() {
  say "building Rust's standard library for $TARGET"
  command -v micromamba >/dev/null || fail "$TARGET needs rustup or micromamba"
  local sysroot=$1 object
  local source=$sysroot/source/lib/rustlib/src/rust/library staged=$sysroot/staged/lib
  [[ -d $source ]] || micromamba create -y -q -p "$sysroot/source" -c conda-forge --no-deps "rust-src=${sysroot##*-}"
  rm -rf "$sysroot/staged"
  mkdir -p "$staged" "$sysroot/lib/rustlib"
  RUSTC_BOOTSTRAP=1 RUSTFLAGS='-Zforce-unstable-if-unmarked -Cembed-bitcode=yes' \
    cargo build --quiet --release --manifest-path "$source/sysroot/Cargo.toml" --target "$TARGET" \
    --features 'backtrace panic-unwind' --target-dir "$sysroot/staged/target"
  mv "$sysroot/staged/target/$TARGET"/release/deps/*.rlib "$staged"
  if is_windows; then
    for object in rsbegin rsend; do
      RUSTC_BOOTSTRAP=1 rustc --target "$TARGET" -O --emit=obj -o "$staged/$object.o" "$source/rtstartup/$object.rs"
    done
  fi
  rm -rf "$sysroot/staged/target"
  mv "$sysroot/staged" "$sysroot/lib/rustlib/$TARGET"
}
