"""Headless Chromium on each page."""

import base64
import gzip
import io
import json
import os
import re
import shutil
import subprocess
from contextlib import contextmanager
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import pandas as pd
import pytest
from selenium import webdriver
from selenium.webdriver import ActionChains
from selenium.webdriver.support.ui import Select, WebDriverWait
from support.commands import COMMAND
from support.encoders import health_posts
from support.projects import dump, true_label

import hmc_emotion
from hmc_emotion.data.projects import Project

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
            and matches[0].is_displayed()
            and text in (matches[0].get_attribute("value") or matches[0].text)
            and matches[0]
        )

    return WebDriverWait(browser, 30, 0.05, [Exception]).until(found)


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


@contextmanager
def served(what, scratch):
    scratch.mkdir(exist_ok=True)
    words, environment = [*COMMAND, "serve", what], os.environ | {"TMPDIR": str(scratch)}
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True, env=environment) as server:
        try:
            found = (re.search(r"http://127\S+", line) for line in server.stderr)
            yield next(filter(None, found))[0], server
        finally:
            server.terminate()
            said = server.communicate(timeout=30)[1]
    assert "pills" not in said and "Traceback" not in said, said
    assert not list(scratch.rglob("*.csv"))


@pytest.fixture(scope="module")
def try_page(trained, tmp_path_factory):
    with served(trained("multitask").output_dir, tmp_path_factory.mktemp("scratch")) as (
        address,
        _,
    ):
        yield address


def upload(browser, path, message):
    element(browser, "#upload").send_keys(str(path))
    element(browser, "#status", f"{path.name}: {message}")


def download(browser):
    with urlopen(element(browser, "#download").get_attribute("href")) as reply:
        return reply.headers.get_filename(), reply.read()


def type_post(browser, post):
    browser.execute_script("arguments[0].value = arguments[1]", element(browser, "#post"), post)
    element(browser, "#label-it").click()


def test_typed_posts(try_page, trained, browser):
    browser.get(try_page)
    assert "news" in element(browser, "#meanings", "health").text
    assert element(browser, "#name").text == trained("multitask").output_dir.name
    type_post(browser, " ")
    element(browser, "#post-error", "Type or paste")
    type_post(browser, post := f"my pills pills {SCRIPT}")
    assert element(browser, "#words", "<script>").text == post
    model = hmc_emotion.load(trained("multitask").output_dir)
    assert element(browser, "#labels th").text == model.predict([post])[0]
    assert "fear" in element(browser, "#emotions").text
    type_post(browser, long := "the week " * 700 + "doctor pills " * 30)
    element(browser, "#words-note", "All of it was read")
    assert f"{model.predict_proba([long]).max():.0%}" in element(browser, "#labels tr").text
    type_post(browser, "インフルエンザで熱がある")
    element(browser, "#post-error", "cannot read")
    assert browser.title == "Try a model"
    assert all(url.startswith(try_page) for url in requested(browser))


def test_uploads_keep_their_form_and_can_be_read_another_way(try_page, browser, tmp_path):
    posts = pd.concat([health_posts(20), pd.DataFrame({"text": ["[deleted]"], "label": ["news"]})])
    question = "What did you say about it?"
    posts.to_csv(tmp_path / "données.csv", sep=";", encoding="utf-8-sig", index=False)
    posts.to_parquet(tmp_path / "a.parquet")
    posts.to_json(tmp_path / "a.jsonl.gz", orient="records", lines=True)
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        posts[:2].rename(columns={"text": "other"}).to_excel(book, sheet_name="notes")
        posts.rename(columns={"text": question}).to_excel(book, sheet_name="answers")
    browser.get(try_page)
    element(browser, "#meanings", "health")

    upload(browser, tmp_path / "données.csv", "Labelled 20 of 21 rows")
    element(browser, "#notices", "No text")
    name, content = download(browser)
    assert name == "données-labelled.csv"
    assert content.startswith("\ufefftext;label;predicted_label".encode())
    upload(browser, tmp_path / "a.parquet", "Labelled 20")
    assert len(pd.read_parquet(io.BytesIO(download(browser)[1]))) == 21
    upload(browser, tmp_path / "a.jsonl.gz", "Labelled 20")
    assert b"predicted_label" in gzip.decompress(download(browser)[1])

    upload(browser, tmp_path / "a.xlsx", "Not labelled")
    assert "--" not in element(browser, "#status").text
    Select(element(browser, "#sheet")).select_by_value("answers")
    element(browser, "#lists", question)
    Select(element(browser, "#text_column")).select_by_value(question)
    element(browser, "#status", "Labelled 20")


