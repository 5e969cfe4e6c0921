"""`peekless mcp`."""

from pathlib import Path

import click

from peekless._cli.options import choose_option, is_url, open_target, runs_of, target_argument, token_option
from peekless._shared.extras import require


@click.command()
@target_argument
@click.option(
    "--folder",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="The agent's own folder, whose files it may send by path. Without it, no path is read.",
)
@token_option
@choose_option
def mcp(target: str, folder: Path | None, token: str | None, choose: tuple[str, ...]) -> None:
    """Give an agent tools to try the dev items and to ask the holdout, over the Model Context Protocol.

    An MCP client starts this command, and talks to it on standard input and output. If the agent can also read
    your files, keep the vault from it: use `peekless serve` as another user, and give this command the URL.
    """
    require("mcp")
    from peekless._integrations.mcp.files import AgentFiles
    from peekless._integrations.mcp.server import AgentServer
    from peekless._integrations.mcp.tools import Tools

    asking, terms = open_target(target, token, choose)
    files = AgentFiles(folder, None if is_url(target) else Path(target))
    AgentServer(Tools(asking, runs_of(asking), terms, files)).run()
