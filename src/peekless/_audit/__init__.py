"""Known ways to overfit a test set, simulated on made-up labels with and without the guard."""
