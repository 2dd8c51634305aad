name: git-receipt
description: Verify a pull request, a merge queue entry or a push against the base branch's receipt policy
inputs:
  run-gates:
    description: Only run the gates, and write their results to this file. This executes the checked-out code.
    default: ""
  sign-gates:
    description: Sign and publish the results in this file, then verify
    default: ""
  publish:
    description: After a pass, copy a fork's receipts to this repository (needs contents write)
    default: "false"
runs:
  using: composite
  steps:
    - name: Install git-receipt
      shell: bash
      # Isolated mode, so that no module in the checkout is imported in place of venv or pip.
      run: |
        python3 -I -m venv "$RUNNER_TEMP/git-receipt"
        "$RUNNER_TEMP/git-receipt/bin/python" -I -m pip install --quiet "$GITHUB_ACTION_PATH"
    - name: Run git-receipt
      shell: bash
      env:
        RUN_GATES: ${{ inputs.run-gates }}
        SIGN_GATES: ${{ inputs.sign-gates }}
        PUBLISH: ${{ inputs.publish }}
      run: |
        options=()
        [ -z "$RUN_GATES" ] || options+=("--run-gates=$RUN_GATES")
        [ -z "$SIGN_GATES" ] || options+=("--sign-gates=$SIGN_GATES")
        [ "$PUBLISH" != true ] || options+=(--publish)
        "$RUNNER_TEMP/git-receipt/bin/git-receipt" ci ${options[@]+"${options[@]}"}
