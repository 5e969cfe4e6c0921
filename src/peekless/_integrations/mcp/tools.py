"""The tools that `peekless mcp` gives an agent. Their docstrings are what the agent reads."""

import time
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

from anyio import from_thread

from peekless._competition.runs.run import Run, Running
from peekless._errors import AccessDenied, InputError
from peekless._holdout.asking import Asking, ask
from peekless._holdout.holdout import Holdout
from peekless._holdout.requests import REQUESTS, BaselineRequest
from peekless._holdout.service.dev import DevResult, dev_table
from peekless._integrations.mcp import arguments
from peekless._integrations.mcp.files import AgentFiles
from peekless._report.answers import Terms, describe
from peekless._shared.checks import count, number

# An agent may not replace the models that it is measured against.
QUESTIONS = {name: kind for name, kind in REQUESTS.items() if kind is not BaselineRequest}
_MOST_ROWS = 1000
_ROWS = 20
_LONGEST_WAIT = 600

Reply = dict[str, Any]


@dataclass(frozen=True)
class Tools:
    """A tool that is named after a question gets that request's options, and its file, in `**given`."""

    asking: Asking
    runs: Running
    terms: Terms
    files: AgentFiles

    def usable(self) -> set[str]:
        """The tools that this asker may use, as the holdout stands."""
        offer = self.runs._offer()
        names = {"status", *offer.uploads} | ({"run_candidate", "run_result"} if offer.candidates else set())
        return names | ({"dev_ids"} if "dev" in offer.uploads else set())

    def status(self) -> Reply:
        """See your standing: the leader and its interval, the metrics, slices and baselines, and the bits spent.

        Cost: free.
        """
        return asdict(self.asking.status())

    def dev_ids(self, offset: int = 0, limit: int = _MOST_ROWS) -> Reply:
        """List the ids of the dev items, `limit` at a time.

        Cost: free.
        """
        ids = self.asking.dev_ids
        return {"count": len(ids), "ids": list(ids[_page(offset, limit)])}

    def dev(self, offset: int = 0, limit: int = _ROWS, **given: Any) -> Reply:
        """Try predictions on the dev items. They may cover those items alone, or all items.

        You get the exact score, and `limit` rows with their right answers and any inputs, the worst rows first.

        Cost: free, however often you ask.
        """
        page = _page(offset, limit)
        return _dev_reply(self._answer("dev", given), page)

    def submit(self, **given: Any) -> Reply:
        """Submit predictions for all items, to learn whether they are your new leader, and the leader's interval.

        After "no better", `best_score` is the old leader's and not this entry's.

        Cost: a few bits for a new leader, as a rule under one bit for "no better", and one entry of any quota.
        """
        return self._reply("submit", given)

    def estimate(self, **given: Any) -> Reply:
        """Get the score of predictions for all items, and its interval. The leader does not change.

        Cost: several bits every time, and one entry of any quota.
        """
        return self._reply("estimate", given)

    def check(self, **given: Any) -> Reply:
        """Confirm that the true score is `within` so much of your `guess`, or have the guess corrected.

        Cost: about a bit if it is confirmed and several if not, and one entry of any quota.
        """
        return self._reply("check", given)

    def compare(self, **given: Any) -> Reply:
        """Get an interval for the true difference between two models: the first one's score less the other's.

        Cost: several bits every time, whatever the answer, and one entry of any quota.
        """
        return self._reply("compare", given)

    def gate(self, **given: Any) -> Reply:
        """Pass or fail predictions by one rule (`at_least`, `at_most`, `beats` or `no_worse_than`) or by `rules`.

        Cost: about one bit, and one entry of any quota.
        """
        return self._reply("gate", given)

    def run_candidate(self, question: str = "submit", wait: float = 30, **given: Any) -> Reply:
        """Send a candidate, such as a prompt, to the host's own harness, which runs it on the items for you.

        `question` is "dev" to try the dev items alone, "submit" to learn whether it is your new leader, "estimate"
        for its score, "check" to confirm a `guess`, "compare" with the model named in `against`, or "gate" to pass
        or fail it by rules. If the run is not over after `wait` seconds, it goes on: pass its `number` to
        `run_result`, and do not send it again.

        Cost: "dev" costs no bits. The others cost bits, even if the candidate makes the harness fail on the scored
        items: least for a gate or a "no better". Each run takes the host's time, and may count against a
        quota.
        """
        if question not in QUESTIONS:
            raise InputError(f"question must be one of {', '.join(QUESTIONS)}.")
        seconds, (candidate, options) = _seconds(wait), arguments.read(self.files, (), given)
        started = self.runs.run(candidate, question=question, wait=0, **options)
        return _run_reply(self._awaited(started, seconds), _page(0, _ROWS))

    def run_result(self, number: int, wait: float = 30, offset: int = 0, limit: int = _ROWS) -> Reply:
        """Get a run that `run_candidate` started, waiting up to `wait` seconds. `limit` dev rows come with it.

        Cost: free.
        """
        page, seconds = _page(offset, limit), _seconds(wait)
        return _run_reply(self._awaited(self.runs.wait_for_run(number, wait=0), seconds), page)

    def _answer(self, question: str, given: Mapping[str, Any]) -> Any:
        # A server holds its tokens to this rule by itself. A vault takes any file from its owner.
        if isinstance(self.asking, Holdout) and question != "dev" and question not in self.usable():
            raise AccessDenied(
                "This holdout has a harness of its own, and takes no results that were made elsewhere. Send your "
                "candidate with run_candidate."
            )
        kind = QUESTIONS[question]
        return ask(self.asking, kind.of(*arguments.read(self.files, kind.parameters(), given)))

    def _reply(self, question: str, given: Mapping[str, Any]) -> Reply:
        answer = self._answer(question, given)
        other = given.get("against") or given.get("against_file") or "against_content"
        asked = {**given, "against": other}
        summary = describe(answer, self.terms, asked, for_team=not isinstance(self.asking, Holdout))
        return {"summary": summary, **asdict(answer)}

    def _awaited(self, run: Run, seconds: float) -> Run:
        """It waits in short spells, so that a call that the agent cancels lets go of its thread."""
        deadline = time.monotonic() + seconds
        while not run.is_over and (left := deadline - time.monotonic()) > 0:
            from_thread.check_cancelled()
            run = self.runs.wait_for_run(run.number, wait=min(left, 1))
        return run


def _page(offset: int, limit: int) -> slice:
    start = count("offset", offset, at_least=0)
    return slice(start, start + count("limit", limit, at_least=0, at_most=_MOST_ROWS))


def _seconds(wait: float) -> float:
    return number("wait", wait, at_least=0, at_most=_LONGEST_WAIT)


def _dev_reply(seen: DevResult, page: slice) -> Reply:
    header, rows = dev_table(seen)
    shown = [dict(zip(header, row, strict=True)) for row in rows[page]]
    return {"score": seen.score, "count": len(rows), "errors": len(seen.errors), "rows": shown}


def _run_reply(run: Run, page: slice) -> Reply:
    answer = None if run.answer is None else asdict(run.answer)
    dev = None if run.dev is None else _dev_reply(run.dev, page)
    return {"number": run.number, "state": run.state, "answer": answer, "dev": dev}
