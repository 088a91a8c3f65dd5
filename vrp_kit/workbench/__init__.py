"""Experiments of many runs. `records` and `runner` know no problem; `ablation` is for routing."""

from vrp_kit.workbench.ablation import ablate
from vrp_kit.workbench.study import Study

__all__ = ["Study", "ablate"]
