import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from vrp_kit import factory as f
from vrp_kit.errors import InputError

TEXT = "2 3 1.5\n2 2 1 5 3 7 1 2 6\n1 1 3 4\n"
JOBS = [({0: 5, 2: 7}, {1: 6}), ({2: 4},)]


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8", name="shop.fjs", **options):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return f.read_instance(tmp_path / name, **options)

    return read


def jobs(instance):
    return [order.operations for order in instance.orders]


def test_the_splits_share_no_instance():
    sets = [f.dataset("tiny", split) for split in f.SPLITS] + [f.standard_validation()]
    sets += [[f.generate("tiny", seed) for seed in range(20)]]
    hashes = [instance.content_hash() for instances in sets for instance in instances]
    assert len(set(hashes)) == len(hashes) == 300


@pytest.mark.parametrize("size", f.SIZES)
def test_a_generated_instance_has_its_size_and_survives_a_file(size, tmp_path):
    instance, ranges = f.generate(size, 7), f.SIZES[size]
    for name in "orders", "machines", "agvs":
        least, most = getattr(ranges, name)
        assert least <= len(getattr(instance, name)) <= most
    f.write_instance(instance, tmp_path / "saved.json")
    assert f.read_instance(tmp_path / "saved.json") == instance == f.generate(size, 7)


def test_the_generator_changes_only_with_its_version():
    assert (f.DATA_VERSION, f.generate("classroom").content_hash()[:12]) == (1, "673ea1aeab24")


@pytest.mark.parametrize(
    "text",
    [
        TEXT,
        "2 3\n2 2 0 5 2 7 1 1 6\n1 1 2 4",
        TEXT.replace("\n", "\r\n\r\n"),
        TEXT.replace(" ", "\t"),
        TEXT.replace(" ", ",").replace("\n", ",,\n"),
        TEXT.replace(" ", ";").replace(".", ","),
        TEXT.replace(" ", "\u3000").replace("5", "５"),
        TEXT.replace("\n", " "),
        TEXT.replace(" ", "\n"),
        TEXT.replace(" 6\n", "\n6 "),
        TEXT.replace(" 4", " 4.0"),
        f"车间 1 的数据\n2024-05-01\n# jobs, machines\n{TEXT}EOF\n",
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "gb18030"])
def test_job_shop_text_as_people_save_it(read, text, encoding):
    instance = read(text, encoding)
    assert (jobs(instance), len(instance.machines), instance.map) == (JOBS, 3, None)


def test_an_unclear_machine_base_is_warned_of(read):
    with pytest.warns(UserWarning, match="count from 1"):
        assert jobs(read("1 3\n1 1 2 4")) == [({1: 4},)]
    assert jobs(read("1 3\n1 1 2 4", machine_base=0)) == [({2: 4},)]


@pytest.mark.parametrize(
    "text, message",
    [
        (" \n", "is empty"),
        ("jobs, machines\n", "no line of numbers"),
        ('{"seed": 1,\n"name": "x",}', "line 2, near .*no comma before"),
        ("id,x,y\n1,2,3,4,5\n", "Line 2 should hold the numbers of jobs"),
        (TEXT[:-3], "Line 3 ends too soon: a time of operation 1 of job 2"),
        (TEXT.replace(" 6\n", "\n"), "Line 2 ends too soon"),
        (TEXT + "1 1 1 1\n", "Line 4 has surplus"),
        ("1 2\n2 0 1 1 5", "operation 1 of job 1 has no machine"),
        ("1 2\n0", "no operations"),
        ("1 2\n1 2 0 5 2 5", "both machine 0 and machine 2"),
        ("1 2\n1 1 9 5", "machine 9"),
        ("1 2\n1 2 2 5 2 6", "twice"),
        ("1 2\n1 1 2 0", "time of 0"),
        ("1 2\n1 1 2 -4", "'-4'"),
        ("1 2\n1 1 2 4.5", "'4.5'"),
        ("2 2\n1 1 2 x\n1 1 2 4", "Line 2 holds 'x'"),
        ("2 2\n1 1 2 4\n1 1 2 x", "Line 3 holds 'x'"),
        ("1 2\n1 1 2 99999999", "limit"),
        ("999999999 2\n1 1 2 4", "between 1 and 500"),
        ('{"orders": [', "not valid JSON"),
        ('{"orders": [], "Orders": []}', "twice"),
    ],
)
def test_a_malformed_file_is_refused_with_the_cause(read, text, message):
    with pytest.raises(InputError, match=f"shop.fjs.*({message})"):
        read(text)


