"""`peekless run`, and what the other commands that take a harness share with it."""

import codecs
import re
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import click

from peekless._cli.ask import CEILING, show_baseline
from peekless._cli.flags import option_of
from peekless._cli.output import say
from peekless._cli.question import ORDER, Asked, question_command
from peekless._holdout.harness.command import DEFAULT_TIMEOUT, Harness
from peekless._holdout.requests import REQUESTS, SubmitRequest
from peekless._shared.progress import progress
from peekless._shared.text import printable

timeout_option = click.option(
    "--timeout",
    type=float,
    default=DEFAULT_TIMEOUT,
    show_default=True,
    metavar="SECONDS",
    help="End the harness after this long, and count that as a failure.",
)


class TakesHarness(click.Command):
    """Takes a harness only after `--`. A stray word is never run, since a run is charged and a reveal is final."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        after = args[args.index("--") + 1 :] if "--" in args else []
        try:
            rest = super().parse_args(ctx, args)
        except click.NoSuchOption as error:
            raise click.UsageError(f"{error.format_message()} {ORDER}", ctx) from None
        if not ctx.resilient_parsing and len(ctx.params["command"]) != len(after):
            raise click.UsageError(ORDER, ctx)
        return rest


def _options_of_other_questions() -> list[click.Option]:
    own = {it.name for it in SubmitRequest.parameters()}
    others = {it.name: it for kind in REQUESTS.values() for it in kind.parameters() if it.name not in own}
    return [option_of(it, hidden=True) for it in others.values()]


_ASK = click.Option(
    ["--ask"],
    type=click.Choice(list(REQUESTS)),
    default="submit",
    help="Put another question, with the options of its own command. dev is a free try.",
)


@question_command(SubmitRequest, also=[CEILING, _ASK, *_options_of_other_questions()], takes_files=False)
def run(ask: str, ceiling: bool, **given: Any) -> int:
    """Run an evaluation harness on the scored items, and learn only whether it is the new leader.

    COMMAND runs with no shell. It evaluates the ids in the file {ids}, one on each line, and writes its
    log, or a table of ids and scores, to the file or folder {log}. The two paths replace those
    placeholders, and are also in PEEKLESS_IDS and PEEKLESS_LOG.

    \b
    For lm_eval: --tasks {lm_eval_tasks} --samples {lm_eval_samples} --log_samples --output_path {log}
    For inspect eval: --run-config {inspect_config} --log-dir {log}

    The dev items are run first, and a failure on them is free and explained. On the scored items all
    output stays in the vault, and a harness that fails or hangs is an answer, and is charged.
    """
    asked = Asked.of(given)
    if asked.files or not (asked.command or asked.candidate):
        raise click.UsageError(f"{ORDER} Or give --candidate FILE and no command, to use the host's harness.")
    answered = asked.answered(REQUESTS[ask])
    return show_baseline(answered) if ask == "baseline" else answered.show(ceiling)


def harness_of(command: Sequence[str], timeout: float | None, is_shown: bool) -> Harness:
    seconds = DEFAULT_TIMEOUT if timeout is None else timeout
    return Harness(command, seconds, _shown_output() if is_shown else None)


def _shown_output() -> Callable[[bytes], None]:
    """Passes a harness's output on to standard error as it comes, with colours dropped and other codes spelled out."""
    decode = codecs.getincrementaldecoder("utf-8")("replace").decode

    def show(part: bytes) -> None:
        pieces = re.split(r"([\r\n\t])", click.unstyle(decode(part)))
        text = "".join(piece if piece in "\r\n\t" else printable(piece) for piece in pieces)
        click.echo(text, err=True, nl=False)

    return show


@contextmanager
def supervised() -> Iterator[None]:
    """Show that a harness is running, and make a request to stop unwind the stack, which ends the harness."""
    stops = [number for number in signal.Signals if number.name in ("SIGTERM", "SIGHUP")]
    before = {number: signal.getsignal(number) for number in stops}
    for number in stops:
        if before[number] is signal.SIG_DFL:  # nohup ignores SIGHUP, and that must stand.
            signal.signal(number, lambda number, _: sys.exit(128 + number))
    try:
        with progress("Running the harness"):
            yield
    except KeyboardInterrupt:
        say("Interrupted. If a harness had started on the secret items, that counts as a failure.", err=True)
        raise
    finally:
        for number in stops:
            signal.signal(number, before[number])
