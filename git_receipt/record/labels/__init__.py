"""Labels: who wrote each line of each version of a file that the recorder has met."""
