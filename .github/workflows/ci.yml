name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ci-${{ github.ref }}
  cancel-in-progress: true

env:
  # The workspace's rust-version. A newer clippy brings lints of its own.
  RUSTUP_TOOLCHAIN: "1.95"

jobs:
  linux:
    # Ubuntu 24.04 bars the user namespaces that bubblewrap and the interop tests use, and its
    # Chromium is a snap. Debian has neither trouble.
    runs-on: ubuntu-latest
    container:
      image: rust:1.95-bookworm
      options: --privileged --init
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --component clippy,rustfmt,rust-src
      - uses: actions/setup-node@v5
        with:
          node-version: 24
      - uses: mamba-org/setup-micromamba@v2
      - uses: Swatinem/rust-cache@v2
      - run: .ci/run

  native:
    strategy:
      fail-fast: false
      matrix:
        # xcode-27 is the image that runs macOS 27.
        os: [macos-latest, xcode-27, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    defaults:
      run:
        shell: bash
    steps:
      - name: Keep the fixtures' line ends on Windows
        run: git config --global core.autocrlf false
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --component clippy
      - uses: Swatinem/rust-cache@v2
        with:
          key: ${{ matrix.os }}
      - name: Install from a clean build, as a user does
        if: runner.os == 'macOS'
        run: |
          cargo install --locked --path crates/cli --root "$RUNNER_TEMP/installed" --target-dir "$RUNNER_TEMP/build"
          export PROBRIDGE_HOME=$RUNNER_TEMP/state
          "$RUNNER_TEMP/installed/bin/probridge" jobs
          "$RUNNER_TEMP/installed/bin/probridge" daemon stop
      - run: cargo clippy --workspace --all-targets --locked -- -D warnings
      - run: cargo xtask test
      - name: Confine scripts and git hooks with Seatbelt
        if: runner.os == 'macOS'
        run: |
          cargo test --locked --package probridge-sandbox --tests -- --ignored
          cargo test --locked --package probridge-cli --test connector -- --ignored hooks::
      - name: Store a key in the system's credential store
        run: cargo test --locked --package probridge-setup --test setup -- --ignored key_store
