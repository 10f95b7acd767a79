"""The report in a real browser."""

import shlex
import shutil
from dataclasses import replace

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

from benchmarks.gallery import CHROMIUM_FLAGS
from pairclust.report import choosing, content, write_report

HOSTILE = [
    "</script><script>window.ran=1</script>",
    "<img src=x onerror=window.ran=1>",
    "\"'><svg onload=window.ran=1>",
    "<!--<script>",
    "${window.ran=1} $script $data `id`",
    "-a'; echo $(b) &amp; \\u003c",
    "__proto__",
    "\u202egpj.exe\u2028x 😀",
    "W" * 200,
]


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=CHROMIUM_FLAGS)


@pytest.fixture
def visit(browser):
    """Opens a file, and fails the test on any console message, error, dialog or request beyond that file."""
    troubles, contexts = [], []

    def visit(path, width=1280, allowed=None, **options):
        contexts.append(browser.new_context(viewport={"width": width, "height": 800}, offline=True, **options))
        page = contexts[-1].new_page()
        page.on("console", lambda message: (allowed and allowed in message.text) or troubles.append(message.text))
        for event in ("pageerror", "dialog"):
            page.on(event, lambda what: troubles.append(what))
        page.on("request", lambda sent: sent.url.startswith((path.as_uri(), "data:")) or troubles.append(sent.url))
        page.goto(path.as_uri())
        return page

    yield visit
    for context in contexts:
        context.close()
    assert not troubles


def open_tab(page, name):
    page.get_by_role("link", name=name).click()
    expect(page.locator("nav [aria-current]")).to_have_text(name)


def check_page(page):
    assert page.evaluate("window.ran") is None
    assert page.locator("script").count() == 3
    assert page.locator("svg, [onerror], [onload], img:not([src^='data:image/webp'])").count() == 0
    assert page.evaluate("[document.documentElement, detail].every((e) => e.scrollWidth <= e.clientWidth)")
    assert page.evaluate("Promise.all([...document.images].map((image) => image.decode())).then(() => true)")
    assert not {"undefined", "NaN", "null", "false", "[object"} & set(page.inner_text("body").split())


def tour(page):
    for name in page.locator("nav a").all_inner_texts():
        open_tab(page, name)
        check_page(page)
        for pill in page.locator(".pills .pill").all()[1:]:
            pill.click()
            check_page(page)


@pytest.fixture(scope="module")
def hostile(tmp_path_factory, album):
    """Each hostile text is a person's name and label, a face's id and a file name. Cluster 9 is part of person 0."""
    folder = tmp_path_factory.mktemp("hostile")
    photos = {f"{text}\udcff{take}.jpg": [person] for take in range(4) for person, text in enumerate(HOSTILE)}
    faces, truth = album(folder, photos)
    labels = truth.copy()
    labels[[18, 27, 28, 29]] = 9, 9, 2, -1
    faces = replace(faces, ids=np.array([*HOSTILE, *faces.ids[9:]]), labels=truth, names=np.array(HOSTILE))
    (folder / list(photos)[-1]).unlink()
    confidence = np.linspace(1, 0.3, len(labels))
    write_report(folder / "report.html", faces, labels, confidence, names=dict(enumerate(HOSTILE)), library="my lib")
    return folder / "report.html"


@pytest.mark.parametrize(("width", "bypass_csp"), [(1280, True), (360, False)])
def test_hostile_text_stays_text_with_or_without_the_policy(visit, hostile, width, bypass_csp):
    page = visit(hostile, width, bypass_csp=bypass_csp)
    assert set(page.locator(".card .name").all_text_contents()) == {*HOSTILE, "Person 9"}
    assert page.locator(".card .lost").count() == 1
    tour(page)
    for text in HOSTILE[:: 1 if bypass_csp else 4]:
        page.fill("#search", text)
        page.locator(".face").filter(has=page.locator(".id").get_by_text(text, exact=True)).click()
        face, photo, label = page.locator(".facts dd").all_text_contents()
        assert face == label == text
        assert photo.startswith(text)
        assert text in shlex.split(page.text_content(".chosen .command"))
        check_page(page)
        page.get_by_role("button", name="Close").click()


