# Gates a Compose project on surviving failures. In your own project, install kafkalab from its git URL.
name: example project

on: [push, pull_request]

permissions:
  contents: read

jobs:
  chaos:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    defaults:
      run:
        working-directory: examples/compose-project
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: pip install ../..
      - run: kafkalab audit compose.yaml
      - run: docker compose up --detach
      - run: >
          kafkalab chaos client-safety --attach compose.yaml --yes
          --topic orders --group billing --acked sent.txt --seen seen.txt --id-from json:id
          --junit junit.xml
      - uses: actions/upload-artifact@v6
        if: always()
        with:
          name: kafkalab-runs
          path: examples/compose-project/kafkalab-runs
