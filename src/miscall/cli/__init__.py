"""What the six commands share: options, outputs, messages and exit codes."""

from miscall.cli.arguments import (
    InputPath,
    OutputPath,
    add_output,
    add_read_filter,
    add_reference,
    arrange_help,
    bounded,
    new_parser,
)
from miscall.cli.runner import Job, run_tool
from miscall.formats.outputs import output_format
from miscall.report.findings import Findings, Metric, Plot, Table

__all__ = [
    "Findings",
    "InputPath",
    "Job",
    "Metric",
    "OutputPath",
    "Plot",
    "Table",
    "add_output",
    "add_read_filter",
    "add_reference",
    "arrange_help",
    "bounded",
    "new_parser",
    "output_format",
    "run_tool",
]
