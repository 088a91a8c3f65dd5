import io

import numpy as np
import pandas as pd
import pytest
from openpyxl import Workbook

import vrp_kit as vk

TABLE = [
    ["名称", "经度", "纬度", "需求量"],
    ["甲", 121.125, 31.25, 1.234],
    ["仓库", 121.5, 31, None],
]


def saved(change=lambda book: None, **sheets):
    book, file = Workbook(), io.BytesIO()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    change(book)
    book.save(file)
    return file.getvalue()


def test_the_table_is_found_on_any_sheet_at_any_place(read):
    offset = [["一览表"], [], *([None, *row] for row in TABLE)]
    with pytest.warns(UserWarning, match="not read: 'notes'"):
        instance = read(saved(notes=[["Read me"]], data=offset), capacity=2)
    assert instance.coords.tolist() == [[121.5, 31], [121.125, 31.25]]
    assert (instance.names, instance.rows) == (("仓库", "甲"), (5, 4))
    assert instance.demands.tolist() == [0, 1.234]


def test_several_tables_need_a_choice(read):
    book = saved(Monday=TABLE, Tuesday=[*TABLE, ["乙", 121, 31, 1]])
    assert read(book, capacity=2, sheet="tuesday").size == read(book, capacity=2, sheet=3).size == 2
    for sheet in None, "Friday":
        with pytest.raises(vk.InputError, match="'Monday', 'Tuesday'.*--sheet"):
            read(book, capacity=2, sheet=sheet)


def test_cells_are_read_as_shown(read):
    def pad(book):
        book["data"]["A4"].number_format = "000"

    book = saved(pad, data=[*TABLE, [7, 121, 31, "1"], ["=1+1", 121, 31, 1]])
    assert read(book, capacity=2).names[2:] == ("007", "=1+1")
    with pytest.raises(vk.InputError, match=r"乙 \(row 4\).*calculated"):
        read(saved(data=[*TABLE, ["乙", 121, 31, "=D2*2"]]), capacity=2)


def test_damaged_and_old_workbooks(read):
    for content in saved(data=TABLE)[:900], b"\xd0\xcf\x11\xe0 old":
        with pytest.raises(vk.InputError, match="Save it.*xlsx"):
            read(content, capacity=2)


def test_data_frames():
    frame = pd.DataFrame(TABLE[1:], columns=TABLE[0])
    titled = pd.DataFrame(TABLE, columns=["title", "Unnamed: 1", "Unnamed: 2", "Unnamed: 3"])
    for each in frame, frame.set_index("名称"), frame.convert_dtypes(), titled:
        instance = vk.read_instance(each, 2)
        assert (instance.names, instance.demands.tolist()) == (("仓库", "甲"), [0, 1.234])


def test_a_bare_frame_of_single_precision_keeps_its_tenths():
    frame = pd.DataFrame(np.float32([[0, 0, 0], [10, 0, 0.1], [11, 0, 0.2], [12, 0, 0.3]]))
    for columns in None, {"x": 0, "y": 1, "demand": 2}:
        assert vk.solve(vk.read_instance(frame, 0.6, columns=columns), "savings").length == 24


def test_what_is_not_a_file(tmp_path):
    for source in tmp_path / "missing.csv", tmp_path, [1, 2]:
        with pytest.raises(vk.InputError, match="path"):
            vk.read_instance(source, 1)
