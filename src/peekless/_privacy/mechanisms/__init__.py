"""One differentially private mechanism to a file."""
