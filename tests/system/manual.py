"""The manual's pages."""

from conftest import ROOT

GENERATED = sorted((ROOT / "docs/reference").glob("*.md"))
HAND_WRITTEN = [ROOT / "README.md", ROOT / "CONTRIBUTING.md"]
HAND_WRITTEN += sorted(set((ROOT / "docs").rglob("*.md")) - set(GENERATED))
