# >>> git-receipt: runs the rest of this file, then git-receipt. `git receipt uninstall` takes it out.
receipt_wanted() {
	case $0 in */@NAME@ | */@NAME@.legacy) ;; *) return 1 ;; esac
	@WANTED@
}
if [ -z "${GIT_RECEIPT_RERUN-}" ] && receipt_wanted; then
	receipt_runner=.git/receipt/git-hook.sh
	[ -z "${GIT_DIR-}" ] && [ -d .git ] || receipt_runner="$(git rev-parse --git-common-dir)/receipt/git-hook.sh"
	receipt_input='' receipt_status=0
	case @NAME@ in pre-push | post-rewrite | reference-transaction) receipt_input=$(cat) ;; esac
	with_input() { if [ -n "$receipt_input" ]; then printf '%s\n' "$receipt_input" | "$@"; else "$@"; fi; }
	theirs() { GIT_RECEIPT_RERUN=1 "$0" "$@"; }
	# Only a refusal exits with 75. A runner that is damaged or gone stops nothing.
	ours() { [ ! -f "$receipt_runner" ] || GIT_RECEIPT_GIT=$PPID sh "$receipt_runner" "$@" || [ $? != 75 ]; }
	[ @NAME@ != pre-commit ] || ours note-staged - || :
	with_input theirs "$@" || receipt_status=$?
	case @NAME@ in post-* | reference-transaction) ;; *) [ $receipt_status = 0 ] || exit $receipt_status ;; esac
	with_input ours @NAME@ - "$@" || exit 1
	exit $receipt_status
fi
unset GIT_RECEIPT_RERUN receipt_words
unset -f receipt_wanted
# <<< git-receipt
