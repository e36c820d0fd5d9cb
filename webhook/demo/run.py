"""The demo from start to end."""

from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path

from webhook.demo import race
from webhook.demo.screen import Screen
from webhook.sandbox import SandboxError, control_plane, policy, serving, tool

POLICY = policy("namespace-labels", "namespaces", action="Strip", rules=[{"labels": ["*"]}])


def run(keep: bool, with_audit_log: Callable[[Path], None] | None = None) -> list[str]:
    """Returns what went wrong."""
    screen = Screen()
    for program in ["etcd", "kube-apiserver", *(["kubectl"] if keep else [])]:
        tool(program)  # a first install draws its own progress, so it comes before ours
    with ExitStack() as stack:
        with screen.waiting("Starting etcd and kube-apiserver"):
            cluster = stack.enter_context(control_plane())
            race.prepare(cluster)
        screen.introduce(cluster.admin.get("/version").check()["gitVersion"])

        with screen.rounds("Unprotected") as mark:
            unprotected = race.race(cluster, mark)

        race.set_label(cluster, "updated-0")  # the same start: the label is the portal's
        with screen.waiting("Starting Fieldkeeper"):
            keeper = stack.enter_context(serving(cluster, POLICY))
        with screen.rounds("Protected, by this policy", POLICY) as mark:
            protected = race.race(cluster, mark)
        audit = keeper.audit(at_least=protected.stripped)

        keeper.process.kill()
        with screen.rounds("Protected, with the webhook killed") as mark:
            outage = race.race(cluster, mark)
        screen.explain_outage(outage)

        screen.compare(unprotected, protected, outage, audit)
        if with_audit_log:
            screen.console.print()
            with_audit_log(keeper.audit_log)
        if keep:
            with suppress(KeyboardInterrupt):
                with screen.waiting("Starting Fieldkeeper again"):
                    keeper.start()
                screen.invite(
                    cluster.kubeconfig("admin", race.OPERATOR, race.PORTAL), tool("kubectl"), keeper.audit_log
                )
                status = cluster.api_server.wait()
                raise SandboxError(f"kube-apiserver exited with status {status}")
    return race.faults(unprotected, protected, outage)
