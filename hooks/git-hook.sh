#!/bin/sh
# Runs git-receipt for a git hook. `git receipt init` copies it into the git directory.
# Usage: git-hook.sh NAME - [ARGUMENTS...]. It exits with 75 to refuse; callers ignore any other status.
# The braces make the shell read all of it before it runs any, so a file that was cut short does nothing.
{
name=$1 theirs=$2
shift 2
program=@PROGRAM@

# A block of release 0.1.0, in a file that is tracked or shared, leaves it to us to run the rest of that file.
case $theirs in
-) ;;
*.husky/"$name") GIT_RECEIPT_THEIRS=1 exec sh -e "$theirs" "$@" ;;
*) GIT_RECEIPT_THEIRS=1 exec "$theirs" "$@" ;;
esac

# In a main worktree this starts no process.
find_git_dir() {
	dir=.git
	[ -z "${GIT_DIR-}" ] && [ -d .git ] || dir=$(git rev-parse --git-dir)
}

# What an agent staged in its turn, before a formatter in the user's hook can change it.
note_staged() {
	find_git_dir
	state=$dir/receipt
	for turn in "$state"/turns/*; do
		if [ -f "$turn" ]; then
			git rev-parse -q --verify HEAD || echo
			git diff --cached --raw -z --no-abbrev --no-renames --no-relative
		fi
		break
	done 2>/dev/null >"$state/staged-in-turn"
}

# Which commits a squash or a cherry-pick is made from, as made_from.py reads it. Git has forgotten by post-commit.
note_sources() {
	find_git_dir
	if [ -d "$dir/rebase-merge" ] || [ -d "$dir/rebase-apply" ]; then return; fi
	umask 077
	[ -d "$dir/receipt" ] || mkdir "$dir/receipt" || return
	{
		git rev-parse -q --verify HEAD || echo
		{ [ -f "$dir/CHERRY_PICK_HEAD" ] || [ -d "$dir/reftable" ]; } && git rev-parse -q --verify CHERRY_PICK_HEAD || echo
		[ ! -f "$dir/SQUASH_MSG" ] || cat "$dir/SQUASH_MSG"
	} >"$dir/receipt/made-from"
}

# Whether another tool has taken over a hook that blocks.py left open to Git LFS.
was_replaced() {
	mark=${0%/*}/hooks-yield hooks=${0%/*}/../hooks
	[ -f "$mark" ] && { [ "$hooks/post-commit" -nt "$mark" ] || [ "$hooks/pre-push" -nt "$mark" ] || [ "$hooks" -nt "$mark" ]; }
}

# Prints "OLD NEW REF" for each tracking ref that a push moves, or whose commit has receipts to send.
# Git does not tell the old value, so this runs before the ref moves.
moving_refs() {
	while read -r _ new ref; do
		case $new in *[!0]*) ;; *) continue ;; esac
		case $ref in refs/remotes/*) ;; *) continue ;; esac
		old=$(git rev-parse -q --verify "$ref") || old=0000000000000000000000000000000000000000
		if [ "$old" != "$new" ] || [ -f "${0%/*}/unpublished/$new" ]; then echo "$old $new $ref"; fi
	done
}

# Start Python only when it has something to do.
case $name in
note-staged) [ ! -d "${0%/*}/agents" ] || note_staged; exit 0 ;;
prepare-commit-msg) note_sources; was_replaced && name=mend || exit 0 ;;
pre-commit) [ -d "${0%/*}/stopped" ] || exit 0 ;;
post-commit) find_git_dir; [ ! -d "$dir/rebase-merge" ] || exit 0 ;;
post-merge) find_git_dir; [ "$1" = 0 ] && [ -f "$dir/receipt/made-from" ] || exit 0 ;;
post-rewrite) [ "$1" = rebase ] || exit 0 ;;
reference-transaction)
	[ -z "${GIT_RECEIPT_SYNCING-}" ] || exit 0
	moved=${0%/*}/moving.$GIT_RECEIPT_GIT
	if [ "$1" = prepared ]; then
		refs=$(moving_refs)
		[ -z "$refs" ] || echo "$refs" >"$moved"
		exit 0
	fi
	[ -f "$moved" ] || exit 0
	exec <"$moved"
	rm -f "$moved"
	[ "$1" = committed ] || exit 0
	;;
esac
[ -x "$program" ] || program=$(command -v git-receipt) || exit 0
exec "$program" hook "$name" "$@"
}
