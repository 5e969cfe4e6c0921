"""`--candidate`: sends a file to the harness that the host owns, and waits for the answer."""

import uuid
from pathlib import Path

import click

from peekless._cli.options import open_target, runs_of
from peekless._cli.output import say
from peekless._cli.question import Answered, Asked
from peekless._holdout.requests import Request
from peekless._shared.progress import progress

# A server that is being restarted is back within this time, and the run has gone on meanwhile.
_SECONDS_OF_PATIENCE = 30


def sent(asked: Asked, kind: type[Request], candidate: Path) -> Answered:
    options = {"key": uuid.uuid4().hex, **asked.options}
    asking, terms = open_target(asked.target, asked.token, retry_for=_SECONDS_OF_PATIENCE)
    try:
        with progress("Waiting for the host's harness"):
            run = runs_of(asking).run(candidate, question=kind.NAME, **options)
    except KeyboardInterrupt:
        has_key = any(it.name == "key" for it in click.get_current_context().command.params)
        again = f" For its answer, repeat this with --key {options['key']}" if has_key else ""
        say(f"Stopped waiting. The run goes on.{again}", err=True)
        raise
    if run.answer is None:
        return Answered(asked, run.dev, terms, {"run": run.number})
    return Answered(asked, run.answer, terms, {"dev": run.dev, "run": run.number})
