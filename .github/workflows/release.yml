name: release
on:
  push:
    tags: ["v*"]
  # Builds the packages, and publishes nothing.
  workflow_dispatch:
permissions:
  contents: read
jobs:
  build:
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15-intel, macos-15]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - run: ci/dist target/dist
      - run: target/release/hookproof run --list
      - if: runner.os == 'Linux'
        run: ci/prepare && ci/packages
      - name: Leave the package that all platforms share to one job
        if: matrix.runner != 'ubuntu-24.04'
        run: rm target/dist/hookproof-[0-9]*.tgz
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.runner }}
          path: target/dist
          if-no-files-found: error

  publish:
    if: github.event_name == 'push'
    needs: build
    runs-on: ubuntu-24.04
    environment: release
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          path: target/dist
          merge-multiple: true
      - run: npm config set "$(npm config get registry | sed 's/^https://'):_authToken" "$NPM_TOKEN"
        env:
          NPM_TOKEN: ${{ secrets.NPM_TOKEN }}
      - run: ci/publish "$GITHUB_REF_NAME" target/dist
        env:
          GH_TOKEN: ${{ github.token }}
          TWINE_USERNAME: __token__
          TWINE_PASSWORD: ${{ secrets.PYPI_TOKEN }}
          CARGO_REGISTRY_TOKEN: ${{ secrets.CARGO_REGISTRY_TOKEN }}
