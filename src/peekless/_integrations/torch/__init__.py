"""Private training in torch, in which peekless owns every step. docs/proofs/tuning.md has the proofs."""
