from git_receipt.cli.entry import main

main()
