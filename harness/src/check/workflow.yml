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
    steps:
      - uses: actions/checkout@v4
      # Install here whatever your guard needs.
      - name: Prove the guard on the pinned releases
        uses: OWNER/hookproof@REVISION
        with:
          working-directory: FOLDER
          run: hookproof check
      - name: Try the releases that are newer than the pins
        if: github.event_name != 'pull_request'
        working-directory: FOLDER
        run: hookproof nightly
