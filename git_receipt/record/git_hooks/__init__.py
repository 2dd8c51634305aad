"""The three ways for git to reach git-receipt: its config, blocks in .git/hooks, or a folder of forwarders."""
