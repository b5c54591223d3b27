import pytest

from warband.spatial import Level


@pytest.fixture
def load(tmp_path):
    def write_and_load(name, contents, **options):
        (tmp_path / name).write_bytes(contents.encode() if isinstance(contents, str) else contents)
        return Level.load(tmp_path / name, **options)

    return write_and_load
