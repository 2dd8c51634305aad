# .github/workflows/receipt-gates.yml. CI runs the gates again and signs for them.
# Under pull_request_target this file comes from the default branch, so a pull request cannot change it.
name: receipt-gates
on: pull_request_target
permissions: {}
jobs:
  # Runs the pull request's code. Give it no secret, no write access and no cache.
  gates:
    runs-on: ubuntu-latest
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v5
        with:
          ref: ${{ github.event.pull_request.head.sha }}
      - uses: OWNER/git-receipt@COMMIT
        with:
          run-gates: ${{ runner.temp }}/gates.json
      - uses: actions/upload-artifact@v4
        with:
          name: gates
          path: ${{ runner.temp }}/gates.json

  # Has the identity, and never checks the pull request out. It is the required check.
  sign:
    needs: gates
    # A skipped job would count as a passed check.
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    permissions:
      contents: write
      id-token: write
    steps:
      - if: ${{ needs.gates.result != 'success' }}
        run: exit 1
      - uses: actions/checkout@v5
      - uses: actions/download-artifact@v4
        with:
          name: gates
          path: ${{ runner.temp }}/results
      - run: git config receipt.signer sigstore && git config receipt.sigstoreConsent true
      - uses: OWNER/git-receipt@COMMIT
        with:
          sign-gates: ${{ runner.temp }}/results/gates.json
          publish: "true"
