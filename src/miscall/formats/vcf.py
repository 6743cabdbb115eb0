"""VCF as text, so that whatever is not changed comes out byte for byte. BCF is read as text too."""

import io
import re
import shutil
import tempfile
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import TextIO

import pysam

from miscall.errors import DataError
from miscall.formats.streams import Source
from miscall.formats.tables import MAX_POSITION

COLUMNS = ("#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO")
CHROM, POS, ID, REF, ALT, QUAL, FILTER, INFO, FORMAT, FIRST_SAMPLE = range(10)
MISSING = "."
MAX_LINE = 1 << 26

_CONTIG_NAME = re.compile(r"[\w!#$%&+./:;?@^|~-][\w!#$%&*+./:;=?@^|~-]*")
_KEYED_LINE = re.compile(r"(##\w+=<ID=[^,\n]*|.+).*")
_NUMBER = re.compile(r"[0-9]{1,9}")


@dataclass(frozen=True)
class VcfHeader:
    meta: str  # the "##" lines, as one text because there may be a million contigs
    columns: list[str]

    @classmethod
    def for_contigs(cls, contigs: Iterable[tuple[str, int]]) -> "VcfHeader":
        """A name that a header can't hold, such as one with a comma, is left undeclared."""
        meta = io.StringIO()
        meta.write('##fileformat=VCFv4.2\n##FILTER=<ID=PASS,Description="All filters passed">\n')
        for name, length in contigs:
            if _CONTIG_NAME.fullmatch(name):
                meta.write(f"##contig=<ID={name},length={length}>\n")
        return cls(meta.getvalue(), list(COLUMNS))

    @property
    def samples(self) -> list[str]:
        return self.columns[FIRST_SAMPLE:]

    def write(self, stream: TextIO, definitions: Sequence[str] = ()) -> None:
        """Each line takes the place of an equal one, or one of its kind and ID, or goes last."""
        new = {match[1]: match[0] for match in _KEYED_LINE.finditer("\n".join(definitions))}
        for match in _KEYED_LINE.finditer(self.meta):
            stream.write(new.pop(match[1], match[0]) + "\n")
        stream.writelines(line + "\n" for line in (*new.values(), "\t".join(self.columns)))


@dataclass(slots=True)
class VcfRecord:
    fields: list[str]
    line: int

    def genotype(self, sample: int) -> set[int] | None:
        """The called alleles (0 is REF), or None if the record has no genotypes."""
        if len(self.fields) <= FIRST_SAMPLE or self.fields[FORMAT].partition(":")[0] != "GT":
            return None
        return set(map(int, _NUMBER.findall(self.fields[FIRST_SAMPLE + sample].partition(":")[0])))

    def carries(self, sample: int, allele: int) -> bool:
        """By its genotype; or in a record without genotypes, by having reads of it in AD."""
        if (genotype := self.genotype(sample)) is not None:
            return allele in genotype
        keys, values = (self.fields[at].split(":") for at in (FORMAT, FIRST_SAMPLE + sample))
        depths = dict(zip(keys, values, strict=False)).get("AD", "").split(",")
        return any(depth.isdigit() and depth.strip("0") for depth in depths[allele : allele + 1])

    def has_info(self, key: str) -> bool:
        info = self.fields[INFO]
        return key in info and any(item.partition("=")[0] == key for item in info.split(";"))

    def replace_info(self, keys: Collection[str], items: Sequence[str]) -> None:
        """Remove these keys, and add the items at the end."""
        kept = [info := self.fields[INFO]]
        if any(map(info.__contains__, keys)):
            kept = [item for item in info.split(";") if item.partition("=")[0] not in keys]
        self.fields[INFO] = ";".join([*(kept if kept != [MISSING] else ()), *items]) or MISSING

    def replace_format(self, key: str, values: Mapping[int, str]) -> None:
        """Set a field of these samples. The others keep theirs."""
        keys = self.fields[FORMAT].split(":") if self.fields[FORMAT] != MISSING else []
        keys += [key] * (key not in keys)
        self.fields[FORMAT], place = ":".join(keys), keys.index(key)
        for sample, field in enumerate(self.fields[FIRST_SAMPLE:]):
            items = (field or MISSING).split(":")
            items += [MISSING] * (len(keys) - len(items))
            items[place] = values.get(sample, items[place])
            self.fields[FIRST_SAMPLE + sample] = ":".join(items)

    def has_filter(self, name: str) -> bool:
        return name in self.fields[FILTER].split(";")

    def set_filter(self, name: str, has_failed: bool) -> None:
        """Add or remove one filter, and leave the others."""
        if has_failed or name in self.fields[FILTER]:
            self.fields[FILTER] = _with_filter(self.fields[FILTER], name, has_failed)

    def __str__(self) -> str:
        return "\t".join(self.fields) + "\n"


