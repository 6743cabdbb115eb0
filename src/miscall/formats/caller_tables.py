"""What a row of a table states: its alleles, and whether the variant caller passed it.

Cells that look like alleles are either understood or refused, since a row without alleles is
answered for the commonest base, which may be another variant.
"""

import re
from functools import lru_cache

from miscall.errors import DataError
from miscall.formats.tables import Row
from miscall.formats.vcf import MISSING

FAILED_FILTER = "CallerFailed"
FAILED_DEFINITION = (
    f'##FILTER=<ID={FAILED_FILTER},Description="The variant caller marked this row as failed">'
)
NO_BASES = "-"  # one side of an indel
NOT_WRITTEN = "0"  # ANNOVAR's short form for any bases
FROM_REFERENCE = "?"  # a base that the row leaves to the reference

# Column names, less their spaces and punctuation, in order of preference: VarScan gives a genotype
# under "cons" beside the allele. Either of a MAF's two tumour alleles can be the variant.
_KIND = "(allele|base|nt)?s?"
_REF_NAMES = (f"ref{_KIND}", f"(reference|wt|wildtype){_KIND}")
_ALT_NAMES = (
    f"alt{_KIND}",
    f"(alternate|alternative|var){_KIND}",
    "tumou?rseqallele[12]",
    f"(variant|mutant|obs|observed){_KIND}",
    "alleles?|cons",
)
_OTHER_NAMES = (".*(gene|symbol|sample|context|strand).*",)  # where CAT is no allele
_NOT_AVAILABLE = ("NA", "N/A", "#N/A", "NAN")

_REF = re.compile(r"[ACGTN]+|[RYSWKMBDHV0-]")
_ALLELE = r"[-+]?[ACGTN]+|[*-]|<[^<>\s]+>|[A-Z]*[\[\]]\S+[\[\]][A-Z]*"
_ALLELES = re.compile(rf"({_ALLELE})([,/] ?({_ALLELE}))*")
_CHANGE = re.compile(r"([ACGTN]+|-) ?(?:-?>|→|/) ?((?:[ACGTN]+|-)(?:[,/][ACGTN]+)*)")
_AT_POSITION = re.compile(r"([ACGT])(\d+)([ACGT])")  # as in C241T
_WORD = re.compile(r"[ACGTN]{2,}|[N*-]")  # alone in a row, it is a name or a mark
_DESCRIPTION = re.compile(
    r"[ACGT] ?> ?[-+ACGT]|(\d[-_: ]?|^)[ACGT]+([-_:/|]| TO )[ACGT]+$"
    r"|\d(DEL|INS|DUP)|^(DEL|INS|DUP|DELINS)[ :_]?[ACGT]+$"
)
_TWO_BASES = {"M": "A/C", "R": "A/G", "W": "A/T", "S": "C/G", "Y": "C/T", "K": "G/T"}
_PASSED = ("true", "t", "1", "yes", "pass", MISSING, "")
_IVAR_PASS_COLUMN = 13


def stated_alleles(row: Row, first: int) -> tuple[str, list[str] | None]:
    """REF and the ALTs, from column `first` on. None if the row leaves the ALT open."""
    if len(row.fields) <= first:
        return "", None
    ref, alts = _named(row, _REF_NAMES, first), _named(row, _ALT_NAMES, first)
    if alts is None:
        ref, alts = _unnamed(row, first, ref or "")
    elif (change := _CHANGE.fullmatch(alts)) and not (ref and "/" in alts):
        ref, alts = change.groups()
    elif not alts and "alt" in row.header and "pass" not in row.header:
        alts = None  # in a list of one's own, that asks for the commonest base
    if ref and not _REF.fullmatch(ref):
        raise row.error(f"expected the reference allele, such as A or AT, not {ref[:40]!r}")
    if alts is None:
        return ref if ref and ref.isalpha() else "", None
    if alts.startswith(("#", "ERR:")):
        raise row.error(
            f"the allele is {alts[:20]}: a spreadsheet took an indel such as +A for a formula; "
            "use the table as the variant caller wrote it"
        )
    alts = "" if alts in (NOT_WRITTEN, MISSING) else _TWO_BASES.get(alts, alts)
    if alts and not _ALLELES.fullmatch(alts):
        raise row.error(f"expected an allele such as A, +A or -AT, not {alts[:40]!r}")
    if not ref and (alts == NO_BASES or re.search("^[A-Z]{2}|[,/] ?[A-Z]{2}", alts)):
        raise row.error(f"the allele {alts[:20]} needs its reference allele, in a column named ref")
    return _in_vcf_form(row, FROM_REFERENCE if not ref or ref == "N" else ref, alts)


def has_failed(row: Row) -> bool:
    if not row.header:
        return "".join(row.fields[_IVAR_PASS_COLUMN:][:1]).lower() == "false"
    for name, field in zip(row.header, map(str.lower, row.fields), strict=False):
        if (
            (name in ("pass", "filter") and field not in _PASSED)
            or (re.match("strand.?filter", name) and field.startswith("fail"))
            or (re.match("somatic.?status", name) and field == "indelfilter")
        ):
            return True
    return False


