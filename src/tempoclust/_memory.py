"""Refusing work that is past the user's limit, or for which the process would be killed."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from ._settings import format_bytes, settings

#: Looking at the system takes a millisecond, which smaller requests are spared.
_SMALL = 2**24
#: For threads, compiled kernels and temporaries.
_RESERVE = 2**27
_ROOT = Path("/")


def _numbers(path: Path) -> dict[str, int]:
    """Read lines such as ``MemAvailable: 12 kB`` or ``Max address space 4096 4096 bytes``."""
    found = {}
    for words in map(str.split, path.read_text().splitlines()):
        at = next((i for i, word in enumerate(words) if word.isdigit() or word == "unlimited"), 0)
        if words and words[at].isdigit():
            found[" ".join(words[:at])] = int(words[at]) * (1024 if words[-1] == "kB" else 1)
    return found


def _rooms() -> Iterator[int]:
    """Yield what is left under Linux's caps: the machine, ulimit, and a job or container."""
    machine, own = _numbers(_ROOT / "proc/meminfo"), _numbers(_ROOT / "proc/self/status")
    caps = _numbers(_ROOT / "proc/self/limits")
    yield machine["MemAvailable:"] + machine["SwapFree:"]
    for cap, used in (("Max address space", "VmSize:"), ("Max data size", "VmData:")):
        if cap in caps:
            yield caps[cap] - own[used]
    for line in (_ROOT / "proc/self/cgroup").read_text().splitlines():
        _, kinds, name = line.split(":", 2)
        if kinds in ("", "memory"):  # versions 2 and 1
            cap, used = ("limit_in_bytes", "total_rss") if kinds else ("max", "anon")
            for group in (Path(name), *Path(name).parents):
                folder = _ROOT / "sys/fs/cgroup" / kinds / group.relative_to("/")
                with suppress(OSError, KeyError):  # no cap at this level
                    taken = _numbers(folder / "memory.stat")[used]
                    yield _numbers(folder / f"memory.{cap}")[""] - taken


def room() -> int:
    """Return the bytes that a call can still take. Other systems swap or raise, and do not kill."""
    try:
        return max(min(_rooms()) - _RESERVE, _SMALL)
    except (OSError, KeyError):
        return 2**62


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
