"""The workbench as a panel. It shows what `Workbench` returns, and decides nothing itself."""

from vrp_kit.ui.workbench.panel import Panel

__all__ = ["Panel"]
