"""Stand-ins for Flux and Argo CD, which send the requests that the real ones send and so need no Go.

The requests were read from the API server's audit log while the apply code of Flux (`ssa` 0.76.1) and of Argo CD 3.5.1
ran against the sandbox. Each `sync` makes a ConfigMap hold the given data, and returns the word that the tool shows.
"""

import copy
import json

import jsonpatch

from webhook.sandbox import Reply

LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"


class GitOpsTool:
    manager = ""

    def __init__(self, cluster, path):
        self.client = cluster.client("gitops", self.manager)
        self.path = path
        self.ignored = []
        """The entries that `ignore-rules` printed for this object."""

    def sync(self, **data):
        return self.deploy({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {}, "data": data})

    def live(self):
        reply = self.client.get(self.path)
        return None if reply.code == 404 else reply.check()

    def marked(self, manifest, **marks):
        manifest = copy.deepcopy(manifest)
        manifest["metadata"] |= {"name": self.path.rpartition("/")[2], **marks}
        return manifest

    def apply(self, manifest, **options):
        return self.client.patch(self.path, manifest, "apply", fieldManager=self.manager, force="true", **options)

    def pointers(self, key):
        return [pointer for entry in self.ignored for pointer in entry.get(key, ())]


class Flux(GitOpsTool):
    """It dry-runs the manifest, takes over kubectl's claims, and applies if either of those showed a difference."""

    manager = "kustomize-controller"

    def deploy(self, manifest):
        labels = {"kustomize.toolkit.fluxcd.io/name": "apps", "kustomize.toolkit.fluxcd.io/namespace": "flux-system"}
        manifest = self.marked(manifest, labels=labels, creationTimestamp=None)
        live = self.live()
        predicted = self.apply(manifest, dryRun="All")
        if is_refused(predicted):
            return "dry-run failed"
        if live is None:
            self.apply(manifest).check()
            return "created"
        if cleanup := self.cleanup(live):
            live = self.client.patch(self.path, cleanup, "json", fieldManager=self.manager).check()
        if not cleanup and compared(live, self.pointers("paths")) == compared(
            predicted.check(), self.pointers("paths")
        ):
            return "unchanged"
        self.apply(manifest).check()
        return "configured"

    def cleanup(self, live):
        patch = []
        if LAST_APPLIED in live["metadata"].get("annotations", {}):
            patch.append({"op": "remove", "path": f"/metadata/annotations/{LAST_APPLIED.replace('/', '~1')}"})
        entries = live["metadata"]["managedFields"]
        taken = [entry for entry in entries if self.takes(entry)]
        own = [entry for entry in entries if (entry["manager"], entry["operation"]) == (self.manager, "Apply")]
        if taken:
            merged = (own + taken)[0] | {"manager": self.manager, "operation": "Apply"}
            merged["fieldsV1"] = union([entry["fieldsV1"] for entry in own + taken])
            others = [entry for entry in entries if entry not in own + taken]
            patch.append({"op": "replace", "path": "/metadata/managedFields", "value": [*others, merged]})
        return patch

    def takes(self, entry):
        prefixes = ("kubectl",) if entry["operation"] == "Apply" else ("kubectl", "before-first-apply", self.manager)
        return entry["manager"].startswith(prefixes) and not entry.get("subresource")


class ArgoCD(GitOpsTool):
    """It compares, syncs if the object differs, and compares again. By default it applies as kubectl does."""

    manager = "argocd-controller"

    def deploy(self, manifest):
        manifest = self.marked(manifest, annotations={"argocd.argoproj.io/tracking-id": "shop:/ConfigMap:app"})
        if (status := self.compare(manifest)) != "OutOfSync":
            return status
        live = self.live()
        if is_refused(self.write(self.respecting(manifest, live) if live else manifest, live)):
            return "sync failed"
        return self.compare(manifest)

    def compare(self, manifest):
        live = self.live()
        if live is None:
            return "OutOfSync"
        return "Synced" if self.respecting(manifest, live)["data"].items() <= live["data"].items() else "OutOfSync"

    def respecting(self, manifest, live):
        """With RespectIgnoreDifferences, each ignored field is sent as the object has it."""
        ignored = {pointer.removeprefix("/data/") for pointer in self.pointers("jsonPointers")}
        kept = {key: value for key, value in manifest["data"].items() if key not in ignored}
        return manifest | {"data": kept | {key: value for key, value in live["data"].items() if key in ignored}}

    def write(self, manifest, live):
        annotations = {LAST_APPLIED: json.dumps(manifest)}
        if live is None:
            manifest = copy.deepcopy(manifest)
            manifest["metadata"]["annotations"] |= annotations
            return self.client.create(self.path.rpartition("/")[0], manifest, fieldManager=self.manager)
        last = json.loads(live["metadata"]["annotations"][LAST_APPLIED])["data"]
        removed = dict.fromkeys(last.keys() - manifest["data"].keys())
        changed = dict(manifest["data"].items() - live["data"].items())
        patch = {"metadata": {"annotations": annotations}, "data": removed | changed}
        return self.client.patch(self.path, patch, "strategic", fieldManager=self.manager)


class ArgoCDServerSide(ArgoCD):
    """With ServerSideApply=true."""

    def write(self, manifest, live):
        return self.apply(manifest)


class ArgoCDServerSideDiff(ArgoCDServerSide):
    """With ServerSideDiff=true too. Its dry run lacks only the differing fields of `managedFieldsManagers`."""

    def compare(self, manifest):
        live = self.live()
        if live is None:
            return "OutOfSync"
        trusted = self.pointers("managedFieldsManagers")
        entries = [entry for entry in live["metadata"]["managedFields"] if entry["manager"] in trusted]
        theirs = union([entry["fieldsV1"] for entry in entries]).get("f:data", {})
        data = {k: v for k, v in manifest["data"].items() if f"f:{k}" not in theirs or v == live["data"][k]}
        predicted = self.apply(manifest | {"data": data}, dryRun="All")
        if is_refused(predicted):
            return "ComparisonError"
        ignored = self.pointers("jsonPointers")
        return "Synced" if compared(live, ignored) == compared(predicted.check(), ignored) else "OutOfSync"


def is_refused(reply: Reply):
    if reply.code != 403:
        reply.check()
    return reply.code == 403


def compared(stored, ignored):
    """Returns what a tool compares of an object."""
    kept = copy.deepcopy(stored)
    kept["metadata"] = {key: kept["metadata"].get(key) for key in ("labels", "annotations")}
    for pointer in map(jsonpatch.JsonPointer, ignored):
        parent, key = pointer.to_last(kept)
        parent.pop(key, None)
    return kept


def union(trees):
    keys = {key for tree in trees for key in tree}
    return {key: union([tree[key] for tree in trees if key in tree]) for key in keys}
