"""Recent late answers and loops, which the pods report as Events."""

from datetime import datetime

from webhook.commands.status.model import Answer, Health, LiveInstall
from webhook.kube.client import Object
from webhook.kube.resources import EVENTS
from webhook.text import counted, timestamp


def check_events(install: LiveInstall, reason: str, since: float) -> Answer:
    if install.flag("--no-events") is not None:
        return Health.WARNING, "not checked, since Events are switched off; see the metrics and the pods' log"
    events = install.client.objects(EVENTS, fields=f"source=fieldkeeper,reason={reason}")
    recent = [event for event in events if _time(event) >= int(since)]
    if not recent:
        return Health.OK, f"none reported since {timestamp(since)}"
    last, objects = max(recent, key=_time), {_object(event) for event in recent}
    where = f"on {counted(len(objects), 'object')}, last at {last['lastTimestamp']} on {_object(last)}"
    return Health.FAILED, f"{where}: {last.get('message', '')}"


def _time(event: Object) -> float:
    return datetime.fromisoformat(event["lastTimestamp"]).timestamp() if event.get("lastTimestamp") else 0


def _object(event: Object) -> str:
    involved = event["involvedObject"]
    where = f" in {involved['namespace']}" if involved.get("namespace") and involved.get("kind") != "Namespace" else ""
    return f"{involved.get('kind')} {involved.get('name')}{where}"
