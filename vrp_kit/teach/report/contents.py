"""What a report says. It states results, and leaves their meaning to the student."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from vrp_kit.cvrp.baselines.solvers import PYVRP_ITERATIONS
from vrp_kit.cvrp.evaluation import FORMATS, compare, summarise
from vrp_kit.teach.report import figures
from vrp_kit.teach.report.blocks import (
    Block,
    Document,
    Heading,
    Math,
    Paragraph,
    Picture,
    Prompt,
    Table,
)
from vrp_kit.teach.report.experiment import REFERENCE, Experiment, Model, Trial
from vrp_kit.teach.report.references import citations
from vrp_kit.teach.report.words import words

LENGTH = Math(r"L = \sum_{t=1}^{T} d(a_{t-1}, a_t)")
OBJECTIVES = {
    "ppo": Math(
        r"J = \mathrm{E}[\min(\rho_t A_t, "
        r"\operatorname{clip}(\rho_t, 1 - \epsilon, 1 + \epsilon) A_t)]"
    ),
    "reinforce": Math(r"J = \mathrm{E}[A \sum_{t=1}^{T} \log \pi(a_t)]"),
}
MAIN_SETTINGS = [
    "seed", "steps", "problems", "rollouts", "epochs", "minibatches", "gamma", "clip",
    "optimiser", "learning_rate",
]  # fmt: skip


def paragraph(template: str, **values: Any) -> Paragraph:
    """The maths is cut out before the values go in, so a dollar sign in a value stays text."""
    pieces = enumerate(template.split("$"))
    return Paragraph([Math(x) if index % 2 else x.format(**values) for index, x in pieces])


def table(caption: str, frame: pd.DataFrame, say: dict[str, str]) -> Table:
    """Figures as the rest of the kit prints them, with feasibility below 100% in red."""

    def cell(column: str, value: Any) -> str:
        if isinstance(value, str):
            return say[value]
        if pd.isna(value):
            return "–"
        if column == "p_value":
            return "<0.001" if value < 0.001 else f"{value:.3f}"
        if column == "feasible" and value < 1:
            value = min(value, 0.999)  # never rounded up to 100%
        return FORMATS["mean" if column == "length" else column].format(value)

    names = list(frame.columns)
    rows = [list(map(cell, names, row)) for row in frame.itertuples(index=False)]
    feasible = enumerate(frame.get("feasible", []))
    red = frozenset((row, names.index("feasible")) for row, share in feasible if share < 1)
    return Table(caption, [say["mean length" if x == "mean" else x] for x in names], rows, red)


def model_section(model: Model, lang: str) -> list[Block]:
    say = words(lang)
    parameters = sum(each.numel() for each in model.network.parameters())
    return [
        Heading(say["model"]),
        paragraph(say["model text"], parameters=f"{parameters:,}"),
        Picture("model", say["model caption"], figures.model_diagram(model.network, say)),
    ]


def training_section(model: Model, lang: str) -> list[Block]:
    say, settings = words(lang), model.training.get("settings")
    blocks: list[Block] = [Heading(say["training"])]
    if model.file:
        blocks.append(paragraph(say["given"], file=model.file.name))
    else:
        blocks.append(paragraph(say["trained"], size=model.sizes[0]))
    if settings:
        algorithm = settings["algorithm"]
        blocks += [paragraph(say[algorithm]), OBJECTIVES[algorithm]]
        blocks.append(paragraph(say[settings["baseline"]]))
    if not model.history:
        return [*blocks, paragraph(say["no history"])]
    window = max(len(model.history) // 15, 2)
    curve = figures.training_curve(pd.DataFrame(model.history), window, say)
    return [*blocks, Picture("training", say["curve caption"].format(window=window), curve)]


def results_section(test: Trial, lang: str) -> list[Block]:
    say = words(lang)
    summary = summarise(test.results, REFERENCE)
    summary = summary[["method", "mean", "ci95", "gap", "customers_per_vehicle", "feasible"]]
    pairs = pd.concat(
        compare(test.results, policy).assign(method=policy)
        for policy in ("policy greedy", "policy augment")
    )
    pairs = pairs[pairs.against.isin(["nearest", "savings", REFERENCE])]
    pairs = pairs[["method", "against", "difference", "ci95", "wins", "p_value"]]
    return [
        Heading(say["results"]),
        paragraph(say["methods text"], iterations=PYVRP_ITERATIONS),
        table(say["comparison caption"].format(count=len(test.instances)), summary, say),
        table(say["paired caption"], pairs, say),
        Picture("routes", say["routes caption"], figures.routes(test.drawn, say)),
    ]


def own_section(own: Trial, file: str, lang: str) -> list[Block]:
    say, (instance,) = words(lang), own.instances
    summary = summarise(own.results, REFERENCE).rename(columns={"mean": "length"})
    summary = summary[["method", "length", "gap", "customers_per_vehicle", "feasible"]]
    return [
        Heading(say["own"]),
        paragraph(
            say["own text"], file=Path(file).name, size=instance.size,
            demand=f"{instance.demands.sum():.10g}", capacity=f"{instance.capacity:.10g}",
            unit=say.get(instance.unit, instance.unit),
        ),
        table(say["own table caption"], summary, say),
        Picture("own_routes", say["own routes caption"], figures.routes(own.drawn, say)),
    ]  # fmt: skip


def settings_table(model: Model, record: dict[str, Any], say: dict[str, str]) -> Table:
    settings = model.training.get("settings", {})
    rows = [[say["sizes"], ", ".join(map(str, model.sizes))]] if model.sizes else []
    rows += [[say[x], str(settings[x])] for x in MAIN_SETTINGS if settings.get(x) is not None]
    rows += [[say["test seed"], str(record["test_seed"])]]
    rows += [[say["hash"], record["weights_sha256"][:16]]]
    rows += [[name, record["versions"][name]] for name in ("vrp-kit", "torch", "pyvrp")]
    return Table(say["settings caption"], [say["setting"], say["value"]], rows)


def document(experiment: Experiment, record: dict[str, Any]) -> Document:
    """The whole report. `record` is what settings.json holds."""
    asked, model, test = experiment.assignment, experiment.model, experiment.test
    say, first = words(asked.lang), test.instances[0]
    facts = {"count": len(test.instances), "size": first.size, "capacity": f"{first.capacity:g}"}
    questions = ["ask baselines", "ask curve", "ask routes", "ask limits"]
    blocks: list[Block] = [
        *([Prompt(say["quick"])] if asked.quick else []),
        Heading(say["problem"]),
        paragraph(say["problem text"]),
        LENGTH,
        paragraph(say["instances text"], **facts),
        *model_section(model, asked.lang),
        *training_section(model, asked.lang),
        *results_section(test, asked.lang),
        *(own_section(experiment.own, asked.instance, asked.lang) if experiment.own else []),
        Heading(say["discussion"]),
        *(Prompt(say["prompt"] + say[question]) for question in questions),
        Heading(say["settings"]),
        settings_table(model, record, say),
        Heading(say["references"]),
        *(Paragraph([line]) for line in citations()),
    ]
    author = say["author"].format(student=asked.student)
    return Document(asked.title or say["title"], author, asked.lang, blocks)


def numbered(report: Document) -> list[Block]:
    """Numbers in headings and captions, for the formats that do not count by themselves."""
    say, blocks = words(report.lang), list[Block]()
    for block in report.blocks:
        number = 1 + sum(type(earlier) is type(block) for earlier in blocks)
        if isinstance(block, Heading):
            block = Heading(f"{number}  {block.text}")
        elif isinstance(block, Picture | Table):
            label = say["figure" if isinstance(block, Picture) else "table"].format(number=number)
            block = replace(block, caption=label + block.caption)
        blocks.append(block)
    return blocks
