"""Write into each workflow the defaults, tool versions and places that Galaxy needs to run it.

Galaxy refuses to run a workflow whose steps leave out a parameter. `.ci/galaxy complete` runs this.
"""

import sys
from collections import Counter
from pathlib import Path

from galaxy.tool_util.loader import load_tool
from ruamel.yaml import YAML

COLUMN_WIDTH, ROW_HEIGHT, INPUT_HEIGHT = 300, 450, 120  # in the editor's pixels


def completed(form, state, connected, prefix=""):
    """The state with a value for each field that is not connected, in the form's order."""
    whole = {}
    for field in form:
        name = field.get("name") or field.get("argument", "").lstrip("-").replace("-", "_")
        if field.tag == "section":
            whole[name] = completed(field, state.get(name, {}), connected, f"{prefix}{name}|")
        elif field.tag == "conditional":
            given = state.get(name, {})
            choice = completed(field.findall("param"), given, ())
            case = field.find(f"when[@value='{next(iter(choice.values()))}']")
            whole[name] = choice | completed(case, given, connected, f"{prefix}{name}|")
        elif field.tag == "param" and prefix + name not in connected:
            whole[name] = state.get(name, default(field))
    return whole


def default(field):
    kind, value = field.get("type"), field.get("value")
    if kind == "boolean":
        return field.get("checked") == "true"
    if kind == "select":
        chosen = [option.get("value") for option in field.findall("option[@selected='true']")]
        return chosen if field.get("multiple") else chosen[0]
    return value and {"integer": int, "float": float}.get(kind, str)(value)


def lay_out(workflow):
    """Inputs stand on the left, and each step one column to the right of what it needs."""
    columns, rows = dict.fromkeys(workflow["inputs"], 0), Counter()
    for name, step in workflow["steps"].items():
        columns[name] = 1 + max(columns[source.split("/")[0]] for source in step["in"].values())
    for name, node in [*workflow["inputs"].items(), *workflow["steps"].items()]:
        column = columns[name]
        top = rows[column] * (ROW_HEIGHT if column else INPUT_HEIGHT)
        node["position"] = {"left": column * COLUMN_WIDTH, "top": top}
        rows[column] += 1


def main(wrappers):
    roots = (load_tool(str(path)).getroot() for path in wrappers.glob("*.xml"))
    tools = {root.get("id"): root for root in roots if root.tag == "tool"}
    yaml = YAML()
    yaml.default_flow_style, yaml.width = None, 100
    yaml.indent(sequence=4, offset=2)
    yaml.representer.add_representer(
        type(None), lambda writer, _: writer.represent_scalar("tag:yaml.org,2002:null", "null")
    )
    for path in wrappers.glob("workflows/*.gxwf.yml"):
        workflow = yaml.load(path)
        for step in workflow["steps"].values():
            if (tool := tools.get(step["tool_id"])) is not None:
                step.insert(1, "tool_version", tool.get("version"))
                step["state"] = completed(tool.find("inputs"), step.get("state", {}), step["in"])
        lay_out(workflow)
        yaml.dump(workflow, path)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
