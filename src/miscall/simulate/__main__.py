"""The command line: `python -m miscall.simulate reads|intensities|test-data`."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from miscall.errors import DataError, UsageError
from miscall.simulate import ReadSettings, example_data, intensities, simulate_reads
from miscall.simulate.options import add_options, parsed_settings

_EXAMPLES = """examples:
  python -m miscall.simulate reads run --error-sites 100 --depth 60
  python -m miscall.simulate reads run --no-paired --quality-bins 2 12 23 37 --overstatement 3
  python -m miscall.simulate reads run --oxidation 0.01 --tiles 16 --bad-tile 1 1203 --fastq
  python -m miscall.simulate intensities tile --read-structure 36T
  python -m miscall.simulate test-data test-data
"""


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m miscall.simulate",
        description="Simulate reads or intensities, with their truth.",
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    commands = parser.add_subparsers(required=True)

    reads = commands.add_parser("reads", help="a reference, aligned reads and their truth")
    reads.add_argument("folder", type=Path, help="where the files go")
    add_options(reads, ReadSettings)
    reads.set_defaults(run=lambda a: simulate_reads(parsed_settings(ReadSettings, a), a.folder))

    tiles = commands.add_parser("intensities", help="raw intensities and their true bases")
    intensities.add_arguments(tiles)
    tiles.set_defaults(run=intensities.run)

    test_data = commands.add_parser("test-data", help="the project's small example files")
    test_data.add_argument("folder", type=Path, help="where the files go")
    test_data.set_defaults(run=lambda args: example_data.write_test_data(args.folder))
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    parser = build_parser()
    args = parser.parse_args(argv)
    try:
        args.run(args)
    except (UsageError, DataError, OSError) as error:
        print(f"{parser.prog}: {error}", file=sys.stderr)
        return 2 if isinstance(error, UsageError) else 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
