#!/usr/bin/env bash
# A C compiler for macOS. Zig brings its own headers, and spells the target its own way.
set -euo pipefail

arguments=()
while (($#)); do
    case $1 in
    --target=*) ;;
    -isysroot | -arch) shift ;;
    *) arguments+=("$1") ;;
    esac
    shift
done
exec "$ZIG" cc -target aarch64-macos -fno-sanitize=undefined "${arguments[@]}"
