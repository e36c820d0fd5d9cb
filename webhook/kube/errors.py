"""What can go wrong with a cluster, each as one line with its cause and its fix."""

from typing import Any

from webhook.errors import UserError


class ClusterError(UserError):
    """A request to the API server did not succeed."""


class UnreachableError(ClusterError):
    """No answer came."""


class CredentialError(ClusterError):
    """The credential plugin gave nothing to log in with."""


class ApiError(ClusterError):
    """The API server refused. `status` is the HTTP code, and `reason` the server's own words."""

    def __init__(self, status: int, reason: str) -> None:
        self.status = status
        self.reason = " ".join(reason.split())
        super().__init__(self.reason + _fix(status, self.reason))

    @classmethod
    def from_status(cls, status: dict[str, Any]) -> "ApiError":
        return cls(status.get("code", 500), status.get("message", "the API server gave no reason"))


def _fix(status: int, reason: str) -> str:
    if status == 401:
        return ": the cluster does not accept your credentials; log in again, or choose another --context"
    if status == 403 and " cannot " in reason and "admission webhook" not in reason:
        return "; ask a cluster administrator for that right, or choose another --context"
    return ""


def ends_a_sweep(error: ClusterError) -> bool:
    """One refusal does not stop work on many objects. Lost credentials or a lost cluster do."""
    return isinstance(error, UnreachableError | CredentialError) or (
        isinstance(error, ApiError) and error.status == 401
    )
