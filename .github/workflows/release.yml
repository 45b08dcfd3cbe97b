# Builds the wheel, the npm tarball and the command's archive for each platform, and tries each one there.
# A tag gets a draft release. Nothing is published to a registry.
name: release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

env:
  RUST_VERSION: "1.95.0"

jobs:
  # Built once, so that every platform ships the same WebAssembly and none needs a compiler for it.
  webassembly:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Install Rust
        run: rustup toolchain install "$RUST_VERSION" --profile minimal && rustup default "$RUST_VERSION"
      - name: Check that the tag names both packages' version
        if: github.ref_type == 'tag'
        run: |
          crate=$(cargo metadata --no-deps --format-version 1 | jq -r '.packages[] | select(.name == "wardian") | .version')
          test "$GITHUB_REF_NAME" = "v$crate"
          test "$GITHUB_REF_NAME" = "v$(jq -r .version package.json)"
      - name: Build the guest and the programs
        run: |
          cargo check --locked --package wardian --message-format json-render-diagnostics > messages.json
          built=$(jq -r 'select(.reason == "build-script-executed" and (.package_id | contains("/host#"))) | .out_dir' messages.json)
          mkdir webassembly
          cp -r "$built"/*.wasm "$built/programs" webassembly
      - uses: actions/upload-artifact@v4
        with:
          name: webassembly
          path: webassembly
          if-no-files-found: error

  packages:
    needs: webassembly
    strategy:
      fail-fast: false
      matrix:
        include:
          # Building and testing in these containers is what holds Linux to glibc 2.28.
          - { platform: linux-x64, runner: ubuntu-24.04, container: quay.io/pypa/manylinux_2_28_x86_64 }
          - { platform: linux-arm64, runner: ubuntu-24.04-arm, container: quay.io/pypa/manylinux_2_28_aarch64 }
          - { platform: darwin-arm64, runner: macos-15 }
          - { platform: darwin-x64, runner: macos-15-intel }
          - { platform: win32-x64, runner: windows-2025 }
    name: ${{ matrix.platform }}
    runs-on: ${{ matrix.runner }}
    container: ${{ matrix.container }}
    env:
      PLATFORM: ${{ matrix.platform }}
    steps:
      - name: Keep line ends as they are committed
        if: runner.os == 'Windows'
        run: git config --global core.autocrlf false
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Give the container rustup and Python
        if: matrix.container
        run: |
          git config --global --add safe.directory "$GITHUB_WORKSPACE"
          curl --proto '=https' --tlsv1.2 -sSf https://sh.rustup.rs | sh -s -- -y --default-toolchain none
          printf '%s\n' "$HOME/.cargo/bin" /opt/python/cp312-cp312/bin >> "$GITHUB_PATH"
      - uses: actions/setup-python@v5
        if: ${{ !matrix.container }}
        with:
          python-version: "3.12"
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - name: Install Rust
        run: rustup toolchain install "$RUST_VERSION" --profile minimal && rustup default "$RUST_VERSION"
      - uses: actions/download-artifact@v4
        with:
          name: webassembly
          path: target/webassembly
      - name: Tell npm which platform the tarball is for
        run: |
          npm pkg set "os[0]=${PLATFORM%-*}" "cpu[0]=${PLATFORM#*-}"
          if [[ $RUNNER_OS == Windows ]]; then npm pkg set bin.wardian=node/native/wardian.exe; fi
          # Before version 11, `npm pack` runs this despite --ignore-scripts, and would build everything again.
          npm pkg delete scripts.prepare
      - name: Build
        run: |
          export WARDIAN_GUEST_WASM="$GITHUB_WORKSPACE/target/webassembly/guest.wasm"
          export WARDIAN_PROGRAMS="$GITHUB_WORKSPACE/target/webassembly/programs"
          cargo xtask dist
      - name: Install and try each package
        run: python python/check_installs.py --only wheel npm archive
      - name: Collect the packages
        run: |
          mkdir packages
          cd target/dist
          mv ./*.whl wardian-*-*-*.tar.gz ../../packages
          for tarball in *.tgz; do mv "$tarball" "../../packages/${tarball%.tgz}-$PLATFORM.tgz"; done
          # The crates are the same everywhere.
          if [[ $PLATFORM == linux-x64 ]]; then mv ./*.crate ../../packages; fi
      - uses: actions/upload-artifact@v4
        with:
          name: packages-${{ matrix.platform }}
          path: packages
          if-no-files-found: error

  draft:
    if: github.ref_type == 'tag'
    needs: packages
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v4
        with:
          pattern: packages-*
          merge-multiple: true
          path: packages
      - name: Draft the release, with the changelog's first section
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          awk '/^## / { section++; next } section == 1' CHANGELOG.md > notes.md
          (cd packages && sha256sum -- * > ../SHA256SUMS)
          gh release create "$GITHUB_REF_NAME" --draft --verify-tag --notes-file notes.md packages/* SHA256SUMS
