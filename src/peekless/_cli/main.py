"""The `peekless` command: finds the subcommand, and turns errors into messages and exit statuses."""

import gc
import io
import json
import sys
import warnings
from functools import partial
from importlib import import_module
from typing import NoReturn

import click

from peekless import __version__
from peekless._cli.flags import as_flag
from peekless._cli.output import say
from peekless._errors import BudgetExhausted, PeeklessError, PeeklessWarning, ServerUnreachable
from peekless._shared.spelling import spelled_by

# A command's module is imported only when it is called, which keeps start-up short.
_MODULE_OF = {
    "demo": "demo",
    "plan": "plan",
    "init": "init",
    "submit": "ask",
    "estimate": "ask",
    "check": "ask",
    "compare": "ask",
    "dev": "dev",
    "baseline": "ask",
    "gate": "ask",
    "run": "run",
    "harness": "harness",
    "status": "record",
    "history": "record",
    "verify": "record",
    "report": "report",
    "reveal": "reveal",
    "rows": "rows",
    "renew": "rows",
    "withdraw": "keep",
    "correct": "keep",
    "backup": "keep",
    "team": "team",
    "competition": "competition",
    "serve": "serve",
    "mcp": "mcp",
    "audit": "audit",
    "privacy": "privacy",
    "ledger": "ledger",
}


def _command(name: str) -> click.Command | None:
    if name not in _MODULE_OF:
        return None
    command: click.Command = getattr(import_module(f"peekless._cli.{_MODULE_OF[name]}"), name)
    return command


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULE_OF)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return _command(cmd_name)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in _MODULE_OF and not ctx.resilient_parsing:
            from difflib import get_close_matches

            for near in get_close_matches(args[0], _MODULE_OF, n=1):
                ctx.fail(f"No such command {args[0]!r}. Did you mean {near!r}?")
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """Each command's first sentence in full, where click would cut it to a line."""
        commands = {name: self.get_command(ctx, name) for name in _MODULE_OF}
        with formatter.section("Commands"):
            formatter.write_dl([(name, it.get_short_help_str(200)) for name, it in commands.items() if it])


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__)
def peekless() -> None:
    """Choose the best of many models without wearing out or exposing the data that judges them.

    Exit status: 0 done, 1 gate failed, 2 bad input, usage or token, 3 budget or quota spent,
    4 server unreachable.
    """


def main() -> NoReturn:
    """The process's entry point."""
    # Collecting garbage among imports, and again at exit, would take a third of a small `submit`.
    gc.set_threshold(200_000)
    if isinstance(sys.stdout, io.TextIOWrapper):  # An answer that was charged is shown, in any encoding.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        run(sys.argv[1:])
    finally:
        gc.freeze()


def run(arguments: list[str]) -> NoReturn:
    """Run one command and exit with its status."""
    own = arguments[: arguments.index("--")] if "--" in arguments else arguments
    try:
        with warnings.catch_warnings(), spelled_by(partial(as_flag, _command)):
            warnings.simplefilter("always", PeeklessWarning)
            warnings.showwarning = lambda message, *_, **__: say(f"Warning: {message}", err=True)
            status = peekless.main(arguments, prog_name="peekless", standalone_mode=False)
    except click.Abort:
        sys.exit(130)
    except click.UsageError as error:
        if isinstance(error, click.exceptions.NoArgsIsHelpError):
            say(error.format_message(), err=True)
            sys.exit(2)
        path = error.ctx.command_path if error.ctx else "peekless"
        _fail("UsageError", f"{error.format_message()}\nSee '{path} --help'.", 2, "--json" in own)
    except PeeklessError as error:
        status = 3 if isinstance(error, BudgetExhausted) else 4 if isinstance(error, ServerUnreachable) else 2
        _fail(type(error).__name__, str(error), status, "--json" in own)
    sys.exit(status or 0)


def _fail(kind: str, message: str, status: int, as_json: bool) -> NoReturn:
    if as_json:
        say(json.dumps({"error": kind, "message": message}))
    say(f"Error: {message}", err=True)
    sys.exit(status)
