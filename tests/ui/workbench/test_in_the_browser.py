"""The whole way, in Chromium and a real JupyterLab, from the first cells of notebook 15.

With VRP_KIT_SCREENSHOT=figures/workbench.png it also takes the README's picture.
"""

import os
import warnings

import pytest
from playwright.sync_api import expect

from vrp_kit.workbench import Workbench

PATIENCE = 300_000  # milliseconds; only a failing test waits this long
SCREENSHOT = os.environ.get("VRP_KIT_SCREENSHOT")
NAME = "pilot" if SCREENSHOT else "<img/src=x/onerror=window.broken=1>$x$实验"
TALL = {"width": 1460, "height": 2600}
KERNEL = "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel"
RUN_DOWN_TO_THE_PANEL = """async () => {
    const notebook = jupyterapp.shell.currentWidget.content;
    const sources = notebook.widgets.map((cell) => cell.model.sharedModel.getSource());
    const index = sources.indexOf("Panel(bench)");
    notebook.activeCellIndex = index + 1;
    await jupyterapp.commands.execute("notebook:run-all-above");
    return notebook.widgets[index].model.outputs.length;
}"""
COUNT_BEATS = """() => {
    window.beats = 0;
    KERNEL.anyMessage.connect((_, { msg, direction }) => {
        beats += direction == "send" && msg.content.data?.content?.kind == "beat";
    });
}""".replace("KERNEL", KERNEL.replace("?", ""))
SET_HIDDEN = "(value) => Object.defineProperty(document, 'hidden', { value, configurable: true })"
SET_COVERED = """async (covered) => {
    if (covered) await jupyterapp.commands.execute("launcher:create");
    else await jupyterapp.commands.execute("docmanager:open", { path: "15_workbench.ipynb" });
}"""


@pytest.fixture
def sees():
    expect.set_options(timeout=PATIENCE)
    yield expect
    expect.set_options(timeout=None)


