#!/usr/bin/env bash
# What `cargo xtask cross` needs: Wine, a Windows linker, Zig to compile C for macOS, and Rust's
# libraries for macOS and Windows.
set -euo pipefail

if ! hash wine x86_64-w64-mingw32-gcc 2>/dev/null; then
    bash "$(dirname "$0")/../apt-install" wine wine64 gcc-mingw-w64-x86-64-win32
fi

cache=${XDG_CACHE_HOME:-$HOME/.cache}/probridge-dev
if ! hash zig 2>/dev/null && [[ ! -d $cache/zig/lib/zig ]]; then
    if ! hash micromamba 2>/dev/null; then
        echo "Linking for macOS needs Zig 0.15 on PATH, or micromamba to fetch it." >&2
        exit 1
    fi
    micromamba create --yes --quiet --prefix "$cache/zig" --override-channels --channel conda-forge \
        zig_impl_linux-64=0.15.2
fi

targets=(aarch64-apple-darwin x86_64-pc-windows-msvc x86_64-pc-windows-gnu)
has_targets=true
for target in "${targets[@]}"; do
    [[ -d $(rustc --print sysroot)/lib/rustlib/$target ]] || has_targets=false
done
toolchain=$cache/cross-rust
if $has_targets || [[ -d $toolchain/lib/rustlib/x86_64-pc-windows-msvc ]]; then
    exit 0
elif hash micromamba 2>/dev/null; then
    version=1.96.0
    micromamba create --yes --quiet --prefix "$toolchain" --override-channels --channel conda-forge \
        rust=$version rust-src=$version \
        rust-std-aarch64-apple-darwin=$version rust-std-x86_64-pc-windows-msvc=$version
else
    rustup target add "${targets[@]}"
fi
