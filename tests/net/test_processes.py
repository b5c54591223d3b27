"""`warband serve` and two clients, each a process of its own, over QUIC on loopback."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

pytest.importorskip("aioquic")

SCENARIO = """
agents = 1
features = ["mobility", "melee"]
level.file = "yard.obj"
level.up = "z"
groups = [{ kind = "dummy", team = 0 }]
players = { teams = [0, 1], at = [[0, 0, 0], [11.2, 0, 0]] }

[overrides.kinds.dummy]
blocking = "nobody"
"""
# A dash that creeps for a minute of the game, so that a blow meets it on a busy machine too.
SLOW_DASH = """
[overrides.equipment.mma3.mobility]
dash_speed = 0.01
dash_duration = 60
"""
# A floor, and a wall along y = 0.6 where the two end up.
YARD = (
    "v -90 -90 0\nv 90 -90 0\nv 90 90 0\nv -90 90 0\nf 1 2 3 4\nv 13 .6 0\nv 30 .6 0\nv 30 .6 3\nv 13 .6 3\nf 5 6 7 8\n"
)


class Remote:
    """A client in another process, which plays in real time and does what it is told."""

    def __init__(self, url):
        script = Path(__file__).with_name("remote_player.py")
        self.process = subprocess.Popen([sys.executable, script, url], stdin=-1, stdout=-1, text=True)
        self.id = self("id")["id"]

    def __call__(self, order, **given):
        print(json.dumps({"order": order, **given}), file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline())


@pytest.fixture
def served(tmp_path, request):
    (tmp_path / "yard.obj").write_text(YARD)
    (tmp_path / "duel.toml").write_text(SCENARIO + getattr(request, "param", ""))
    command = [sys.executable, "-m", "warband", "serve", tmp_path / "duel.toml", "--port", "0"]
    server = subprocess.Popen(command, stdout=-1, stderr=-1, text=True)
    remotes = []

    def join(url):
        remotes.append(Remote(url))
        return remotes[-1]

    yield server, join
    for process in [server, *(each.process for each in remotes)]:
        process.kill()
        process.communicate()


def test_a_duel(served):
    server, join = served
    url = server.stdout.readline().strip()
    assert url.startswith("warband://127.0.0.1:"), server.stderr.read()
    one, other = join(url), join(url)
    one("watch", who=other.id, at=[11.2, 0])
    one("settle")

    dash = one("dash")
    assert dash["after_one_tick"] > 0.5
    assert dash["covered"] == pytest.approx(7.1, abs=0.101)  # a busy machine may show it a tick into its skid
    seen = other("watch", who=one.id, at=one("settle")["position"][:2])
    assert seen["position"][0] == pytest.approx(7.19, abs=0.05)  # as the server has it, with the skid after the dash
    assert seen["dash_cues"] == one("settle")["dash_cues"] == [one.id]

    strike = one("strike", who=other.id)
    assert strike["after_two_ticks"] > 0.2
    assert strike["health_then"] == 100
    assert one("await", event="hit", who=other.id, health=66)["hits"] == [other.id]

    other("walk", to=[12, 1.2])
    behind = other("walk", to=[16, 1.2])["position"]
    one("walk", to=[16, -0.1])
    one("watch", who=other.id, at=behind[:2])
    one("strike", who=other.id)
    blocked = one("await", event="whiff", who=other.id, health=66)
    assert (blocked["targets"], blocked["hits"]) == ([other.id] * 2, [other.id])

    server.terminate()
    printed, said = server.communicate()
    assert (server.returncode, printed) == (0, "")
    assert "Player 1 joined." in said


@pytest.mark.parametrize("served", [SLOW_DASH], ids=["slow dash"], indirect=True)
def test_damage_lands_during_a_dash_which_goes_on(served):
    server, join = served
    url = server.stdout.readline().strip()
    assert url.startswith("warband://127.0.0.1:"), server.stderr.read()
    dasher, attacker = join(url), join(url)
    attacker("walk", to=[4, 0])

    dasher("press", action="dash")
    attacker("see_dashing", who=dasher.id, health=100)
    attacker("strike", who=dasher.id)
    assert attacker("await", event="hit", who=dasher.id, health=66)["hits"] == [dasher.id]
    for each in (attacker, dasher):
        assert each("see_dashing", who=dasher.id, health=66)["dash_cues"] == [dasher.id]


def test_bad_options_exit_with_a_message(tmp_path):
    done = subprocess.run([sys.executable, "-m", "warband", "serve", "batle"], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (2, "")
    assert "Did you mean 'battle'?" in done.stderr
