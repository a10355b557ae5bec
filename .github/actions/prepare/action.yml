name: Prepare
description: Allows the sandbox, and restores the build and the installed releases.
runs:
  using: composite
  steps:
    - run: ci/prepare
      shell: bash
    - uses: Swatinem/rust-cache@v2
    # A saved cache never changes, so each run saves its own and starts from the latest.
    - uses: actions/cache@v4
      with:
        path: ~/.cache/hookproof/releases
        key: releases-${{ github.workflow }}-${{ hashFiles('vendor-versions/*/*/pin.json') }}-${{ github.event_name == 'schedule' && github.run_id || 'pins' }}
        restore-keys: releases-${{ github.workflow }}-
