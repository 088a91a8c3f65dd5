"""What an execution has come to, in a sentence."""

from vrp_kit.ui.workbench.markup import counted, figure
from vrp_kit.workbench.records import Figures, Record
from vrp_kit.workbench.settings import Values
from vrp_kit.workbench.tested import Tested

MOST_TRAININGS = 10


def of_runs(summary: Figures) -> str:
    said = f"{summary['successful']:,} of {counted(summary['runs'], 'run')} did all the work"
    if summary["objective"] is not None:
        said += f", with a mean objective of {figure(summary['objective'])}"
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
        return f"{best} On the test set, {of_runs(result['test'])}", tone_of(result["test"])
    return (of_runs(result), tone_of(result)) if "successful" in result else ("", "")


def tone_of(summary: Figures) -> str:
    return "good" if summary["successful"] == summary["runs"] else "warning"
