"""What each git hook does. `run` returns False for what receipt.enforce would refuse."""
