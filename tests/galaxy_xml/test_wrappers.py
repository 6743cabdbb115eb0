"""What can be checked without Galaxy: the wrappers keep in step with the tools."""

import re
from importlib import import_module
from pathlib import Path
from xml.etree import ElementTree

import pytest

import miscall

FOLDER = Path(__file__).parents[2] / "galaxy_xml"
TOOLS = sorted(path.stem for path in FOLDER.with_name("tools").glob("[a-z]*.py"))
MACROS = ElementTree.parse(FOLDER / "macros.xml").getroot()
TOKENS = {token.get("name"): token.text for token in MACROS.findall("token")}

# Galaxy has its own way to do these, or a form without them gives the same result.
NOT_ON_FORMS = {"--help", "--version", "--quiet", "--label", "--seed", "--background"}

each_tool = pytest.mark.parametrize("tool", TOOLS)


def wrapper(tool):
    """The tool's XML, with each `expand` holding a copy of its macro."""
    root = ElementTree.parse(FOLDER / f"{tool}.xml").getroot()
    local = root.find("macros")
    root.remove(local)
    macros = {macro.get("name"): macro for macro in [*MACROS.iter("xml"), *local.iter("xml")]}
    for expand in root.iter("expand"):
        text = ElementTree.tostring(macros[expand.get("macro")], encoding="unicode")
        for name, value in expand.items():
            text = text.replace(f"@{name.upper()}@", value.replace("<", "&lt;"))
        expand.append(ElementTree.fromstring(text))
    return root


def command_of(root):
    return re.sub("@[A-Z_]+@", lambda token: TOKENS[token[0]], root.findtext("command"))


def options_of(tool):
    parser = import_module(f"miscall_tools.{tool}").build_parser()
    return {flag: a for a in parser._actions for flag in a.option_strings if flag[1] == "-"}


def flags_used(root):
    fields = list(root.find("inputs").iter("param"))
    texts = [
        field.get(key, "") for field in fields for key in ("argument", "truevalue", "falsevalue")
    ]
    extras = root.findall("inputs/expand[@macro='extras']//option")
    texts += ["--" + extra.get("value").replace("_", "-") for extra in extras]
    return set(re.findall(r"--[a-z][a-z0-9-]*", " ".join([command_of(root), *texts])))


def test_there_are_six_tools_of_the_packages_version():
    assert (len(TOOLS), TOKENS["@TOOL_VERSION@"]) == (6, miscall.__version__)


@each_tool
def test_a_wrapper_uses_only_options_that_its_tool_has(tool):
    assert flags_used(wrapper(tool)) - options_of(tool).keys() == set()


@each_tool
def test_a_wrapper_offers_every_option(tool):
    assert options_of(tool).keys() - flags_used(wrapper(tool)) - NOT_ON_FORMS == set()


@each_tool
def test_numbers_on_the_form_start_at_the_tools_defaults(tool):
    options = options_of(tool)
    for field in wrapper(tool).iterfind("inputs//param[@argument][@value]"):
        assert options[field.get("argument")].default in (float(field.get("value")), None)


@each_tool
def test_unsanitized_text_is_always_quoted(tool):
    root = wrapper(tool)
    lines = [line for line in command_of(root).splitlines() if not line.lstrip().startswith("#")]
    fields = root.findall("inputs//expand[@macro='verbatim']/..")
    for name in "element_identifier", *(f.get("argument")[2:].replace("-", "_") for f in fields):
        uses = [line for line in lines if re.search(rf"\$[\w.\[\]]*\b{name}\b", line)]
        assert all("shlex.quote(" in line for line in uses), uses


@each_tool
def test_a_wrapper_has_two_tests_of_content_and_one_of_failure(tool):
    tests = wrapper(tool).findall("tests/test")
    assert sum(test.find(".//assert_contents") is not None for test in tests) >= 2
    assert any(test.get("expect_failure") for test in tests)