def test_a_long_file_blocks_nothing_survives_a_reload_and_can_be_cancelled(
    try_page, browser, tmp_path
):
    health_posts(150_000).to_csv(tmp_path / "long.csv")
    browser.get(try_page)
    element(browser, "#meanings", "health")
    upload(browser, tmp_path / "long.csv", "")
    element(browser, "#status", "of 150,000 rows")
    browser.refresh()
    element(browser, "#status", "of 150,000 rows")
    first = browser.current_window_handle
    browser.switch_to.new_window("tab")
    browser.get(try_page)
    element(browser, "#meanings", "health")
    type_post(browser, "my pills pills")
    element(browser, "#words", "pills")
    assert not browser.find_element("id", "job").is_displayed()
    browser.switch_to.window(first)
    element(browser, "#cancel").click()
    element(browser, "#status", "Cancelled")


def test_nothing_is_served_without_the_token(try_page):
    root = try_page.rsplit("/", 2)[0]
    assert status(try_page) == 200
    for path in ("/", "/about", "/pages/try.js", "/guessed/"):
        assert status(root + path) == status(root + path, data=b"{}") == 404
    assert status(try_page, headers={"Host": "elsewhere.invalid"}) == 400
    assert status(f"{try_page}upload?name=a.csv", data=bytes(50 * 2**20 + 9)) == 400


def press(browser, key):
    """Returns the post that was on the page, once another is."""
    post = element(browser, "#text[data-post]")
    before, text = post.get_attribute("data-post"), post.text
    browser.find_element("tag name", "body").send_keys(key)
    element(browser, f"#text:not([data-post='{before}'])")
    return text


def test_labelling_in_two_tabs_survives_a_reload_and_a_kill(trained, browser, tmp_path):
    posts = dump(150)
    posts.assign(text=posts["text"] + " <b>").to_csv(tmp_path / "dump.csv")
    folder = tmp_path / "project"
    hmc_emotion.label_start(
        folder, tmp_path / "dump.csv", trained().output_dir, notes={"news": SCRIPT}
    )
    keys, given = {"figurative": "1", "health": "2", "news": "3"}, {}

    def label(name, times):
        for _ in range(times):
            found = true_label(element(browser, "#text", "<b>").text)
            given[press(browser, keys[found]), name] = found

    with served(folder, tmp_path / "scratch") as (address, server):
        browser.get(f"{address}?annotator=Ana")
        assert element(browser, "#choices textarea:last-child").get_attribute("value") == SCRIPT
        label("ana", 20)
        mistaken = press(browser, "1")
        press(browser, "u")
        assert element(browser, "#text").text == mistaken
        given[press(browser, "s"), "ana"] = "skip"
        shown, first = element(browser, "#text").text, browser.current_window_handle
        browser.refresh()
        element(browser, "#text", shown)
        browser.switch_to.new_window("tab")
        browser.get(f"{address}?annotator=ben")
        label("ben", 12)
        element(browser, "#agreement", "agree on 100%")
        element(browser, "#curve", "Macro-F1")
        browser.switch_to.window(first)
        label("ana", 1)
        server.kill()
        server.wait()
        browser.find_element("tag name", "body").send_keys("1")
        element(browser, "#error", "may not be saved")
    stored = Project(folder).table(
        "SELECT text, annotator, label FROM labels JOIN posts USING (post)"
    )
    assert stored.set_index(["text", "annotator"])["label"].to_dict() == given
    assert browser.title == "Label posts"


def test_the_trend_page(trained, browser, tmp_path):
    regions = [SCRIPT, SCRIPT, "%{y} <a href='x'>b</a>"] * 80
    posts = health_posts(seed=3).assign(date=["2024-01-01", "2024-01-15"] * 120, region=regions)
    posts.loc[0, "date"] = "2014-01-01"
    posts.assign(text=posts["text"] + " <script>").to_csv(tmp_path / "posts.csv")
    hmc_emotion.trend(trained().output_dir, tmp_path / "posts.csv", "health", tmp_path, by="region")
    browser.get((tmp_path / "trend.html").as_uri())
    assert element(browser, ".finding").text.startswith("In the latest week, from 15 January 2024")
    assert element(browser, "h3").text == SCRIPT
    scales = browser.execute_script(
        "return [...document.querySelectorAll('.small .chart')].map(each => "
        "[each.layout.xaxis.range[0].slice(0, 7), each.layout.yaxis.range[1]])"
    )
    assert scales[0] == scales[1] and scales[0][0] == "2023-12"
    chart = element(browser, ".chart .nsewdrag")
    ActionChains(browser).move_to_element_with_offset(chart, -chart.size["width"] // 3, 0).perform()
    assert "%{y} <a href='x'>b</a>" in element(browser, ".hoverlayer .legend", "%").text
    element(browser, "summary").click()
    assert f"2024-01-08 {SCRIPT} 0 no posts" in element(browser, "table").text
    link = element(browser, "a[download]").get_attribute("href")
    assert base64.b64decode(link.partition(",")[2]) == (tmp_path / "trend.csv").read_bytes()
    assert browser.title == "Share of posts labelled health, by week"
    assert not requested(browser)
