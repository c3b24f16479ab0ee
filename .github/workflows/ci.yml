name: ci

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  make:
    name: ${{ matrix.target }}
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        target: [lint, test, e2e]
    steps:
      - uses: actions/checkout@v5
        with:
          # The upgrade test builds each released commit from the history.
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version: "1.26"
          cache-dependency-path: "**/go.sum"
      - run: make ${{ matrix.target }}
        env:
          # The runner has Docker and a network, so e2e tests upstream's own images.
          E2E_MODE: online
          E2E_LOGS: ${{ runner.temp }}/e2e-logs
      - if: failure() && matrix.target == 'e2e'
        uses: actions/upload-artifact@v4
        with:
          name: e2e-logs
          path: ${{ runner.temp }}/e2e-logs
