"""`python -m git_receipt`, which is the same as `git receipt`."""

from git_receipt.cli.entry import main

main()
