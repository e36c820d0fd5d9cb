"""Plays an outage under `failurePolicy: Ignore` on a real API server, and keeps books of what it damaged.

A key belongs to the controller after which it is named, and a person may write any key. The books go by that alone.
"""

from dataclasses import dataclass, field, replace
from random import Random

from tools.harness.random_writes import CONFIG_MAPS, CONTROLLERS, History, places_of, values_of
from webhook.fields.paths import dotted
from webhook.ownership.owners import Ownership
from webhook.ownership.record import field_id
from webhook.survey.fields import recorded

PERSON = "alice"
PLACES = {place: user for user in CONTROLLERS for place in places_of(user)}

_OLDER_OBJECTS = 0.25
_BORROWED_NAMES = 0.15
_WRITES_BEFORE = 6
_WRITES_IN_THE_OUTAGE = 6
_WRITES_AFTER = 3


@dataclass
class Book:
    """What has happened to one field."""

    object: str
    path: tuple[str, ...]
    owner: str
    value: str | None = None
    rightful: str | None = None
    """This is the value that the owner or a person last wrote."""
    is_taken_unseen: bool = False
    """Since that write, another controller has changed the field in the outage."""
    is_taken_seen: bool = False
    """Since that write, a pod has let another controller be the first to change the field."""
    rightful_names: set[str] = field(default_factory=set)
    """These are the manager names under which a pod let the field be written, and the owner's own."""
    writer: str = ""
    name: str = ""
    """The value was last changed by `writer`, under this manager name."""
    recorded: Ownership | None = None
    """This is what the record had of the field when the outage began."""
    is_rolled_back: bool = False
    """A PUT in the outage brought back an older claim on the field, or an older entry of the record for it."""

    @property
    def key(self):
        return self.object, dotted(self.path)

    @property
    def is_damaged(self):
        return self.is_taken_unseen and not self.is_taken_seen and self.value != self.rightful

    @property
    def is_sound(self):
        return self.value == self.rightful

    def note(self, write, value, *, in_outage):
        if value == self.value:
            return
        self.value = value
        self.writer = write.user
        self.name = write.query.get("fieldManager", write.agent)
        if write.user in (self.owner, PERSON):
            self.rightful = value
            self.is_taken_unseen = self.is_taken_seen = False
        elif in_outage:
            self.is_taken_unseen = True
        elif not self.is_taken_unseen:
            self.is_taken_seen = True
        if not in_outage and not self.is_taken_unseen:
            self.rightful_names.add(self.name)


class Subject:
    """One ConfigMap, with a book for each of its keys."""

    def __init__(self, cluster, name, random):
        self.cluster = cluster
        self.random = random
        self.history = History(cluster, name, random, is_hostile=False)
        self.path = f"{CONFIG_MAPS}/{name}"
        self.stored = {}
        self.books = {place: Book(name, _path(place), user, rightful_names={user}) for place, user in PLACES.items()}

    def create(self):
        for write in self.history.first_writes():
            self._send(write, in_outage=False)

    def live(self, writes):
        for _ in range(writes):
            self._send(self.history.next_write(), in_outage=False)

    def suffer(self, writes):
        for book in self.books.values():
            book.recorded = recorded(self.stored).get(field_id(book.path))
        for _ in range(writes):
            write = self.history.next_write()
            if write.user != PERSON and self.random.random() < _BORROWED_NAMES:
                name = self._other_name(write)
                write = replace(write, agent=name, query=write.query | {"fieldManager": name})
            self._send(write, in_outage=True)

    def _other_name(self, write):
        """A controller that overwrites another's key borrows that one's name. Any other has a new name of its own."""
        sent = values_of(write.body).items()
        victims = {PLACES[place] for place, value in sent if value != self.books[place].value} - {write.user}
        return min(victims, default=f"{write.user}-v2")

    def _send(self, write, *, in_outage):
        before = self.stored
        self.stored = write.send(self.cluster).check()
        values = values_of(self.stored)
        for place, book in self.books.items():
            book.note(write, values.get(place), in_outage=in_outage)
            if in_outage and write.verb == "put" and _standing(write.body, book.path) != _standing(before, book.path):
                book.is_rolled_back = True


def play(cluster, prefix, objects, seed, start_a_pod):
    """Returns the books. `start_a_pod` registers the policies, which cover the ConfigMaps named `PREFIX-*`."""
    random = Random(seed)
    subjects = [Subject(cluster, f"{prefix}-{number}", random) for number in range(objects)]
    older = int(objects * _OLDER_OBJECTS)
    for subject in subjects[:older]:
        subject.create()
    keeper = start_a_pod()
    for subject in subjects[older:]:
        subject.create()
    for subject in subjects:
        subject.live(_WRITES_BEFORE)
    keeper.process.kill()
    for subject in subjects:
        subject.suffer(_WRITES_IN_THE_OUTAGE)
    keeper.start()
    for subject in subjects:
        subject.live(random.randint(0, _WRITES_AFTER))
    return [book for subject in subjects for book in subject.books.values()]


def _path(place):
    name, key = place
    return ("f:data", f"f:{key}") if name == "data" else ("f:metadata", f"f:{name}", f"f:{key}")


def _standing(stored, path):
    """Returns the managers that claim the field, and what the record says of it."""
    claimants = set()
    for entry in stored["metadata"].get("managedFields", ()):
        node = entry["fieldsV1"]
        for element in path[:-1]:
            node = node.get(element, {})
        if path[-1] in node:
            claimants.add(entry["manager"])
    return claimants, recorded(stored).get(field_id(path))
