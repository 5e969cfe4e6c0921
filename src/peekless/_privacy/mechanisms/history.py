"""What an adaptive search keeps in a ledger, so that it can be resumed: each question and its answer."""

import secrets
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from peekless._errors import InputError
from peekless._privacy.execution.runs import Fault
from peekless._privacy.ledger import PrivacyLedger
from peekless._privacy.tuning.journal import Journal
from peekless._privacy.tuning.runner import Runner
from peekless._privacy.tuning.stored import enrol, finish, load, pickled, sole_use, unpickled
from peekless._shared.text import quoted

# A winner's pick, output and score, then True if that is withheld; or a mistake that closed the mechanism; or nothing.
Answer = tuple[Any, ...] | Fault | None


@dataclass(repr=False)
class History:
    """A cursor over the stored submissions. Those that were answered are replayed, and not run again."""

    ledger: PrivacyLedger
    name: str
    charge: int
    position: int = 0

    @classmethod
    def enrolled(
        cls, ledger: PrivacyLedger, name: str, settings: dict[str, Any], pay: Callable[[], int]
    ) -> "History":
        fresh = Journal(0, secrets.token_bytes(32), b"", None)
        return cls(ledger, name, enrol(ledger, name, settings, fresh, pay))

    def key(self) -> bytes:
        """The mechanism's own secret. It is empty once the mechanism has closed."""
        with self.ledger._database.reading() as connection:
            (key,) = connection.execute(
                "SELECT sample_key FROM searches WHERE charge = ?", (self.charge,)
            ).fetchone()
        return key or b""

    def next_question(self) -> bytes | None:
        """What was asked at this position before, if anything."""
        return self._row()[0]

    def answer(self, question: bytes, runner: Runner, decide: Callable[[Journal], Answer]) -> Answer:
        with sole_use(self.ledger, self.charge):
            asked, stored = self._row()
            if asked is None:
                self._begin(question, runner.new_journal())
            elif asked != question:
                raise InputError(
                    f"In the ledger's search {quoted(self.name)}, submission {self.position + 1:,} had other "
                    "candidates. To resume, make the mechanism again and repeat the same calls in order."
                )
            answer: Answer = self._finish(runner, decide) if stored is None else unpickled(stored)
        self.position += 1
        return answer

    def close(self) -> None:
        finish(self.ledger, self.charge)

    def _row(self) -> tuple[bytes | None, bytes | None]:
        with self.ledger._database.reading() as connection:
            row = connection.execute(
                "SELECT asked, winner FROM answers WHERE charge = ? AND position = ?",
                (self.charge, self.position),
            ).fetchone()
        return row or (None, None)

    def _begin(self, question: bytes, fresh: Journal) -> None:
        with self.ledger._database.writing() as connection:
            connection.execute(
                "INSERT INTO answers (charge, position, asked) VALUES (?, ?, ?)",
                (self.charge, self.position, question),
            )
            connection.execute(
                "UPDATE searches SET runs = ?, started = 0, seed = ?, drawn = ? WHERE charge = ?",
                (fresh.runs, fresh.seed, pickled(fresh.drawn), self.charge),
            )

    def _finish(self, runner: Runner, decide: Callable[[Journal], Answer]) -> Answer:
        journal = load(self.ledger, self.charge, None)
        runner.complete(journal)
        answer = decide(journal)
        with self.ledger._database.writing() as connection:
            connection.execute(
                "UPDATE answers SET winner = ? WHERE charge = ? AND position = ?",
                (pickled(answer), self.charge, self.position),
            )
            connection.execute("DELETE FROM leaders WHERE charge = ?", (self.charge,))
            connection.execute(
                "UPDATE searches SET runs = NULL, started = NULL, seed = NULL, drawn = NULL WHERE charge = ?",
                (self.charge,),
            )
        return answer
