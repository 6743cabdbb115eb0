"""What a row of iVar's, VarScan's or a like table states: its alleles, and whether it passed."""

import re

from miscall.formats.tables import Row
from miscall.formats.vcf import MISSING

FAILED_FILTER = "CallerFailed"
FAILED_DEFINITION = (
    f'##FILTER=<ID={FAILED_FILTER},Description="The variant caller marked this row as failed">'
)
# The first that a table has. VarScan's pileup2snp gives a genotype under "cons" beside the allele.
_ALT_COLUMNS = ("alt", "varallele", "var", "alt_allele", "tumor_seq_allele2", "cons")
_REF_COLUMNS = ("ref", "ref_allele", "reference_allele")
_ALLELE = r"[-+]?[ACGTN]+|\*|-"
_ALLELES = re.compile(rf"({_ALLELE})([,/]({_ALLELE}))*")
_TWO_BASES = {"M": "A/C", "R": "A/G", "W": "A/T", "S": "C/G", "Y": "C/T", "K": "G/T"}
_PASSED = ("true", "t", "1", "yes", "pass", MISSING, "")
_IVAR_PASS_COLUMN = 13


def stated_alleles(row: Row) -> tuple[str, list[str] | None]:
    """REF and the ALTs, as a VCF has them. None if the table has no column for an ALT."""
    ref = _named(row, _REF_COLUMNS)
    alts = _named(row, _ALT_COLUMNS[:1] if ref is None else _ALT_COLUMNS)
    if ref is None and alts is None:
        rest = [_unguarded(field) for field in row.fields[2:] if field]
        if len(rest) == 5 and all(len(field) == 1 and field.isalpha() for field in rest):
            return rest[2], None  # SysCall's list: the reference from -2 to +2
        if len(rest) < 2 or rest[0].strip("ACGTN-") or not _ALLELES.fullmatch(rest[1]):
            return "", None
        ref, alts = rest[:2]
    ref = "" if ref in (None, MISSING) else str(ref)
    # In a list of one's own, an empty ALT asks for the commonest base. In a caller's, it is none.
    is_own_list = "alt" in row.header and "pass" not in row.header
    if alts is None or (alts in ("", MISSING) and is_own_list):
        return ref, None
    if alts.startswith(("#", "ERR:")):
        raise row.error(
            f"the allele is {alts[:20]}: a spreadsheet took an indel such as +A for a formula; "
            "use the table as the variant caller wrote it"
        )
    if not re.fullmatch(r"(, |[!-~])*", alts):
        raise row.error(f"expected an allele such as A, +A or -AT, not {alts[:40]!r}")
    return _in_vcf_form(row, ref, _TWO_BASES.get(alts, alts))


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


def _named(row: Row, names: tuple[str, ...]) -> str | None:
    found = (_unguarded(row.get(name) or "") for name in names if name in row.header[2:])
    return next(found, None)


def _unguarded(field: str) -> str:
    """Spreadsheets put ' or = before text that starts with + or -."""
    return field.lstrip("'=").replace("−", "-").upper()


def _in_vcf_form(row: Row, ref: str, text: str) -> tuple[str, list[str]]:
    """+A is inserted after the row's base, and -AT deleted after it. A genotype may repeat REF."""
    listed = dict.fromkeys(part.strip() for part in re.split("[,/]", text))
    alts = [alt for alt in listed if alt not in (ref, "*", MISSING, "")]
    indels = [alt for alt in alts if re.fullmatch("[-+][A-Z]+", alt)]
    if indels and len(ref) != 1:
        raise row.error(f"the indel {indels[0][:20]} needs the one reference base before it")
    deleted = max((alt[1:] for alt in indels if alt[0] == "-"), key=len, default="")

    def spelled(alt: str) -> str:
        if alt not in indels:
            return alt + deleted
        return ref + (alt[1:] + deleted if alt[0] == "+" else deleted[len(alt) - 1 :])

    return ref + deleted, list(map(spelled, alts))
