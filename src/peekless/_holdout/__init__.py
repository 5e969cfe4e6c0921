"""The guarded holdout."""
