"""Hooks for MkDocs: the site carries copies of the examples, and the commands' own help."""

from pathlib import Path

import click
from mkdocs.structure.files import File

from peekless._cli.main import peekless

EXAMPLES = Path(__file__).parents[1] / "examples"
COMMANDS = "<!-- every command -->"


def on_files(files, config):
    for example in sorted(path for path in EXAMPLES.rglob("*.py") if path.stat().st_size):
        name = f"examples/{example.relative_to(EXAMPLES).as_posix()}"
        page = f"# {name}\n\n````python\n{example.read_text(encoding='utf-8')}````\n"
        files.append(File.generated(config, f"{name}.md", content=page))
    return files


def on_page_markdown(markdown, **_):
    """In the repository the examples lie beside docs/, and in the site inside it."""
    if COMMANDS in markdown:
        markdown = markdown.replace(COMMANDS, "\n".join(sections(peekless, "peekless", None)))
    parts = markdown.split("../examples/")
    return parts[0] + "".join(f"examples/{part.replace('.py)', '.py.md)', 1)}" for part in parts[1:])


def sections(command, name, parent):
    """A heading and the text of `--help` for each command under `command`."""
    context = click.Context(command, parent, name, terminal_width=100)
    if not isinstance(command, click.Group):
        yield f"### {context.command_path}\n\n```text\n{command.get_help(context)}\n```\n"
        return
    for each in command.list_commands(context):
        yield from sections(command.get_command(context, each), each, context)
