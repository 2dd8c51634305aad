# >>> git-receipt: runs the rest of this file, then seals. Does nothing without `git receipt init`.
if [ -z "${GIT_RECEIPT_THEIRS-}" ]; then
	receipt_hook="$(git rev-parse --git-common-dir)/receipt/git-hook.sh"
	if [ -f "$receipt_hook" ]; then exec sh "$receipt_hook" @NAME@ "$0" "$@"; fi
fi
unset GIT_RECEIPT_THEIRS receipt_hook
# <<< git-receipt
