"""What the agent hook asks before it takes a turn into another worktree. Exits with 0 if the command only reads."""

import sys

from git_receipt.agents import commands

if __name__ == "__main__":
    sys.exit(not commands.only_reads(sys.stdin.buffer.read().decode(errors="replace")))
