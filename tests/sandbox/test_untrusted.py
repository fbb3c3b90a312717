import os

import pytest

from gatekeeper.sandbox import untrusted
from gatekeeper.sandbox.untrusted import read_plain, remove_tree, walk
from tests.support.messes import bound_by_modes, nest


@pytest.fixture
def mess(tmp_path):
    root, outside = tmp_path / "mess", tmp_path / "outside"
    for folder in (outside, root / "closed" / "inner", root / "listed", root / "read-only"):
        folder.mkdir(parents=True)
        (folder / "file").write_text("text")
    (root / "link").symlink_to(outside)
    os.mkfifo(root / "pipe")
    for name, mode in (("closed/inner", 0), ("closed", 0), ("listed", 0o400), ("read-only", 0o500)):
        (root / name).chmod(mode)
    yield root
    remove_tree(root)


def test_a_walk_reaches_the_bottom_and_names_what_it_cannot_enter(mess):
    nest(mess)
    with bound_by_modes():
        entries = list(walk(mess))
    assert [entry.path for entry in entries if entry.closed] == ["closed", "listed"]
    others = [entry.path for entry in entries if not entry.is_folder]
    assert others == ["deep/" * 1100 + "bottom.txt", "link", "pipe", "read-only/file"]
    assert (mess / "closed").stat().st_mode & 0o777 == 0


def test_a_walk_leaves_out_what_is_skipped_and_follows_no_link(mess):
    assert [entry.path for entry in walk(mess, lambda path: path != "read-only")] == ["read-only"]
    assert list(walk(mess / "link")) == list(walk(mess / "missing")) == []
    assert read_plain(mess, "pipe") is None


def test_any_tree_is_removed_and_nothing_outside_it(mess):
    nest(mess)
    mess.chmod(0)
    with bound_by_modes():
        remove_tree(mess)
    assert not mess.exists()
    assert (mess.parent / "outside" / "file").read_text() == "text"


def test_a_walk_stops_when_its_folder_is_moved_out_of_the_tree(mess):
    entries = walk(mess, lambda path: not path.startswith("read-only"))
    next(entries)
    (mess / "read-only").chmod(0o700)
    (mess / "read-only").rename(mess.parent / "outside" / "moved")
    with pytest.raises(OSError, match="moved"):
        list(entries)


def test_walking_and_removing_work_by_path_where_folders_have_no_handles(tmp_path, monkeypatch):
    monkeypatch.setattr(untrusted, "_BY_HANDLE", False)
    nest(tmp_path, depth=3)
    assert [entry.path for entry in walk(tmp_path / "deep")] == ["deep", "deep/deep", "deep/deep/bottom.txt"]
    remove_tree(tmp_path / "deep")
    assert not (tmp_path / "deep").exists()
