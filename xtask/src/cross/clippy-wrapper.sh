#!/usr/bin/env bash
# Makes `cargo build` lint the workspace too, which saves checking every dependency a second time.
# Tests and programs other than probridge cannot run here, so they are linted and not compiled.
set -euo pipefail

if [[ " $* " == *" --test "* || ${CARGO_BIN_NAME:-probridge} != probridge ]]; then
    set -- "${@/#--emit=dep-info,link/--emit=dep-info,metadata}"
fi
exec clippy-driver "$@" -D warnings
