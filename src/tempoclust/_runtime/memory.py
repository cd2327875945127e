"""Refusing work that is past the user's limit, or for which the process would be killed."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

from .settings import format_bytes, settings

#: Looking at the system takes a millisecond, which smaller requests are spared.
_SMALL = 2**24
#: For threads, compiled kernels and temporaries.
_RESERVE = 2**27
_ROOT = Path("/")


def _left_in_cgroups() -> Iterator[int]:
    """Yield what is left under the caps of a container or a batch job, which psutil cannot see."""
    membership = _ROOT / "proc/self/cgroup"
    for line in membership.read_bytes().splitlines() if membership.exists() else ():
        _, controllers, name = os.fsdecode(line).split(":", 2)
        if controllers in ("", "memory"):  # versions 2 and 1
            cap, used = ("limit_in_bytes", "total_rss") if controllers else ("max", "anon")
            for group in (Path(name), *Path(name).parents):
                folder = _ROOT / "sys/fs/cgroup" / controllers / group.relative_to("/")
                with suppress(OSError, KeyError, ValueError):  # no cap at this level
                    counts = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
                    yield int((folder / f"memory.{cap}").read_text()) - int(counts[used])


def _left_under_ulimit() -> Iterator[int]:
    if psutil.LINUX or psutil.FREEBSD:  # the systems that enforce it
        process = psutil.Process()
        taken = process.memory_info()
        for kind, used in ((psutil.RLIMIT_AS, taken.vms), (psutil.RLIMIT_DATA, taken.data)):
            if (cap := process.rlimit(kind)[0]) != psutil.RLIM_INFINITY:
                yield cap - used


def room() -> int:
    """Return the bytes that a call can still take."""
    machine = psutil.virtual_memory().available + psutil.swap_memory().free
    return max(min([machine, *_left_under_ulimit(), *_left_in_cgroups()]) - _RESERVE, _SMALL)


def limit(wanted: int) -> int:
    """Return how many of the `wanted` bytes one matrix may take."""
    return min(wanted, settings.max_memory, room() * 9 // 10 if wanted > _SMALL else wanted)


def require_room(size: int, what: str, alternative: str) -> None:
    """Refuse work that would take `size` more bytes than the process can have."""
    if size > _SMALL and size > (free := room()):
        raise ValueError(
            f"{what} would take {format_bytes(size)}, over the {format_bytes(free)} of memory that "
            f"this process has left. {alternative}, or give it more memory."
        )


def require_memory(size: int, what: str, alternative: str) -> None:
    """Refuse a matrix of `size` bytes that is past the limit or the room, before it is made."""
    if size > settings.max_memory:
        raise ValueError(
            f"{what} would take {format_bytes(size)}, over the limit of "
            f"{format_bytes(settings.max_memory)}. {alternative}, or raise the limit with "
            f"tc.settings.max_memory = '{size // 10**9 + 1}GB'."
        )
    require_room(size, what, alternative)


def require_few_rows(n_rows: int, what: str, alternative: str) -> None:
    """Refuse work whose time is quadratic, past the limit."""
    if n_rows > settings.max_exact_rows:
        raise ValueError(
            f"{what} would compare every pair of {n_rows:,} rows, over the limit of "
            f"{settings.max_exact_rows:,}. {alternative}, or raise the limit with "
            f"tc.settings.max_exact_rows = {n_rows}."
        )
