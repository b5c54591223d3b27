"""The level report: its size, its walkable area, and likely mistakes."""

from dataclasses import dataclass

import numpy as np

from warband.spatial.mesh.cleaning import Mesh
from warband.spatial.sampling import DEFAULT_HEIGHT

_UNITS = ((0.01, "centimetres"), (0.001, "millimetres"))


@dataclass(frozen=True)
class LevelReport:
    triangles: int
    size: tuple[float, float, float]  # metres
    footprint_area: float  # square metres
    walkable_area: float  # square metres, seen from above, on which a soldier can stand; estimated to about 1%
    kill_height: float
    recovery_anchor: tuple[float, float, float] | None  # None if nobody can stand anywhere
    volumes: int
    platforms: int
    problems: tuple[str, ...]  # likely mistakes
    notes: tuple[str, ...]  # what was repaired or left out during loading

    def rows(self) -> list[tuple[str, str]]:
        """Labels and values, for a table."""
        anchor = "none" if self.recovery_anchor is None else ", ".join(f"{x:z.2f}" for x in self.recovery_anchor)
        return [
            ("Triangles", f"{self.triangles:,}"),
            ("Size", " x ".join(f"{length:,.1f}" for length in self.size) + " m"),
            ("Footprint", f"{self.footprint_area:,.0f} m2"),
            ("Walkable area", f"{self.walkable_area:,.0f} m2, without a soldier's radius along each wall"),
            ("Kill height", f"{self.kill_height:,.1f} m"),
            ("Recovery anchor", anchor),
            *(
                (label, f"{count:,}")
                for label, count in (("Volumes", self.volumes), ("Platforms", self.platforms))
                if count
            ),
            *(("Note", note) for note in self.notes),
            *(("Problem", problem) for problem in self.problems),
        ]

    def __str__(self) -> str:
        return "\n".join(f"{label:<17}{text}" for label, text in self.rows())


def repair_notes(mesh: Mesh, inside_out: int) -> tuple[str, ...]:
    counts = (
        (mesh.degenerate, "Degenerate triangles dropped"),
        (mesh.duplicated, "Duplicated triangles dropped"),
        (inside_out, "Triangles that are inside out, and block all the same"),
    )
    return tuple(f"{text}: {count:,}." for count, text in counts if count)


def unit_and_axis_hints(mesh: Mesh, up: str | None, is_flat_map: bool) -> tuple[str, ...]:
    """Hints of a wrong unit or up axis, from a mesh's proportions. `up` is its file's up axis, if it has a file."""
    corners = mesh.corners()
    projected_areas = np.abs(np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]))
    area = projected_areas.sum(axis=0)
    size = np.ptp(mesh.vertices, axis=0)
    hints = []
    # Levels are wide and low. Either mistake about the axis leaves the true vertical along Y.
    if not is_flat_map and size[1] < 0.6 * min(size[0], size[2]) and area[1] > area[2]:
        remedy = "Z must be up." if up is None else f"Try up={'z' if up == 'y' else 'y'!r}."
        hints.append(
            f"The level is {size[2]:,.0f} m tall and only {size[1]:,.0f} m deep: it may be on its side. {remedy}"
        )
    width = float(size.max())
    if width < 2 * DEFAULT_HEIGHT:
        hints.append(f"The level is only {width:.3g} m across. If its unit is not the metre, give a larger scale.")
    elif not is_flat_map and width >= 1000 and size.min() >= 100 and np.median(projected_areas.max(axis=1)) >= 1000:
        scale, unit = _UNITS[int(width >= 50_000)]
        hints.append(
            f"The level is {width / 1000:,.1f} km across, in huge triangles. If it is in {unit}, give scale={scale}."
        )
    return tuple(hints)
