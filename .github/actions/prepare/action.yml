name: Prepare
description: Allows the sandbox, and restores the build and the installed releases.
runs:
  using: composite
  steps:
    - run: ci/prepare
      shell: bash
    - uses: Swatinem/rust-cache@6323deb102c322ba6fcbdcafc7e3dddab59af2b6 # v2.9.2
    # A saved cache never changes, so each run saves its own and starts from the latest.
    - uses: actions/cache@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ~/.cache/hookproof/releases
        key: releases-${{ github.workflow }}-${{ hashFiles('vendor-versions/*/*/pin.json') }}-${{ github.event_name == 'schedule' && github.run_id || 'pins' }}
        restore-keys: releases-${{ github.workflow }}-
