"""The lists of keys that F1 shows. They have this keyboard's labels, and only what works in this simulation."""

from warband.content.abilities.schema import ABILITIES
from warband.viewer.bindings import Bindings
from warband.viewer.keyboard import KeyboardLayout
from warband.viewer.renderer import OVERLAYS
from warband.viewer.scene import ViewerScene

_FEATURE_OF_ACTION = {
    "dash": "mobility",
    "strike": "melee",
    "counter": "melee",
    "mount": "mounts",
    "dismount": "mounts",
    "sprint": "mounts",
}
_SPELLINGS = {".": "full stop", ",": "comma", ";": "semicolon", ":": "colon"} | {f"f{n}": f"F{n}" for n in range(1, 16)}


def watching_rows(scene: ViewerScene, bindings: Bindings, layout: KeyboardLayout) -> list[str]:
    """A key that is bound to an action of the player's is left out."""
    is_playing = scene.live_player is not None
    taken = {each for inputs in bindings.values() for each in inputs} if is_playing else set()
    pick = "middle " if is_playing else ""
    rows = [
        (["up", "down", "left", "right", f"{pick}drag"], "pan"),
        (["=", "-", "wheel"], "zoom in and out"),
        *([(["p"], "pause"), (["."], "step one tick")] if scene.is_local else []),
        ([f"{pick}click"], "explain a character"),
        (["f"], "follow it, or stop following"),
        (["page up", "page down"], "show higher or lower floors"),
        *(([f"f{number}"], name) for number, name in enumerate(OVERLAYS, 2)),
        *([(["k"], "skill tree")] if is_playing and "skills" in scene.sim.features else []),
        (["escape"], "close"),
    ]
    free_rows = (([each for each in inputs if each not in taken], does) for inputs, does in rows)
    return [f"{describe_inputs(inputs, layout)}\t{does}" for inputs, does in free_rows if inputs]


def playing_rows(scene: ViewerScene, bindings: Bindings, layout: KeyboardLayout) -> list[str]:
    """An action of a feature that is off is left out, unless some ability has it as its input."""
    used = {ability.input for ability in scene.sim.content[ABILITIES].values()}
    idle = {action for action, feature in _FEATURE_OF_ACTION.items() if feature not in scene.sim.features} - used
    return [
        f"{describe_inputs(inputs, layout)}\t{action}"
        for action, inputs in bindings.items()
        if inputs and action not in idle
    ]


def describe_inputs(inputs: list[str], layout: KeyboardLayout) -> str:
    return ", ".join(_SPELLINGS.get(label, label) for label in map(layout.label, inputs))
