"""Links across a restore, which takes a Warband world back and leaves esper as it is.

An id is given once between two restores, but may be given again after one. So a linked entity is known by its id and
its *epoch*: the number of restores before it was first linked.
"""

from typing import TYPE_CHECKING, NamedTuple
from weakref import WeakKeyDictionary

import esper
import numpy as np

from warband.adapters.esper.hooks import newest_entity
from warband.adapters.esper.parking import Parking
from warband.adapters.id_lookup import NO_IDS
from warband.ecs.state.snapshots import Snapshot
from warband.ecs.storage.entities import Ids

if TYPE_CHECKING:
    from warband.adapters.esper.adoption import Claimants
    from warband.adapters.esper.links import Links


class _LinkCapture(NamedTuple):
    """A world's links when a snapshot was taken."""

    ids: Ids
    epoch: int
    earlier_epochs: dict[int, int]
    claims: "dict[int, Claimants]"
    spawned: dict[str, set[int]]  # by esper world
    parking: Parking
    newest: dict[tuple[str, int], int]  # the current esper world's entity, by its name and its count of clears


class LinkHistory:
    """Notes the links at each snapshot of a world, and reconciles them when it is restored."""

    def __init__(self, links: "Links") -> None:
        self._links = links
        self._epoch = 0
        self._earlier_epochs: dict[int, int] = {}  # by id, of those that were linked before the latest restore
        self._captures: WeakKeyDictionary[Snapshot, _LinkCapture] = WeakKeyDictionary()

    def taken(self, snapshot: Snapshot) -> None:
        links = self._links
        spawned = {name: scene.spawned.copy() for name, scene in links.scenes.items()}
        scene = links.scenes.get(esper.current_world)
        newest = {(scene.name, scene.clears): newest_entity()} if scene else {}
        self._captures[snapshot] = _LinkCapture(
            self._linked_ids(),
            self._epoch,
            self._earlier_epochs,
            links.claims.copy(),
            spawned,
            links.parking.copy(),
            newest,
        )

    def restored(self, snapshot: Snapshot) -> None:
        """Of a snapshot from elsewhere only the ids are known, so a link holds if its id is alive."""
        links = self._links
        capture = self._captures.get(snapshot)
        linked = self._linked_ids()
        now = _epochs_of(linked, self._earlier_epochs, self._epoch)
        kept = _epochs_of(self._living(linked), self._earlier_epochs, self._epoch)
        then = {}
        if capture:
            then = _epochs_of(self._living(capture.ids), capture.earlier_epochs, capture.epoch)
            kept = {each: epoch for each, epoch in kept.items() if self._is_same(each, epoch, then, capture)}
        lost = {each: epoch for each, epoch in now.items() if each and each not in kept}
        held = self._relink(lost, then, capture.newest if capture else {}).union(kept)
        if capture:
            links.parking = capture.parking.copy()
            links.claims.update({each: capture.claims[each] for each in held & capture.claims.keys()})
            self._settle_unlinked(then.keys() - held, capture)
        else:
            links.parking.keep(links.world, NO_IDS, ())
        self._earlier_epochs = then | kept
        self._epoch += 1

    def _linked_ids(self) -> Ids:
        scenes = self._links.scenes.values()
        return np.concatenate([np.fromiter(self._links.orphans, np.int64), *(each.linked_ids() for each in scenes)])

    def _living(self, ids: Ids) -> Ids:
        return ids[self._links.world.is_alive(ids)]

    def _is_same(self, warband_id: int, epoch: int, then: dict[int, int], capture: _LinkCapture) -> bool:
        """The host may link an entity at any age, but a claimed one is linked from its first frame."""
        if epoch == capture.earlier_epochs.get(warband_id, capture.epoch):
            return True
        return warband_id not in then and warband_id not in self._links.claims

    def _relink(self, lost: dict[int, int], then: dict[int, int], newest: dict[tuple[str, int], int]) -> set[int]:
        """Cut the links of the lost, and mend those that an earlier restore cut from entities that are now back."""
        links = self._links
        all_mended: set[int] = set()
        for scene in links.scenes.values():
            scene.sever(lost, links.claims, newest.get((scene.name, scene.clears), 0))
            mended = scene.mend(then)
            for binding in scene.bindings:
                binding.restored(set(lost), mended)
            all_mended |= mended
        links.orphans.difference_update(lost)
        for each in lost:
            links.claims.pop(each, None)
        return all_mended

    def _settle_unlinked(self, ids: set[int], capture: _LinkCapture) -> None:
        """These are back without their esper entities. `on_spawn` makes anew those that it made; the others go."""
        for name, scene in self._links.scenes.items():
            spawned = capture.spawned.get(name, set())
            scene.spawned |= {each for each in spawned if scene.entity_of(each)}
            returning = sorted(ids & spawned)
            for reference in scene.spawn_queues:
                if (queue := reference()) is not None:
                    queue.extend(returning)
                    ids.difference_update(returning)
        self._links.orphans |= ids


def _epochs_of(ids: Ids, earlier_epochs: dict[int, int], epoch: int) -> dict[int, int]:
    return {each: earlier_epochs.get(each, epoch) for each in ids.tolist()}
