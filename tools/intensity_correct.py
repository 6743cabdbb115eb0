"""intensity-correct: take cross-talk, phasing and uneven light out of raw intensities."""

import argparse
from collections.abc import Sequence

from miscall.cli import Findings, Job, OutputPath, add_output, new_parser, output_format, run_tool
from miscall.intensity.arguments import add_intensity_input, tile_reader
from miscall.report.findings import sample_from_path

_STEPS = {
    "crosstalk": "keep the overlap between the dyes",
    "dephasing": "keep the light of strands that are behind or ahead",
    "position": "keep the uneven brightness over the tile",
    "prephasing": "keep the light of strands that are ahead (full model)",
    "accumulation": "keep the T dye that stays on the strands (full model)",
    "decay": "keep the fading of the signal (full model)",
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
    group = parser.add_argument_group("corrections")
    group.add_argument(
        "--model",
        choices=["full", "rolexa"],
        default="full",
        help="rolexa is the recipe of Rougemont et al. 2008 (default: full)",
    )
    for step, meaning in _STEPS.items():
        group.add_argument(f"--no-{step}", dest=step, action="store_false", help=meaning)
    return parser


def run(args: argparse.Namespace, job: Job) -> Findings:
    from miscall.formats.illumina.packed import write_packed
    from miscall.formats.illumina.text import write_firecrest
    from miscall.intensity.correct import Recipe, correct_tiles
    from miscall.intensity.findings import PARAMETERS, CorrectionLog

    recipe = Recipe(args.model, **{step: getattr(args, step) for step in _STEPS})
    reader, log = tile_reader(args), CorrectionLog(recipe)
    tiles = log.watch(correct_tiles(reader, recipe, args.threads))
    if output_format(args.output, args.format, {".bin": "binary"}, "tsv") == "binary":
        write_packed(job.outputs.binary(args.output), tiles)
    else:
        stream = job.outputs.bytes(args.output)
        for tile in tiles:
            write_firecrest(stream, tile)
    if args.save_parameters:
        PARAMETERS.save(log.parameters(), job.outputs.text(args.save_parameters))
    return log.findings(sample_from_path(args.inputs[0]), reader.left_out)


def main(argv: Sequence[str] | None = None) -> int:
    return run_tool(build_parser(), run, argv)
