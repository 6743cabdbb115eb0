"""In Galaxy, advice names the form's fields and other tools, and not options or shell commands."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

from miscall.report.findings import Findings, Table

_OURS = "errorpair-scan|syscall-classify|qual-recalibrate|svm-basecall|intensity-correct"
# What no field stands for. The first five are the commands that end a piece of advice.
_PHRASES = {
    rf"(?: in)?: ({_OURS}) (?:-r|INPUT|OUTPUT) .*": r" with the tool \1.",
    r", as in: bwa mem .*": " with a tool such as BWA-MEM.",
    r": fastp .* -O \S+ (.*)": r" with the tool fastp, and its settings \1.",
    r": samtools view -e '(.*)' .*": r" with the tool Samtools view, by the expression \1",
    r": for .* seqkit grep \S+ '(.*)' .*": r" with the tool SeqKit grep. Their names match \1",
    r"`qual-recalibrate --no-model .*?`": "the tool qual-recalibrate (datatype fastqillumina)",
    r"give --quality-scale phred64": "change their datatype to fastqillumina",
    r"run `samtools index` again": "use Auto-detect under the dataset's pencil icon",
    r"run `samtools faidx` on it again": "tell this server's administrator",
    r"with `?samtools (\w+)( -x|`)": r"with the tool Samtools \1",
    r"errorpair-scan --contexts": "errorpair-scan's errors by context",
    r"saved --model": "--model",
    r"--output2 needs two mates": "a pair of FASTQ files needs two mates",
    r"pipe it through": "first run",
    r"(?<= )-r(/--reference| FASTA)?(?=$|[ ,;.])": "--reference",
    r" \(see \S+ --help\)": "",
}


def rewording(wrapper: str) -> Callable[[str], str]:
    """A function that puts a message into the words of this wrapper's form."""
    own = Path(wrapper).with_name("macros.xml"), Path(wrapper)
    files = *sorted(Path(wrapper).parent.glob("*.xml")), *own  # advice can be about another tool
    labels = dict(pair for file in files for pair in _labels(file)) | {"--reference": "Reference"}
    known = "|".join(map(re.escape, sorted(labels, key=len, reverse=True)))
    option = re.compile(rf"(?<![^ (])({known})(?![\w-]|\.\w)(?: (\d[\d.]*\b))?")

    def field(found: re.Match[str]) -> str:
        return '"' + ": ".join(filter(None, (labels[found[1]], found[2]))) + '"'

    def reword(text: str) -> str:
        for pattern, words in _PHRASES.items():
            text = re.sub(pattern, words, text)
        return option.sub(field, text)

    return reword


def reworded(findings: Findings, reword: Callable[[str], str]) -> Findings:
    def tables(old: Iterable[Table]) -> list[Table]:
        return [replace(its, title=reword(its.title), caption=reword(its.caption)) for its in old]

    return replace(
        findings,
        details=list(map(reword, findings.details)),
        tables=tables(findings.tables),
        long_tables=lambda: tables(findings.long_tables()),
    )


def _labels(file: Path) -> Iterator[tuple[str, str]]:
    """An option is a field's `argument`, or else a choice of its name. A later pair wins."""
    root = ElementTree.parse(file).getroot()
    for choice in root.iter("option"):
        yield "--" + choice.attrib["value"].replace("_", "-"), str(choice.text).split(" (")[0]
    for field in root.iterfind(".//*[@argument][@label]"):
        flag, label = field.attrib["argument"], field.attrib["label"]
        yield flag, label
        for choice in field.iter("option"):
            yield f"{flag} {choice.attrib['value']}", f"{label}: {choice.text}"
