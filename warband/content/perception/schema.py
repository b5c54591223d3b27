"""The schema of perception: `[perception]` and each kind's `senses`."""

from warband.content.core.schema import KINDS
from warband.content.schema import Model, Part, Settings, setting


class PerceptionSettings(Model):
    """What hides characters from one another. The zones are the level's volumes that have these tags."""

    night: bool = setting(False, "", "The whole level is dark.")
    dark_zone: str = setting("Zone.Dark", "", "Whoever is in one is in the dark.")
    smoke_zone: str = setting("Zone.Smoke", "", "Sight does not pass through one.")
    hazard_zone: str = setting("Zone.Hazard", "", "One can be smelt.")
    look_every: float = setting(0.4, "s", "Between updates. Too low: costly. Too high: slow.", gt=0, le=60)


class SenseSettings(Model):
    """The ranges of a kind's senses."""

    sight: float = setting(30.0, "m", "How far it sees.", ge=0, le=1000)
    sight_in_dark: float = setting(3.0, "m", "How far it sees one who is in the dark, unaided.", ge=0, le=1000)
    half_angle_deg: float = setting(70.0, "degrees", "How far to either side of where it faces.", ge=0, le=180)
    smell: float = setting(12.0, "m", "How far it smells, if it has that sense.", ge=0, le=1000)


PERCEPTION = Settings("perception", PerceptionSettings)
SENSES = Part(KINDS, "senses", SenseSettings)
