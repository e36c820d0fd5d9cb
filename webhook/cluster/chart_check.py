"""Makes `helm upgrade` fail before it changes anything, if the chart's new policies have a mistake.

A hook of the chart first creates a copy of the policies' ConfigMap, and the running pods refuse that copy. They judge
only a chart of their own version, since a later one may have fields that they do not know.
"""

import msgspec

from webhook import __version__
from webhook.admission.decision import Decision
from webhook.admission.review import Request
from webhook.cluster.chart_policies import chart_of, mistakes_in
from webhook.cluster.probe import OWN_PREFIX, own_webhook
from webhook.kube.client import Object
from webhook.routing.webhooks import with_path

_LABEL = "fieldkeeper.dev/check-with"


def check_webhook(client_config: Object, namespace: str) -> Object:
    """It fails open, so that an upgrade can mend an install whose pods are down."""
    name = f"{OWN_PREFIX}chart.fieldkeeper.dev"
    webhook = own_webhook(name, with_path(client_config, "/check"), namespace, {_LABEL: __version__})
    return webhook | {"failurePolicy": "Ignore", "timeoutSeconds": 10}


def check_chart(request: Request) -> Decision:
    config_map = {key: msgspec.json.decode(value) for key, value in (request.object or {}).items()}
    if mistakes := mistakes_in(chart_of(config_map)):
        return Decision(refusal=f"nothing was changed, since the chart's policies have a mistake: {mistakes}")
    return Decision()
