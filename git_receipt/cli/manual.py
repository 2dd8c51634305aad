"""The man page and the shell completions, made from the commands themselves."""

import inspect
from collections.abc import Iterator

import click

from git_receipt.cli.main import COMMANDS, cli

_PAGE = r""".TH GIT\-RECEIPT 1
.SH NAME
git\-receipt \- signed, verifiable records of coding sessions
.SH SYNOPSIS
git receipt COMMAND [OPTIONS] [ARGUMENTS]
.SH DESCRIPTION
%s
.SH COMMANDS
%s
.SH EXIT STATUS
0 if it holds, 1 if it does not, 2 if it could not be checked or the usage is wrong.
.SH FILES
.TP
.B .git\-receipt.toml
The policy.
.TP
.B ~/.config/git\-receipt
Your keys.
"""
# click's own scripts complete only a program named git-receipt, which is not what people type.
_BASH = """\
# Git's own completion calls this for `git receipt`.
_git_receipt() {
	local word=${COMP_WORDS[COMP_CWORD]} choices at=1
	while [ $at -lt "$COMP_CWORD" ] && [ "${COMP_WORDS[at]}" != receipt ]; do at=$((at + 1)); done
	if [ "$COMP_CWORD" -le $((at + 1)) ]; then
		choices="%s"
	else
		case ${COMP_WORDS[at + 1]} in
%s
		esac
	fi
	COMPREPLY=($(compgen -W "$choices" -- "$word"))
	if [ ${#COMPREPLY[@]} = 0 ] && declare -F __git_complete_refs >/dev/null; then __git_complete_refs; fi
}
"""
_ZSH = """\
#compdef git-receipt
#description record coding sessions as signed receipts
if (( CURRENT == 2 )); then
	compadd -- %s
else
	local choices
	case $words[2] in
%s
	esac
	compadd -- ${=choices} || _files
fi
"""


def _commands() -> Iterator[tuple[str, click.Command]]:
    for name in COMMANDS:
        if command := cli.get_command(click.Context(cli), name):
            yield name, command


def _words(command: click.Command) -> str:
    words = [*getattr(command, "commands", ())]
    for parameter in command.params:
        if isinstance(parameter, click.Option) and not parameter.hidden:
            words += [option for option in parameter.opts if option.startswith("--")]
        if isinstance(parameter.type, click.Choice):
            words += map(str, parameter.type.choices)
    return " ".join(words)


def completion(shell: str) -> str:
    """The completion script for bash, zsh or fish."""
    if shell == "fish":
        start = "complete -c git -n '__fish_seen_subcommand_from receipt; and"
        rows = [f"{start} not __fish_seen_subcommand_from {' '.join(COMMANDS)}' -f -a '{' '.join(COMMANDS)}'"]
        for name, command in _commands():
            rows.append(f"{start} __fish_seen_subcommand_from {name}' -a '{_words(command)}'")
        return "\n".join(rows) + "\n"
    cases = "\n".join(f'\t\t{name}) choices="{_words(command)}" ;;' for name, command in _commands())
    return (_BASH if shell == "bash" else _ZSH) % (" ".join(COMMANDS), cases)


def _roff(text: str) -> str:
    return "\n".join(
        "\\&" + line if line else ".sp" for line in text.replace("\\", "\\e").replace("-", "\\-").split("\n")
    )


def _section(name: str, command: click.Command) -> Iterator[str]:
    context = click.Context(command, info_name=name)
    usage = " ".join(piece for piece in command.collect_usage_pieces(context) if piece != "[OPTIONS]")
    yield ".SS " + _roff(f"git receipt {name} {usage}".strip())
    yield _roff(inspect.cleandoc(command.help or ""))
    for parameter in command.params:
        if isinstance(parameter, click.Option) and (record := parameter.get_help_record(context)):
            yield from (".TP", ".B " + _roff(record[0]), _roff(record[1]))
    for inner, subcommand in getattr(command, "commands", {}).items():
        yield from _section(f"{name} {inner}", subcommand)


def page() -> str:
    """The man page, with every command on it."""
    sections = [line for name, command in _commands() for line in _section(name, command)]
    return _PAGE % (_roff(cli.help or ""), "\n".join(sections))
