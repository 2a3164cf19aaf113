name: Gate

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

concurrency:
  group: gate-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

defaults:
  run:
    shell: bash

jobs:
  tests:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: ./.github/actions/setup
        with:
          cargo-mutants: "true"
      - run: cargo fmt --check
      - run: cargo clippy --locked --workspace --all-targets -- -D warnings
      - run: cargo test --locked --workspace
        env:
          REDLOOP_OUT: ${{ runner.temp }}/out
      - name: The campaign itself goes red
        run: cargo test --locked --workspace --test mutate -- --ignored
      - name: Named mutants
        run: redloop mutate --named --out "$RUNNER_TEMP/out" --html "$RUNNER_TEMP/named.html"
      - if: failure()
        uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: failing-cases
          path: |
            ${{ runner.temp }}/out
            ${{ runner.temp }}/named.html

  changed-lines:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
          # A pull request is checked out as a merge, whose first parent is the base.
          fetch-depth: 2
      - uses: ./.github/actions/setup
        with:
          cargo-mutants: "true"
      - name: Generated mutants on the changed lines
        run: |
          git diff HEAD^ HEAD > "$RUNNER_TEMP/change.diff"
          redloop mutate --generated --in-diff "$RUNNER_TEMP/change.diff" --allow-empty --html "$RUNNER_TEMP/generated.html"
      - if: failure()
        uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: surviving-mutants
          path: ${{ runner.temp }}/generated.html
