"""What only the page knows: whether the panel is in sight, and whether someone is typing."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from anywidget import AnyWidget

HERE = Path(__file__).parent


class Browser(AnyWidget):
    """Calls `on_beat` every second while the panel is in sight. So the kernel needs no thread."""

    _esm = (HERE / "browser.js").read_text("utf-8")
    _css = (HERE / "panel.css").read_text("utf-8")

    def __init__(self, on_beat: Callable[[], None]) -> None:
        super().__init__()
        self.on_beat = on_beat
        self.connected = False
        self.asked = 0
        self.on_answer: Callable[[bool], None] | None = None
        self.on_msg(lambda _, message, buffers: self.receive(message))

    def receive(self, message: dict[str, Any]) -> None:
        self.connected = True
        if message["kind"] == "beat":
            try:
                self.on_beat()
            finally:
                self.send(message)
        elif message["kind"] == "ask" and message["number"] == self.asked and self.on_answer:
            self.on_answer(message["typing"])

    def when_caught_up(self, then: Callable[[bool], None]) -> None:
        """Call `then(someone is typing)` once all that the user has done so far has arrived.

        Messages keep their order, so a question and its answer are enough.
        """
        if not self.connected:
            return then(False)
        self.asked += 1
        self.on_answer = then
        self.send({"kind": "ask", "number": self.asked})

    def show_the_top(self) -> None:
        """Scroll to the panel's tabs, if they are above what is in sight."""
        self.send({"kind": "top"})

    def download(self, path: Path) -> None:
        """The file travels in the message, so it reaches the user's machine from any server."""
        self.send({"kind": "download", "name": path.name}, [path.read_bytes()])
