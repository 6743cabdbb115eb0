"""Run a command: one place for side outputs, messages, signals and exit codes."""

import argparse
import atexit
import gc
import os
import signal
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from types import FrameType
from typing import Any

from miscall.cli.arguments import InputPath, OutputPath
from miscall.cli.paths import check_paths, name_inputs, paths_of
from miscall.errors import DataError, UsageError
from miscall.formats import progress
from miscall.formats.outputs import Outputs
from miscall.report import machine_readable
from miscall.report.findings import Findings

_OWN_OPTIONS = ("summary", "report", "verdict", "multiqc", "label", "quiet")
_FORM = "MISCALL_GALAXY_FORM"  # the path of the wrapper that started this job


@dataclass(frozen=True)
class Job:
    program: str
    arguments: tuple[str, ...]  # as typed, for @PG lines and VCF headers
    outputs: Outputs
    options: Mapping[str, Any]  # the parsed arguments, less those that `run_tool` acts on


Tool = Callable[[argparse.Namespace, Job], Findings]


def run_tool(parser: argparse.ArgumentParser, tool: Tool, argv: Sequence[str] | None) -> int:
    """Parse `argv`, call `tool`, and return the exit code."""
    arguments = tuple(sys.argv[1:] if argv is None else argv)
    args = parser.parse_args(arguments)
    options = {name: value for name, value in vars(args).items() if name not in _OWN_OPTIONS}
    job = Job(
        parser.prog, _without_folders(arguments, paths_of(args, OutputPath)), Outputs(), options
    )
    # Idle BLAS threads spin; the tools spread their own work over --threads.
    for variable in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"):
        os.environ.setdefault(variable, "1")
    gc.set_threshold(50_000)  # the default searches for cycles a hundred times during the imports
    atexit.register(gc.freeze)  # and three times more at the exit, over every module
    progress.enabled.set(sys.stderr.isatty() and not args.quiet)
    try:
        with _exit_on_termination(), _private_temporary_folder():
            findings = _run(tool, args, job)
    except BrokenPipeError:
        return 128 + signal.SIGPIPE
    except KeyboardInterrupt:
        return _fail(job, "interrupted", 128 + signal.SIGINT)
    except UsageError as error:
        return _fail(job, f"{error} (see {job.program} --help)", 2)
    except DataError as error:
        return _fail(job, str(error), 1)
    except MemoryError:
        return _fail(job, "out of memory", 1)
    except OSError as error:
        return _fail(job, _describe(error), 1)
    finally:
        job.outputs.discard()
    if not args.quiet:
        lines = (f"{job.program}: {findings.headline}", *findings.details)
        print(*lines, sep="\n  ", file=sys.stderr)
    return 0


def _without_folders(arguments: Sequence[str], outputs: Sequence[str]) -> tuple[str, ...]:
    """Galaxy links the inputs under their names, but gives outputs by their paths on the server."""
    for path in filter(os.path.isabs, outputs):
        name = os.path.basename(path)
        arguments = [a.removesuffix(path) + name if a.endswith(path) else a for a in arguments]
    return tuple(arguments)


def _run(tool: Tool, args: argparse.Namespace, job: Job) -> Findings:
    name_inputs(args)
    targets = paths_of(args, OutputPath)
    check_paths(paths_of(args, InputPath), targets)
    for target in targets:
        job.outputs.path(target)
    findings = tool(args, job)
    if wrapper := os.environ.get(_FORM):
        from miscall.cli import galaxy

        findings = galaxy.reworded(findings, galaxy.rewording(wrapper))
    sample = args.label or findings.sample
    if args.summary:
        job.outputs.text(args.summary).write(machine_readable.summary(job.program, findings))
    if args.multiqc:
        stream = job.outputs.text(args.multiqc)
        if args.multiqc.lower().endswith(".tsv"):
            machine_readable.write_multiqc_table(stream, sample, findings)
        else:
            stream.write(machine_readable.multiqc(job.program, sample, findings))
    if args.report:
        from miscall.report import page

        job.outputs.text(args.report).write(page.render(job.program, sample, findings))
    if args.verdict:
        from miscall.report import verdict

        verdict.draw(job.outputs.binary(args.verdict), job.program, sample, findings)
    job.outputs.commit()
    return findings


@contextmanager
def _exit_on_termination() -> Iterator[None]:
    """Let a scheduler's SIGTERM unwind the stack, so that drafts and temporary files go."""

    def leave(number: int, frame: FrameType | None) -> None:
        raise SystemExit(128 + number)

    caught = [n for n in (signal.SIGTERM, signal.SIGHUP) if signal.getsignal(n) == signal.SIG_DFL]
    for number in caught:
        signal.signal(number, leave)
    try:
        yield
    finally:
        for number in caught:
            signal.signal(number, signal.SIG_DFL)


@contextmanager
def _private_temporary_folder() -> Iterator[None]:
    """Gather all temporary files, the libraries' too, in one folder that is always removed."""
    with tempfile.TemporaryDirectory(prefix="miscall-", ignore_cleanup_errors=True) as folder:
        previous, tempfile.tempdir = tempfile.tempdir, folder
        try:
            yield
        finally:
            tempfile.tempdir = previous


def _describe(error: OSError) -> str:
    if error.strerror is None:
        return str(error)
    if error.filename is None:
        return f"{error.strerror} (temporary files go to {tempfile.gettempdir()}; see TMPDIR)"
    return f"{error.filename}: {error.strerror}"


def _fail(job: Job, message: str, code: int) -> int:
    if wrapper := os.environ.get(_FORM):
        from miscall.cli import galaxy

        message = galaxy.rewording(wrapper)(message)
    print(f"{job.program}: error: {message}", file=sys.stderr)
    return code
