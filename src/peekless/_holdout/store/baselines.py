from peekless._holdout.store import entries
from peekless._holdout.store.vault import Vault


def baseline_versions(vault: Vault, name: str) -> list[int]:
    return [entry.number for entry in entries.baselines(vault, name)]
