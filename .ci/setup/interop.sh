#!/usr/bin/env bash
# Installs into target/interop what `cargo xtask interop` runs: the MCP hosts and the official checks.
set -euo pipefail
cd "$(dirname "$0")/../.."
tools=$PWD/target/interop
mkdir -p "$tools"

# systemd is only for `systemd-analyze`, which checks the unit files in `cargo xtask e2e`.
missing=()
command -v bwrap >/dev/null || missing+=(bubblewrap)
command -v systemd-analyze >/dev/null || missing+=(systemd)
bash .ci/apt-install "${missing[@]}"

PATH=$tools/node/bin:$PATH
if ! node -e 'process.exit(parseInt(process.versions.node) < 24 ? 1 : 0)' 2>/dev/null; then
    if ! command -v micromamba >/dev/null; then
        echo "The interop tests need Node 24 or later on PATH, or micromamba to fetch it." >&2
        exit 1
    fi
    micromamba create --yes --quiet --prefix "$tools/node" --override-channels --channel conda-forge nodejs=24
    hash -r
fi

if ! cmp -s crates/e2e/tests/interop/package.json "$tools/installed.json"; then
    cp crates/e2e/tests/interop/package.json "$tools/"
    npm install --prefix "$tools" --no-audit --no-fund --no-package-lock --loglevel error
    cp crates/e2e/tests/interop/package.json "$tools/installed.json"
fi
