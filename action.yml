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
  comment:
    description: Keep a comment with the verdict on the pull request (needs pull-requests write)
    default: "false"
  token:
    description: The token for the forge's API, and for git if the checkout kept no credentials
    default: ${{ github.token }}
runs:
  using: composite
  steps:
    - name: Install git-receipt
      shell: bash
      run: sh "$GITHUB_ACTION_PATH/ci/install.sh" "$RUNNER_TEMP/git-receipt"
    - name: Run git-receipt
      shell: bash
      env:
        RUN_GATES: ${{ inputs.run-gates }}
        SIGN_GATES: ${{ inputs.sign-gates }}
        PUBLISH: ${{ inputs.publish }}
        COMMENT: ${{ inputs.comment }}
        GITHUB_TOKEN: ${{ inputs.token }}
      run: |
        options=()
        [ -z "$RUN_GATES" ] || options+=("--run-gates=$RUN_GATES")
        [ -z "$SIGN_GATES" ] || options+=("--sign-gates=$SIGN_GATES")
        [ "$PUBLISH" != true ] || options+=(--publish)
        [ "$COMMENT" != true ] || options+=(--comment)
        # Git reads the token from this step's environment, and offers it only to this server.
        count=${GIT_CONFIG_COUNT:-0}
        export GIT_CONFIG_COUNT=$((count + 1)) "GIT_CONFIG_KEY_$count=credential.${GITHUB_SERVER_URL%/}.helper"
        export "GIT_CONFIG_VALUE_$count="'!f() { echo username=x-access-token; echo "password=$GITHUB_TOKEN"; }; f'
        "$RUNNER_TEMP/git-receipt/bin/git-receipt" ci ${options[@]+"${options[@]}"}
