"""What each token may ask, and which fields of an answer it is shown."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any, TypeVar

from peekless._competition.members import Member
from peekless._competition.rules import HouseRules, house_rules
from peekless._competition.runs.registering import registration, takes_uploads
from peekless._errors import AccessDenied
from peekless._holdout.mechanisms.estimate import Estimate, EstimateAnswer
from peekless._holdout.mechanisms.ladder import Answer, Submit
from peekless._holdout.mechanisms.question import Reply
from peekless._holdout.record.events import Event
from peekless._holdout.record.status import Status
from peekless._holdout.requests import REQUESTS
from peekless._holdout.store.vault import Vault

_Reply = TypeVar("_Reply", bound=Reply)

# The fields of questions and answers that do not come from the dev rows. While those rows are hidden, any other
# field is null: a score on a small slice tells its labels, and one gate can have a rule for every slice.
NOT_FROM_DEV_ROWS = {
    "advice", "against", "asked", "bar", "baseline", "baseline_version", "best_score", "bits", "by", "ceiling",
    "certified", "certify", "compared", "confirmed", "defends", "difference", "failed", "failed_rule", "guess",
    "high", "improved", "leader", "low", "may_fail", "metric", "name", "names", "origin", "passed", "proved",
    "replayed", "rules", "score", "screen", "slice", "version", "within",
}  # fmt: skip
# The fields of a status that every token sees. It has any other only as `shown_status` says.
_OF_THE_HOLDOUT = (
    "metric", "higher_is_better", "rows", "reserve_rows", "dev_rows", "grouped", "step", "spacing", "confidence",
    "assumptions", "other_metrics", "slices", "edition", "events", "closed", "retired", "bits", "next_half_width",
)  # fmt: skip
_OF_THE_LEADER = ("best_score", "low", "high", "ceiling", "leader")


class Forbidden(AccessDenied):
    """The token is good, and its role may not do this."""


@dataclass(frozen=True)
class Offer:
    """What one asker can put to a holdout as it stands.

    Attributes:
        uploads: The questions that it can ask about predictions of its own.
        candidates: Those that it can ask about a candidate, which the host's harness runs.
        sees_dev: Whether there are dev rows that it may see.
    """

    uploads: tuple[str, ...] = ()
    candidates: tuple[str, ...] = ()
    sees_dev: bool = False


def check_role(vault: Vault, member: Member, action: str) -> None:
    """`action` is a request's name, "compete" for a team's own page and choice, or "report"."""
    if refusal := _why_not(house_rules(vault, member), member, action):
        raise Forbidden(refusal)


def offer(vault: Vault, member: Member | None) -> Offer:
    """With no member it is for an agent on the vault's machine, which uploads only where a token could."""
    rules, has_dev = house_rules(vault, member), vault.settings.dev_rows > 0
    allowed = [name for name in REQUESTS if member is None or not _why_not(rules, member, name)]
    charged = tuple(name for name in allowed if name != "dev")
    sees_dev = has_dev and "dev" in allowed
    tries = has_dev and (member is None or sees_dev_rows(vault, member))
    may_upload = takes_uploads(vault) or (member is not None and member.role == "host")
    return Offer(
        charged * may_upload + ("dev",) * sees_dev,
        (charged + ("dev",) * tries) * (registration(vault) is not None),
        sees_dev,
    )


def has_dev_labels(vault: Vault) -> bool:
    """Items have no labels."""
    return vault.settings.dev_rows > 0 and vault.settings.layout.expects != "score"


def sees_dev_rows(vault: Vault, member: Member) -> bool:
    """True too where there is nothing to hide."""
    return not has_dev_labels(vault) or house_rules(vault, member).open_dev


def shown_answer(vault: Vault, member: Member, answer: _Reply) -> _Reply:
    if sees_dev_rows(vault, member):
        return answer
    fields = asdict(answer)
    shows_score = isinstance(answer, Answer | EstimateAnswer) and _is_on_main(fields)
    hidden: dict[str, Any] = {name: None for name, it in _allowed(fields, shows_score).items() if it is None}
    return replace(answer, **hidden)


def shown_status(vault: Vault, member: Member, status: Status) -> Status:
    """`status` is that of the member's account. A CI token shares the host's, whose entries are not its own."""
    rules, allowed = house_rules(vault, member), [*_OF_THE_HOLDOUT]
    if member.role == "team" or rules.team_questions:
        allowed += [*_OF_THE_LEADER, "board", "submissions", "advice"]
    if not (_why_not(rules, member, "gate") and _why_not(rules, member, "compare")):
        allowed += ["baselines", "baseline_versions"]
    empty: dict[str, Any] = {**dict.fromkeys(_OF_THE_LEADER), "board": [], "submissions": 0, "baselines": []}
    return Status(**empty | {name: getattr(status, name) for name in allowed})


def without_dev_rows(event: Event) -> Event:
    shows_score = event.kind in (Submit.TAG, Estimate.TAG) and _is_on_main(event.question)
    question, answer = (_allowed(it, shows_score) for it in (event.question, event.answer))
    return Event(event.number, event.time, event.team, event.kind, question, event.outcome, answer)


def _why_not(rules: HouseRules, member: Member, action: str) -> str | None:
    role = member.role
    if action == "compete":
        no_page = "This token is no team's, so it has no history, page or final choice. For those, use a team's token."
        return None if role == "team" else no_page
    if role == "host":
        return None
    if action in ("baseline", "report"):
        return "Only the host may do this. A host's token comes from `peekless team add VAULT NAME --host`."
    rights = {"submit": role == "team", "gate": role == "ci" or rules.team_gates, "dev": rules.open_dev}
    if rights.get(action, rules.team_questions):
        return None
    if role == "ci":
        return (
            f"A CI token may gate, and may not ask `{action}`. For that, use a host's token (peekless team add "
            "VAULT NAME --host)."
        )
    if action == "gate":
        return (
            "Teams may not gate in this competition. Submit instead, or ask the host for a CI token "
            "(peekless team add --ci)."
        )
    if action == "dev":
        return (
            "This competition hides its dev rows. Each submission's answer still has its dev score. The host can "
            "open them (peekless competition set --open-dev)."
        )
    return (
        f"This competition does not answer `{action}`. Submit instead, or ask the host to allow it "
        "(peekless competition set --team-questions)."
    )


def _is_on_main(fields: Mapping[str, Any]) -> bool:
    return fields.get("metric") is None and fields.get("slice") is None


def _allowed(value: Any, shows_score: bool = False) -> Any:
    """With `shows_score`, an entry's main score on all the dev rows stays."""
    if isinstance(value, dict):
        allowed = NOT_FROM_DEV_ROWS | {"dev_score"} if shows_score else NOT_FROM_DEV_ROWS
        return {name: _allowed(it) if name in allowed else None for name, it in value.items()}
    return list(map(_allowed, value)) if isinstance(value, list) else value
