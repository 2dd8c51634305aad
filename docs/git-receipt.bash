# Git's own completion calls this for `git receipt`.
_git_receipt() {
	local word=${COMP_WORDS[COMP_CWORD]} choices at=1
	while [ $at -lt "$COMP_CWORD" ] && [ "${COMP_WORDS[at]}" != receipt ]; do at=$((at + 1)); done
	if [ "$COMP_CWORD" -le $((at + 1)) ]; then
		choices="init install uninstall doctor completion start status mark gate stop import event amend attach key trust sign vouch verify show claims log replay blame why stats mcp serve schema push fetch readers disclose export forget ci"
	else
		case ${COMP_WORDS[at + 1]} in
		init) choices="--no-hooks --trailer --signer key ssh sigstore --ci github gitlab gitea --ci-source" ;;
		install) choices="claude codex gemini copilot opencode cursor vscode" ;;
		uninstall) choices="claude codex gemini copilot opencode cursor vscode" ;;
		doctor) choices="--json" ;;
		completion) choices="bash zsh fish" ;;
		start) choices="--watch" ;;
		status) choices="--json" ;;
		mark) choices="" ;;
		gate) choices="" ;;
		stop) choices="--no-gates --discard" ;;
		import) choices="" ;;
		event) choices="--quiet --hooks" ;;
		amend) choices="" ;;
		attach) choices="" ;;
		key) choices="show rotate --pem" ;;
		trust) choices="list add retire revoke import refresh --json" ;;
		sign) choices="--signer key ssh sigstore --identity-token --trust-config --yes" ;;
		vouch) choices="" ;;
		verify) choices="--worktree --block --from --policy --offline --json" ;;
		show) choices="--format text markdown html block --private --identity --from --policy --offline --json" ;;
		claims) choices="--log --from --policy --offline --json" ;;
		log) choices="--max-count --sessions --grep --identity --policy --offline --json" ;;
		replay) choices="--sequence --type check check.run claim command command.exit command.start decision file file.observed file.read file.written gap gate gate.result gate.start git git.transition mark model model.usage outside session session.start session.stop subagent subagent.start subagent.stop tool tool.proposed tool.result tool.sent turn turn.end turn.start --file --identity --from --policy --offline --json" ;;
		blame) choices="--rev --policy --offline --json" ;;
		why) choices="--identity --policy --offline --json" ;;
		stats) choices="--since --format text jsonl csv --policy --offline --json" ;;
		mcp) choices="--private --identity --offline" ;;
		serve) choices="--port --host --token-file --private --identity" ;;
		schema) choices="manifest bundle patch baseline event agent-event policy verify status trust readers show claims replay log stats stats-row blame why doctor error --check" ;;
		push) choices="--dry-run" ;;
		fetch) choices="" ;;
		readers) choices="list add remove accept decline --json" ;;
		disclose) choices="--to --identity --only commands gate-output --yes" ;;
		export) choices="--output --format receipts agent-trace --withheld --policy --offline" ;;
		forget) choices="" ;;
		ci) choices="--summary --publish --run-gates --sign-gates --comment --code-quality --json" ;;
		esac
	fi
	COMPREPLY=($(compgen -W "$choices" -- "$word"))
	if [ ${#COMPREPLY[@]} = 0 ] && declare -F __git_complete_refs >/dev/null; then __git_complete_refs; fi
}
