"""Headless Chromium on both pages."""

import json
import os
import shutil
import subprocess
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import pandas as pd
import pytest
from selenium import webdriver
from selenium.webdriver.support.ui import WebDriverWait
from support.commands import COMMAND, free_port
from support.encoders import health_posts

import hmc_emotion

SCRIPT = "<script>document.title='ran'</script><img src=x onerror=\"document.title='ran'\">"


@pytest.fixture
def browser():
    if not shutil.which("chromedriver"):
        pytest.skip("Chromium and its driver are not installed")
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium") or ""
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
    for flag in ("--headless", "--no-sandbox", "--disable-dev-shm-usage", "--no-proxy-server"):
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"performance": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as driver:
        yield driver


def element(browser, selector, text=""):
    def found(_):
        matches = browser.find_elements("css selector", selector)
        return (
            matches
            and text in (matches[0].get_attribute("value") or matches[0].text)
            and matches[0]
        )

    return WebDriverWait(browser, 60, 0.05, [Exception]).until(found)


def requested(browser):
    events = [json.loads(entry["message"])["message"] for entry in browser.get_log("performance")]
    sent = [
        e["params"]["request"]["url"] for e in events if e["method"] == "Network.requestWillBeSent"
    ]
    return [url for url in sent if url.startswith("http")]


def status(address, **request):
    try:
        with urlopen(Request(address, **request), timeout=30) as response:
            return response.status
    except HTTPError as error:
        return error.code


@pytest.fixture
def served(trained, tmp_path):
    port, scratch = free_port(), tmp_path / "scratch"
    scratch.mkdir()
    careless = {"GRADIO_SERVER_NAME": "localhost", "GRADIO_ALLOWED_PATHS": str(tmp_path)}
    words = [*COMMAND, "serve", trained("multitask").output_dir, "--port", str(port)]
    environment = os.environ | careless | {"TMPDIR": str(scratch)}
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True, env=environment) as server:
        try:
            assert any(f"http://127.0.0.1:{port}/" in line for line in server.stderr)
            yield f"http://127.0.0.1:{port}", scratch
        finally:
            server.terminate()
            said = server.communicate(timeout=30)[1]
    assert "pills" not in said
    assert not list(scratch.rglob("*.csv"))


def test_the_page_to_try_a_model(served, trained, browser, tmp_path):
    address, scratch = served
    browser.get(address)
    element(browser, "#post textarea, #post input").send_keys(post := f"my pills {SCRIPT}")
    element(browser, "#label-it").click()
    words = element(browser, "#words", "<script>")
    assert SCRIPT in " ".join(words.text.split())
    assert (
        element(browser, "#labels h2").text
        == hmc_emotion.load(trained("multitask").output_dir).predict([post])[0]
    )
    assert "fear" in element(browser, "#emotions").text
    assert not browser.find_elements("css selector", "#words img, #words script")

    (tmp_path / "bad.csv").write_text("<img src=x>,id\nhello,1\n")
    health_posts(20).to_csv(tmp_path / "good.csv")
    for name, message in (("bad.csv", "no column 'text'"), ("good.csv", "Labelled 20 rows")):
        element(browser, "#upload", "Click to Upload")
        element(browser, "#upload input[type=file]").send_keys(str(tmp_path / name))
        element(browser, "#status textarea, #status input", message)
    labelled = pd.read_csv(element(browser, "#download a").get_attribute("href"))
    assert (labelled["predicted_label"] == health_posts(20)["label"]).mean() > 0.8
    assert [path.name for path in scratch.rglob("*.csv")] == ["labelled.csv"]
    assert browser.title == "hmc-emotion"
    assert all(url.startswith(address) for url in requested(browser))

    for target in (tmp_path / "good.csv", f"{address}/config"):
        assert status(f"{address}/gradio_api/file={target}") == 403
    fetch = json.dumps({"data": [{"path": f"{address}/config"}]}).encode()
    assert status(f"{address}/gradio_api/queue/join", data=fetch) == 403
    assert status(address, headers={"Host": "elsewhere.invalid"}) == 400
    large = (
        b'--b\r\nContent-Disposition: form-data; name="files"; filename="a"\r\n\r\n'
        + bytes(50 * 2**20 + 9)
        + b"\r\n--b--\r\n"
    )
    form = {"Content-Type": "multipart/form-data; boundary=b"}
    assert status(f"{address}/gradio_api/upload", data=large, headers=form) == 413


def test_the_trend_page(trained, browser, tmp_path):
    posts = health_posts(seed=3).assign(date=["2024-01-01", "2024-01-15"] * 120, region=SCRIPT)
    posts.assign(text=posts["text"] + " <script>").to_csv(tmp_path / "posts.csv")
    hmc_emotion.trend(trained().output_dir, tmp_path / "posts.csv", "health", tmp_path, by="region")
    browser.get((tmp_path / "trend.html").as_uri())
    assert element(browser, "h2").text == f"region: {SCRIPT}"
    assert element(browser, "img").get_property("naturalWidth") > 1_000
    element(browser, "summary").click()
    assert "2024-01-08 0 no posts" in element(browser, "table").text
    assert browser.title == "Share of posts labelled health, by week"
    assert not requested(browser)
