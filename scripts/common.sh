# shellcheck shell=bash
# What the release scripts share. Sourcing this moves to the repository's root.

set -euo pipefail
shopt -s inherit_errexit
cd "$(dirname "${BASH_SOURCE[0]}")/.."
export LC_ALL=C.UTF-8

# shellcheck disable=SC2034 # The scripts that source this use them.
readonly ROOT=$PWD WORK=$PWD/target/dist TOOLS=${XDG_CACHE_HOME:-$HOME/.cache}/keystage-dist GLIBC=2.17
# A program works with any later library, so this number does not follow the version.
readonly SONAME=libkeystage.so.1
VERSION=$(sed -n '/^version = /{s/.*"\(.*\)"/\1/p;q}' Cargo.toml)

say() { printf '== %s\n' "$*" >&2; }

fail() {
  printf '%s: %s\n' "${0##*/}" "$*" >&2
  exit 1
}

# Sets PLATFORMS from the command line, where no name means all four.
choose_platforms() {
  PLATFORMS=("$@")
  (($#)) || PLATFORMS=(linux64 linux win64 win32)
  local platform
  for platform in "${PLATFORMS[@]}"; do
    [[ $platform =~ ^(linux64|linux|win64|win32)$ ]] || fail "usage: $0 [linux64] [linux] [win64] [win32]"
  done
}

# Describes a platform, which has Garry's Mod's name for it, in the variables that the other functions read.
# shellcheck disable=SC2034 # As above.
use_platform() {
  PLATFORM=$1
  case $PLATFORM in
    linux64) TARGET=x86_64-unknown-linux-gnu BITS=64 CROSS= ;;
    linux) TARGET=i686-unknown-linux-gnu BITS=32 CROSS= ;;
    win64) TARGET=x86_64-pc-windows-gnu BITS=64 CROSS=x86_64-w64-mingw32- ;;
    win32) TARGET=i686-pc-windows-gnu BITS=32 CROSS=i686-w64-mingw32- ;;
    *) fail "$PLATFORM is not a platform" ;;
  esac
  SDK=keystage-sdk-$VERSION-$PLATFORM
  if is_windows; then
    LIBRARY=keystage.dll C_LIBRARY=bin/keystage.dll LUA_MODULE=lib/keystage.dll EXE=.exe SDK_ARCHIVE=$SDK.zip
  else
    LIBRARY=libkeystage.so C_LIBRARY=lib/$SONAME LUA_MODULE=lib/keystage.so EXE='' SDK_ARCHIVE=$SDK.tar.gz
  fi
}

is_windows() { [[ $PLATFORM == win* ]]; }

# The platform's C compiler.
compile() { "${CROSS}gcc" "-m$BITS" "$@"; }

# Where Cargo unpacked each dependency, one folder a line.
crate_folders() {
  cargo metadata --locked --format-version 1 --filter-platform "$TARGET" |
    grep -o '"manifest_path":"[^"]*' | sed 's/.*"//; s|/Cargo.toml$||'
}

# The names of the header's functions, one a line.
c_functions() { gcc -E -P include/keystage.h | grep -oE '\bks_[a-z0-9_]+\(' | tr -d '(' | sort -u; }

# The paths that a Markdown page links to, one a line.
local_links() { { grep -oP '\]\(\K[\w./-]+(?=[)#])' "$1" || true; } | sort -u; }
