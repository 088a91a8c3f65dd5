"""ipywidgets views. They hold no logic of their own."""
