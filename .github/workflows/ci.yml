name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  test-and-build:
    strategy:
      fail-fast: false
      matrix:
        # The adapters are lavapipe, Apple's paravirtual Metal device, and WARP.
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install 1.95 --profile minimal --component clippy,rustfmt && rustup default 1.95
      - run: .ci/run
      - run: cargo build --locked --release
      - uses: actions/upload-artifact@v4
        with:
          name: holseg-${{ runner.os }}-${{ runner.arch }}
          path: |
            target/release/holseg${{ runner.os == 'Windows' && '.exe' || '' }}
            LICENSE-*
          if-no-files-found: error
