"""What a running server holds, and who is calling it."""

from typing import Annotated, Any

from anyio import CapacityLimiter
from fastapi import Depends, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from peekless._competition.access import check_role
from peekless._competition.exports import sample_csv
from peekless._competition.members import Member, authenticate
from peekless._competition.progress import Progress
from peekless._competition.rules import house_rules
from peekless._holdout.holdout import Holdout, service_of
from peekless._server.form_uploads import FormUploads

# Uploads wait on disk for one of these turns, which bounds memory and leaves the other threads to the pages.
SCORED_AT_ONCE = 4


class Served:
    """It reads the vault at once, so that a damaged one stops the start and not the first upload."""

    def __init__(self, holdout: Holdout) -> None:
        self.holdout, self.service = holdout, service_of(holdout)
        self.service.check_metric()
        self.vault = self.service.vault
        self.progress = Progress(self.service)
        self.form_uploads = FormUploads(self.service)
        self.turns = CapacityLimiter(SCORED_AT_ONCE)
        self._sample = -1, b""
        house_rules(self.vault)
        self.service.load()

    @property
    def sample(self) -> bytes:
        """The sample submission, made again when the rows change."""
        if self._sample[0] != (since := self.vault.period.since):
            self._sample = since, sample_csv(self.service)
        return self._sample[1]


async def _site(request: Request) -> Served:
    site: Served = request.app.state.site
    site.vault.database.check_in_place()
    return site


async def _bearer(
    given: Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))],
) -> str | None:
    return given.credentials if given else None


Site = Annotated[Served, Depends(_site)]
# The API never heeds a cookie, so another site's page cannot call it as a signed-in visitor.
Bearer = Annotated[str | None, Depends(_bearer)]


def check_reader(site: Site, token: Bearer) -> None:
    if house_rules(site.vault).private:
        authenticate(site.vault, token)


def _holder(site: Site, token: Bearer) -> Member:
    return authenticate(site.vault, token)


Holder = Annotated[Member, Depends(_holder)]


def allowed_to(action: str) -> Any:
    """The dependency that gives the token's holder, before any body is read."""

    def member(site: Site, holder: Holder) -> Member:
        check_role(site.vault, holder, action)
        return holder

    return Depends(member)
