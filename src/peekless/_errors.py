"""Every error that peekless raises on purpose. A message names the cause and the mend, never a secret."""


class PeeklessError(Exception):
    """The base of every peekless error."""


class InputError(PeeklessError, ValueError):
    """A setting, a file or a submission was refused. Nothing was spent."""


class StorageError(PeeklessError):
    """A vault or a ledger is missing, damaged, busy, already there, or from a newer release."""


class ClosedError(PeeklessError):
    """The holdout, competition or mechanism takes no more questions, or none yet."""


class BudgetExhausted(PeeklessError):
    """A budget or a quota would be overspent, so nothing was released.

    `asked` and `left` hold the amounts, where the budget has a number.
    """

    def __init__(self, message: str, asked: float | None = None, left: float | None = None) -> None:
        super().__init__(message)
        self.asked = asked
        self.left = left


class AccessDenied(PeeklessError):
    """A token is missing, unknown or revoked, or its role may not do this."""


class ServerUnreachable(PeeklessError):
    """The server gave no answer. Retrying with the same request key is safe."""


class MissingExtra(PeeklessError, ImportError):
    """An optional dependency is not installed."""


class PeeklessWarning(UserWarning):
    """The call worked, and its result may not be what was wanted."""
