name: nightly
on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:
permissions:
  contents: read
concurrency:
  group: nightly
jobs:
  # This job runs releases that nobody has looked at, so it can write nothing.
  follow:
    runs-on: ubuntu-24.04
    timeout-minutes: 180
    outputs:
      outcome: ${{ steps.nightly.outcome }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: ./.github/actions/prepare
      # A finding must not cost the reports or the cache. The next job fails for it.
      - id: nightly
        run: ci/nightly
        continue-on-error: true
      - uses: actions/upload-artifact@v4
        with:
          name: nightly
          path: target/nightly
          if-no-files-found: error
      - uses: actions/upload-pages-artifact@v3
        with:
          path: target/nightly/site

  issue:
    needs: follow
    runs-on: ubuntu-24.04
    permissions:
      contents: read
      issues: write
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          name: nightly
          path: target/nightly
      - run: ci/issue
        env:
          GH_TOKEN: ${{ github.token }}
      - name: Fail on a finding
        if: needs.follow.outputs.outcome != 'success'
        run: cat target/nightly/summary.md && false

  matrix:
    needs: follow
    runs-on: ubuntu-24.04
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deploy.outputs.page_url }}
    steps:
      - id: deploy
        uses: actions/deploy-pages@v4
