"""What all requests share: their fields describe themselves, and are checked by their types."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import MISSING, Field, dataclass, fields
from functools import cache
from typing import Any, ClassVar, Self, get_args

from peekless._errors import InputError
from peekless._holdout.mechanisms.question import Question
from peekless._holdout.mechanisms.scoring import Scoring
from peekless._holdout.requests.names import name_after
from peekless._shared.checks import label, number, switch
from peekless._shared.spelling import named
from peekless._shared.text import quoted

_CHECKS: dict[type, Callable[[str, Any], object]] = {str: label, float: number, bool: switch}


@dataclass(frozen=True)
class Parameter:
    """One field of a request, which is declared as `Annotated[type, help]`.

    `type` is `str`, `float` or `bool`; `list` for rules; or `object` for a model, which is given as predictions or
    by the name of a stored one. `help` has other parameters' names in braces.
    """

    name: str
    type: type
    help: str
    required: bool
    default: Any

    @classmethod
    def of(cls, field: Field[Any]) -> Self:
        declared, help = get_args(field.type)
        choices = get_args(declared) or (declared,)
        kind = next((it for it in (*_CHECKS, object) if it is choices[0]), list)
        required = field.default is MISSING
        return cls(field.name, kind, help, required, None if required else field.default)

    def explained(self, spell: Callable[[str], str] = "`{}`".format) -> str:
        """The help, with other parameters as `spell` writes them."""
        return self.help.format_map(_Spelled(spell))


@dataclass(frozen=True)
class _Spelled:
    spell: Callable[[str], str]

    def __getitem__(self, name: str) -> str:
        return self.spell(name)


@dataclass(frozen=True, repr=False, eq=False)
class Request:
    """One question and the predictions that it is about, checked as far as can be without a holdout.

    `NAME` is its command and its tool. `SOURCE` is the field with the predictions; the others are its options.
    """

    NAME: ClassVar[str]
    SOURCE: ClassVar[str] = "predictions"

    def __post_init__(self) -> None:
        for parameter in self.parameters():
            value = getattr(self, parameter.name)
            if parameter.type in _CHECKS and (value is not None or parameter.required):
                self._settle(parameter.name, _CHECKS[parameter.type](parameter.name, value))
        if getattr(self, "name", "") is None:
            name = name_after(self.source)
            self._settle("name", name and label("name", name))

    @classmethod
    @cache
    def parameters(cls) -> Sequence[Parameter]:
        """Its options, in order."""
        return [it for it in all_parameters(cls) if it.name != cls.SOURCE]

    @classmethod
    def of(cls, source: object, options: Mapping[str, Any]) -> Self:
        """The inverse of `options`. No text among them is taken for a path, so a stranger may send them."""
        given = {name: value for name, value in options.items() if value is not None}
        known = {it.name: it for it in cls.parameters()}
        for name in given.keys() - known.keys():
            raise InputError(f"The question {cls.NAME} does not take {quoted(named(name))}. Leave it out.")
        for name, parameter in known.items():
            if parameter.required and name not in given:
                raise InputError(f"The question {cls.NAME} needs {named(name)}. {parameter.explained(named)}")
            if parameter.type is list and not isinstance(given.get(name, ()), list | tuple):
                raise InputError(f'{named(name)} must be a list, as in [{{"at_least": 0.8}}].')
        return cls(**{cls.SOURCE: source}, **given)

    def options(self) -> dict[str, Any]:
        """The options that are not at their defaults, as JSON. A second model's predictions are in `sources`."""
        values = ((it, getattr(self, it.name)) for it in self.parameters())
        return {
            it.name: value
            for it, value in values
            if (isinstance(value, str) if it.type is object else value != it.default)
        }

    @property
    def source(self) -> Any:
        return getattr(self, self.SOURCE)

    @property
    def sources(self) -> Sequence[Any]:
        """All the predictions that were sent, in the order in which its mechanism takes them."""
        return [self.source]

    def question(self, scoring: Scoring) -> Question:
        """What the mechanism is asked. It is refused if it does not fit this holdout."""
        raise NotImplementedError

    def _settle(self, name: str, value: object) -> None:
        object.__setattr__(self, name, value)


def all_parameters(kind: type[Request]) -> Sequence[Parameter]:
    """A request's options and its source."""
    return [Parameter.of(field) for field in fields(kind)]
