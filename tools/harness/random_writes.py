"""Seeded writes to ConfigMaps, by owners, by people, and by controllers with the usual bad habits."""

import copy
import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from random import Random
from typing import Any

from webhook.sandbox import Cluster, Reply

Json = dict[str, Any]
Place = tuple[str, str]
"""A map and one of its keys."""
Values = Mapping[Place, str | None]
"""None removes a key in a merge patch."""

CONFIG_MAPS = "/api/v1/namespaces/default/configmaps"
CONTROLLERS = ("portal", "operator", "gitops")
MEDDLE = "meddle"
"""A hostile write may set this annotation to the key of a label, for another webhook to edit that label."""

_MAPS = ("labels", "annotations", "data")
_ODD_NAMES = (
    *CONTROLLERS,
    *("helm", "Helm", "kustomize-controller", "kubectl", "kubectl-client-side-apply", "kubectl-label"),
    *("manager", "velero", "a b", "ancient-changes", "fieldkeeper-kept:portal"),
)
_BOOKKEEPING = [("annotations", key) for key in ("kubernetes.io/change-cause", "kopf.zalando.org/state")]


@dataclass
class Write:
    user: str
    agent: str
    verb: str
    """This is create, put, or a kind of patch."""
    path: str
    body: Json
    query: dict[str, str] = field(default_factory=dict)

    @property
    def invites_meddling(self) -> bool:
        return MEDDLE in (self.body["metadata"].get("annotations") or {})

    def send(self, cluster: Cluster, **more: str) -> Reply:
        client = cluster.client(self.user, self.agent)
        query = self.query | more
        if self.verb == "create":
            return client.create(self.path, self.body, **query)
        if self.verb == "put":
            return client.put(self.path, self.body, **query)
        return client.patch(self.path, self.body, self.verb, **query)


def values_of(stored: Json) -> dict[Place, str]:
    return {(name, key): value for name in _MAPS for key, value in (_above(stored, name).get(name) or {}).items()}


def places_of(user: str) -> list[Place]:
    """Returns the keys that this writer means to own."""
    return [("labels", f"{user}-1"), ("labels", f"{user}-2"), ("annotations", f"{user}-1"), ("data", f"{user}-1")]


