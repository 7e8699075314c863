name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

env:
  RUSTUP_TOOLCHAIN: "1.95"
  DIST_VERSION: 0.33.0

jobs:
  archive:
    strategy:
      matrix:
        # The oldest Ubuntu on offer, so that the binary needs no recent glibc.
        os: [macos-latest, macos-15-intel, ubuntu-22.04, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    defaults:
      run:
        shell: bash
    steps:
      - name: Keep the fixtures' line ends on Windows
        run: git config --global core.autocrlf false
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - name: Check that the tag is the version
        run: cargo pkgid --package probridge-cli | grep "@${GITHUB_REF_NAME#v}$"
      - run: cargo xtask tidy
      - run: cargo xtask test
      - run: cargo install --locked "cargo-dist@$DIST_VERSION"
      - run: cargo xtask dist --all
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.os }}
          path: target/dist/
          if-no-files-found: error

  installers:
    needs: archive
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: cargo install --locked "cargo-dist@$DIST_VERSION"
      - uses: actions/download-artifact@v5
        with:
          path: target/dist
          merge-multiple: true
      - run: cargo xtask dist --installers "$GITHUB_REPOSITORY"
      - uses: actions/upload-artifact@v4
        with:
          name: installers
          path: target/dist/probridge-installer.*
          if-no-files-found: error

  # CI keeps each host waiting for 70 s. Here it is a whole 25-minute call, and the start of the next.
  long-wait:
    runs-on: ubuntu-latest
    container:
      image: rust:1.95-bookworm
      options: --privileged --init
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - uses: actions/setup-node@v5
        with:
          node-version: 24
      - run: cargo xtask interop --hold 1600 hosts

  draft:
    needs: [installers, long-wait]
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          path: dist
          merge-multiple: true
      - run: rm dist/*-dist-manifest.json
      - run: gh release create "$GITHUB_REF_NAME" dist/* --draft --verify-tag --generate-notes
        env:
          GH_REPO: ${{ github.repository }}
          GH_TOKEN: ${{ github.token }}
