"""The metrics that exist only in cluster mode."""

from prometheus_client import Counter, Gauge

REACHABLE = Gauge("fieldkeeper_reachable", "1 if the API server reached the webhook in this pod's last probe.")
PROBE_FAILURES = Counter("fieldkeeper_probe_failures", "Probes in which the API server did not reach the webhook.")
PAUSED = Gauge("fieldkeeper_paused", "1 while a webhook configuration is annotated as paused.")
REGISTERED = Gauge("fieldkeeper_registered", "1 if the last check or repair of the webhook configurations succeeded.")
POLICIES_NOT_READY = Gauge("fieldkeeper_policies_not_ready", "Policies with a fault of their own.")
ERRORS = Counter("fieldkeeper_cluster_errors", "Failed attempts of the background tasks.", ["task"])
STALE_TRIES = Counter("fieldkeeper_stale_tries", "Reviews left unreported, as tries on an older cached copy.")
CA_EXPIRY = Gauge("fieldkeeper_ca_expiry_timestamp_seconds", "When the CA of the webhook's certificate expires.")
