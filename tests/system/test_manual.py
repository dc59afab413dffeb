"""The manual stays short, its links lead somewhere, and its reference is that of the code."""

import re
import subprocess
import tomllib

from conftest import BUILD, ROOT
from manual import GENERATED, HAND_WRITTEN

MOST_WORDS = 16_000
SOURCE_FOLDERS = "benchmarks component config deploy examples gpu packaging proto python scripts tests tracker".split()


def prose_of(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.DOTALL | re.MULTILINE)


def links_of(page):
    """The file and the anchor of each that stays within the project."""
    for link in re.findall(r"\]\((?!https?:)([^)]*)\)", re.sub("`[^`\n]*`", "", prose_of(page))):
        file, _, anchor = link.partition("#")
        yield (page.parent / file).resolve() if file else page, anchor


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def dotted_keys(table, prefix=""):
    for key, value in table.items():
        tables = [one for one in (value if isinstance(value, list) else [value]) if isinstance(one, dict)]
        if tables and key != "cylinders":
            yield from dotted_keys(tables[0], f"{prefix}{key}.")
        else:
            yield prefix + key


def test_the_hand_written_pages_keep_to_their_words():
    """They are counted as `wc -w` counts them, code and the bars of tables included."""
    assert sum(len(page.read_text().split()) for page in HAND_WRITTEN) <= MOST_WORDS


def test_every_link_leads_to_a_file_and_its_heading():
    broken = [f"{page.name}: {file} #{anchor}" for page in HAND_WRITTEN + GENERATED for file, anchor in links_of(page)
              if not file.exists() or (anchor and anchor not in anchors_of(file))]
    assert not broken


def test_the_readme_leads_to_every_page():
    assert set(HAND_WRITTEN + GENERATED) - {file for file, _ in links_of(ROOT / "README.md")} == {ROOT / "README.md"}


def test_every_page_that_the_source_mentions_exists():
    mentions = subprocess.check_output(["grep", "-rIoE", r"docs/[a-z0-9/-]+\.md", *SOURCE_FOLDERS], cwd=ROOT, text=True)
    assert not [mention for mention in mentions.splitlines() if not (ROOT / mention.partition(":")[2]).exists()]


def test_the_reference_is_not_stale(tmp_path):
    subprocess.run([ROOT / "scripts/make-reference", "--build", BUILD, "--output", tmp_path], check=True)
    assert [page.name for page in GENERATED] == sorted(page.name for page in tmp_path.iterdir())
    for page in GENERATED:
        assert page.read_text() == (tmp_path / page.name).read_text(), "build, and run scripts/make-reference"


def test_the_reference_has_every_setting(tpctrack):
    listed = set()
    for section in (ROOT / "docs/reference/settings.md").read_text().split("\n#")[2:]:
        table = re.match(r"#+ \[+([\w.]+)", section)[1]
        listed |= {f"{table}.{key}" for key in re.findall(r"^\| `(\w+)`", section, re.MULTILINE)}
    for detector in "alice-run2", "sphenix-like", "star":
        assert set(dotted_keys(tomllib.loads(tpctrack("config", "--detector", detector).stdout))) <= listed
