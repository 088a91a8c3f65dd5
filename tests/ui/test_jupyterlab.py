from playwright.sync_api import expect


def test_moving_the_slider_changes_the_picture(browser, lab):
    page = browser.new_page(viewport={"width": 1200, "height": 6000})  # every cell is in view
    page.set_default_timeout(180_000)
    page.goto(lab("06_routing_plots.ipynb"))
    page.wait_for_function(
        "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel?.status == 'idle'"
    )
    page.evaluate("void jupyterapp.commands.execute('notebook:run-all-cells')")

    picture = page.locator("img.widget-image")
    before = picture.get_attribute("src")
    page.locator(".widget-slider .noUi-handle").press("ArrowRight")
    expect(page.locator(".widget-readout")).to_have_text("1")
    expect(picture).not_to_have_attribute("src", before, timeout=180_000)
    expect(page.locator(".js-plotly-plot")).to_be_visible()
