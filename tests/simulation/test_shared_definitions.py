"""Simulations share what is built from the same level and content, and nothing else."""

import warband as wb


def test_content_is_shared_until_a_file_changes(flat_level, tmp_path):
    def simulation():
        return wb.Simulation(flat_level, content=[file, override], features=[])

    file = tmp_path / "kinds.toml"
    file.write_text("[kinds.soldier]\nradius = 0.3\n")
    override = {"kinds": {"soldier": {"height": 1.5}}}
    first = simulation()
    assert simulation().content is first.content
    file.write_text("[kinds.soldier]\nradius = 0.4\n")
    second = simulation()
    override["kinds"]["soldier"]["height"] = 1.6
    soldiers = [sim.content.sections()["kinds"]["soldier"] for sim in (first, second, simulation())]
    assert [(each.radius, each.height) for each in soldiers] == [(0.3, 1.5), (0.4, 1.5), (0.4, 1.6)]


def test_an_obstacle_stays_in_its_own_simulation(flat_level):
    walled, bare = (wb.Simulation(flat_level, features=[]) for _ in range(2))
    walled.add_obstacle((2, -5, 0), (3, 5, 3))
    runners = [sim.spawn("soldier", at=(0, 0, 0)) for sim in (walled, bare)]
    for sim, runner in zip((walled, bare), runners, strict=True):
        runner.steer(forward=1)
        sim.step(120)
    assert runners[0].position[0] < 2 < 3 < runners[1].position[0]
