import json
import re
import shutil
import unicodedata
from string import Formatter

import nbformat
import pytest

from vrp_kit.cli import main
from vrp_kit.errors import InputError
from vrp_kit.files import bundled
from vrp_kit.teach import bug_hunt, chinese, translating
from vrp_kit.teach.exercises import EXERCISES, check

NOTEBOOKS = sorted(bundled("notebooks").glob("*.ipynb"))
each_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
HAN = "[\u4e00-\u9fff]"
CODE = r"```.*?```|`[^`]+`"
MUST_SURVIVE = {
    "code": CODE,
    "formulas": r"\$\$.*?\$\$|\$[^$]+\$",
    "links": r"\]\([^)]*\)",
    "headings": r"^#+ ",
    "list items": r"^(?:\d+\.|-) ",
    "table rows": r"^\|",
}


def edition(path):
    return nbformat.reads(chinese.in_chinese(path).decode(), 4)


def prose_pairs(path):
    cells = zip(nbformat.read(path, 4).cells, edition(path).cells, strict=True)
    return [(a.source, b.source) for a, b in cells if a.cell_type == "markdown"]


@each_notebook
def test_every_cell_has_a_translation_of_todays_english(path):
    stale = translating.stale_cells(path)
    assert not stale, "\n\n".join(stale)


def test_every_verdict_and_hint_has_a_translation():
    stale = translating.stale_sentences()
    assert not stale, "\n".join(stale)
    for pair in chinese.sentences().items():
        english, translated = ({x[1] for x in Formatter().parse(text)} - {None} for text in pair)
        assert english == translated and re.search(HAN, pair[1])


@each_notebook
def test_formulas_code_links_and_layout_survive(path):
    for english, translated in prose_pairs(path):
        assert re.search(HAN, translated)
        translated = translated.replace(" --lang zh`", "`")
        for kind, pattern in MUST_SURVIVE.items():
            found = [
                re.findall(pattern, x, re.DOTALL | re.MULTILINE) for x in (english, translated)
            ]
            before, after = ([" ".join(each.split()) for each in x] for x in found)
            if kind in ("code", "formulas"):  # a sentence may name one of them once more, or less
                before, after = set(before), set(after)
            assert sorted(before) == sorted(after), f"{kind} of: {translated}"


def bold_that_fails(markdown):
    """CommonMark takes no ** between punctuation on its inside and a letter on its outside."""
    text = re.sub(CODE, "``", markdown, flags=re.DOTALL)
    return [
        found[0]
        for found in re.finditer(r"\*\*(.+?)\*\*", text)
        for inside, outside in (
            (found[1][0], text[: found.start()][-1:]),
            (found[1][-1], text[found.end() :][:1]),
        )
        if unicodedata.category(inside)[0] in "PS" and outside.isalnum()
    ]


def test_bold_renders_beside_chinese_punctuation():
    assert bold_that_fails("**论文：**第 4 节，**用时**：一分钟") == ["**论文：**"]
    for path in NOTEBOOKS:
        assert not [x for _, text in prose_pairs(path) for x in bold_that_fails(text)]


@each_notebook
def test_the_code_and_its_outputs_are_the_english_ones_but_for_the_verdicts(path):
    nbformat.validate(translated := edition(path))
    for old, new in zip(nbformat.read(path, 4).cells, translated.cells, strict=True):
        if old.cell_type == "markdown":
            continue
        assert old.source == new.source
        if re.search(r"^check\(my_|\]\.check\(", old.source, re.MULTILINE):
            assert all(re.search(HAN, line) for line in new.outputs[-1].text.splitlines())
        elif "interactive view" not in str(old.outputs):
            assert old == new


def test_checks_speak_the_language_of_their_folder(command, tmp_path, monkeypatch, capsys):
    exercise = EXERCISES["my_returns_to_go"]
    answers = [lambda *_: None, lambda *_: 1 / 0, exercise.solution, *exercise.mistakes.values()]
    answers.append(lambda r, g: [sum(g**k * x for k, x in enumerate(r[t:])) for t in range(len(r))])

    def printed(language):
        command("notebooks", tmp_path / language, "--lang", language)
        monkeypatch.chdir(tmp_path / language)
        for answer in answers:
            exec("check(my_returns_to_go)", {"check": check, "my_returns_to_go": answer})
        bug_hunt.CASES["B"].check(bug_hunt.generate)
        return capsys.readouterr().out.splitlines()

    english, translated = printed("en"), printed("zh")
    assert not re.search(HAN, "".join(english))
    assert all(re.search(HAN, line) for line in translated)
    assert "提示：列表应从 G_0 开始，请把你的列表倒过来。" in translated
    assert list(map(chinese.translate_line, english)) == translated  # as the stored ones are made


def test_copying_keeps_what_is_there_and_names_the_other_language(command, tmp_path, capsys):
    command("notebooks", tmp_path)
    assert command("notebooks", tmp_path, "--lang", "zh")["files"] == []
    assert not (tmp_path / chinese.SIGN).exists()

    english, damaged, *others = (tmp_path / path.name for path in NOTEBOOKS)
    damaged.write_text("my answers")
    for path in others:
        path.unlink()
    assert main(["notebooks", str(tmp_path), "--lang", "zh"]) == 0
    assert f"These stay in English: {english.name}.\n" in capsys.readouterr().out
    assert english.read_bytes() == NOTEBOOKS[0].read_bytes()
    assert damaged.read_text() == "my answers"
    assert command("notebooks", tmp_path)["kept_in_other_language"] == list(map(str, others))


def test_both_editions_get_the_same_marks(command, tmp_path):
    for language, notebook in ("en", nbformat.read(NOTEBOOKS[1], 4)), ("zh", edition(NOTEBOOKS[1])):
        cells = [x for x in notebook.cells if x.cell_type == "markdown" or "check(my_" in x.source]
        notebook.cells = [
            nbformat.v4.new_code_cell(f"import math; from {check.__module__} import *")
        ]
        notebook.cells += cells
        (cell,) = (x for x in cells if "def my_equal_tours" in x.source)
        answer = "return math.factorial(len(routes)) * 2 ** sum(len(x) > 1 for x in routes)"
        cell.source = f"def my_equal_tours(routes): {answer}\ncheck(my_equal_tours)"
        (tmp_path / language).mkdir()
        nbformat.write(notebook, tmp_path / language / "01.ipynb")
    (tmp_path / "zh" / chinese.SIGN).touch()
    english, translated = (row | {"file": ""} for row in command("grade", tmp_path))
    assert english == translated
    assert (english["status"], english["passed"], english["out_of"]) == ("ok", 1, 3)


def test_a_changed_cell_is_named_and_stays_english_until_it_is_accepted(tmp_path):
    path = tmp_path / NOTEBOOKS[0].name
    shutil.copytree(bundled("notebooks") / "zh", tmp_path / "zh")
    content = json.loads(NOTEBOOKS[0].read_bytes())
    content["cells"][3]["source"] = "Other words."
    path.write_text(json.dumps(content))
    missing, outdated = translating.stale_cells(path)
    assert missing.startswith("00_quickstart.ipynb, cell 4,") and re.search(HAN, outdated)
    assert edition(path).cells[3].source == "Other words."

    translating.accept(path)
    assert translating.stale_cells(path) == []
    assert edition(path).cells[3] == edition(NOTEBOOKS[0]).cells[3]

    del content["cells"][3]
    path.write_text(json.dumps(content))
    with pytest.raises(InputError, match="Add or remove translations"):
        translating.accept(path)
