"""A form's fields, as a request and as OpenAPI describes them. Both come from the request's own parameters."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from pydantic import Json, TypeAdapter, ValidationError

from peekless._errors import InputError
from peekless._holdout.requests import REQUESTS, BatchRequest, Parameter, Request, SubmitRequest, named_files
from peekless._shared.spelling import named
from peekless._shared.text import quoted
from peekless._tables.formats.files import Upload

_READ_AS: Mapping[type, Any] = {list: Json[list[dict[str, Any]]], object: str}
_DESCRIBED_AS = {str: "string", float: "number", bool: "boolean", list: "string", object: "string"}
_ON_THE_WIRE = {
    list: ' Here it is a JSON list, as in `[{"at_least": 0.8, "slice": "a"}]`.',
    object: " To give predictions, send a file as this part.",
}


@dataclass(frozen=True, repr=False)
class Form:
    """What is yet to be taken of a form. An empty field counts as one that was not sent."""

    fields: dict[str, list[str]]
    files: dict[str, list[Upload]]

    def take(self, name: str, kind: type = str) -> Any:
        """A field that is sent once, or None."""
        values = self.take_all(name, kind)
        if len(values) > 1:
            raise InputError(f"The field {quoted(name)} was sent {len(values)} times. Send it once.")
        return values[0] if values else None

    def take_all(self, name: str, kind: type = str) -> list[Any]:
        try:
            return [_reader(kind).validate_python(text) for text in self.fields.pop(name, ())]
        except ValidationError as error:
            raise refusal_of({**error.errors()[0], "loc": [name]}) from None

    def request(self, kind: type[Request]) -> Request:
        """All that is left. A misspelt field is refused: ignoring `certify` would change the question."""
        files = self.files.pop("file", [])
        if not files:
            raise InputError(
                "No file came with this upload. Choose one, or with curl add -F file=@predictions.csv."
            )
        source: object = files[0]
        if kind is SubmitRequest and files[1:]:
            kind, source = BatchRequest, _batch(files, self.take_all("name"))
        elif files[1:]:
            raise InputError("This question takes one file. Send each in a request of its own.")
        # A switch that is off counts as not sent, whichever question it belongs to.
        types = {it.name: it.type for any_kind in (*REQUESTS.values(), kind) for it in any_kind.parameters()}
        options = {name: self.take(name, types.get(name, str)) for name in list(self.fields)}
        for name, parts in self.files.items():
            if types.get(name) is not object or parts[1:] or name in options:
                raise InputError(
                    f"The field {quoted(name)} cannot hold that file. The page /docs lists the fields."
                )
            options[name] = parts[0]
        return kind.of(source, {name: it for name, it in options.items() if it is not False})


def documented(parameters: Sequence[Parameter], file: str) -> dict[str, Any]:
    """The OpenAPI entry for an upload. It is read here, since FastAPI would read it before the token's check."""
    properties = {"file": {"type": "string", "format": "binary", "description": file}} | {
        it.name: {
            "type": _DESCRIBED_AS[it.type],
            "description": it.explained() + _ON_THE_WIRE.get(it.type, ""),
        }
        for it in parameters
    }
    required = ["file", *(it.name for it in parameters if it.required)]
    schema = {"type": "object", "properties": properties, "required": required}
    return {"requestBody": {"required": True, "content": {"multipart/form-data": {"schema": schema}}}}


def refusal_of(fault: Mapping[str, Any]) -> InputError:
    """One of pydantic's faults, without the value that caused it."""
    place = f"The field {quoted(named(str(fault['loc'][-1])))}" if fault["loc"] else "The request's body"
    return InputError(f"{place} was refused: {fault['msg']}. The page /docs lists each route's fields.")


def _batch(files: list[Upload], names: list[str]) -> dict[str, Upload]:
    if not names:
        return named_files(files)
    if not len(files) == len(names) == len(set(names)):
        raise InputError("Each file of a batch needs a name of its own. Give one `name` for each `file`.")
    return dict(zip(names, files, strict=True))


@cache
def _reader(kind: type) -> TypeAdapter[Any]:
    return TypeAdapter(_READ_AS.get(kind, kind))
