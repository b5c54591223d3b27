"""The perception feature: sight, darkness, smoke, night vision, thermal vision and smell."""

from warband.components.awareness import Awareness
from warband.content.loading.files import builtin_file
from warband.content.perception.schema import PERCEPTION, SENSES
from warband.content.perception.table import compile_perception
from warband.simulation.feature import Feature
from warband.simulation.sharing import Sharing
from warband.systems.order import systems_of
from warband.systems.perception import run_sense_queries

PERCEPTION_FEATURE = Feature(
    "perception",
    systems=systems_of("perception"),
    sections=[PERCEPTION, SENSES],
    files=[builtin_file("perception/perception.toml")],
    tables=lambda context: [compile_perception(context.content, context.level.volumes, context.tick_rate)],
    prepare=[run_sense_queries.prepare],
    sharing=Sharing(server_only=systems_of("perception")["input"], hidden=[Awareness]),
)