def _named(row: Row, names: tuple[str, ...], first: int) -> str | None:
    """None if the table has no such column."""
    if not (columns := _columns(tuple(row.header), names, first)):
        return None
    cells = (_unguarded(row.fields[column]) for column in columns if column < len(row.fields))
    return ",".join(dict.fromkeys(cell for cell in cells if cell not in ("", MISSING)))


@lru_cache
def _columns(header: tuple[str, ...], names: tuple[str, ...], first: int) -> list[int]:
    plain = list(enumerate(re.sub(r"\(.*\)|[\W_]", "", name) for name in header))[first:]
    found = ([at for at, name in plain if re.fullmatch(pattern, name)] for pattern in names)
    return next(filter(None, found), [])


def _unnamed(row: Row, first: int, ref: str) -> tuple[str, str | None]:
    """Find the alleles by their looks. The check of REF against the reference backs this up."""
    taken = _columns(tuple(row.header), _REF_NAMES, first)
    wordy = _columns(tuple(row.header), _OTHER_NAMES, first)
    cells = [
        cell
        for at, cell in enumerate(map(_unguarded, row.fields[first:]), first)
        if cell and at not in taken and not (at in wordy and _WORD.fullmatch(cell))
    ]
    if len(cells) == 5 and all(len(cell) == 1 and cell.isalpha() for cell in cells):
        return cells[2], None  # SysCall's list: the reference from -2 to +2
    if not row.header[first:] and (pair := _side_by_side(row, cells, is_range=first == 3)):
        return pair
    if changes := {change.groups() for change in map(_CHANGE.fullmatch, cells) if change}:
        (own, alts), *others = sorted(changes)
        if others or ref not in ("", own):
            raise _unclear(row, f"{own}>{alts}")
        return own, alts
    for spelled in filter(None, map(_AT_POSITION.fullmatch, cells)):
        if spelled[2] == row.fields[1]:  # or else it is a gene, such as C4A
            return spelled[1], spelled[3]
    alike = [cell for cell in cells if _ALLELES.fullmatch(cell) or _DESCRIPTION.search(cell)]
    alike = [cell for cell in alike if cell.strip("N*" if ref else "N*-")]
    if alike and (ref or len(alike) > 1 or not _WORD.fullmatch(alike[0])):
        raise _unclear(row, alike[0])
    return ref, None


def _side_by_side(row: Row, cells: list[str], *, is_range: bool) -> tuple[str, str | None] | None:
    """Without a header, the first two alleles in a row are REF and ALT."""
    if is_range and len(cells) > 1:
        ref, alts, strand = [*cells, ""][:3]
        if strand in ("+", "-", MISSING) and not _ALLELES.fullmatch(alts):  # BED's first six
            cells = cells[3:]
        elif [ref, alts].count(NOT_WRITTEN) == 1 and all(map(_REF.fullmatch, (ref, alts))):
            return ref, alts
    for ref, alts, after in zip(cells, cells[1:], [*cells[2:], ""], strict=False):
        if ref in ("A", "C", "G", "T") and alts == MISSING:
            return ref, None
        is_alt = _ALLELES.fullmatch(alts) or alts in _TWO_BASES
        if is_alt and re.fullmatch("[ACGTN]+|-", ref) and (ref + alts).strip(NO_BASES):
            if _ALLELES.fullmatch(after) and (after != NO_BASES or len(ref) > 1):
                raise _unclear(row, after)
            return ref, alts
    return None


def _unclear(row: Row, cell: str) -> DataError:
    return row.error(
        f"{cell[:40]!r} looks like an allele, but its column doesn't say which; give the alleles "
        "under a header such as chrom, pos, ref, alt, or remove them to judge the commonest base"
    )


def _unguarded(field: str) -> str:
    """Spreadsheets put ' or = before text that starts with + or -."""
    cell = field.lstrip("'=").replace("−", "-").replace("–", "-").upper()
    return MISSING if cell in _NOT_AVAILABLE else cell


def _in_vcf_form(row: Row, ref: str, text: str) -> tuple[str, list[str]]:
    """+A is inserted after the row's base, and -AT deleted after it. A genotype may repeat REF."""
    listed = dict.fromkeys(part.strip() for part in re.split("[,/]", text))
    alts = [alt for alt in listed if alt not in (ref, "*", "")]
    indels = [alt for alt in alts if re.fullmatch("[-+][A-Z]+", alt)]
    if indels and (len(ref) != 1 or ref == NO_BASES or NO_BASES in alts):
        raise row.error(f"the indel {indels[0][:20]} needs the one reference base before it")
    deleted = max((alt[1:] for alt in indels if alt[0] == "-"), key=len, default="")
    deleted = deleted.replace("N", FROM_REFERENCE)  # as iVar writes after a pileup without -f

    def spelled(alt: str) -> str:
        if alt not in indels:
            return alt + deleted
        return ref + (alt[1:] + deleted if alt[0] == "+" else deleted[len(alt) - 1 :])

    return ref + deleted, list(map(spelled, alts))
