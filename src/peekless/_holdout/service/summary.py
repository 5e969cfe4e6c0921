"""Gathers what a status is made from."""

from dataclasses import replace

from peekless._holdout.mechanisms.account import OWNER
from peekless._holdout.mechanisms.compare import Compare
from peekless._holdout.mechanisms.scoring import Scoring
from peekless._holdout.planning.advice import advice
from peekless._holdout.record import codecs
from peekless._holdout.record.events import CORRECTION, paying
from peekless._holdout.record.standings import Standings
from peekless._holdout.record.status import Status, summarise
from peekless._holdout.store import entries
from peekless._holdout.store.vault import Vault


def status_of(vault: Vault, scoring: Scoring, standings: Standings, only: str | None) -> Status:
    """The host's status, whose advice is for the most worn account; or `only` one asker's."""
    period, tally, team = vault.period, vault.tally(), only or OWNER
    account = paying(scoring, tally, vault.account(team, "", scoring.new_account()))
    worn = max([account.bits, *(it.bits for it in standings.positions.values())])
    compared = vault.events(kind=Compare.TAG, team=only, after=period.renewed, last=1)
    lines = advice(
        scoring,
        replace(account, bits=worn),
        entries.count_leaders(vault, team, period.renewed),
        codecs.decode_answer(compared[0]) if compared else None,
    )
    return summarise(
        scoring,
        tally if only is None else replace(tally, bits=account.bits),
        standings,
        account,
        edition=period.edition,
        baselines=entries.baseline_versions(vault),
        corrections=vault.count(CORRECTION, after=period.renewed),
        advice=[] if tally.closed else lines,
    )
