name: Wheels

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  wheel:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
        # The wheel for 3.12 uses the stable ABI, and so serves every later Python.
        python: ["3.11", "3.12"]
    runs-on: ${{ matrix.runner }}
    # Debian 12, whose C library is the oldest that the wheels will need.
    container: python:${{ matrix.python }}-bookworm
    steps:
      - uses: actions/checkout@v4
      - run: scripts/setup --system-only
      - run: scripts/wheel
      - run: tests/install/packages wheel
      - uses: actions/upload-artifact@v4
        with:
          name: dist-${{ matrix.runner }}-${{ matrix.python }}
          path: dist/
