"""A save is a simulation's setup and its state. None is written that could not be opened."""

from os import PathLike

from warband import arguments
from warband.ecs.internals import check_view_writes, component_classes, is_mid_tick, require_idle, serialise
from warband.errors import InvariantError, SaveError
from warband.simulation.saves import container
from warband.simulation.saves.container import Chunk
from warband.simulation.saves.conversion import check_values
from warband.simulation.saves.patches import PatchWriter
from warband.simulation.saves.setup import put_setup
from warband.simulation.simulation import Simulation


def build_save_chunk(sim: Simulation, path: str | PathLike[str]) -> tuple[Chunk, PatchWriter]:
    """Build the chunk of a save, after making the checks that loading will."""
    arguments.as_path(path)
    require_idle(sim.world)
    with container.writing(path):
        _validate(sim)
        arrays = serialise(sim.world)
        for key, records in arrays.items():
            check_values(records, key.layout)
        chunk = Chunk()
        put_setup(chunk, sim)
        writer = PatchWriter(chunk, component_classes(sim.world))
        chunk.manifest["state"] = writer.write_state(arrays)
    return chunk, writer


def save(sim: Simulation, path: str | PathLike[str]) -> None:
    container.write(path, build_save_chunk(sim, path)[0], b"SAVE")


def _validate(sim: Simulation) -> None:
    check_view_writes(sim.world)
    try:
        sim.validate()
    except InvariantError as error:
        if not is_mid_tick(sim.world):
            raise
        remedy = "Mend the cause and run that tick again, or restore a snapshot"
        raise SaveError(
            f"The simulation cannot be saved while a fault leaves tick {sim.tick:,} half done. {remedy}"
        ) from error
