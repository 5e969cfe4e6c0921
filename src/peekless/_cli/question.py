"""Makes a command from a request type, and puts its question about files, a harness command or a candidate."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

import click

from peekless._cli.flags import option_of
from peekless._cli.options import choose_option, is_url, open_target, token_option
from peekless._cli.output import emit, json_option
from peekless._holdout.asking import ask, with_paths
from peekless._holdout.mechanisms.gate import GateAnswer
from peekless._holdout.requests import BatchRequest, DevRequest, Request, SubmitRequest, named_files
from peekless._holdout.requests.rule_files import read_rules
from peekless._report.answers import Terms, describe
from peekless._shared.text import quoted

ORDER = "Give one vault and its options, then --, then the harness command."
SOURCES = "Give a FILE, or --candidate FILE, or else end with -- and a harness command."


class QuestionCommand(click.Command):
    """All that follows `--` is a harness command. No word before it is ever run, since a run is charged."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        cut = args.index("--") if "--" in args else len(args)
        try:
            rest = super().parse_args(ctx, args[:cut])
        except (click.NoSuchOption, click.MissingParameter) as error:
            if self.name == "run" or args[cut:]:
                raise click.UsageError(f"{error.format_message()} {ORDER}", ctx) from None
            raise
        ctx.params["command"] = tuple(args[cut + 1 :])
        return rest


def question_command(
    kind: type[Request],
    *,
    positional: Sequence[str] = (),
    also: Sequence[click.Option] = (),
    takes_files: bool = True,
) -> Callable[[Callable[..., Any]], click.Command]:
    """A command with an option for each of `kind`'s parameters. Its function gets what `Asked.of` takes."""

    def make(function: Callable[..., Any]) -> click.Command:
        files = "" if not takes_files else "FILE... | " if kind is SubmitRequest else "FILE | "
        parameters = [
            click.Argument(["target"], metavar="VAULT_OR_URL"),
            *(click.Argument([name]) for name in positional),
            click.Argument(["files"], nargs=-1, metavar=f"({files}--candidate FILE | -- COMMAND...)"),
            *(option_of(it) for it in kind.parameters() if it.name not in positional),
            *also,
            click.Option(
                ["--candidate"],
                type=click.Path(path_type=Path),
                metavar="FILE",
                help="Send this file, such as a prompt, to the host's harness, and wait for the answer.",
            ),
            click.Option(
                ["--timeout"],
                type=float,
                metavar="SECONDS",
                help="End a COMMAND after this long, and count that as a failure. By default, six hours.",
            ),
        ]
        function = token_option(choose_option(json_option(function)))
        return click.command(cls=QuestionCommand, params=parameters)(function)

    return make


@dataclass(frozen=True)
class Asked:
    """A command line, parsed. `options` are those of the request that were given."""

    target: str
    files: Sequence[str]
    command: Sequence[str]
    candidate: Path | None
    timeout: float | None
    token: str | None
    choose: tuple[str, ...]
    as_json: bool
    options: Mapping[str, Any]

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> "Asked":
        own = {name: given[name] for name in cls.__annotations__ if name != "options"}
        options = {
            name: read_rules(value) if isinstance(value, Path) else value
            for name, value in given.items()
            if name not in own and value is not None and value is not False and (name, value) != ("name", "")
        }
        return cls(**own, options=options)

    def answered(self, kind: type[Request]) -> "Answered":
        self._check_source(kind)
        if self.candidate is not None:
            from peekless._cli.candidates import sent

            return sent(self, kind, self.candidate)
        if not self.command:
            return self._put(self._about_files(kind))
        from peekless._cli.run import harness_of, supervised

        request = kind.of(harness_of(self.command, self.timeout, is_shown=kind is DevRequest), self.options)
        with supervised():
            return self._put(request)

    def _check_source(self, kind: type[Request]) -> None:
        fail = click.get_current_context().fail
        given = {"a file": self.files, "a candidate": self.candidate, "a command": self.command}
        if not (sources := [name for name, it in given.items() if it]):
            fail(f"Missing argument 'FILE'. {SOURCES}")
        if len(sources) > 1:
            fail(f"There is both {sources[0]} and {sources[1]}. {SOURCES}")
        if len(self.files) > 1 and kind is not SubmitRequest:
            is_rules = kind.NAME == "gate" and any(it.lower().endswith(".toml") for it in self.files)
            mend = "Put --rules before the file of rules." if is_rules else SOURCES
            fail(f"Got unexpected extra argument {quoted(self.files[1], 200)}. {mend}")
        if self.candidate and (self.choose or self.timeout is not None):
            fail("For a --candidate, the host sets --choose and --timeout.")

    def _about_files(self, kind: type[Request]) -> Request:
        paths = [Path(file) for file in self.files]
        if len(paths) == 1:
            return kind.of(paths[0], self.options)
        for name in self.options.keys() - {it.name for it in BatchRequest.parameters()}:
            raise click.UsageError(f"--{name} is for one file. Submit the files one at a time, or drop it.")
        return BatchRequest.of(named_files(paths), self.options)

    def _put(self, request: Request) -> "Answered":
        asking, terms = open_target(self.target, self.token, self.choose)
        answer = ask(asking, with_paths(asking, request))
        return Answered(self, answer, terms)


@dataclass(frozen=True)
class Answered:
    """`more` is what `--json` prints beside the answer's own fields."""

    asked: Asked
    answer: Any
    terms: Terms
    more: Mapping[str, Any] = field(default_factory=dict)

    @property
    def as_json(self) -> dict[str, Any]:
        return {**{it.name: getattr(self.answer, it.name) for it in fields(self.answer)}, **self.more}

    def text(self, ceiling: bool = False) -> str:
        asked = self.asked
        return describe(
            self.answer, self.terms, asked.options, for_team=is_url(asked.target), ceiling=ceiling
        )

    def show(self, ceiling: bool = False) -> int:
        """Print the answer, and give the exit status."""
        emit(self.as_json, self.asked.as_json, lambda: self.text(ceiling))
        return 1 if isinstance(self.answer, GateAnswer) and not self.answer.passed else 0
