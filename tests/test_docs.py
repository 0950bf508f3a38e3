"""The manual agrees with the product."""

import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest
from botocore.session import get_session

from crowdops.exchange.service import OPERATIONS

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
REFERENCE = runpy.run_path(str(DOCS / "make_reference.py"))


@pytest.mark.parametrize("name", REFERENCE["PAGES"])
def test_the_generated_reference_is_up_to_date(name):
    assert (DOCS / name).read_text(encoding="utf-8") == REFERENCE["PAGES"][name](), "run `make docs`"


def test_every_command_has_help_that_shows(cli):
    for name, function in REFERENCE["every_command"]():
        assert function.__doc__.split()[0] in cli(*name.split(), "--help").out


def test_help_loads_no_heavy_library():
    script = "import sys, crowdops.cli.main; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert not {"numpy", "pandas", "sqlalchemy", "boto3", "pydantic"} & set(loaded.split())


def test_the_api_tables_place_every_operation_of_mturks():
    offered, _, refused = (
        (DOCS / "from-mturk.md").read_text().partition("| Offered")[2].partition("| Refused")
    )
    everything = set(get_session().get_service_model("mturk").operation_names)
    assert set(re.findall(r"`(\w+)`", offered)) == set(OPERATIONS)
    assert everything - set(OPERATIONS) <= set(re.findall(r"`(\w+)`", refused))


def test_every_link_leads_somewhere_and_the_readme_lists_every_page():
    for page in (ROOT / "README.md", *DOCS.glob("*.md")):
        for target, anchor in re.findall(
            r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")
        ):
            linked = page.parent / target if target else page
            assert linked.exists(), f"{page.name} links to {target}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", linked.read_text(encoding="utf-8"), re.MULTILINE)
                assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings], (
                    page.name
                )
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    assert [page.name for page in DOCS.glob("*.md") if f"docs/{page.name}" not in readme] == []


def test_the_python_example_runs(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    exec(re.search(r"```python\n(.*?)```", (DOCS / "campaigns.md").read_text(), re.DOTALL)[1])
    assert capsys.readouterr().out == "3 0.30\n"
