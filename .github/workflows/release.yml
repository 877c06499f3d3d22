# Builds and tests what users download. Publishing a release attaches it all; a manual run only
# keeps it as artifacts.
name: Release

on:
  release:
    types: [published]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  wheels:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, ubuntu-24.04-arm, windows-latest, macos-15, macos-15-intel]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - if: runner.os == 'macOS'
        uses: mamba-org/setup-micromamba@v2
      - run: python -m pip install cibuildwheel==4.4.0
      - run: python -m cibuildwheel --output-dir dist
      - uses: actions/upload-artifact@v4
        with:
          name: wheels-${{ matrix.os }}
          path: dist/*.whl

  sdist:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - run: pipx run build --sdist
      - uses: actions/upload-artifact@v4
        with:
          name: sdist
          path: dist/*.tar.gz

  # The DLL, for LabVIEW, Java and C programs on the computers that run microscopes.
  library:
    strategy:
      fail-fast: false
      matrix:
        platform: [x64, Win32]
    runs-on: windows-latest
    steps:
      - uses: actions/checkout@v5
      - run: cmake -S . -B build -A ${{ matrix.platform }} -DBUILD_SHARED_LIBS=ON -DUNDRIFT_TESTS=ON
      - run: cmake --build build --config Release --parallel
      - run: ctest --test-dir build --build-config Release --output-on-failure --no-tests=error
      - run: cmake --install build --config Release --prefix undrift
      - run: cmake -E tar cf undrift-library-windows-${{ matrix.platform }}.zip --format=zip undrift
      - uses: actions/upload-artifact@v4
        with:
          name: library-${{ matrix.platform }}
          path: "*.zip"

  matlab:
    runs-on: windows-latest
    steps:
      - uses: actions/checkout@v5
      - uses: matlab-actions/setup-matlab@v2
      - uses: matlab-actions/run-command@v2
        with:
          command: addpath matlab tests/matlab; undrift_build; known_drift
      - run: cp LICENSE matlab && cmake -E tar cf undrift-matlab-windows.zip --format=zip matlab
      - uses: actions/upload-artifact@v4
        with:
          name: matlab
          path: "*.zip"

  # Whatever passed its tests is attached, even if another platform failed.
  attach:
    if: ${{ !cancelled() && github.event_name == 'release' }}
    needs: [wheels, sdist, library, matlab]
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          path: dist
          merge-multiple: true
      - run: gh release upload "$TAG" dist/* --repo "$GITHUB_REPOSITORY" --clobber
        env:
          GH_TOKEN: ${{ github.token }}
          TAG: ${{ github.event.release.tag_name }}
