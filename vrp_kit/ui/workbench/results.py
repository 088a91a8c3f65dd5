"""What an execution has come to, in a sentence."""

from vrp_kit.ui.workbench.markup import counted, figure
from vrp_kit.workbench.comparison import objective_of
from vrp_kit.workbench.records import Figures, Record
from vrp_kit.workbench.settings import Values
from vrp_kit.workbench.tested import Tested

MOST_TRAININGS = 10


def of_runs(summary: Figures, problem: str) -> str:
    said = f"{summary['successful']:,} of {counted(summary['runs'], 'run')} did all the work"
    if summary["objective"] is not None:
        said += f", with a mean {objective_of(problem)} of {figure(summary['objective'])}"
    return said + (f"; {summary['failed']:,} failed." if summary["failed"] else ".")


def of_parameters(parameters: Values, between: str = ", ") -> str:
    shown = {n: f"{x:.6g}" if isinstance(x, float) else figure(x) for n, x in parameters.items()}
    return between.join(f"{name} = {value}" for name, value in shown.items())


def settings_of(tested: Tested) -> Values:
    """The parameters, with the model as one more."""
    return tested["parameters"] | ({"model": tested["model_name"]} if tested["model"] else {})


def of_training(unit: str, best: Figures) -> str:
    return (
        f"{unit}: the best model, after {counted(best['episodes'], 'episode')}, has a validation "
        f"return of {figure(best['return'])}."
    )


def verdict(record: Record) -> tuple[str, str]:
    """A message and its tone. Both are empty while there is nothing to say."""
    if record["error"]:
        return record["error"], "error"
    if not (result := record["result"]):
        return "", ""
    mode = record["mode"]
    if mode == "train":
        lines = [of_training(unit, each["best"]) for unit, each in result["units"].items()]
        if len(lines) > MOST_TRAININGS:
            lines[MOST_TRAININGS:] = ["The report has the others."]
        return "\n".join(lines), "good"
    if mode == "reproduction":
        if result["matched"]:
            return "It matched: the run repeats exactly.", "good"
        return " ".join(["It did not match.", *result["differences"]]), "warning"
    if mode == "search":
        best = f"The best candidate has {of_parameters(result['best']['parameters'])}."
        tested = of_runs(result["test"], record["problem"])
        return f"{best} On the test set, {tested}", tone_of(result["test"])
    if "successful" not in result:
        return "", ""
    return of_runs(result, record["problem"]), tone_of(result)


def tone_of(summary: Figures) -> str:
    return "good" if summary["successful"] == summary["runs"] else "warning"
