import json

import pytest

from vrp_kit.errors import InputError
from vrp_kit.teach.report.folder import publish


def write(out, student="1", **files):
    files = {name.replace("__", "/"): text.encode() for name, text in files.items()}
    publish(files, {"assignment": {"student": student}}, out)


def held(out):
    files = (x for x in out.rglob("*") if x.is_file() and x.name != "settings.json")
    return {file.relative_to(out).as_posix(): file.read_text() for file in files}


def test_a_rerun_replaces_the_earlier_report_and_keeps_what_was_added(tmp_path):
    (tmp_path / ".DS_Store").write_text("")
    write(tmp_path, report="quick", figures__old="old")
    (tmp_path / "notes").write_text("mine")
    write(tmp_path, report="full")
    assert held(tmp_path) == {".DS_Store": "", "notes": "mine", "report": "full"}


@pytest.mark.parametrize(
    ("file", "student", "message"),
    [
        ("report", "1", "has been edited"),
        ("figures/old", "1", "has been edited"),
        ("figures/new", "1", "other work"),
        ("settings.json", "1", "other work"),
        ("notes", "2", "another student"),
    ],
)
def test_nothing_is_changed_where_work_would_be_lost(tmp_path, file, student, message):
    write(tmp_path, report="quick", figures__old="old")
    (tmp_path / file).write_text("mine")
    before = held(tmp_path)
    with pytest.raises(InputError, match=message):
        write(tmp_path, student, report="full", figures__new="new")
    assert held(tmp_path) == before


def test_a_record_cannot_have_files_outside_the_folder_deleted(tmp_path):
    out = tmp_path / "out"
    write(out, report="same")
    (tmp_path / "outside").write_text("same")
    record = json.loads((out / "settings.json").read_text())
    record["files"]["../outside"] = record["files"]["report"]
    (out / "settings.json").write_text(json.dumps(record))
    write(out, report="new")
    assert held(tmp_path) == {"outside": "same", "out/report": "new"}
