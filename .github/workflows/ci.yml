name: ci

on: [push, pull_request]

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    strategy:
      matrix:
        python: ["3.11", "3.13"]
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - run: pip install -e '.[dev]'
      - run: ruff check . && ruff format --check . && mypy && lint-imports
      - run: pytest

  macos:
    runs-on: macos-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: pip install -e '.[test]'
      - run: pytest
      - run: kafkalab chaos leader-kill
        if: ${{ !cancelled() }}
      - uses: actions/upload-artifact@v6
        if: failure()
        with:
          name: runs-macos
          path: kafkalab-runs

  integration:
    name: NotEnoughReplicas on the official images (${{ matrix.mode }})
    runs-on: ubuntu-latest
    timeout-minutes: 20
    strategy:
      fail-fast: false
      matrix:
        mode: [kraft, zookeeper]
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: pip install .
      - run: >
          kafkalab chaos not-enough-replicas leader-kill isolated-leader
          --runtime docker --mode ${{ matrix.mode }} --json > result.json
      - name: The broker itself refused, and nothing was lost
        run: >
          jq --exit-status '.runs[0]
          | any(.steps[]; .writes == "NOT_ENOUGH_REPLICAS") and .records.lost == 0' result.json
      - uses: actions/upload-artifact@v6
        if: always()
        with:
          name: runs-${{ matrix.mode }}
          path: kafkalab-runs
