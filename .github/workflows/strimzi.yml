# The tests of --kubernetes, against Strimzi's real operator. Elsewhere StatefulSets stand in for it.
name: strimzi

on:
  schedule:
    - cron: "43 3 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  operator:
    runs-on: ubuntu-latest
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - uses: helm/kind-action@v1
      - run: pip install -e '.[test]'
      - run: >
          helm install strimzi oci://quay.io/strimzi-helm/strimzi-kafka-operator
          --version 1.2.0 --set watchAnyNamespace=true --wait
      - run: KUBECONFIG=~/.kube/config KAFKALAB_KUBERNETES=operator KAFKALAB_TESTS=all pytest -m kubernetes tests/strimzi
