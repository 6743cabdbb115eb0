"""The recipe says what pyproject.toml says."""

import re
import tomllib
from pathlib import Path

import miscall

ROOT = Path(__file__).parents[2]
RECIPE = (ROOT / "recipes/miscall/meta.yaml").read_text()
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
CONDA_NAMES = {"isal": "python-isal", "matplotlib": "matplotlib-base", "zlib-ng": "python-zlib-ng"}


def items_under(key):
    return set(re.findall("- (.*)", re.search(rf"  {key}:\n((?:    - .*\n)+)", RECIPE)[1]))


def test_version():
    assert re.search('set version = "(.*)"', RECIPE)[1] == miscall.__version__


def test_dependencies():
    parts = [re.fullmatch(r"([\w-]+)(.*)", text).groups() for text in PROJECT["dependencies"]]
    expected = {f"{CONDA_NAMES.get(name, name)} {bound}".strip() for name, bound in parts}
    assert items_under("run") == {"python", *expected}


def test_commands():
    scripts = PROJECT["scripts"]
    assert items_under("entry_points") == {f"{name} = {main}" for name, main in scripts.items()}
    assert items_under("commands") == {f"{name} --help" for name in scripts}
