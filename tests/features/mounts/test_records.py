"""The durable record of what a rider owns."""

import json
import os

import pytest

from tests.features.mounts.scenes import press_and_wait, riding_scene, spawn_seated, wait
from warband.errors import RecordError, UsageError


@pytest.fixture
def saved(tmp_path):
    """A game, a rider on a wounded destrier, and the file that it has just saved."""
    sim = riding_scene()
    hero = spawn_seated(sim, "destrier")
    hero.revoke_mount("horse")
    hero.set_sprint("toggle")
    hero.mount.apply_effect("damage", amount=50)
    wait(sim, 1)
    hero.save_mounts(path := tmp_path / "hero.json")
    return sim, hero, path


def test_a_player_comes_back_on_foot_with_the_same_companion_under_other_content(saved):
    _, before, path = saved
    sim = riding_scene({"kinds": {"mule": {"extends": "pony"}, "unset": ["griffin"]}}, seed=2)
    hero = sim.spawn("soldier", at=(0, 0, 0))
    hero.load_mounts(path)
    assert (hero.session.state, len(sim.world)) == ("on_foot", 1)
    assert [hero.owns_mount(kind) for kind in ("horse", "destrier", "mule")] == [False, True, False]
    hero.save_mounts(again := path.with_name("again.json"))
    assert again.read_bytes() == path.read_bytes()
    press_and_wait(sim, hero, "mount")
    assert (hero.mount.identity, hero.mount.attribute("health")) == (before.mount.identity, 150)
    assert hero.mount.temper.injury == pytest.approx(0.25, abs=0.01)
    assert hero.mount.temper.bond > before.mount.temper.bond > 0


def test_loading_is_done_on_foot_and_replaces_the_companion_that_is_out(saved):
    sim, hero, path = saved
    with pytest.raises(UsageError, match="dismount first"):
        hero.load_mounts(path)
    press_and_wait(sim, hero, "dismount")
    hero.load_mounts(path)
    sim.validate()
    assert (hero.companion, len(sim.world)) == (None, 1)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_encoding_and_layout_do_not_matter(saved, encoding):
    sim, _, path = saved
    path.write_text(json.dumps(json.loads(path.read_text()), indent=8, sort_keys=True), encoding, newline="\r\n")
    hero = sim.spawn("soldier", at=(9, 0, 0))
    hero.load_mounts(path)
    assert hero.owns_mount("destrier")


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: data[: len(data) // 2], "not JSON"),
        (lambda data: b"", "not JSON"),
        (lambda data: b"\xff\x00\xfe" + data, "not JSON"),
        (lambda data: b"[" * 100_000, "not JSON"),
        (lambda data: data + b" " * 2**20, "over 1 MiB"),
        (lambda data: data.replace(b"0.75", b"0.95"), "do not match its digest"),
        (lambda data: data.replace(b'"version": 1', b'"version": 2'), "of version 2"),
        (lambda data: b'{"name": "another file"}', "not a record of mounts"),
    ],
)
def test_a_damaged_record_is_refused_and_left_as_it_is(saved, damage, message):
    sim, hero, path = saved
    path.write_bytes(damaged := damage(path.read_bytes()))
    other = sim.spawn("soldier", at=(9, 0, 0))
    before = sim.checksum()
    for use in (other.load_mounts, hero.save_mounts):
        with pytest.raises(RecordError, match=f"hero.json.*{message}"):
            use(path)
    assert (path.read_bytes(), sim.checksum()) == (damaged, before)
    hero.save_mounts(path, overwrite=True)
    other.load_mounts(path)


def test_a_record_that_the_content_cannot_hold_is_refused(saved):
    hero = riding_scene({"kinds": {"unset": ["destrier"]}}).spawn("soldier", at=(0, 0, 0))
    with pytest.raises(RecordError, match="names the mount 'destrier'"):
        hero.load_mounts(saved[2])
    assert hero.owns_mount("horse")


def test_a_write_that_fails_leaves_the_old_file_and_nothing_else(saved, monkeypatch):
    _, hero, path = saved
    before = path.read_bytes()
    hero.grant_mount("griffin")

    def full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(RecordError, match="No space left"):
        hero.save_mounts(path)
    assert (path.read_bytes(), list(path.parent.iterdir())) == (before, [path])


def test_paths_that_cannot_be_used(saved):
    sim, hero, path = saved
    other = sim.spawn("soldier", at=(9, 0, 0))
    for bad in (path.parent, path.parent / "missing" / "hero.json", "nul\0"):
        for use in (hero.save_mounts, other.load_mounts):
            with pytest.raises(RecordError, match="Check the path"):
                use(bad)
