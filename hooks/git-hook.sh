#!/bin/sh
# Runs git-receipt for a git hook. `git receipt init` copies it into the git directory.
# Usage: git-hook.sh NAME THEIRS [ARGUMENTS...], where THEIRS is the hook that was there first, or -.
name=$1 theirs=$2
shift 2
program=@PROGRAM@

input=
case $name in pre-push | post-rewrite) input=$(cat) ;; esac
with_input() {
	if [ -n "$input" ]; then printf '%s\n' "$input" | "$@"; else "$@"; fi
}

# What an agent staged in its turn, before a formatter in their hook can change it.
if [ "$name" = pre-commit ] && [ -d "${0%/*}/agents" ]; then
	state=$(git rev-parse --git-path receipt)
	for turn in "$state"/turns/*; do
		if [ -f "$turn" ]; then
			git rev-parse -q --verify HEAD || echo
			git diff --cached --raw -z --no-abbrev --no-renames --no-relative
		fi
		break
	done 2>/dev/null >"$state/staged-in-turn"
fi

# Theirs goes first: if it refuses a push, no receipt leaves.
status=0
case $theirs in
-) ;;
*.husky/"$name") with_input env GIT_RECEIPT_THEIRS=1 sh -e "$theirs" "$@" || status=$? ;;
*) with_input env GIT_RECEIPT_THEIRS=1 "$theirs" "$@" || status=$? ;;
esac
case $name in pre-*) [ $status = 0 ] || exit $status ;; esac

# Start Python only when it has something to do.
case $name in
pre-commit) [ -d "${0%/*}/stopped" ] || exit $status ;;
post-commit) [ ! -d "$(git rev-parse --git-path rebase-merge)" ] || exit $status ;;
post-rewrite) [ "$1" = rebase ] || exit $status ;;
esac
[ -x "$program" ] || program=$(command -v git-receipt) || exit $status

# Only a refusal, under receipt.enforce, exits with 75. No other failure may stop git.
with_input "$program" hook "$name" "$@"
[ $? != 75 ] && exit $status
