import re
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def test_every_doc_link_resolves():
    for page in [ROOT / "README.md", *(ROOT / "docs").rglob("*.md")]:
        for name, _, anchor in (
            link.partition("#") for link in re.findall(r"\]\(([\w./#-]+)\)", page.read_text())
        ):
            target = page.parent / name if name else page
            assert target.exists(), f"{page}: {name}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
                assert anchor in [
                    re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings
                ], f"{page}: {anchor}"
