# .github/workflows/receipts.yml. Make `verify` a required check.
name: receipts
on:
  pull_request:
  merge_group:
  push:
    branches: [main]
permissions:
  contents: read
jobs:
  verify:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - uses: OWNER/git-receipt@COMMIT
