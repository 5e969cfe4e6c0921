"""Gathers all that is wrong with one input into one refusal."""

from collections.abc import Callable, Sequence

from peekless._errors import InputError
from peekless._shared.text import counted, quoted

SHOWN = 3


def examples(texts: Sequence[str], show: Callable[[str], str] = quoted, most: int = SHOWN) -> str:
    """The first few of `texts`, for a message."""
    return ", ".join(map(show, texts[:most])) + (", …" if len(texts) > most else "")


class Faults:
    def __init__(self, subject: str) -> None:
        self.subject = subject
        self._found: list[str] = []

    def __bool__(self) -> bool:
        return bool(self._found)

    def add(self, fault: str) -> None:
        if fault not in self._found:
            self._found.append(fault)

    def repeated(self, count: int, ids: Sequence[str]) -> None:
        self.add(
            f"{counted(count, 'id is', 'ids are')} repeated ({examples(ids)}). Keep one row for each id."
        )

    def refusal(self, *last: str) -> InputError:
        found = [*self._found, *last]
        listed = f" {found[0]}" if len(found) == 1 else "".join(f"\n- {fault}" for fault in found)
        return InputError(f"{self.subject} was refused:{listed}")

    def refuse_if_any(self) -> None:
        if self._found:
            raise self.refusal()
