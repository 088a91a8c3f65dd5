"""Run notebook 11 with papermill, in a scratch folder, and publish what it wrote."""

import tempfile
from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import Any

from vrp_kit.errors import InputError, require_choice
from vrp_kit.files import bundled
from vrp_kit.teach.report import folder
from vrp_kit.teach.report.assignment import Assignment

NOTEBOOK = "11_report.ipynb"


def make_report(
    student: str, out: str | Path, *, progress: bool = True, **parameters: Any
) -> list[Path]:
    """Write the student's report into `out`. `parameters` are the fields of `Assignment`."""
    import nbformat

    for name in parameters:
        require_choice("parameter", name, [field.name for field in fields(Assignment)])
    for name in parameters.keys() & {"weights", "instance"}:
        parameters[name] = str(parameters[name] or "")  # it may be a Path
    assignment, out = Assignment(student, **parameters), Path(out).expanduser()
    folder.earlier_files(out, assignment.student)  # every refusal comes before the long wait
    assignment = with_checked_files(assignment)
    out.mkdir(parents=True, exist_ok=True)

    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        executed = run_notebook(asdict(assignment) | {"out": "report"}, Path(scratch), progress)
        files, record = folder.read_back(Path(scratch, "report"))
    return folder.publish(files | {"report.ipynb": nbformat.writes(executed).encode()}, record, out)


def with_checked_files(assignment: Assignment) -> Assignment:
    """Read the student's files once here, and name them so that the notebook finds them."""
    from vrp_kit.teach.report.experiment import stored_model

    if assignment.own_instance():
        file = Path(assignment.instance).expanduser()
        assignment = replace(assignment, instance=str(file.absolute()))
    if assignment.weights and (stored := stored_model(assignment.weights).file):
        assignment = replace(assignment, weights=str(stored.absolute()))
    return assignment


def run_notebook(parameters: dict[str, Any], cwd: Path, progress: bool) -> Any:
    import nbformat
    import papermill
    from jupyter_client.kernelspec import KernelSpecManager
    from jupyter_client.manager import AsyncKernelManager

    class ThisPython(AsyncKernelManager):
        """A kernel that was registered as python3 may belong to another installation."""

        def __init__(self, **options: Any) -> None:
            super().__init__(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]), **options)

    try:
        executed = papermill.execute_notebook(
            nbformat.read(bundled("notebooks") / NOTEBOOK, as_version=4),
            None,
            parameters,
            cwd=cwd,
            progress_bar=progress,
            start_timeout=300,
            kernel_manager_class=ThisPython,
            extra_arguments=["--log-level=ERROR"],
        )
    except papermill.PapermillExecutionError as error:
        if error.ename == InputError.__name__:
            raise InputError(error.evalue) from None
        raise
    executed.metadata.papermill.pop("input_path")  # the whole notebook once more
    return executed
