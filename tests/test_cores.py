import os

import pytest

from pairwright import cores

V1 = {"cpu/cpu.cfs_period_us": "100000\n"}


@pytest.mark.parametrize(
    ("memberships", "files", "expected"),
    [
        (None, {}, 6),
        ("0::/\n", {"cpu.max": "max 100000\n"}, 6),
        ("0::/\n", {"cpu.max": "200000 100000\n"}, 2),
        ("0::/\n", {"cpu.max": "50000 100000\n"}, 1),
        ("0::/\n", {"cpu.max": "6400000 100000\n"}, 6),
        ("0::/pod/box\n", {"pod/box/cpu.max": "max 100000\n", "pod/cpu.max": "125000 50000\n"}, 3),
        ("3:cpuset:/\n2:cpu,cpuacct:/docker/box\n0::/\n", V1 | {"cpu/cpu.cfs_quota_us": "400000\n"}, 4),
        ("1:cpu:/\n", V1 | {"cpu/cpu.cfs_quota_us": "-1\n"}, 6),
    ],
)
def test_a_containers_quota_limits_the_default_threads(memberships, files, expected, tmp_path, monkeypatch):
    monkeypatch.setattr(os, "process_cpu_count", lambda: 6)
    monkeypatch.setattr(cores, "_MEMBERSHIPS", tmp_path / "memberships")
    monkeypatch.setattr(cores, "_GROUPS", tmp_path)
    for name, text in (files | {"memberships": memberships}).items():
        if text:
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
    assert (cores.thread_count(None), cores.thread_count(12)) == (expected, 12)
