"""Gives a retry the answer that is stored under its request key."""

from dataclasses import replace
from typing import Any

from peekless._errors import InputError
from peekless._holdout.mechanisms.gate import GateAnswer
from peekless._holdout.mechanisms.question import Question
from peekless._holdout.record import codecs
from peekless._holdout.record.events import Event
from peekless._holdout.store import entries
from peekless._holdout.store.vault import Vault
from peekless._shared.text import quoted


def stored_answer(vault: Vault, team: str, key: str | None, question: Question) -> Any | None:
    """The answer for this request key, marked as replayed; or None if the key is new.

    Only the key and the public question are compared. Noticing equal predictions or scores would tell the
    asker something about the data, uncharged.
    """
    for event in [] if key is None else vault.events(team=team, key=key):
        # An older format did not name every entry after its file.
        is_older = event.number <= vault.record(with_events=False).older_events
        if not codecs.is_same_request(question, event, by_name=not is_older):
            raise taken_key(str(key), event)
        answer = replace(codecs.decode_answer(event), replayed=True)
        return _with_versions(vault, event, question, answer) if isinstance(answer, GateAnswer) else answer
    return None


def taken_key(key: str, event: Event) -> InputError:
    return InputError(
        f"The request key {quoted(key)} was used for another question, event {event.number} of the "
        "history. Its kind, rules, guess or name differ, and a name is by default the file's. A key is for "
        "retrying one request: give each new request a new key, or none."
    )


def _with_versions(vault: Vault, event: Event, question: Question, answer: GateAnswer) -> GateAnswer:
    """Say which baselines a stored verdict was about, if any has been replaced since."""
    rules = event.question.get("rules") or [event.question]
    recorded = {rule["baseline"]: rule.get("baseline_version") for rule in rules}
    for name in question.baselines:
        versions = entries.baselines(vault, name)
        version = recorded[name] or sum(it.number < event.number for it in versions)
        answer = replace(answer, baseline_version=answer.baseline_version or version or None)
        if 0 < version < len(versions):
            answer = replace(
                answer,
                proved=f"{answer.proved} This replayed verdict is about version {version} of {quoted(name)}, "
                f"which version {len(versions)} has since replaced.",
            )
    return answer
