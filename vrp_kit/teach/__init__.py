"""What the notebooks share: source display, parameter checks, exercises and reports."""

from vrp_kit.teach.notebook import check_parameters, figure_folder, save_figure, show_source

__all__ = ["check_parameters", "figure_folder", "save_figure", "show_source"]
