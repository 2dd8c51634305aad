"""How a commit gets its receipt, in four stages: `find`, `cover`, `attribute` and `write`.

`catch_up` runs the first for a worktree, and `sealer` runs the other three for each commit that it finds.
"""
