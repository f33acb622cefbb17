import pytest

from grainstat._io.atomic import replacing


def test_a_failed_write_leaves_the_earlier_file_and_nothing_else(tmp_path):
    target = tmp_path / "report.html"
    target.write_text("good")
    with pytest.raises(OSError, match="full"), replacing(target) as path:
        path.write_text("cut sh")
        raise OSError("the disk is full")
    assert target.read_text() == "good" and list(tmp_path.iterdir()) == [target]


def test_a_finished_write_replaces_the_file_with_the_usual_permissions(tmp_path):
    target = tmp_path / "scores.csv"
    target.write_text("old")
    mode = target.stat().st_mode
    with replacing(target) as path:
        assert path.suffix == ".csv"
        path.write_text("new")
    assert target.read_text() == "new" and target.stat().st_mode == mode
    assert list(tmp_path.iterdir()) == [target]


def test_a_file_never_replaces_a_folder(tmp_path):
    (tmp_path / "report.html").mkdir()
    (tmp_path / "report.html" / "notes").write_text("mine")
    with pytest.raises(OSError), replacing(tmp_path / "report.html") as path:
        path.write_text("new")
    assert (tmp_path / "report.html" / "notes").read_text() == "mine"
