"""Rewords the library's messages for the command line, where `at_least` is `--at-least`."""

import re

import click

_QUOTED_OR_NAME = re.compile(
    r"""
    (?<!\w)'.*?'(?!\w)                          # The user's own text, which is matched only to be passed over.
    | (?<![\w-])[a-z]+(?:_[a-z]+)+\b(?!=\D)     # A Python name, unless it is shown as a keyword beside its flag.
    | ^[a-z]+(?=\ must\ be\ )                   # Plain words, where they can only be names.
    | (?<![\w-])beats\b
    | (?<=needs\ )within
    """,
    re.VERBOSE,
)


def with_flags(message: str, command: click.Command) -> str:
    """`message` with each Python name of one of `command`'s options replaced by its flag."""
    commands = command.commands.values() if isinstance(command, click.Group) else [command]
    flags = {
        option.name: option.opts[0]
        for each in commands
        for option in each.params
        if isinstance(option, click.Option)
    }
    return _QUOTED_OR_NAME.sub(lambda found: flags.get(found.group(), found.group()), message)
