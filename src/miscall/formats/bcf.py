"""Write BCF, whose header must define every contig, filter and key that its records use."""

import io
import re
import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, TextIO

import pysam
from pysam.utils import SamtoolsError

from miscall.errors import DataError
from miscall.formats import vcf
from miscall.formats.outputs import Outputs
from miscall.formats.streams import StrPath, open_input

_DEFINED = re.compile(r"^##(contig|FILTER|INFO|FORMAT)=<(?:[^\n\"]*?, *)?ID=([^,>\n]+)", re.M)
_INTEGER = r"\.|0|-?[1-9][0-9]{0,8}"
_FLOAT = r"\.|-?(0|[1-9][0-9]{0,5})(\.[0-9]+)?([eE][-+]?[0-9]+)?"  # BCF keeps about six digits
_TYPES = {
    name: re.compile(f"({value})(,({value}))*")
    for name, value in (("Integer", _INTEGER), ("Float", _FLOAT))
}


def open_bcf(files: Outputs, target: StrPath) -> TextIO:
    """A stream for VCF text, which becomes BCF when the outputs are committed."""
    stream, draft = files.binary(target), files.scratch()
    text = io.TextIOWrapper(draft, encoding="utf-8", errors="surrogateescape", newline="\n")

    def finish() -> None:
        text.flush()
        _convert(draft.name, stream)

    files.at_commit(finish)
    return text


@dataclass
class _Key:
    """What the values of an undefined key have in common."""

    types: tuple[str, ...] = tuple(_TYPES)
    has_value: bool = False
    has_list: bool = False

    def add(self, value: str) -> None:
        if value:
            self.types = tuple(name for name in self.types if _TYPES[name].fullmatch(value))
            self.has_value, self.has_list = True, self.has_list or "," in value

    def definition(self, kind: str, name: str) -> str:
        number, value_type = "." if self.has_list else "1", (*self.types, "String")[0]
        if kind == "INFO" and not self.has_value:
            number, value_type = "0", "Flag"
        if (kind, name) == ("FORMAT", "GT"):
            value_type = "String"
        typed = f",Number={number},Type={value_type}" if kind in ("INFO", "FORMAT") else ""
        described = "" if kind == "contig" else ',Description="Not defined in the input"'
        return f"##{kind}=<ID={name}{typed}{described}>"


def _missing_definitions(path: str) -> list[str]:
    keys: dict[tuple[str, str], _Key] = {}
    with open_input(path) as source:
        header, records = vcf.read_vcf(source)
        defined = {("FILTER", "PASS"), *_DEFINED.findall(header.meta)}
        for record in records:
            for kind, name, value in _uses(record.fields, defined):
                if (kind, name) not in defined and name not in (vcf.MISSING, ""):
                    keys.setdefault((kind, name), _Key()).add(value)
    return [key.definition(*name) for name, key in keys.items()]


def _uses(fields: list[str], defined: set[tuple[str, str]]) -> Iterator[tuple[str, str, str]]:
    yield "contig", fields[vcf.CHROM], ""
    for name in fields[vcf.FILTER].split(";"):
        yield "FILTER", name, ""
    for item in fields[vcf.INFO].split(";"):
        yield "INFO", *item.partition("=")[::2]
    for index, name in enumerate("".join(fields[vcf.FORMAT : vcf.FIRST_SAMPLE]).split(":")):
        for sample in fields[vcf.FIRST_SAMPLE :] if ("FORMAT", name) not in defined else ():
            yield "FORMAT", name, "".join(sample.split(":")[index : index + 1])


def _convert(path: str, stream: IO[bytes]) -> None:
    """By bcftools, since pysam's own writer adds and drops END."""
    from pysam import bcftools

    definitions = _missing_definitions(path)
    with tempfile.TemporaryDirectory(prefix="miscall-") as folder, open_input(path) as source:
        header, records = vcf.read_vcf(source)
        text, binary = Path(folder, "text"), Path(folder, "binary")
        with text.open("w", encoding="utf-8", errors="surrogateescape") as complete:
            header.write(complete, definitions)
            # htslib can't parse the empty last sample that VCF 4.5 allows.
            complete.writelines(str(r).replace("\t\n", f"\t{vcf.MISSING}\n") for r in records)
        try:
            pysam.set_verbosity(0)
            bcftools.view("--no-version", "-Ob", "-o", str(binary), str(text), catch_stdout=False)
        except SamtoolsError:
            raise DataError(
                "a record of --sites doesn't fit its header, as BCF requires; write VCF instead"
            ) from None
        with binary.open("rb") as result:
            shutil.copyfileobj(result, stream)
