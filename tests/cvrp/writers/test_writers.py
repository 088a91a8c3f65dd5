import csv
import json
from xml.etree import ElementTree

import openpyxl
import pytest
import vrplib

import vrp_kit as vk
from vrp_kit.cvrp import writers

NAMES = [
    "配送中心",
    "=1+1",
    "007",
    "<b>臺灣</b>",
    "$5 & $\\x",
    "</script><script>alert(1)</script>",
]
COORDS = [
    [179.9, -17],
    [179.8, -17.1],
    [179.7, -16.9],
    [-179.9, -16.8],
    [-179.8, -17],
    [179.9, -17.2],
]


@pytest.fixture
def solution():
    instance = vk.Instance(
        COORDS, [0, 0.1, 0.2, 0.3, 0.5, 0.1], 0.6, metric="great-circle", names=NAMES, name="<i>"
    )
    routes = [[2, 1, 3], [4, 5]]
    return vk.Solution(instance, routes, vk.check(instance, routes), "by hand")


@pytest.fixture
def written(solution, tmp_path):
    return lambda suffix: vk.write_routes(solution, tmp_path / "新 文件夹" / f"路线 1{suffix}")


def test_csv(solution, written):
    rows = list(csv.DictReader(written(".csv").read_text("utf-8-sig").splitlines()))
    assert [row["name"] for row in rows[:5]] == [NAMES[0], "007", "'=1+1", NAMES[3], NAMES[0]]
    assert [row["load"] for row in rows[:5]] == ["0.6", "0.4", "0.3", "0", "0"]
    assert sum(float(row["distance"]) for row in rows) == pytest.approx(solution.length)


def test_xlsx(solution, written):
    book = openpyxl.load_workbook(written(".XLSX"))
    names = book["Stops"]["C"][1:]
    assert {cell.value for cell in names} == set(NAMES)
    assert {cell.data_type for cell in names} == {"s"}
    assert sum(cell.value for cell in book["Routes"]["D"][1:]) == pytest.approx(solution.length)


def test_sol(solution, written):
    found = vrplib.read_solution(written(".sol"))
    assert found == {"routes": solution.routes, "cost": pytest.approx(solution.length)}


def test_geojson_is_longitude_first_and_cut_at_the_date_line(written):
    features = json.loads(written(".geojson").read_text("utf-8"))["features"]
    points = {
        x["properties"]["name"]: x["geometry"]["coordinates"]
        for x in features
        if "name" in x["properties"]
    }
    assert points == dict(zip(NAMES, COORDS, strict=True))
    parts = features[1]["geometry"]["coordinates"]
    assert [part[-1][0] for part in parts] == [180, -180, 179.9]


@pytest.mark.filterwarnings("error")  # matplotlib warns of each character that it draws as a box
def test_pictures_draw_chinese(written):
    assert written(".png").read_bytes().startswith(b"\x89PNG")
    assert b"DroidSansFallback" in written(".pdf").read_bytes()
    ids = [x.get("id", "") for x in ElementTree.parse(written(".svg")).iter()]
    assert sum(x.startswith("DroidSansFallback") for x in ids) == len("配送中心臺灣")


def test_the_page_works_offline_and_names_stay_text(written, browser):
    page, problems = browser.new_page(offline=True), []
    page.on("pageerror", problems.append)
    page.on("dialog", lambda dialog: (problems.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda x: x.url.startswith("http") and problems.append(x.url))
    page.goto(written(".html").as_uri())
    page.wait_for_selector(".textpoint")
    assert page.locator(".textpoint").all_text_contents() == NAMES
    assert set(NAMES) <= set(page.locator("td").all_text_contents())
    assert page.locator("h1").text_content().startswith("<i>")
    assert problems == []


def test_a_failed_write_keeps_the_old_file(written, monkeypatch):
    def disk_full(solution, path):
        path.write_text("half")
        raise OSError(28, "No space left on device")

    path = written(".csv")
    before = path.read_bytes()
    monkeypatch.setitem(writers.WRITERS, ".csv", disk_full)
    with pytest.raises(vk.InputError, match="No space"):
        written(".csv")
    assert (path.read_bytes(), list(path.parent.iterdir())) == (before, [path])


def test_what_a_format_cannot_hold(solution, tmp_path):
    matrix = vk.solve(vk.Instance(None, [0, 1], 1, matrix=[[0, 2], [3, 0]]), "exact")
    split = vk.Solution(solution.instance, [[1]], 1, "", [[0.1]])
    for each, name in (solution, "a.doc"), (matrix, "a.geojson"), (split, "a.sol"):
        with pytest.raises(vk.InputError):
            vk.write_routes(each, tmp_path / name)
    assert list(tmp_path.iterdir()) == []
    with pytest.warns(UserWarning, match="x and y"):
        vk.write_routes(
            vk.solve(vk.Instance([[0, 0], [1, 1]], [0, 1], 1), "exact"), tmp_path / "a.geojson"
        )