def test_the_policy_stops_markup_that_did_get_in(visit, hostile, tmp_path):
    (tmp_path / "r.html").write_text(hostile.read_text().replace("<footer", "<script>window.ran=1</script><footer"))
    page = visit(tmp_path / "r.html", allowed="Content Security Policy")
    assert page.evaluate("window.ran") is None
    expect(page.locator(".card")).to_have_count(10)


def test_pairs_mistakes_and_the_map_lead_to_people(visit, hostile):
    page = visit(hostile)
    open_tab(page, "Same person?")
    assert page.locator(".pair .command").first.text_content() == "pairclust library merge 'my lib' 0 9"
    open_tab(page, "Accuracy")
    assert page.locator(".mistake .name").all_text_contents() == [HOSTILE[2], *(f"Label {HOSTILE[n]}" for n in (2, 1))]
    open_tab(page, "Map")
    page.get_by_role("button", name="+").click()
    page.get_by_role("button", name="Fit").click()
    page.evaluate("new Promise(requestAnimationFrame)")  # until the next frame the canvas shows the zoomed map
    x, y = page.wait_for_function("""() => {
        const canvas = document.querySelector("canvas");
        const copy = new OffscreenCanvas(canvas.width, canvas.height).getContext("2d"); // a second read logs a warning
        copy.drawImage(canvas, 0, 0);
        const pixels = copy.getImageData(0, 0, canvas.width, canvas.height).data;
        const red = (at) => pixels[4 * at] > 230 && pixels[4 * at + 1] < 30;
        for (let at = 0; at < pixels.length / 4; at++) if (red(at)) return [at % canvas.width, 5 + at / canvas.width];
    }""").json_value()
    page.locator("canvas").click(position={"x": x, "y": y})
    expect(page.locator("dialog .command")).to_contain_text("pairclust library name 'my lib'")


@pytest.mark.parametrize("labels", [[0], [0, 1, 2, 3], [-1, -1, -1], [5, 5, 5], [0, 0, 1, 1]])
def test_odd_clusterings_of_identical_faces(visit, tmp_path, faces_of, labels):
    faces = faces_of([0] * len(labels), labels=np.zeros(len(labels), int))
    faces.embeddings[:] = faces.embeddings[0]
    write_report(tmp_path / "r.html", faces, np.array(labels), np.ones(len(labels)))
    page = visit(tmp_path / "r.html")
    assert page.locator(".figures dd").first.inner_text() == str(len(labels))
    assert page.locator(".card, .face").count() > 0
    tour(page)


def test_a_large_report_draws_lazily_and_finds_faces_that_it_does_not_list(visit, tmp_path, monkeypatch):
    monkeypatch.setattr(choosing, "MOST_LISTED", 2000)
    labels, ids = np.arange(30_000) % 3000, np.array([f"face-{row}" for row in range(30_000)])
    write_report(tmp_path / "r.html", None, labels, None, ids=ids, names={2500: "Zoé Placeholder"})
    page = visit(tmp_path / "r.html")
    expect(page.locator("#notes")).to_contain_text("lists 2,000 of 30,000 faces")
    expect(page.locator("#notes")).to_contain_text("--faces INPUT adds")
    assert page.locator(".card").count() == 48
    page.locator(".card").last.scroll_into_view_if_needed()
    expect(page.locator(".card")).to_have_count(96)
    for query, answer in {
        "ZOE": "Zoé Placeholder",
        "cluster 17": "Cluster 17",
        "face-29999": "is in: Cluster 2999.",
        "2998": "Cluster 2998 has 10 faces",
        "no such": "Nothing matches",
    }.items():
        page.fill("#search", query)
        expect(page.locator("main :is(.intro, .empty, .card)").first).to_contain_text(answer)
        expect(page.locator("nav [aria-current]")).to_have_count(0)

    monkeypatch.setattr(content, "_INDEX_BYTES", 1000)
    write_report(tmp_path / "r.html", None, labels, None, ids=ids)
    expect(visit(tmp_path / "r.html").locator("#notes")).to_contain_text("The search finds only those.")
