"""The firearms feature: firing, aiming, and bullets that ricochet, penetrate and explode."""

from warband.components.firearms import Fired, Impact, Misfired
from warband.content.firearms.schema import AMMUNITION, FIREARMS, GUN
from warband.content.firearms.table import compile_firearms
from warband.content.items import ITEMS
from warband.content.loading.files import builtin_file
from warband.simulation.feature import Feature, Report
from warband.simulation.features.abilities import equipment_names
from warband.simulation.sharing import Sharing
from warband.systems.order import systems_of

FIREARMS_FEATURE = Feature(
    "firearms",
    systems=systems_of("firearms"),
    sections=[ITEMS, AMMUNITION, GUN, FIREARMS],
    files=[builtin_file("damage_types.toml"), builtin_file("firearms/firearms.toml")],
    tables=lambda context: [compile_firearms(context.content, context.seed)],
    events={
        "shot": Report(Fired, gun=equipment_names, ammunition=lambda content: content[AMMUNITION].names),
        "misfire": Report(Misfired, gun=equipment_names),
        "impact": Impact,
    },
    sharing=Sharing(predicted=[Fired], private=[Misfired]),
)