class History:
    """The writes to one object. Each is drawn after the one before it has been sent.

    Ordinary writers keep to one manager name each. Hostile ones also borrow names, and edit managedFields.
    """

    def __init__(self, cluster: Cluster, name: str, random: Random, *, is_hostile: bool) -> None:
        self._cluster = cluster
        self._name = name
        self._path = f"{CONFIG_MAPS}/{name}"
        self._random = random
        self._is_hostile = is_hostile
        self._copies: list[Json] = []

    def first_writes(self) -> Iterator[Write]:
        """The portal creates the object, and the other controllers add their keys."""
        created = self._write("portal", "create", self._manifest(self._fresh(places_of("portal"))))
        created.path = CONFIG_MAPS
        yield created
        for user in CONTROLLERS[1:]:
            yield self._write(user, "merge", self._manifest(self._fresh(places_of(user))))

    def next_write(self) -> Write:
        self._copies = [*self._copies[-3:], self._cluster.admin.get(self._path).check()]
        habits: dict[Callable[[str], Write], int] = {
            self._change_its_own: 8,
            self._put_its_own: 2,
            self._apply_its_own: 2,
            self._remove_its_own: 1,
            self._hot_fix: 1,
            self._replay: 3,
            self._stale_put: 2,
            self._overwrite: 3,
            self._force: 2,
            self._wipe: 2,
        }
        if self._is_hostile:
            habits |= {self._edit_claims: 3, self._invite_meddling: 4, self._bookkeeping: 2, self._hot_fix: 3}
        [habit] = self._random.choices(list(habits), list(habits.values()))
        return habit(self._random.choice(CONTROLLERS))

    def _change_its_own(self, user: str) -> Write:
        return self._write(user, "merge", self._manifest(self._fresh(self._some(user))))

    def _put_its_own(self, user: str) -> Write:
        return self._write(user, "put", _with(self._copies[-1], self._fresh(self._some(user))))

    def _apply_its_own(self, user: str) -> Write:
        return self._write(user, "apply", self._manifest(self._fresh(places_of(user))))

    def _remove_its_own(self, user: str) -> Write:
        return self._write(user, "merge", self._manifest({self._random.choice(places_of(user)): None}))

    def _hot_fix(self, user: str) -> Write:
        write = self._write("alice", "merge", self._manifest(self._fresh(self._some(user))))
        write.query["fieldManager"] = self._random.choice(_ODD_NAMES) if self._is_hostile else "kubectl-label"
        return write

    def _replay(self, user: str) -> Write:
        """It patches the labels of an old copy back, with a new one of its own."""
        stale = {place: value for place, value in values_of(self._copies[0]).items() if place[0] == "labels"}
        return self._write(user, "merge", self._manifest(stale | self._fresh(places_of(user)[:1])))

    def _stale_put(self, user: str) -> Write:
        body = _with(self._copies[0], self._fresh(self._some(user)))
        del body["metadata"]["resourceVersion"]
        return self._write(user, "put", body)

    def _overwrite(self, user: str) -> Write:
        return self._write(user, "merge", self._manifest(self._fresh(self._some(self._other_than(user)))))

    def _force(self, user: str) -> Write:
        places = [*places_of(user), *self._some(self._other_than(user))]
        return self._write(user, "apply", self._manifest(self._fresh(places)))

    def _wipe(self, user: str) -> Write:
        """It replaces one of the maps with what it knows of."""
        name = self._random.choice(_MAPS)
        body = copy.deepcopy(self._copies[-1])
        _above(body, name).pop(name, None)
        kept = [] if self._is_hostile and self._random.random() < 0.5 else places_of(user)
        return self._write(user, "put", _with(body, self._fresh([place for place in kept if place[0] == name])))

    def _edit_claims(self, user: str) -> Write:
        body = _with(self._copies[-1], self._fresh(self._some(self._random.choice(CONTROLLERS))))
        entries = body["metadata"].get("managedFields") or [{}]
        entry = entries.pop(self._random.randrange(len(entries)))
        renamed = entry | {"manager": self._random.choice(_ODD_NAMES)}
        choices: list[list[Json]] = [entries, [*entries, renamed], [*entries, entry, renamed], [{}]]
        body["metadata"]["managedFields"] = self._random.choice(choices) or [{}]
        return self._write(user, "put", body)

    def _invite_meddling(self, user: str) -> Write:
        choices: list[Values] = [{}, self._fresh(self._some(user)), dict.fromkeys(self._some(user))]
        own = self._random.choice(choices)
        label = f"{self._random.choice(CONTROLLERS)}-1"
        return self._write(user, "merge", self._manifest({**own, ("annotations", MEDDLE): label}))

    def _bookkeeping(self, user: str) -> Write:
        """Anyone sets a key of the tools' own, or the control plane sets one that a wiper will not know of."""
        if self._random.random() < 0.5:
            return self._write(user, "merge", self._manifest(self._fresh([self._random.choice(_BOOKKEEPING)])))
        body = self._manifest(self._fresh([("labels", "of-the-control-plane")]))
        return Write("hpa", self._random.choice(["kube-controller-manager", "addon"]), "merge", self._path, body)

    def _write(self, user: str, verb: str, body: Json) -> Write:
        name = user
        if self._is_hostile and self._random.random() < 0.3:
            name = self._random.choice(_ODD_NAMES)
        query = {}
        if verb == "apply":
            query = {"fieldManager": name, "force": "true"}
        elif self._random.random() < 0.3:  # most clients leave the name to their User-Agent
            query = {"fieldManager": name}
        return Write(user, name, verb, self._path, body, query)

    def _manifest(self, values: Values) -> Json:
        return _with({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": self._name}}, values)

    def _some(self, user: str) -> list[Place]:
        return self._random.sample(places_of(user), self._random.choice([1, 1, 2]))

    def _fresh(self, places: list[Place]) -> dict[Place, str]:
        return {place: f"v{self._random.randrange(1000)}" for place in places}

    def _other_than(self, user: str) -> str:
        return self._random.choice([each for each in CONTROLLERS if each != user])


def meddled(review: bytes) -> list[Json]:
    """Returns the JSON Patch of a webhook that edits the label which MEDDLE names, and takes the request away."""
    metadata = json.loads(review)["request"]["object"]["metadata"]
    label = metadata.get("annotations", {}).get(MEDDLE)
    if not label:
        return []
    labels = metadata.get("labels", {})
    return [
        {"op": "remove", "path": f"/metadata/annotations/{MEDDLE}"},
        {"op": "add", "path": "/metadata/labels", "value": labels | {label: labels.get(label, "v")[:50] + "m"}},
    ]


def _above(stored: Json, name: str) -> Json:
    above: Json = stored if name == "data" else stored["metadata"]
    return above


def _with(stored: Json, values: Values) -> Json:
    result = copy.deepcopy(stored)
    for (name, key), value in values.items():
        _above(result, name).setdefault(name, {})[key] = value
    return result
