import pytest

from warband.cli.sweep import processors

V1 = "4:memory:/other\n3:cpuset:/other\n2:cpu,cpuacct:/docker/a\n0::/\n"


def version_1(folder, quota):
    return {f"{folder}/cpu.cfs_quota_us": f"{quota}\n", f"{folder}/cpu.cfs_period_us": "100000\n"}


@pytest.mark.parametrize(
    ("groups", "files", "expected"),
    [
        (None, {}, 16),
        ("0::/\n", {"cpu.max": "max 100000\n"}, 16),
        ("0::/\n", {"cpu.max": "250000 100000\n"}, 3),
        ("0::/\n", {"cpu.max": "10000 100000\n"}, 1),
        ("0::/\n", {"cpu.max": "6400000 100000\n"}, 16),
        ("0::/a.slice/b:c\n", {"a.slice/cpu.max": "200000 100000\n", "a.slice/b:c/cpu.max": "max 100000\n"}, 2),
        (V1, version_1("cpu,cpuacct", -1) | version_1("cpu,cpuacct/docker/a", 400000), 4),
        (V1, version_1("cpu,cpuacct", 500000), 5),  # a container sees its own group as the root
        ("1:cpu:/\n", version_1("cpu", 200000), 2),
    ],
)
def test_the_tightest_quota_counts(tmp_path, monkeypatch, groups, files, expected):
    monkeypatch.setattr(processors, "cpu_count", lambda: 16)
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (files | ({"proc/self/cgroup": groups} if groups else {})).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert processors.usable_processors(tmp_path) == expected
