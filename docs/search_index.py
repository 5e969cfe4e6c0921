"""A MkDocs hook that writes the text of each section as a script, which a page can load straight from the disk."""

import json
import re
from pathlib import Path

from bs4 import BeautifulSoup

SECTIONS = {}


def on_page_content(html, page, **_):
    SECTIONS[page.url] = []
    for part in re.split(r"(?=<h[1-4][ >])", html):
        soup = BeautifulSoup(part, "html.parser")
        if (heading := soup.find(re.compile("^h[1-4]$"))) is None:
            continue
        own = " ".join(heading.get_text().replace("¶", "").split())
        title = own if heading.name == "h1" else f"{page.title}: {own.partition('(')[0]}"
        text = " ".join(soup.get_text().replace("¶", "").split())
        SECTIONS[page.url].append(
            {"url": f"{page.url}#{heading.get('id', '')}", "title": title, "text": text}
        )


def on_post_build(config):
    sections = [section for page in SECTIONS.values() for section in page]
    Path(config.site_dir, "sections.js").write_text(f"const SECTIONS = {json.dumps(sections)};\n")
