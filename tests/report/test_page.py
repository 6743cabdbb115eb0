import html
import json
import os
import re
import shutil
import subprocess

import pytest

from miscall.report.findings import Findings, Instruction, Table
from miscall.report.page import render

MARKUP = '</script><img src=x onerror="document.title=1"><!--'
ROWS = [(f"chr{n % 12}:{n}", f"{n % 997 / 100:g}%", n, f"row {n}") for n in range(50_000)]
ROWS[70] = ("chr1:70", None, 70, MARKUP)
# What a user would do. Each step notes the status line and the first row.
STEPS = """<script>
const seen = [], get = selector => document.querySelector(selector);
const note = () => seen.push(
  [get("output").value, ...[...get("tbody tr").cells].map(cell => cell.textContent)]);
const type = text => { get("input").value = text; get("input").dispatchEvent(new Event("input")); };
note();
get("nav button + button").click(); note();
get("th:nth-child(2) button").click(); get("th:nth-child(2) button").click(); note();
type("CHR11: 49,9"); get("th button").click(); note();
type("onerror"); note();
document.body.textContent = JSON.stringify([...seen, document.images.length]);
</script>"""


def page_of(*tables, details=()):
    return render("tool", "sample", Findings("sample", "Good", details, {}, tables=tables))


def test_a_searchable_table_holds_all_rows_as_data_and_one_page_as_markup():
    page = page_of(Table("Sites", "abcd", ROWS, searchable=True))
    rows = json.loads(re.search('json">(.*?)</script>', page)[1])
    assert (len(rows), rows[70]) == (50_000, ["chr1:70", "–", "70", MARKUP])
    assert page.count("<tr>") == 51
    assert "<img" not in page


def test_other_pages_have_no_script_and_set_commands_as_code():
    step = Instruction.of("Next, run", "tool <in >out")
    page = page_of(Table("Sites", "abcd", ROWS[:80]), details=[step])
    assert step == "Next, run tool <in >out"
    assert "<li>Next, run <code>tool &lt;in &gt;out</code></li>" in page
    assert "<script" not in page and "<img" not in page


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")
def test_a_browser_pages_sorts_and_searches(tmp_path):
    path = tmp_path / "page.html"
    path.write_text(page_of(Table("Sites", "abcd", ROWS, searchable=True)) + STEPS)
    flags = ["headless", "disable-gpu", "disable-quic", "no-first-run", "disable-sync", "dump-dom"]
    flags += ["disable-background-networking", "disable-component-update"]
    flags += [f"user-data-dir={tmp_path / 'profile'}", *["no-sandbox"] * (os.geteuid() == 0)]
    command = ["chromium", *(f"--{flag}" for flag in flags), path.as_uri()]
    page = subprocess.run(command, capture_output=True, text=True, timeout=120).stdout
    assert json.loads(html.unescape(re.search("<body>(.*)</body>", page, re.S)[1])) == [
        ["1 to 50 of 50,000", "chr0:0", "0%", "0", "row 0"],
        ["51 to 100 of 50,000", "chr2:50", "0.5%", "50", "row 50"],
        ["1 to 50 of 50,000", "chr0:996", "9.96%", "996", "row 996"],
        ["1 to 30 of 30", "chr11:1499", "5.02%", "1,499", "row 1499"],
        ["1 to 1 of 1", "chr1:70", "–", "70", MARKUP],
        0,
    ]