@lru_cache(maxsize=256)
def _with_filter(field: str, name: str, has_failed: bool) -> str:
    filters = field.split(";")
    if has_failed == (name in filters):
        return field
    if has_failed:
        return ";".join([*(other for other in filters if other not in ("PASS", MISSING, "")), name])
    return ";".join(other for other in filters if other != name) or "PASS"


def read_vcf(source: Source, *, with_meta: bool = True) -> tuple[VcfHeader, Iterator[VcfRecord]]:
    lines = _bcf_lines(source) if source.kind == "BCF" else _text_lines(source)
    numbered, meta = enumerate(lines, 1), bytearray()
    for number, line in numbered:
        if line.isspace():
            continue
        if line.startswith("##"):
            meta += line.encode(errors="surrogateescape") if with_meta else b""
        elif tuple((columns := line.rstrip().split("\t"))[: len(COLUMNS)]) == COLUMNS:
            header = VcfHeader(meta.decode(errors="surrogateescape"), columns)
            return header, _records(numbered, len(columns), source.name)
        else:
            raise DataError(
                f"{source.name}, line {number}: expected the #CHROM line, with tabs between its "
                "eight columns"
            )
    raise DataError(f"{source.name} is truncated: its header has no #CHROM line")


def _records(lines: Iterator[tuple[int, str]], columns: int, name: str) -> Iterator[VcfRecord]:
    for number, line in lines:
        if line.isspace():
            continue
        fields = line.rstrip("\t\n").split("\t")
        if FIRST_SAMPLE <= len(fields) < columns:  # since VCF 4.5, a sample may be empty
            fields = line.rstrip("\n").split("\t")[:columns]
        if len(fields) != columns:
            raise DataError(
                f"{name}, line {number}: {len(fields)} tab-separated columns, but the header has "
                f"{columns}; is the file truncated?"
            )
        position = fields[POS][:12]
        if not (position.isascii() and position.isdigit() and int(position) <= MAX_POSITION):
            raise DataError(
                f"{name}, line {number}: POS must be a whole number up to {MAX_POSITION:,}, "
                f"not {fields[POS][:40]!r}"
            )
        yield VcfRecord(fields, number)


def _text_lines(source: Source) -> Iterator[str]:
    text = io.TextIOWrapper(source.stream, encoding="utf-8-sig", errors="surrogateescape")
    while line := text.readline(MAX_LINE):
        if len(line) == MAX_LINE:
            raise DataError(f"{source.name} has a line of over {MAX_LINE >> 20} MB")
        yield line


def _bcf_lines(source: Source) -> Iterator[str]:
    pysam.set_verbosity(0)
    with tempfile.NamedTemporaryFile(prefix="miscall-") as copy:
        shutil.copyfileobj(source.stream, copy)
        copy.flush()
        try:
            with pysam.VariantFile(copy.name) as records:
                yield from io.StringIO(str(records.header))
                yield from map(str, records)
        except (OSError, ValueError):
            raise DataError(f"{source.name} is truncated or damaged BCF; make it again") from None
