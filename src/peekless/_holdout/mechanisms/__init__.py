"""Pure steps from public state and a statistic to an outcome, and from an outcome to its claims."""
