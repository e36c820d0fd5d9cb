"""Compares what the history says was taken from one object with what the object holds now."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from math import ceil
from typing import Any, NamedTuple

from webhook.admission.secrecy import shown
from webhook.commands.common.logged_paths import absent_field
from webhook.commands.common.objects import Stored
from webhook.commands.common.traces import shows_a_write_by
from webhook.commands.common.values import shown_path
from webhook.commands.repair.blame import Blame
from webhook.commands.repair.editing import NoPlaceError, value_at, with_value
from webhook.commands.repair.losses import Doubt, Loss, has_values, is_cut, loss_in, new_value, trail_of
from webhook.fields.changes import FieldKind
from webhook.fields.split import Split
from webhook.fields.values import MISSING, same
from webhook.history.events import Event, Party
from webhook.ownership.entries import names
from webhook.ownership.owners import FREE, Owner
from webhook.ownership.record import field_id
from webhook.policy.model import Policy, Rule
from webhook.survey.fields import Owned, recorded, survey


class Mend(NamedTuple):
    """One field to put back."""

    path: str
    field: Owned
    value: Any
    """It is MISSING if the field is to be removed."""
    owners: tuple[Owner, ...]
    offence: Event
    split: Split | None
    """How the value that holds the field is split, if it is."""


class Left(NamedTuple):
    """One field that may have been taken, and that stays as it is."""

    path: str
    field: Owned
    doubt: Doubt
    offence: Event


@dataclass
class Mending:
    """What is to be done to one version of one object."""

    stored: Stored
    mends: list[Mend] = field(default_factory=list)
    left: list[Left] = field(default_factory=list)

    def mended(self) -> dict[str, Any]:
        """Returns the object with every value put back."""
        data = self.stored.data
        for mend in self.mends:
            data = _with_mend(data, mend)
        return data


def mending_of(
    stored: Stored,
    changes: Mapping[str, Sequence[Event]],
    matching: Sequence[Policy],
    asked: Collection[Policy],
    blame: Blame,
) -> Mending:
    """`changes` holds the history of each field by its path. Only fields that a policy in `asked` covers are mended."""
    mending = Mending(stored)
    fields = survey(stored.resource, stored.data, matching, blame.now)
    # The parts of a Secret's value are all shown under the value's own path, and the value itself comes first.
    present = {shown_path(stored.resource, each.path, each.whole): each for each in reversed(fields)}
    for path, events in changes.items():
        owned = present.get(path) or absent_field(stored.data, path, matching, blame.now)
        if owned is None or owned.rules.keys().isdisjoint(asked):
            continue
        trail = trail_of(list(filter(stored.is_subject_of, events)), None if owned.value is MISSING else owned.value)
        loss = loss_in(trail, partial(blame.standing, field=owned)) if trail else None
        if loss is None or not _is_as_left(stored, owned, trail[-1], blame):
            continue
        found = (
            _mend(stored, path, owned, loss, blame, _split_around(owned, fields)) if isinstance(loss, Loss) else loss
        )
        if isinstance(found, Doubt):
            is_secret = found is Doubt.HIDDEN and not shown(stored.resource, owned.path).with_value
            mending.left.append(Left(path, owned, Doubt.SECRET if is_secret else found, trail[-1]))
        elif found:
            mending.mends.append(found)
    _keep_units_whole(mending)
    return mending


def _mend(
    stored: Stored, path: str, owned: Owned, loss: Loss, blame: Blame, split: Split | None
) -> Mend | Doubt | None:
    """Returns None if one offence has undone another, so that the value is right again."""
    value = MISSING if loss.rightful is None else loss.rightful
    if is_same(value, owned.value):
        return None
    owners = blame.rightful_owners(loss.first, owned)
    if owners is None:
        return Doubt.TOO_EARLY
    mend = Mend(path, owned, value, owners, loss.last, split)
    try:
        _with_mend(stored.data, mend)
    except NoPlaceError:
        return Doubt.NO_PLACE
    is_sure = (
        loss.first is not loss.last or blame.is_one_of_several(loss.last) or _is_borne_out(stored, owned, loss.last)
    )
    return mend if is_sure else Doubt.ONE_LINE


def _is_borne_out(stored: Stored, owned: Owned, event: Event) -> bool:
    """Whether the object itself shows the change. The record may still note a removal whose grace has ended."""
    if event.removes:
        return stored.ownerships.get(field_id(owned.path), FREE).foreign
    return shows_a_write_by(owned, event.writer)


def _is_as_left(stored: Stored, owned: Owned, last: Event, blame: Blame) -> bool:
    """Whether the field is still as that write left it. Its owner may have chosen the very same value since."""
    if last.removes != (owned.value is MISSING):
        return False
    if last.removes:
        if value_at(stored.data, owned.path) is not MISSING:  # it is back, in a shape that is no one field
            return False
        held = recorded(stored.data).get(field_id(owned.path))
        return held is None or (held.foreign and 0 < held.removed_at <= ceil(last.time))
    if has_values(last) and not is_cut(new_value(last)) and not same(new_value(last), owned.value):
        return False
    # The claim on a split value says nothing of one part. Otherwise the write took every claim, so any other is newer.
    others = set(names(owned.claimants)) - {last.writer.manager}
    if owned.whole is not None or not last.writer.manager:
        return True
    return all(blame.is_wrong(Party(manager=name), last, owned) for name in others)


def _keep_units_whole(mending: Mending) -> None:
    """Fields that a rule keeps together go back all at once, or not at all."""
    broken = {rule for left in mending.left for rule in _units(left.field)}
    held_back = [mend for mend in mending.mends if not broken.isdisjoint(_units(mend.field))]
    mending.mends = [mend for mend in mending.mends if broken.isdisjoint(_units(mend.field))]
    mending.left += [Left(mend.path, mend.field, Doubt.TOGETHER, mend.offence) for mend in held_back]


def _units(owned: Owned) -> list[Rule]:
    return [rule for rule in owned.rules.values() if rule.together]


def _split_around(owned: Owned, fields: Sequence[Owned]) -> Split | None:
    around = (each for each in fields if each.kind is FieldKind.SPLIT and each.path == owned.path[: len(each.path)])
    return next((rule.split for each in around for rule in each.rules.values() if rule.split), None)


def _with_mend(data: dict[str, Any], mend: Mend) -> dict[str, Any]:
    mended: dict[str, Any] = with_value(data, mend.field.path, mend.value, mend.split)
    return mended


def is_same(a: Any, b: Any) -> bool:
    """Compares two values, either of which may be MISSING."""
    return a is b if MISSING in (a, b) else same(a, b)
