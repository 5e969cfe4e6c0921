"""A tool's arguments, made from the fields of requests. The SDK turns a signature into the tool's schema."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from typing import Annotated, Any

from pydantic import Field

from peekless._errors import InputError
from peekless._holdout.requests import Parameter
from peekless._integrations.mcp.files import AgentFiles

# Absent text is "", since some releases of the SDK parse optional text as JSON.
_TYPES: dict[type, tuple[Any, object]] = {
    str: (str, ""),
    object: (str, ""),
    bool: (bool, False),
    float: (float | None, None),
    list: (list[dict[str, Any]] | None, None),
}
_HELP = {
    object: 'The name of a baseline that `status` lists, or "leader" for your own leader.',
    list: 'In place of one rule, a list of them, as in [{"at_least": 0.8, "slice": "a"}]. All must pass.',
}


def signature(
    tool: Callable[..., Any], parameters: Iterable[Parameter], *, are_shared: bool
) -> inspect.Signature:
    """That of `tool`, with a file and `parameters` in place of its `**given`.

    Those that `are_shared` among several questions are never required, and take no second file.
    """
    own = inspect.signature(tool)
    listed = [it.replace(kind=it.KEYWORD_ONLY) for it in own.parameters.values() if it.kind != it.VAR_KEYWORD]
    made = _for_file("", "the file")
    for it in parameters:
        required = it.required and not are_shared and it.type is not object
        made.append(_argument(it.name, it.type, _HELP.get(it.type) or it.explained(), required))
        if it.type is object and not are_shared:
            made += _for_file(f"{it.name}_", f"the other model's predictions, in place of `{it.name}`")
    return own.replace(parameters=[*made, *listed])


def read(
    files: AgentFiles, parameters: Iterable[Parameter], given: Mapping[str, Any]
) -> tuple[Any, dict[str, Any]]:
    """The file that was sent, and the options that were given."""
    options = {name: it for name, it in given.items() if it is not None and it is not False and it != ""}
    source = files.upload(options.pop("file", ""), options.pop("content", ""))
    for name in (it.name for it in parameters if it.type is object):
        file, content = options.pop(f"{name}_file", ""), options.pop(f"{name}_content", "")
        if (name in options) == bool(file or content):
            raise InputError(f"Give either {name}, a stored model's name, or {name}_file or {name}_content.")
        options[name] = options.get(name) or files.upload(file, content, f"{name}_")
    return source, options


def _for_file(prefix: str, what: str) -> list[inspect.Parameter]:
    return [
        _argument(f"{prefix}file", str, f"The path of {what}.", False),
        _argument(f"{prefix}content", str, f"The text of {what}. Give this or the path.", False),
    ]


def _argument(name: str, kind: type, help: str, required: bool) -> inspect.Parameter:
    annotation, default = _TYPES[kind]
    return inspect.Parameter(
        name,
        inspect.Parameter.KEYWORD_ONLY,
        annotation=Annotated[kind if required else annotation, Field(description=help)],
        default=inspect.Parameter.empty if required else default,
    )
