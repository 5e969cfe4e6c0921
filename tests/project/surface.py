"""What users can call: the public Python names and the commands."""

import inspect

import click

from peekless._cli.main import peekless as root

FROM_SCIKIT_LEARN = {"set_fit_request"}


def ours(kind):
    return inspect.isclass(kind) and kind.__module__.startswith("peekless")


def commands(command=root, path="peekless"):
    """Each command's full name, and the command."""
    yield path, command
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            yield from commands(command.get_command(context, name), f"{path} {name}")
