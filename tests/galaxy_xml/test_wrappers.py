"""What can be checked without Galaxy: the wrappers keep in step with the tools."""

import re
from argparse import ArgumentTypeError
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
NOT_ON_FORMS |= {"--compression-level", "--write-index"}

each_tool = pytest.mark.parametrize("tool", TOOLS)


def wrappers(tool):
    return [expanded(path) for path in sorted(FOLDER.glob(f"{tool}*.xml"))]


def fields(tool, pattern):
    return [field for root in wrappers(tool) for field in root.iterfind(f"inputs//param{pattern}")]


def expanded(path):
    """A wrapper's XML, with each `expand` holding a copy of its macro."""
    root = ElementTree.parse(path).getroot()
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


def flags_used(tool):
    keys = "argument", "truevalue", "falsevalue"
    texts = [field.get(key, "") for field in fields(tool, "") for key in keys]
    for root in wrappers(tool):
        extras = root.findall("inputs/expand[@macro='extras']//option")
        texts += [command_of(root), *("--" + e.get("value").replace("_", "-") for e in extras)]
    return set(re.findall(r"--[a-z][a-z0-9-]*", " ".join(texts)))


def tool_takes(option, text):
    try:
        value = option.type(text)
    except ArgumentTypeError:
        return False
    return option.choices is None or value in option.choices


def test_there_are_six_tools_of_the_packages_version():
    assert (len(TOOLS), TOKENS["@TOOL_VERSION@"]) == (6, miscall.__version__)


@each_tool
def test_a_wrapper_uses_only_options_that_its_tool_has(tool):
    assert flags_used(tool) - options_of(tool).keys() == set()


@each_tool
def test_a_wrapper_offers_every_option(tool):
    assert options_of(tool).keys() - flags_used(tool) - NOT_ON_FORMS == set()


@each_tool
def test_numbers_on_the_form_start_at_the_tools_defaults(tool):
    options = options_of(tool)
    for field in fields(tool, "[@argument][@value]"):
        assert options[field.get("argument")].default in (float(field.get("value")), None)


@each_tool
def test_the_tool_takes_the_least_and_the_greatest_number_of_the_form(tool):
    options = options_of(tool)
    for field in fields(tool, "[@type='integer']") + fields(tool, "[@type='float']"):
        limits = next(field.iterfind("validator[@type='in_range']"), field)
        for text in limits.get("min", "-1"), limits.get("max", str(10**15)):
            assert tool_takes(options[field.get("argument")], text), (field.get("argument"), text)


@pytest.mark.parametrize(
    ("tool", "flag", "texts"),
    [
        ("qual_recalibrate", "--bins", ["8", "1", "0", "94", "2,12, 37", "0,93", "2,94", ","]),
        ("svm_basecall", "--tiles", ["1", "1, 3", "1101-1108,2", "1,", "-", "1--2", "3-", " "]),
        ("svm_basecall", "--read-structure", ["76T8B8B76T", "8b36t", "8B", "0T", "9T9T9T", "76"]),
        ("errorpair_scan", "--compare-motif", ["GGT", "ggt", "GG", "GGN"]),
    ],
)
def test_the_form_and_the_tool_take_the_same_text(tool, flag, texts):
    pattern = fields(tool, f"[@argument='{flag}']")[0].findtext("validator")
    for text in texts:
        assert bool(re.match(pattern, text)) == tool_takes(options_of(tool)[flag], text), text


@each_tool
def test_unsanitized_text_is_always_quoted(tool):
    for root in wrappers(tool):
        lines = [
            line for line in command_of(root).splitlines() if not line.lstrip().startswith("#")
        ]
        verbatim = root.findall("inputs//expand[@macro='verbatim']/..")
        names = (field.get("argument")[2:].replace("-", "_") for field in verbatim)
        for name in "element_identifier", "sample", *names:
            uses = [line for line in lines if re.search(rf"\$[\w.\[\]]*\b{name}\b", line)]
            assert all("shlex.quote(" in line or "$named(" in line for line in uses), uses


@each_tool
def test_every_input_reaches_the_tool_under_its_own_name(tool):
    names = {f.get("name") or f.get("argument")[2:] for f in fields(tool, "[@type='data']")}
    for root in wrappers(tool):
        by_path = set(re.findall(r"'\$(?:[\w.]+\.)?(\w+)'", command_of(root)))
        outputs = {output.get("name") for output in root.find("outputs").iter("data")}
        assert by_path & {"dataset", *names} - outputs == set()


def test_each_wrapper_tells_its_tool_where_its_form_is():
    for path in (path for tool in TOOLS for path in FOLDER.glob(f"{tool}*.xml")):
        assert expanded(path).findtext(".//environment_variable").endswith(f"/{path.name}")


@each_tool
def test_a_wrapper_has_two_tests_of_content_and_one_of_failure(tool):
    tests = [test for root in wrappers(tool) for test in root.iterfind("tests/test")]
    assert sum(test.find(".//assert_contents") is not None for test in tests) >= 2
    assert any(test.get("expect_failure") for test in tests)
