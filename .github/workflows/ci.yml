name: CI
on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  ci:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    container:
      image: debian:12
      # The tests use ptrace, and start a Slurm in namespaces of its own.
      options: --privileged --init
    steps:
      - name: Install what the actions need
        run: apt-get update -qq && apt-get install -y -qq bzip2 ca-certificates curl git zstd

      - uses: actions/checkout@v4
        with:
          persist-credentials: false

      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none

      - uses: actions/cache@v4
        with:
          path: .cache/test-programs
          key: test-programs-${{ github.sha }}
          restore-keys: test-programs-

      - name: Build, lint and test
        run: |
          git config --global --add safe.directory "$PWD"
          .ci/run
