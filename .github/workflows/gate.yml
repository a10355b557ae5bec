name: gate
on:
  pull_request:
    paths: ["vendor-versions/**"]
  push:
    branches: [main]
    paths: ["vendor-versions/**"]
permissions:
  contents: read
jobs:
  gate:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - uses: ./.github/actions/prepare
      - run: ci/gate "$BASE"
        env:
          BASE: ${{ github.event.pull_request.base.sha || github.event.before }}
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: gate
          path: target/gate
