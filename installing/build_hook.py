"""An editable installation that needs no .pth file. Hatchling calls this as it builds.

Python up to 3.12.3 reads a .pth file in the locale's encoding, so under GBK a Chinese folder name
in it is misread, or keeps Python from starting. Newer ones skip a hidden .pth file, and iCloud
Drive hides whatever is in .venv. So a small package is installed, which loads the real one.
"""

import os
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

LOADER = '''\
"""Puts the vrp_kit of a checkout in its own place, so that edits there take effect."""

import os
import sys
from importlib.util import module_from_spec, spec_from_file_location

spec = spec_from_file_location(__name__, os.fsdecode({path!r}))
sys.modules[__name__] = module_from_spec(spec)
spec.loader.exec_module(sys.modules[__name__])
'''


class EditableLoader(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self.scratch = TemporaryDirectory()
        if version == "editable":
            path = os.fsencode(Path(self.root, "vrp_kit", "__init__.py"))  # bytes suit any locale
            loader = Path(self.scratch.name, "__init__.py")
            loader.write_text(LOADER.format(path=path), encoding="ascii")
            build_data["force_include_editable"] = {str(loader): "vrp_kit/__init__.py"}

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.scratch.cleanup()
