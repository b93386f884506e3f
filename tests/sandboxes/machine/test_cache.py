import os

import pytest

from sandboxes.machine.cache import cached
from sandboxes.machine.layout import Layout
from sandboxes.machine.reaper import reap


async def test_a_build_is_reused_and_a_superseded_one_is_removed(tmp_path):
    layout, built = Layout(tmp_path), []
    layout.machine_dir.mkdir()

    async def build(folder):
        built.append(folder)

    first, second, other = [await cached(layout, name, [text], build) for name, text in ("a1", "a2", "b1")]
    os.utime(first, (1, 1))
    os.utime(second, (2, 2))
    assert await cached(layout, "a", ["1"], build) == first
    await reap(layout, forget_stage=print)
    assert (len(built), set(layout.cache_dir.glob("*/"))) == (3, {first, other})


async def test_a_failed_build_leaves_nothing(tmp_path):
    layout = Layout(tmp_path)
    layout.machine_dir.mkdir()

    async def build(folder):
        (folder / "half").touch()
        raise OSError

    with pytest.raises(OSError):  # noqa: PT011
        await cached(layout, "a", [], build)
    assert not list(layout.cache_dir.glob("*/"))
