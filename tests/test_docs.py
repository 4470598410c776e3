"""The manual's examples run, its links lead somewhere, and its reference is current."""

import re
import tomllib

import pytest

from sensorscape import LeakSettings, Scenario
from sensorscape.scripts.reference import reference
from sensorscape.sim import demo_valley
from sensorscape.sim.files import write_whole
from sensorscape.sim.settings.tables import from_table

from support import ROOT
from support.commands import facts_of

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


def test_the_reference_follows_the_declarations():
    assert (ROOT / "docs" / "scenario-reference.md").read_text("utf-8") == reference()


def test_every_link_leads_to_a_file():
    links = [(p, link) for p in PAGES for link in re.findall(r"\]\(([^)#]+)", p.read_text("utf-8"))]
    assert links and not [link for page, link in links if not (page.parent / link).is_file()]


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "toml")], ids=lambda p: p.name)
def test_every_scenario_and_leak_is_valid(page):
    kind = LeakSettings if page.name == "gas-simulator.md" else Scenario
    for text in blocks(page, "toml"):
        assert from_table(kind, tomllib.loads(text)) != kind()


def test_the_python_examples_run_in_the_demos_folder(scene, tmp_path, monkeypatch):
    folder = tmp_path / "sensorscape-demo"
    quick = demo_valley.SCENARIO.replace("[800, 450]", "[32, 18]").replace("= 3.0", "= 0.1")
    write_whole(folder / "scenario.toml", quick)
    demo_valley.write_inputs(folder)
    facts_of("run", "scenario.toml", "--out", "recording", cwd=folder)
    for page in PAGES:
        monkeypatch.chdir(tmp_path if page.name == "README.md" else folder)
        for code in blocks(page, "python"):
            exec(code, {})
    assert all(
        (folder / name).is_file() for name in ("wood.blend", "sweep.laz", "wood/report.html")
    )
