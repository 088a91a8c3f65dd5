"""What an execution has come to, in a sentence."""

from typing import Any

from vrp_kit.ui.workbench.markup import counted, figure

Row = dict[str, Any]


def of_runs(summary: Row) -> str:
    said = f"{summary['successful']:,} of {counted(summary['runs'], 'run')} did all the work"
    if summary["objective"] is not None:
        said += f", with a mean objective of {figure(summary['objective'])}"
    return said + (f"; {summary['failed']:,} failed." if summary["failed"] else ".")


def of_parameters(parameters: Row) -> str:
    return ", ".join(f"{name} = {figure(value)}" for name, value in parameters.items())


def of_training(unit: str, best: Row) -> str:
    return (
        f"{unit}: the best model, after {best['episodes']:,} episodes, has a validation return "
        f"of {figure(best['return'])}."
    )


def verdict(record: Row) -> tuple[str, str]:
    """A message and its tone. Both are empty while there is nothing to say."""
    result, mode = record["result"], record["mode"]
    if record["error"] or not result:
        return record["error"] or "", "error" if record["error"] else ""
    if mode == "train":
        lines = [of_training(unit, each["best"]) for unit, each in result["units"].items()]
        return "\n".join(lines[:10] + ["The report has the others."] * (len(lines) > 10)), "good"
    if mode == "reproduction":
        if result["matched"]:
            return "It matched: the run repeats exactly.", "good"
        return " ".join(["It did not match.", *result["differences"]]), "warning"
    if mode == "search":
        best = f"The best candidate has {of_parameters(result['best']['parameters'])}."
        return f"{best} On the test set, {of_runs(result['test'])}", tone_of(result["test"])
    return (of_runs(result), tone_of(result)) if "successful" in result else ("", "")


def tone_of(summary: Row) -> str:
    return "good" if summary["successful"] == summary["runs"] else "warning"
