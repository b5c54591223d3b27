"""Input bindings for keys, mouse buttons and gamepad buttons. A TOML file of `action = ["input", ...]` changes them."""

from collections.abc import Iterable
from os import PathLike

import pygame

from warband.content.loading.files import read_toml
from warband.errors import ContentError, did_you_mean
from warband.viewer.keyboard import KeyboardLayout, key_name

MOVE_ACTIONS = ("north", "south", "east", "west", "rise", "sink")
DEFAULT_BINDINGS = {
    "north": ["w"],
    "south": ["s"],
    "east": ["d"],
    "west": ["a"],
    "rise": ["space", "pad a"],
    "sink": ["c", "pad leftstick"],
    "jump": ["space", "pad a"],
    "dash": ["left shift", "pad leftshoulder"],
    "strike": ["mouse left", "j", "pad x"],
    "counter": ["q", "pad b"],
    "mount": ["m", "pad y"],
    "dismount": ["n", "pad dpad_down"],
    "sprint": ["left ctrl", "pad rightstick"],
    "crouch": ["c", "pad leftstick"],
    "interact": ["e", "pad dpad_up"],
    "fire": ["mouse right", "pad rightshoulder"],
    "aim": ["r", "pad dpad_left"],
}
_SPARE_KEYS = "1234567890zxvbgh"  # for the actions that content adds, in their order
_AI_ONLY_ACTIONS = ("learn", "telek_fast_push_ai")

MOUSE_BUTTONS = {1: "mouse left", 2: "mouse middle", 3: "mouse right", 6: "mouse back", 7: "mouse forward"}
PAD_BUTTONS = {
    getattr(pygame, name): "pad " + name.removeprefix("CONTROLLER_BUTTON_").lower()
    for name in dir(pygame)
    if name.startswith("CONTROLLER_BUTTON_") and not name.endswith(("MAX", "INVALID"))
}

Bindings = dict[str, list[str]]  # for each action, the names of buttons and of key positions


def load_bindings(actions: Iterable[str], layout: KeyboardLayout, path: str | PathLike[str] | None) -> Bindings:
    """The default bindings, overridden by a file, which names keys by their labels."""
    known = [*MOVE_ACTIONS, *actions]
    spare = iter(_SPARE_KEYS)
    bindings: Bindings = {}
    for name in known:
        if name in DEFAULT_BINDINGS:
            bindings[name] = DEFAULT_BINDINGS[name]
        else:
            key = None if name in _AI_ONLY_ACTIONS else next(spare, None)
            bindings[name] = [key] if key else []
    chosen = {}
    for action, inputs in read_toml(path).items() if path else ():
        if (name := action.lower()) not in bindings and name not in DEFAULT_BINDINGS:
            raise ContentError(f"{path}: there is no action {action!r}. {did_you_mean(action, known)}")
        listed = inputs if isinstance(inputs, list) else [inputs]
        chosen[name] = [layout.position(_parse_input(each, f"{path}: {action}")) for each in listed]
    taken = {each for inputs in chosen.values() for each in inputs}
    return {name: chosen.get(name, [each for each in inputs if each not in taken]) for name, inputs in bindings.items()}


def _parse_input(given: object, where: str) -> str:
    name = " ".join(str(given).lower().split())
    buttons = [*MOUSE_BUTTONS.values(), *PAD_BUTTONS.values()]
    try:
        return name if name in buttons else key_name(pygame.key.key_code(name))
    except ValueError:
        keys = {pygame.key.name(getattr(pygame, each)) for each in dir(pygame) if each.startswith("K_")} - {""}
        raise ContentError(
            f"{where} = {given!r} is no key or button. {did_you_mean(name, [*buttons, *keys])}"
        ) from None
