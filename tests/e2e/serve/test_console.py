"""The pages, in headless Chromium. SCREENSHOTS names a folder for pictures of them."""

import os

import pytest
from selenium import webdriver

import local_servers
from conformance.support import given
from harness import job, wait_until

from .support import TOKEN, Service, failing, lasting, printing

pytestmark = pytest.mark.xdist_group("browser")
MARKUP = "<img src=x onerror=\"document.title='run'\">"


class Browser(webdriver.Chrome):
    def text(self, selector="body"):
        return self.execute_script("return document.querySelector(arguments[0])?.innerText ?? ''", selector)

    def shows(self, text, selector="body"):
        wait_until(lambda: text in self.text(selector), f"{text!r} in {selector}")

    def find(self, selector):
        return wait_until(lambda: self.find_elements("css selector", selector), selector)[0]

    def press(self, selector):
        """In one step, since a refresh may replace the element."""
        wait_until(
            lambda: self.execute_script(
                "const e = document.querySelector(arguments[0]); e?.click(); return !!e", selector
            ),
            selector,
        )

    def picture(self, name):
        if folder := os.environ.get("SCREENSHOTS"):
            self.save_screenshot(f"{folder}/{name}.png")


@pytest.fixture(scope="module")
def browser():
    options = webdriver.ChromeOptions()
    options.binary_location = local_servers.find_program("chromium")
    flags = [
        "headless=new",
        "no-sandbox",
        "disable-gpu",
        "disable-dev-shm-usage",
        "window-size=1360,1000",
        "no-proxy-server",
    ]
    for flag in [*flags, "disable-background-networking", "host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]:
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with Browser(options, webdriver.ChromeService(local_servers.find_program("chromedriver"))) as driver:
        yield driver


def test_a_morning_at_the_console(rowferry, jobs, sqlite, browser):
    sqlite.execute("CREATE TABLE t (n INTEGER, s TEXT)")
    dirty = job(given(rowferry, [(1, "a"), (MARKUP, "9007199254740993")]), sqlite.writer("t"))
    jobs(
        greet=printing("hello ${who}", cron="0 3 * * *"), slow=lasting(600), dirty=dirty, bad=failing(), **{MARKUP: "{"}
    )
    service = Service(rowferry)
    service.ended(service.start("bad"))
    browser.get(service.link)
    browser.shows("Need attention (3)")
    assert service.token not in browser.current_url
    assert (
        MARKUP in browser.text("#jobs")
        and "<b>missing</b>" in browser.text("#jobs")
        and "0 3 * * *" in browser.text("#jobs")
    )
    assert "Memory" in browser.text() and browser.find("svg.chart rect.failed")
    browser.picture("jobs")

    browser.press("[data-job=greet]")
    browser.find("dialog .variable input:last-child").send_keys("<b>you</b>\n")
    browser.shows("hello <b>you</b>", "#log")
    browser.shows("Done")

    browser.get(f"{service.url}#/runs/{service.start('dirty')}")
    browser.shows("9007199254740993", "#rejects")
    assert "<img src=x" in browser.text("#rejects")
    browser.picture("rejects")

    browser.get(f"{service.url}#/runs/{service.start('slow')}")
    browser.find("svg.chart path.curve")
    browser.picture("run")
    browser.press("button.stop")
    browser.press("dialog button.main")
    browser.shows("Stopped")

    browser.press("nav a:last-child")
    browser.shows("greet", "#runs")
    browser.picture("runs")
    browser.press("#language")
    browser.shows("已停止", "#runs")
    browser.press("nav a")
    browser.find("input[type=search]").send_keys("gre")
    wait_until(lambda: "greet" in browser.text("#jobs") and "slow" not in browser.text("#jobs"))
    browser.picture("chinese")
    assert browser.title == "Rowferry" and not browser.find_elements("css selector", "main img")
    assert [entry for entry in browser.get_log("browser") if entry["level"] == "SEVERE"] == []
    service.stop()
    browser.shows("服务无响应")


def test_it_asks_for_the_token(rowferry, jobs, browser):
    jobs(secretive=printing())
    browser.get(Service(rowferry, env={"ROWFERRY_TOKEN": TOKEN}).url)
    browser.find("dialog input").send_keys(TOKEN + "\n")
    browser.shows("secretive", "#jobs")
    browser.get("about:blank")
    browser.get_log("browser")
