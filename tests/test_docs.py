"""The manual's examples run as written, in order, in a folder that holds the sample configs."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from rlcli.config.schema import Config

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page):
    return re.findall(r"^```(\w+)\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize(
    "page",
    [PAGES[0], *(pytest.param(page, marks=pytest.mark.manual) for page in PAGES[1:])],
    ids=lambda page: page.name,
)
def test_the_examples_run_and_the_links_lead_somewhere(page, cli, configs):
    shutil.copytree(configs, "configs")
    names = {"__name__": "__main__"}
    for language, code in blocks(page):
        if language == "python":
            exec(code, names)
        for line in code.replace("\\\n", " ").splitlines() if language == "sh" else ():
            if line.startswith("rlcli "):
                outcome = cli(*shlex.split(line, comments=True)[1:])
                assert outcome.status == 0, f"{line}\n{outcome.stderr}"
    for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8")):
        assert (page.parent / link).exists(), link


def test_the_readme_shows_what_compare_prints(cli):
    (capture,) = (code for language, code in blocks(PAGES[0]) if language == "text")
    printed = cli("compare", "qlearning", "sarsa", "--env", "cliff").stdout
    assert capture in printed


def test_the_config_reference_has_every_key():
    reference = (ROOT / "docs" / "config.md").read_text("utf-8")
    assert [key for key in Config.model_fields if f"`{key}`" not in reference] == []
