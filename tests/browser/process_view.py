"""What a user does in the Process view."""

from playwright.sync_api import expect

from tab import encoded, noise

PICTURE = noise(120, 80)


def open_picture(tab, name="noise.png", data=None):
    tab.choose_file(lambda: tab.press("Open a picture"), name, data or encoded(PICTURE))
    expect(tab.page.locator("#source-name")).to_have_text(name)
    tab.settle()


def clear_chain(tab):
    while tab.page.locator(".step").count():
        tab.page.locator("#steps [aria-label^=Remove]").first.click()


def add_step(tab, name):
    tab.press("Add an operation")
    tab.page.keyboard.type(name)
    tab.page.keyboard.press("Enter")
    expect(tab.page.locator(".step h3:focus")).to_have_text(name)


def choose(tab, **options):
    for name, value in options.items():
        tab.control(name, "#output").select_option(value)