def test_the_whole_way(home, browser, lab, sees):
    bench = Workbench(home)
    page = browser.new_page(viewport=TALL)
    page.set_default_timeout(PATIENCE)
    page.goto(lab("15_workbench.ipynb"))
    page.add_style_tag(content=".Toastify { display: none }")  # JupyterLab's offer of news
    page.wait_for_function(f"{KERNEL}?.status == 'idle'")
    if not page.evaluate(RUN_DOWN_TO_THE_PANEL):  # rare; the manual's cure is to run it again
        warnings.warn("The panel's cell ended with no output.", stacklevel=1)
        assert page.evaluate(RUN_DOWN_TO_THE_PANEL)
    panel = page.locator(".vrp-panel")
    status, menus = panel.locator(".vrp-status"), panel.locator("select[size]:visible")

    def click(name, role="button"):
        panel.get_by_role(role, name=name, exact=True).click()

    def field(label):
        return panel.get_by_label(label, exact=True).filter(visible=True)

    def says(words):
        sees(panel.get_by_text(words).filter(visible=True).first).to_be_visible()

    def run(experiment, until):
        """Returns the execution's record."""
        click("Run")
        sees(status.locator("..")).to_contain_text(f"{until} {experiment} ")
        return bench.executions()[0]

    def card(title):
        return panel.locator(".vrp-card").filter(has=page.get_by_text(title, exact=True))

    # Define. Typing that begins while a template loads wins over it.
    says("Change what you like")
    page.evaluate(COUNT_BEATS)
    page.wait_for_function("beats > 0")
    field("name").evaluate("""(name) => {
        const buttons = [...document.querySelectorAll(".vrp-define button")];
        buttons.find((each) => each.textContent == "Load template").click();
        name.value = "half a wo";
        name.dispatchEvent(new Event("input", { bubbles: true }));
    }""")
    says("nothing was loaded")
    sees(field("name")).to_have_value("half a wo")
    field("episodes").fill("plenty")
    click("Validate")
    says("training.episodes: must be a whole number")
    sees(field("episodes")).not_to_have_css("box-shadow", "none")
    sees(panel.locator(".vrp-wrong")).to_contain_text("must be a whole number")
    typed = {"id": "first", "name": NAME, "episodes": "8000000", "validation_repeats": "1"}
    for label, value in typed.items():
        field(label).fill(value)
    click("Validate")  # which also leaves the last field
    says("first is valid")
    click("Plan")
    says("1 candidate and 1 run unit")

    # Run, and watch the curve grow with no click.
    first = run("first", "running")
    assert first["name"] == NAME and first["definition"]["training"]["validation_repeats"] == 1
    curve = card("Mean return").locator("polyline")
    sees(curve).not_to_have_attribute("points", curve.get_attribute("points"))
    sees(menus.nth(1)).to_contain_text("checkpoint")
    sees(menus.first).to_contain_text(NAME)
    assert page.evaluate("window.broken") is None

    # A hidden page asks for nothing, and nor does a panel behind another of JupyterLab's tabs.
    for hide in SET_HIDDEN, SET_COVERED:
        page.evaluate(hide, True)
        beats = page.evaluate("beats")
        page.wait_for_timeout(3000)
        assert page.evaluate("beats") <= beats + 1  # one may have been on its way
        page.evaluate(hide, False)
        page.wait_for_function(f"beats > {beats + 1}")

    # Cancel, download the newest checkpoint, and continue from it.
    click("Cancel")
    sees(status).to_have_text("cancelled")
    with page.expect_download() as download:
        click("Download")
    (saved,) = (
        x for x in bench.files(first["id"]) if x["name"] == download.value.suggested_filename
    )
    assert download.value.path().read_bytes() == (home / saved["path"]).read_bytes()
    click("Continue training")
    says(f"goes on from {saved['episodes']:,} trained episodes")
    total = saved["episodes"] + (10_240 if SCREENSHOT else 512)
    field("id").fill("routing-ppo")
    field("name").fill("")
    field("episodes").fill(str(total))
    second = run("routing-ppo", "completed")
    sees(card("Episodes")).to_contain_text(f"{total:,} of {total:,}")
    monitor = bench.monitor(second["id"])
    monitor.refresh()
    assert monitor.updates["train-0"][0]["episodes"] == saved["episodes"] + 256

    # Use the model for a test, and test a rival on the same instances.
    page.set_viewport_size({"width": 1366, "height": 720})  # a laptop's, where it is far down
    click("Use for test")
    sees(panel.get_by_text("This tests a copy of model.pt")).to_be_in_viewport()
    page.set_viewport_size(TALL)
    field("quick").check()
    sees(panel.get_by_placeholder("all").filter(visible=True)).to_have_value("0-3")
    tested = run("routing-ppo-test", "completed")
    click("Define", "tab")
    field("algorithm").select_option("savings")
    sees(field("width")).to_be_visible()
    field("id").fill("routing-savings")
    run("routing-savings", "completed")

    # A training has more tables than a test, and each keeps its title.
    menus.first.select_option(index=2)
    for title, column in ("Rounds", "Policy version"), ("Updates", "Entropy"), ("Log", "Level"):
        click(title)
        sees(panel.locator("th:visible", has_text=column)).to_be_visible()

    # Compare.
    click("Compare", "tab")
    rows = panel.locator("tr:visible")
    sees(rows).to_have_count(3)
    ours = rows.filter(has_text="routing-ppo-test")
    sees(ours).to_contain_text(f"100%100% of 4{tested['result']['objective']:.4g}")
    sees(panel.locator("p.warning:visible")).to_have_count(0)

    # Replay.
    click("Replay", "tab")
    field("Algorithm").select_option("ppo")
    sees(menus.first.locator("option")).to_have_count(4)
    last = bench.replay(f"{tested['id']}/test-i0-s0").events[-1]
    says(last["message"])
    picture = panel.locator("img.widget-image")
    before = picture.get_attribute("src")
    panel.locator(".noUi-handle").press("ArrowLeft")
    says(f"Branch from frame {last['frame'] - 1}")
    sees(picture).not_to_have_attribute("src", before)

    if SCREENSHOT:
        click("Monitor", "tab")
        says("the best model, after")
        page.mouse.move(0, 0)
        assert str(home) not in panel.inner_text()
        top, bottom = panel.bounding_box(), panel.locator(".vrp-strip").bounding_box()
        page.screenshot(path=SCREENSHOT, clip=top | {"height": bottom["y"] - top["y"] - 6})
