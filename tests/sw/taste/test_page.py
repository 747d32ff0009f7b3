import html
import re
import shutil
import subprocess

import pytest

from hdloom.taste import Profile, Tasting, encode_catalogue, recommend, save_page
from support.teas import TAGS_SCHEMA

MARKUP = "</script><script>document.title='ran'</script><img src=x onerror=document.title='ran'>"
CHROMIUM_PATH = shutil.which("chromium") or shutil.which("google-chrome")


@pytest.fixture
def page_with_markup(tea_rows, profile, tmp_path):
    tea_rows = [{**row, "title": row["title"] + MARKUP, "class": row["class"] + "<b>"} for row in tea_rows]
    profile = Profile(encode_catalogue(tea_rows, TAGS_SCHEMA), profile.tastings)
    save_page(profile, tmp_path / "a.html", top=4)
    return tmp_path / "a.html", recommend(profile, 4)


@pytest.mark.parametrize(
    ("record_count", "verdict", "expected_warning"),
    [(5, "neutral", "no likes or dislikes"), (5, "disliked", "no likes, so"), (1, "liked", "has been rated")],
)
def test_page_shows_warning_for_uninformative_ranking(
    tea_rows, tmp_path, record_count, verdict, expected_warning
):
    save_page(
        Profile(encode_catalogue(tea_rows[:record_count], TAGS_SCHEMA), [Tasting("g01", verdict)]),
        tmp_path / "a.html",
    )
    assert expected_warning in (tmp_path / "a.html").read_text(encoding="utf-8")


def test_page_escapes_titles(page_with_markup):
    page = page_with_markup[0].read_text(encoding="utf-8")
    assert "<script>document.title" not in page and "<img src=x" not in page and "&lt;script&gt;" in page


@pytest.mark.skipif(not CHROMIUM_PATH, reason="Chromium is not on PATH")
def test_chromium_renders_plot_and_shows_titles_as_text(page_with_markup, tmp_path):
    path, recommendations = page_with_markup
    flags = (
        "--headless --no-sandbox --disable-background-networking --use-angle=swiftshader "
        "--enable-unsafe-swiftshader --enable-logging=stderr --virtual-time-budget=2000 --dump-dom"
    )
    command = [CHROMIUM_PATH, *flags.split(), f"--user-data-dir={tmp_path / 'chromium'}", path.as_uri()]
    completed_process = subprocess.run(
        command, capture_output=True, encoding="utf-8", timeout=300, check=True
    )
    assert not re.search("Uncaught|Content Security Policy", completed_process.stderr)
    rendered_dom = re.sub(r"(?s)<(script|style).*?</\1>", "", completed_process.stdout)
    assert "<title>Which tea next?</title>" in rendered_dom
    assert "<canvas" in rendered_dom
    assert "no-webgl" not in rendered_dom
    legend = [*map(html.unescape, re.findall(r'class="legendtext"[^>]*>([^<]*)</text>', rendered_dom))]
    assert {"oolong<b>", "liked: path", "disliked: prototype", "recommended"} <= set(legend)
    titles = [*map(html.unescape, re.findall(r"<summary>\d\. <b>([^<]*)</b>", rendered_dom))]
    assert titles == [recommendation.title for recommendation in recommendations]
