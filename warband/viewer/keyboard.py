"""Keys by position, so that WASD is in the same place on every keyboard.

A *position* is the key code that a US keyboard has at a scancode. A *label* names what this keyboard has there.
"""

import string

import pygame

_US_CHARACTERS = string.ascii_lowercase + "1234567890\r\x1b\b\t -=[]\\\\;'`,./"  # in the order of their scancodes
_US_KEYS = dict(enumerate(map(ord, _US_CHARACTERS), pygame.KSCAN_A)) | {pygame.KSCAN_DELETE: pygame.K_DELETE}
_SCANCODE_FLAG = 1 << 30  # SDL's code for a key that types nothing is its scancode, with this bit
_SCANCODE_COUNT = 512
_LEGIBLE_KEYS = range(ord("!"), 0x500)  # Latin, Greek and Cyrillic, which the font has


def key_name(key: int) -> str:
    """A key's name: pygame's, or else SDL's, which also covers the keys that an English keyboard lacks."""
    return pygame.key.name(key) or pygame.key.name(key, use_compat=False).lower()


def position_of(event: pygame.event.Event) -> int:
    """The position of a key event. One that a program posts may have no scancode, and its `key` is then taken."""
    scancode = getattr(event, "scancode", 0)
    return _position_at(scancode) if scancode else int(event.key)


def key_inputs(event: pygame.event.Event) -> set[str]:
    """The names in bindings that a key event stands for.

    They are its position's; and its own if it is of another alphabet, which may not have been on when keys were bound.
    """
    key = getattr(event, "key", 0)
    return {key_name(position_of(event)), *([key_name(key)] if 128 <= key < _SCANCODE_FLAG else [])}


class KeyboardLayout:
    """The labels of the keyboard as it is now. pygame's display must be initialised."""

    def __init__(self) -> None:
        # pygame tells the layout only by this sequence, which takes a key code and gives the item at its scancode.
        scancode_of = pygame.key.ScancodeWrapper(range(_SCANCODE_COUNT))  # type: ignore[arg-type]
        scancodes = {key: int(scancode_of[key]) for key in _LEGIBLE_KEYS}
        self._positions = {key_name(key): key_name(_position_at(code)) for key, code in scancodes.items() if code}
        self._labels = {position: label for label, position in self._positions.items()}

    def label(self, name: str) -> str:
        """The label at a position. Any other name, such as a button's, is its own label."""
        return self._labels.get(name, name)

    def position(self, label: str) -> str:
        """The name of the position that has a label. If none has, it is where a US keyboard has that."""
        return self._positions.get(label, label)


def _position_at(scancode: int) -> int:
    return _US_KEYS.get(scancode, scancode | _SCANCODE_FLAG)
