"""intensity-correct: take cross-talk, phasing and uneven light out of raw intensities."""

import argparse
from collections.abc import Sequence

from miscall.cli import Findings, Job, OutputPath, add_output, arrange_help, new_parser, run_tool
from miscall.cli.intensities import add_intensity_input

_STEPS = {
    "crosstalk": "keep the overlap between the dyes",
    "dephasing": "keep the light of strands that are behind or ahead",
    "position": "keep the uneven brightness over the tile",
    "prephasing": "keep the light of strands that are ahead (full model)",
    "accumulation": "keep the T dye that stays on the strands (full model)",
    "decay": "keep the fading of the signal (full model)",
    "repair": "keep bubbles, dead channels and jumps in gain (full model)",
}


def build_parser() -> argparse.ArgumentParser:
    parser = new_parser(
        "intensity-correct",
        """
        Correct raw Illumina intensities for cross-talk, phasing, T accumulation, decay and
        uneven light. Every parameter is estimated from the tile itself.
        """,
        """
        intensity-correct s_1_0001_int.txt | svm-basecall -r phix.fa > reads.fastq
        intensity-correct --model rolexa s_1_0001_int.txt -o corrected.txt --report tile.html
        intensity-correct run/ --lanes 2 --format binary | svm-basecall > lane2.fastq
        """,
    )
    add_intensity_input(parser)
    add_output(parser, "the corrected intensities")
    parser.add_argument(
        "--format",
        choices=["tsv", "binary"],
        help="Firecrest-style text, or a quicker form for svm-basecall "
        "(default: binary for *.bin, else tsv)",
    )
    parser.add_argument(
        "--save-parameters", type=OutputPath, metavar="FILE", help="every estimate, as JSON"
    )
    group = parser.add_argument_group("corrections to leave out")
    group.add_argument(
        "--model",
        choices=["full", "rolexa"],
        default="full",
        help="rolexa is the recipe of Rougemont et al. 2008 (default: full)",
    )
    for step, meaning in _STEPS.items():
        group.add_argument(f"--no-{step}", dest=step, action="store_false", help=meaning)
    arrange_help(parser, main="-o --format --lanes --tiles --report -t", papers="--model")
    return parser


def run(args: argparse.Namespace, job: Job) -> Findings:
    from miscall.intensity.workflow import intensity_correct

    options = {name: value for name, value in job.options.items() if name != "seed"}
    return intensity_correct(**options, outputs=job.outputs).findings


def main(argv: Sequence[str] | None = None) -> int:
    return run_tool(build_parser(), run, argv)
