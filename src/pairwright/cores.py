"""How many processor cores this process may use."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

MAX_DEFAULT_THREADS = 8
_MEMBERSHIPS, _GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def thread_count(threads: int | None) -> int:
    """`threads` if it is given, or else one for each core that is ours."""
    if threads:
        return threads
    return min(os.process_cpu_count() or 1, MAX_DEFAULT_THREADS, *_quotas())


def _quotas() -> Iterator[int]:
    """A container sees all of its host's cores. Its share is a quota on its control group, or on one above that."""
    memberships = _MEMBERSHIPS.read_text(errors="replace").splitlines() if _MEMBERSHIPS.exists() else []
    for membership in memberships:
        _, controllers, group = membership.split(":", 2)
        if not controllers:  # version 2
            root, names = _GROUPS, ["cpu.max"]
        elif "cpu" in controllers.split(","):
            root, names = _GROUPS / "cpu", ["cpu.cfs_quota_us", "cpu.cfs_period_us"]
        else:
            continue
        own = PurePosixPath(group.lstrip("/"))
        for folder in (own, *own.parents):
            with suppress(OSError, ValueError):  # the group is out of view, or its quota is "max"
                quota, period = (int(word) for name in names for word in (root / folder / name).read_text().split())
                if quota > 0:
                    yield math.ceil(quota / period)
