name: tests
on:
  pull_request:
  merge_group:
  push:
    branches: [main]
permissions: {}
concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true
jobs:
  all:
    runs-on: ubuntu-latest
    timeout-minutes: 120
    # The script installs Debian's packages as root, and this image has the oldest git that is supported.
    container: python:3.11-bookworm # zizmor: ignore[unpinned-images]
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          fetch-depth: 0
          persist-credentials: false
      - name: Install npm and micromamba
        run: |
          git config --global --add safe.directory '*'
          apt-get update -qq && apt-get install -y -qq npm
          curl -fsSL https://github.com/mamba-org/micromamba-releases/releases/latest/download/micromamba-linux-64 -o /usr/local/bin/micromamba
          chmod +x /usr/local/bin/micromamba
      - run: .ci/run
