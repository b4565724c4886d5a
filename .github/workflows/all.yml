name: all tests

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  all:
    runs-on: ubuntu-latest
    timeout-minutes: 240
    # As root on Debian, which is what .ci/run expects. It starts a Docker engine of its own.
    container:
      image: python:3.11-bookworm
      options: --privileged --init
      volumes:
        - /mnt/kafkalab:/tmp
    steps:
      - uses: actions/checkout@v5
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: chmod 1777 /tmp && git config --global --add safe.directory '*' && bash .ci/run all
