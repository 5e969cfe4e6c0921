from peekless._holdout.store.runs import NotStarted

__all__ = ["NotStarted"]
