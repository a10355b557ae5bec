name: hookproof

on:
  pull_request:
  schedule:
    - cron: "17 4 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  guard:
    runs-on: ubuntu-24.04
    timeout-minutes: 180
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          # A pull request is compared with its base, and fails only for what got worse.
          fetch-depth: 0
          persist-credentials: false
      # Install here the tools that your guard needs. If it is built or is a package, do that in `PREPARE`.
      - name: Install the project's packages, hookproof among them, and allow its sandbox
        working-directory: FOLDER
        run: |
          npm ci --ignore-scripts
          node_modules/hookproof/ci/prepare
          echo "$PWD/node_modules/.bin" >>"$GITHUB_PATH"
      - name: Prove the guard on the pinned releases
        working-directory: FOLDER
        run: node_modules/hookproof/ci/compare
        env:
          BASE: ${{ github.event.pull_request.base.sha }}
          PREPARE: ""
          RUN: hookproof check
      - name: Try the releases that are newer than the pins
        if: github.event_name != 'pull_request'
        working-directory: FOLDER
        run: hookproof nightly
