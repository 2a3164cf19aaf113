name: Nightly

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

permissions:
  contents: read

env:
  # Keep the matrices below in step: the merge fails on a shard that is missing.
  SHARDS: 4

defaults:
  run:
    shell: bash

jobs:
  mutants:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        campaign: [named, generated]
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: ./.github/actions/setup
        with:
          cargo-mutants: "true"
      # Named mutants are built alone here, which checks the woven verdicts of the gate.
      - run: |
          mkdir "$RUNNER_TEMP/out"
          redloop mutate "--$CAMPAIGN" ${REBUILD:+--rebuild} --shard "$SHARD/$SHARDS" \
            --out "$RUNNER_TEMP/out" --format json > "$RUNNER_TEMP/out/report.json"
        env:
          CAMPAIGN: ${{ matrix.campaign }}
          SHARD: ${{ matrix.shard }}
          REBUILD: ${{ matrix.campaign == 'named' && 'yes' || '' }}
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: ${{ matrix.campaign }}-${{ matrix.shard }}
          path: ${{ runner.temp }}/out

  sweep:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: ./.github/actions/setup
        with:
          profile: release
      - name: Sweep seeds that no night has had
        run: |
          mkdir "$RUNNER_TEMP/out"
          redloop run --for 30m --from "$((GITHUB_RUN_NUMBER << 32))" --shard "$SHARD/$SHARDS" \
            --out "$RUNNER_TEMP/out" --format json > "$RUNNER_TEMP/out/report.json"
        env:
          SHARD: ${{ matrix.shard }}
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: sweep-${{ matrix.shard }}
          path: ${{ runner.temp }}/out

  merge:
    needs: [mutants, sweep]
    if: ${{ !cancelled() }}
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: ./.github/actions/setup
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          path: shards
      - run: redloop mutate --merge shards/named-*/report.json --html named.html
      - if: ${{ !cancelled() }}
        run: redloop mutate --merge shards/generated-*/report.json --html generated.html
      - if: ${{ !cancelled() }}
        run: redloop run --merge shards/sweep-*/report.json --require-coverage
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: mutation-reports
          path: "*.html"
