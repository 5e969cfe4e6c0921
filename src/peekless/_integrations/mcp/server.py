"""Serves an agent's tools over the Model Context Protocol. Each call has a thread, and none waits for another."""

import inspect
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from anyio import to_thread
from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import Tool, ToolAnnotations

from peekless import __version__
from peekless._errors import PeeklessError
from peekless._integrations.mcp.arguments import signature
from peekless._integrations.mcp.tools import QUESTIONS, Reply, Tools
from peekless._shared.spelling import spelled_by
from peekless._shared.text import quoted
from peekless._tables.notices import kept_warnings

_INSTRUCTIONS = """\
These tools measure your work on a guarded test set. Any dev items are open: try them as often as you like, for free. \
Its scored items are secret. Every answer about them is counted in bits, and more bits make all later intervals wider. \
A host may also set a quota. So work on the dev items, and submit only what you believe is your best so far. \
A dev score proves nothing, since you can fit to those items. Report the leader's interval, from `low` to `high`.

Predictions are a table, such as CSV with a header: a column `id`, and a column with each item's prediction, or its \
score if the test set takes scores. Send the text as `content`. {paths}"""
_FREE = ("status", "dev_ids", "dev", "run_result")


class AgentServer(MCPServer):
    def __init__(self, tools: Tools) -> None:
        folder = tools.files.folder
        paths = "No paths are read." if folder is None else f"Or give as `file` a path inside {folder}."
        instructions = _INSTRUCTIONS.format(paths=paths)
        super().__init__("peekless", version=__version__, instructions=instructions, log_level="WARNING")
        self._tools, self._signatures = tools, _signatures(tools)
        for name, taken in self._signatures.items():
            hints = ToolAnnotations(read_only_hint=name in _FREE, open_world_hint=False)
            tool = getattr(tools, name)
            self.add_tool(_reporting(tool, taken), name, description=inspect.getdoc(tool), annotations=hints)

    async def list_tools(self) -> list[Tool]:
        """Those that can be used. If the holdout cannot be reached to say, each tool tells why when it is called."""
        usable = set(self._signatures)
        with suppress(PeeklessError):
            usable = await to_thread.run_sync(self._tools.usable)
        return [tool for tool in await super().list_tools() if tool.name in usable]

    async def call_tool(self, name: str, arguments: dict[str, Any], *more: Any, **options: Any) -> Any:
        """The SDK would drop an unknown argument, and so answer another question than the agent meant."""
        for unknown in (
            arguments.keys() - self._signatures[name].parameters if name in self._signatures else ()
        ):
            raise ToolError(f"InputError: {name} does not take {quoted(unknown)}. Leave it out.")
        return await super().call_tool(name, arguments, *more, **options)


def _signatures(tools: Tools) -> Mapping[str, inspect.Signature]:
    # Where questions share an option, the first one's help stands.
    shared = {it.name: it for kind in reversed(QUESTIONS.values()) for it in kind.parameters()}
    del shared["column"]  # What is read from the harness's log is the host's choice.
    return {
        **{name: inspect.signature(getattr(tools, name)) for name in ("status", "dev_ids")},
        **{
            name: signature(getattr(tools, name), kind.parameters(), are_shared=False)
            for name, kind in QUESTIONS.items()
        },
        "run_candidate": signature(tools.run_candidate, shared.values(), are_shared=True),
        "run_result": inspect.signature(tools.run_result),
    }


def _reporting(tool: Callable[..., Reply], taken: inspect.Signature) -> Callable[..., Reply]:
    """Pass on peekless's own errors and warnings, which hold no secret. The SDK hides the text of any other error."""

    def call(**arguments: Any) -> Reply:
        with kept_warnings() as warnings, spelled_by(_as_argument):
            try:
                reply = tool(**arguments)
            except PeeklessError as error:
                raise ToolError(f"{type(error).__name__}: {error}") from None
        return {**reply, "warnings": warnings} if warnings else reply

    call.__dict__["__signature__"], call.__name__ = taken, tool.__name__
    return call


def _as_argument(name: str, value: str | None) -> str:
    return name if value is None else f"{name}: {value.lower() if value in ('True', 'False') else value}"
