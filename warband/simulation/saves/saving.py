"""A save is a simulation's setup and its state. None is written that could not be opened."""

from os import PathLike

from warband.ecs.images import image_of
from warband.errors import InvariantError, SaveError
from warband.simulation import arguments
from warband.simulation.saves import container
from warband.simulation.saves.container import Parcel
from warband.simulation.saves.fields import check_values
from warband.simulation.saves.patches import PatchWriter
from warband.simulation.saves.setup import put_setup
from warband.simulation.simulation import Simulation


def begin(sim: Simulation, path: str | PathLike[str]) -> tuple[Parcel, PatchWriter]:
    """It makes the checks that loading will."""
    arguments.path(path)
    sim.world._idle()
    with container.writing(path):
        _validate(sim)
        image = image_of(sim.world._state)
        for key, records in image.items():
            check_values(records, key.layout)
        parcel = Parcel()
        put_setup(parcel, sim)
        writer = PatchWriter(parcel, sim.world._storage.numbers)
        parcel.manifest["state"] = writer.whole(image)
    return parcel, writer


def save(sim: Simulation, path: str | PathLike[str]) -> None:
    container.write(path, begin(sim, path)[0], b"SAVE")


def _validate(sim: Simulation) -> None:
    sim.world._views.check()
    try:
        sim.validate()
    except InvariantError as error:
        if not sim._is_within_a_tick:
            raise
        remedy = "Mend the cause and run that tick again, or restore a snapshot"
        raise SaveError(
            f"The simulation cannot be saved while a fault leaves tick {sim.tick:,} half done. {remedy}"
        ) from error
