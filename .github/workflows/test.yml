name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    # The macOS and Windows jobs have never been run.
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, macos-15, windows-2025]
        python: ["3.11", "3.14"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    env:
      PYTHONUTF8: "1"
    steps:
      - name: Keep line ends as committed
        run: git config --global core.autocrlf false
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
          fetch-depth: 0 # tests/release takes the real 0.1.0 from the history
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
          cache: pip
          cache-dependency-path: .ci/constraints.txt
      - name: Install the programs that some tests skip without
        if: runner.os == 'Linux'
        run: |
          sudo bash .ci/postgres
          sudo apt-get update -qq
          sudo apt-get install -qq --no-install-recommends gnome-keyring dbus-daemon
      - name: Install
        shell: bash
        run: |
          python -m pip install "pip>=25.1"
          python -m pip install --constraint .ci/constraints.txt --editable ".[langchain,postgres]" --group dev
      - name: Lint
        if: runner.os == 'Linux'
        run: ruff check && ruff format --check && mypy && lint-imports
      - name: Test
        run: python -m pytest -n 2
