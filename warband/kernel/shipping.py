"""Writing the kernels that a game ships."""

from pathlib import Path

from warband.errors import UsageError
from warband.kernel.cache import cache_folder, write_object
from warband.kernel.linker import find_object, linked_symbols
from warband.kernel.targets import shipped_subfolder


def write_linked_kernels(folder: Path, level: str) -> int:
    """Add all that this process has linked to the folder, and give their count. They must be of that level."""
    subfolder = folder / shipped_subfolder(level)
    symbols = linked_symbols()
    (subfolder if symbols else folder).mkdir(parents=True, exist_ok=True)
    for symbol in symbols:
        compiled = find_object(symbol)
        if compiled is None:
            raise UsageError(f"{cache_folder()} has not kept a kernel. Set WARBAND_CACHE to a writable folder.")
        write_object(subfolder, symbol, compiled)
    return len(symbols)
