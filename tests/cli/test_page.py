"""The server's page, in headless Chromium. Screenshots are saved in the build directory."""

import base64
import shutil

import pytest
from conftest import BUILD, report, run
from selenium import webdriver
from selenium.webdriver.support.wait import WebDriverWait
from serving import Server

DROP_SCRIPT = """const [data, name] = arguments, dataTransfer = new DataTransfer();
dataTransfer.items.add(new File([Uint8Array.from(atob(data), (c) => c.charCodeAt(0))], name));
document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));"""
HTML_LABEL = "<img/src=x/onerror=document.title='injected'><b>bold</b>"


@pytest.fixture(scope="module")
def browser():
    options = webdriver.ChromeOptions()
    for flag in (
        "headless=new",
        "no-sandbox",
        "disable-dev-shm-usage",
        "disable-background-networking",
        "window-size=1000,900",
    ):
        options.add_argument("--" + flag)
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as driver:
        yield driver


def wait_for_text(browser, selector):
    return WebDriverWait(browser, 30).until(lambda _: browser.find_element("css selector", selector).text)


def drop_file(browser, data, name):
    browser.execute_script(DROP_SCRIPT, base64.b64encode(data).decode(), name)


def test_dropped_clip_plays_and_label_html_is_escaped(browser, signs, tmp_path):
    rows = [
        f"{signs}/{row}".replace("\tup", "\t" + HTML_LABEL)
        for row in (signs / "all.tsv").read_text().splitlines()[1:]
    ]
    (tmp_path / "all.tsv").write_text("\n".join(["path\tlabel", *rows]))
    run(
        "train",
        tmp_path / "all.tsv",
        "--out",
        tmp_path / "model",
        "--epochs",
        10,
        "--config",
        signs / "small.json",
    )
    with Server(tmp_path / "model") as server:
        browser.get(server.url)
        drop_file(browser, b"[1, 2", HTML_LABEL)
        message = wait_for_text(browser, "#error")
        assert message.startswith(HTML_LABEL + ": ") and "JSON" in message
        drop_file(browser, (signs / "up" / "0.npy").read_bytes(), "up.npy")
        assert (
            wait_for_text(browser, "#best").startswith(HTML_LABEL)
            and len(browser.find_elements("css selector", "#top li")) == 3
        )
        assert browser.title == "kinegraph" and not browser.find_elements("css selector", "img, b")
        capture_script = "return document.getElementById('skeleton').toDataURL()"
        first_frame = browser.execute_script(capture_script)
        WebDriverWait(browser, 30, 0.07).until(
            lambda _: browser.execute_script(capture_script) != first_frame
        )
        browser.save_screenshot(BUILD / "page-sign.png")
        browser.get("about:blank")


def test_timeline_shows_glosses_after_token_entry(browser, sentence_model, signs, tmp_path):
    run("stitch", signs, "--out", tmp_path, "--sentences", 6)
    clip = max(tmp_path.glob("*.npy"), key=lambda path: path.stat().st_size)
    expected = report("predict", sentence_model, clip)["glosses"]
    with Server(sentence_model, "--token", "secret") as server:
        browser.get(server.url)
        wait_for_text(browser, "#login")
        browser.find_element("id", "token").send_keys("secret\t")
        browser.find_element("id", "file").send_keys(str(clip))
        wait_for_text(browser, "#timeline")
        spans = browser.find_elements("css selector", "#timeline span")
        assert len(expected) > 1 and [span.get_attribute("textContent") for span in spans] == expected
        assert [span.rect["x"] for span in spans] == sorted({span.rect["x"] for span in spans})
        browser.save_screenshot(BUILD / "page-sentence.png")
        browser.get("about:blank")
