# Runs the hook that git would run if core.hooksPath did not name this folder.
receipt_theirs=$(git config --type=path --get-all core.hooksPath | {
	found=
	while IFS= read -r folder; do
		case $folder in (*/receipt-hooks) ;; (*) found=$folder/ ;; esac
	done
	printf %s "$found"
})
[ -n "$receipt_theirs" ] || receipt_theirs=$(git rev-parse --git-common-dir)/hooks/
if [ -f "${receipt_theirs}@NAME@" ] && [ -x "${receipt_theirs}@NAME@" ]; then exec "${receipt_theirs}@NAME@" "$@"; fi
