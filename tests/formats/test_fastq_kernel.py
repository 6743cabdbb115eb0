import io
import random
import re

import pytest

from miscall.errors import DataError
from miscall.formats import fastq
from miscall.formats.streams import Source

GOOD = b"@a one\nACGT\n+\nII@I\n@b\n\n+\n\n@c\nGG\n+\n@+\n"


def source(text, name="in"):
    return Source(name, io.BufferedReader(io.BytesIO(text)), "FASTQ", None)


def read(text, **options):
    return b"".join(batch.text for batch in fastq.read_batches(source(text), **options))


def plain_parse(text):
    """The twin of the kernel: the tidied text, or the number of the first bad record."""
    lines = [line.rstrip(b"\r") for line in text.removesuffix(b"\n").split(b"\n")][::-1]
    records = []
    try:
        while lines:
            title, bases, qualities = lines.pop(), b"", b""
            if not title.strip(b" "):
                continue
            assert re.fullmatch(rb"@[^\r]*", title)
            while not (line := lines.pop().rstrip(b" \t")).startswith(b"+"):
                assert re.fullmatch(rb"(?!@)[*-z]*", line)
                bases += line
            assert line[1:] in (b"", title[1:].rstrip(b" \t"))
            while len(qualities) < len(bases):
                line = lines.pop().rstrip(b" \t")
                assert re.fullmatch(rb"[!-~]+", line)
                qualities += line
            assert len(qualities) == len(bases)
            records.append(b"%s\n%s\n+\n%s\n" % (title, bases, qualities))
    except (AssertionError, IndexError):
        return len(records) + 1
    return b"".join(records)


@pytest.mark.parametrize("size", [1, 7, 1000])
@pytest.mark.parametrize(
    "text",
    [
        GOOD.replace(b"\n", b"\r\n"),
        b"\xef\xbb\xbf\n" + GOOD + b"\n \n",
        GOOD[:-1],
        GOOD.replace(b"ACGT\n+\nII@I", b"AC\nGT \n+a one\nII\n@I"),
    ],
)
def test_files_as_people_save_them(text, size):
    assert read(text, size=size) == GOOD


def test_parser_matches_its_twin_on_damaged_text():
    rng, outcomes = random.Random(0), set()
    for _ in range(3000):
        text = bytearray(GOOD * 2)
        for _ in range(rng.randint(1, 3)):
            start = rng.randrange(len(text) + 1)
            added = rng.choices(b"\n\n\r@+ \tAI\0\xff", k=rng.randrange(3))
            text[start : start + rng.choice([0, 1, 2, 99])] = added
        try:
            result = read(bytes(text), size=rng.choice([1, 5, 1000]))
        except DataError as error:
            result = int(re.match(r"in, record (\d+): ", str(error))[1])
        assert result == plain_parse(bytes(text)), text
        outcomes.add(type(result))
    assert outcomes == {int, bytes}


def test_the_shortest_records_fit_the_buffers():
    assert read(b"@\n+\n" * 999 + b"@\n+") == b"@\n\n+\n\n" * 1000


def test_a_quality_below_the_scale_is_refused():
    with pytest.raises(DataError, match=r"record 3: a quality is outside .* @ to ~"):
        read(GOOD, scale="phred64")


def test_old_macintosh_line_endings_are_named():
    with pytest.raises(DataError, match="record 1: lines end in a bare carriage return"):
        read(GOOD.replace(b"\n", b"\r"))


def test_an_endless_record_is_refused(monkeypatch):
    monkeypatch.setattr(fastq, "MAX_RECORD_BYTES", 1 << 20)
    with pytest.raises(DataError, match="record 1: longer than the limit of 1 MB"):
        read(b"@a\n" + b"A" * (3 << 20))


def records(*names, length=3):
    return b"".join(b"@%s\n%s\n+\n%s\n" % (n.encode(), b"A" * length, b"I" * length) for n in names)


@pytest.mark.parametrize("size", [1, 50, 1000])
def test_two_files_stay_in_step(size):
    ones = records("a/1", "b 1:N", "SRR1.3.1", "SRR1.4")
    twos = records("a/2", "b 2:N", "SRR1.3.2", "SRR1.4", length=20)
    pairs = list(fastq.read_pairs(source(ones), source(twos), size=size))
    assert all(len(one) == len(two) for one, two in pairs)
    assert [b"".join(batch.text for batch in side) for side in zip(*pairs, strict=True)] == [
        ones,
        twos,
    ]


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["a", "SRR1.2"], r"record 2: 'SRR1.1' and 'SRR1.2' are not mates"),
        (["a"], "one, record 2: two ends before its mate"),
        (["a", "SRR1.1", "c"], "two, record 3: one ends before its mate"),
    ],
)
def test_files_out_of_step_are_refused(names, message):
    with pytest.raises(DataError, match=message):
        list(
            fastq.read_pairs(source(records("a", "SRR1.1"), "one"), source(records(*names), "two"))
        )


@pytest.mark.parametrize("size", [1, 40, 1000])
def test_interleaved(size):
    text = records("a/1", "a/2", "b", "b")
    assert read(text, interleaved=True, size=size) == text
    with pytest.raises(DataError, match="record 5: the file ends before its mate"):
        read(text + records("c"), interleaved=True, size=size)
    with pytest.raises(DataError, match="record 6: 'd' is not the mate of 'c'"):
        read(text + records("c", "d"), interleaved=True, size=size)
