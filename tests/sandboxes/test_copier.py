"""The program that makes a snapshot, run here on a temporary folder so that a swap can be timed exactly."""

import os
import stat

import pytest

from sandboxes.harness.recovery import copier

SECRET = b"outside the workspace"
BOUNDS = {"most_bytes": 2048, "most_entries": 6, "most_depth": 3}


@pytest.fixture
def workspace(tmp_path):
    for name in ("workspace/folder", "outside"):
        (tmp_path / name).mkdir(parents=True)
    (tmp_path / "workspace/folder/file").write_bytes(b"\0\xff\n")
    (tmp_path / "outside/file").write_bytes(SECRET)
    return tmp_path / "workspace"


@pytest.fixture
def pack(workspace, capsys):
    def packed(only=None):
        copier.pack(str(workspace), only, **BOUNDS)
        return capsys.readouterr().out

    return packed


def test_names_contents_and_modes_come_back_without_links_or_pipes(workspace, pack, tmp_path):
    odd_name = os.fsdecode(b"a x\n'\xff")
    (workspace / odd_name).touch(0o500)
    (workspace / "to-file").symlink_to(tmp_path / "outside/file")
    (workspace / "to-folder").symlink_to(tmp_path / "outside")
    os.mkfifo(workspace / "pipe")
    (new := tmp_path / "new").mkdir()

    copier.unpack(str(new), lines := pack())

    assert SECRET.hex() not in lines
    assert sorted(os.listdir(new)) == [odd_name, "folder"]
    assert (new / "folder/file").read_bytes() == b"\0\xff\n"
    assert stat.S_IMODE((new / odd_name).stat().st_mode) == 0o500


@pytest.mark.parametrize(("name", "target"), [("folder", "outside"), ("folder/file", "outside/file")])
def test_a_link_swapped_in_during_the_copy_is_not_followed(workspace, pack, tmp_path, monkeypatch, name, target):
    path, real_open = workspace / name, os.open

    def swap_then_open(opened, *arguments, **options):
        if opened == path.name and not path.is_symlink():
            path.rename(tmp_path / "aside")
            path.symlink_to(tmp_path / target)
        return real_open(opened, *arguments, **options)

    monkeypatch.setattr(os, "open", swap_then_open)
    with pytest.raises(SystemExit, match="changed during the copy"):
        pack()

    path.unlink()
    (tmp_path / "aside").rename(path)
    monkeypatch.setattr(copier, "_READ", os.O_RDONLY)
    assert SECRET.hex() in pack(), "without O_NOFOLLOW, the same swap must leak"


@pytest.mark.parametrize(
    ("grow", "limit"),
    [
        (lambda folder: os.truncate(folder / "folder/file", 2**40), "2 KB"),
        (lambda folder: [(folder / str(number)).touch() for number in range(5)], "6 files and folders"),
        (lambda folder: (folder / "folder/b/c/d").mkdir(), "3 levels"),
    ],
)
def test_past_a_bound_it_names_the_bound(workspace, pack, grow, limit):
    (workspace / "folder/b/c").mkdir(parents=True)
    assert pack()
    grow(workspace)
    with pytest.raises(SystemExit, match=f"the limit of {limit}"):
        pack()


def test_a_checkpoint_holds_only_what_it_names_and_needs_all_of_that(workspace, pack):
    (workspace / "kept").touch()
    assert len(pack(("kept",)).splitlines()) == 1
    with pytest.raises(SystemExit, match="'absent' is missing"):
        pack(("kept", "absent"))
