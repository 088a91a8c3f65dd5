"""The jobs of `run.py`."""

import argparse
import io
import subprocess
import sys
from pathlib import Path

from installing.environment import ROOT, CannotInstall, call, set_up

QUICKSTART = "notebooks/00_quickstart.ipynb"
CHINESE = "notebooks-zh"  # beside notebooks/, so that links to ../docs work from both


def run_tests(python: Path, arguments: list[str]) -> None:
    arguments = ["@tests/quick.txt" if word == "--quick" else word for word in arguments]
    call(python, "-m", "pytest", "--nbval-lax", "--nbval-current-env", *arguments)


def open_lab(python: Path, language: str, arguments: list[str]) -> None:
    first = QUICKSTART
    if language == "zh":  # adds only the notebooks that are missing
        call(python, "-m", "vrp_kit", "notebooks", CHINESE, "--lang", "zh")
        first = f"{CHINESE}/{Path(QUICKSTART).name}"
    call(python, "-m", "jupyterlab", first, f"--ServerApp.root_dir={ROOT}", *arguments)


def main(arguments: list[str], usage: str) -> int:
    """Do the job that the arguments name, and return the exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # Chinese on any console
    job, *rest = arguments or [""]
    if job not in ("", "test", "lab", "setup"):
        print(usage)
        return 0 if job in ("-h", "--help") else 2
    parser = argparse.ArgumentParser("python run.py lab", add_help=False, allow_abbrev=False)
    parser.add_argument("--lang", choices=["en", "zh"], default="en")
    lab, for_jupyter = parser.parse_known_args(rest if job == "lab" else [])
    try:
        python = set_up()
        if job == "test":
            run_tests(python, rest)
        elif job == "lab":
            open_lab(python, lab.lang, for_jupyter)
        elif job == "":
            call(python, "-m", "vrp_kit", "validate")
            call(python, "-m", "vrp_kit.teach.page", QUICKSTART, "output/quickstart.html")
    except CannotInstall as error:
        print(error, file=sys.stderr)
        return 2
    except OSError as error:
        cure = "Close any program that uses .venv, and check that this folder can be written to."
        print(f"{error}\n{cure}", file=sys.stderr)
        return 2
    except subprocess.CalledProcessError as error:
        return error.returncode  # the command has said what went wrong
    except KeyboardInterrupt:
        return 130
    return 0
