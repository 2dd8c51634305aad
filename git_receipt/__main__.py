from git_receipt.cli.main import main

main()
