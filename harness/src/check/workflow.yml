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
      - name: Allow the sandbox's user namespaces
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - uses: actions/cache@v4
        with:
          path: |
            ~/.cache/hookproof/releases
            ~/.cargo/bin/hookproof
            ~/.cargo/.crates.toml
            ~/.cargo/.crates2.json
          key: hookproof-{{version}}-${{ hashFiles('hookproof.toml', '**/pin.json') }}
      - name: Install hookproof
        run: cargo install hookproof --version {{version}} --locked --git "${SOURCE:?set the repository variable HOOKPROOF_GIT to the git URL of hookproof}"
        env:
          SOURCE: ${{ vars.HOOKPROOF_GIT }}
      # Install here whatever your guard needs.
      - name: Prove the guard on the pinned releases
        run: hookproof check
      - name: Try the releases that are newer than the pins
        if: github.event_name != 'pull_request'
        run: hookproof nightly
