import random
import threading
from concurrent.futures import ThreadPoolExecutor

from tools.harness.traffic import NAMESPACES, PORTAL_LABEL


def test_the_owner_s_last_value_stands_after_each_of_a_thousand_races(cluster, serve, labels_policy, name):
    # Under Fail, a call that a loaded machine makes late is a failed write, and is not taken for a wrong decision.
    keeper = serve(labels_policy(failurePolicy="Fail"))
    portal, operator, path = cluster.client("portal"), cluster.client("operator"), f"{NAMESPACES}/{name}"
    cached = portal.create(NAMESPACES, {"metadata": {"name": name, "labels": {PORTAL_LABEL: "v0"}}}).check()
    verbs, together = random.Random(6), threading.Barrier(2, timeout=60)

    def write_back(stale, verb):
        metadata = stale["metadata"]
        labels = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": metadata["labels"]}}
        together.wait()
        match verb:
            case "put":
                return operator.put(path, {**stale, "metadata": {**metadata, "resourceVersion": None}})
            case "apply":
                return operator.patch(path, labels, "apply", fieldManager="operator", force="true")
            case "remove":
                return operator.patch(path, {"metadata": {"labels": {PORTAL_LABEL: None}}})
            case _:
                return operator.patch(path, labels, verb)

    failed, lost = [], []
    with ThreadPoolExecutor(1) as pool:
        for number in range(1, 1001):
            verb = verbs.choice(["merge", "strategic", "put", "apply", "remove"])
            rival = pool.submit(write_back, cached, verb)
            together.wait()
            replies = portal.patch(path, {"metadata": {"labels": {PORTAL_LABEL: f"v{number}"}}}), rival.result()
            failed += [(number, verb, reply.message) for reply in replies if not reply.ok]
            cached = portal.get(path).check()
            if cached["metadata"]["labels"].get(PORTAL_LABEL) != f"v{number}":
                lost.append((number, verb))
    assert (failed, lost) == ([], [])
    assert keeper.audit(at_least=100, decision="stripped")
