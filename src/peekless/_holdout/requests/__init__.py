"""A question as a value. Methods, flags, form fields, the queue and an agent's tools are all made from these."""

from peekless._holdout.requests.base import Parameter, Request
from peekless._holdout.requests.kinds import (
    REQUESTS,
    BaselineRequest,
    BatchRequest,
    CheckRequest,
    CompareRequest,
    DevRequest,
    EstimateRequest,
    GateRequest,
    SubmitRequest,
)
from peekless._holdout.requests.names import UNNAMED, name_after, named_files

__all__ = [
    "REQUESTS",
    "UNNAMED",
    "BaselineRequest",
    "BatchRequest",
    "CheckRequest",
    "CompareRequest",
    "DevRequest",
    "EstimateRequest",
    "GateRequest",
    "Parameter",
    "Request",
    "SubmitRequest",
    "name_after",
    "named_files",
]