def test_json_as_people_save_it(read, example, shop):
    text = json.dumps(example, indent=1).replace('"due": 70', '"Due": 70.0').replace("\n", "\r\n")
    assert read(text, "utf-16", "shop.txt") == shop()


@pytest.mark.parametrize(
    "fields, message",
    [
        ({"format": "vrp_kit.factory/2"}, "format"),
        ({"vehicles": []}, "unknown field 'vehicles'"),
        ({"map": [".....", "...."]}, "ragged"),
        ({"map": ["..#.#", ".#.#.", *["....."] * 3]}, r"machines\[0\].cell.*unreachable"),
        ({"map": [".....", "#....", *["....."] * 3]}, "dead end"),
        ({"source": [1, 1]}, "source.*on a wall"),
        ({"sink": [-1, 4]}, "sink.*off the map"),
        ({"sink": [0, 3]}, r"sink and machines\[0\].cell"),
        ({"agvs": [{"cell": [2, 0]}] * 2}, r"agvs\[0\].cell and agvs\[1\].cell"),
        ({"agvs": []}, "0 agvs"),
        ({"load_steps": 0}, "load_steps"),
        ({"machines": [{"cell": [0, 3], "buffer": 0}] * 2}, r"machines\[0\].buffer"),
        ({"orders": [{"operations": []}]}, r"orders\[0\] has no operations"),
        ({"orders": [{"operations": [[]]}]}, r"operations\[0\] has no machine"),
        ({"orders": [{"operations": [[[2, 1]]]}]}, "machine 2, which does not exist"),
        ({"orders": [{"operations": [[[0, 1], [0, 2]]]}]}, "twice"),
        ({"orders": [{"operations": [[[0, 0]]]}]}, "The time of"),
        ({"disturbances": {"agv": {"mtbf": 9, "repair": [5, 2]}}}, r"agv.repair\[1\]"),
        ({"map": None}, "Without a map"),
    ],
)
def test_a_bad_instance_names_its_field(shop, fields, message):
    with pytest.raises(InputError, match=message):
        shop(**fields)


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places(value[key])


@pytest.mark.parametrize("odd", [None, True, -1, 1.5, 10**30, "x", [], [[]], {}, float("nan")])
def test_any_value_anywhere_is_played_or_refused(example, odd):
    law, outage = {"mtbf": 9, "repair": [1, 2]}, {"step": 1, "kind": "agv", "id": 0, "duration": 2}
    example |= {"disturbances": {"machine": law, "scripted": [outage]}, "seed": 1, "load_steps": 2}
    refused = 0
    for holder, key in list(places(example)):
        kept, holder[key] = holder[key], odd
        try:
            instance = f.Instance.from_json(example)
        except InputError:
            refused += 1
        else:
            f.run(instance, max_steps=20)
        holder[key] = kept
    assert refused > 50


@given(st.lists(st.sampled_from([*"0112233\n\n ,x", "1.5", "-"]), max_size=14))
@pytest.mark.filterwarnings("ignore:The file names neither")
def test_any_text_is_played_or_refused(words):
    from vrp_kit.factory.readers import parse_job_shop

    for text in " ".join(words), "1 3\n1 1 " + " ".join(words[:2]):
        instance = None
        with suppress(InputError):
            instance = parse_job_shop(text, "auto")
        assert instance is None or f.run(instance).status == "complete"
