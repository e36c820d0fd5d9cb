"""What a running server knows. In cluster mode, the watches keep it up to date."""

from collections.abc import Callable
from dataclasses import dataclass, field

from webhook.admission.decision import Decision
from webhook.admission.review import Request
from webhook.cluster.review_paths import ReviewPath
from webhook.policy.catalog import NamespaceLabels, PolicySet
from webhook.reporting.audit import AuditLog
from webhook.reporting.loops import Loop

Observer = Callable[[Request, Decision], None]

CLOSE_CONNECTION = "fieldkeeper.close"
"""A key of the WSGI environment. If the application sets it, the answer closes its connection."""


@dataclass
class Runtime:
    policies: PolicySet
    namespace_labels: NamespaceLabels | None = None
    waiting_for: Callable[[], str] = lambda: ""
    """Says why the server is not ready, or nothing once it is."""
    observers: list[Observer] = field(default_factory=list)
    """These are told of each decision that is logged. They run on the event loop, so they must not wait."""
    loop_observers: list[Callable[[Request, Decision, Loop], None]] = field(default_factory=list)
    late_observers: list[Callable[[ReviewPath, float], None]] = field(default_factory=list)
    """These are told of each review that was not answered in time, and of how many seconds the API server waited."""
    believes: Callable[[str], bool] = lambda _secret: True
    """Says whether a review with this secret in its path comes from the API server."""
    screen: Callable[[Request, Decision, Callable[[], None]], None] = lambda _request, _decision, report: report()
    """Calls its last argument, now or soon, unless it finds that nobody made the write."""
    audit: AuditLog | None = None
    superseded: Callable[[], bool] = lambda: False
    """Whether newer pods have taken over. Each answer then closes its connection, so that calls move to them."""
    on_stop: list[Callable[[], None]] = field(default_factory=list)
    """These are called in the worker after its last review, before the logs are flushed."""
