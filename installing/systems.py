"""Where the tested versions can be installed, and what to tell a user who is elsewhere.

`check_release.py` holds these limits against the package index, and a test holds the README
against them.
"""

import platform
import re
import sys
import sysconfig
from contextlib import suppress
from pathlib import PurePath
from typing import NamedTuple

from installing import GET_PYTHON, PYTHONS, WRONG_PYTHON


class System(NamedTuple):
    name: str  # with a place for the oldest version
    oldest: str
    processors: list[str]


SYSTEMS = {  # by sys.platform
    "win32": System("Windows {}", "10", ["x64"]),
    "darwin": System("macOS {}", "13", ["ARM"]),
    "linux": System("Linux with glibc {}", "2.28", ["x64", "ARM"]),
}
PROCESSORS = {"amd64": "x64", "x86_64": "x64", "arm64": "ARM", "aarch64": "ARM"}
WINDOWS_PATH_LIMIT = 259  # characters, unless long paths are on
LONGEST_FOLDER = 95  # so that the deepest file in .venv stays within that limit
COLAB = "use Google Colab, as docs/install.md describes"


class Machine(NamedTuple):
    python: str  # such as 3.12; or 3.14t, or pypy 3.11, for which there are no wheels
    bits: int
    system: str
    version: str  # of Windows, macOS or glibc
    processor: str  # that Python was built for, which may be emulated
    long_paths: bool


def this_machine() -> Machine:
    python = f"{sys.version_info[0]}.{sys.version_info[1]}"
    if sysconfig.get_config_var("Py_GIL_DISABLED"):
        python += "t"
    if sys.implementation.name != "cpython":
        python = f"{sys.implementation.name} {python}"
    processor = platform.machine()
    if sys.platform == "win32":
        version = platform.win32_ver()[1]
        processor = sysconfig.get_platform().removeprefix("win-")
    elif sys.platform == "darwin":
        version = platform.mac_ver()[0]
    else:
        library, version = platform.libc_ver()
        version = version if library == "glibc" else ""
    bits = 64 if sys.maxsize > 2**32 else 32
    processor = PROCESSORS.get(processor, processor)
    return Machine(python, bits, sys.platform, version, processor, has_long_paths())


def has_long_paths() -> bool:
    if sys.platform == "win32":
        import winreg

        name = r"SYSTEM\CurrentControlSet\Control\FileSystem"
        with suppress(OSError), winreg.OpenKey(winreg.HKEY_LOCAL_MACHINE, name) as key:
            return winreg.QueryValueEx(key, "LongPathsEnabled")[0] == 1
    return sys.platform != "win32"


def describe(system: System) -> str:
    return f"{system.name.format(system.oldest)} or newer, on {' or '.join(system.processors)}"


def numbers(version: str) -> list[int]:
    return [int(part) for part in re.findall(r"\d+", version)]


def obstacles(machine: Machine, folder: PurePath) -> list[str]:
    """Every reason why installing into this folder would fail, each with its cure."""
    found = [system_obstacle(machine), python_obstacle(machine), path_obstacle(machine, folder)]
    return [message for message in found if message]


def python_obstacle(machine: Machine) -> str | None:
    if machine.python not in PYTHONS:
        return WRONG_PYTHON.format(found=machine.python)
    if machine.bits != 64:
        return (
            f"This Python is {machine.bits}-bit, and PyTorch needs a 64-bit one.\n{GET_PYTHON}\n"
            "请从 python.org 安装 64 位的 Python，再用它运行 run.py。"
        )
    return None


def system_obstacle(machine: Machine) -> str | None:
    if (machine.system, machine.processor) == ("win32", "ARM"):
        return (
            "This Python is built for Windows on ARM, for which OR-Tools and PyVRP have no wheels."
            "\nInstall the x64 Python from python.org, which Windows 11 emulates, and run this "
            f'again with it. It is the "Windows installer (64-bit)". Or {COLAB}.\n'
            "请改装 x64 版（而非 ARM64 版）的 Python，或使用 Google Colab。"
        )
    if (machine.system, machine.processor) == ("darwin", "x64"):
        return (
            "This Python is built for Intel Macs, for which PyTorch and PyVRP have no wheels.\n"
            "If your Mac has an Apple chip (M1 or later), install Python from python.org and run "
            f"this again with it. On an Intel Mac, {COLAB}.\n"
            "Apple 芯片的 Mac 请从 python.org 重装 Python；Intel 芯片的 Mac 请使用 Google Colab。"
        )
    system = SYSTEMS.get(machine.system)
    if system and machine.version and numbers(machine.version) < numbers(system.oldest):
        return (
            f"vrp-kit needs {describe(system)}, and this is {system.name.format(machine.version)}."
            f"\nUpdate the system, or {COLAB}.\n系统版本太旧。请升级系统，或使用 Google Colab。"
        )
    has_wheels = system and machine.version and machine.processor in system.processors
    if not has_wheels and machine.bits == 64:  # a 32-bit Python has a message of its own
        listed = "; ".join(map(describe, SYSTEMS.values()))
        return (
            f"PyTorch or PyVRP has no wheels for this system. They have some for: {listed}.\n"
            f"Take one of those, or {COLAB}.\n不支持此系统。请使用 Google Colab。"
        )
    return None


def path_obstacle(machine: Machine, folder: PurePath) -> str | None:
    if machine.long_paths or len(str(folder)) <= LONGEST_FOLDER:
        return None
    return (
        f"This folder's path has {len(str(folder))} characters. Above {LONGEST_FOLDER}, some "
        "installed files would pass Windows' limit on the length of a path.\n"
        "Move the folder to a short path, such as C:\\vrp-kit, or turn long paths on, as "
        "docs/install.md describes.\n路径太长。请把整个文件夹移到较短的路径，例如 C:\\vrp-kit。"
    )
