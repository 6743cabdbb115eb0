"""Use a running Galaxy in headless Chromium, as a new user would. `.ci/galaxy test` runs this.

Arguments: the server's address, its admin key, and a folder for screenshots.
"""

import re
import secrets
import shutil
import sys
import time
from contextlib import contextmanager
from itertools import combinations
from pathlib import Path

from bioblend.galaxy import GalaxyInstance
from playwright.sync_api import expect, sync_playwright

ROOT = Path(__file__).resolve().parent.parent
WORKFLOWS = sorted(ROOT.glob("galaxy_xml/workflows/*.gxwf.yml"))
PATIENCE = 300  # seconds; other tests share the server
ONLY_LOOPBACK = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"


class User:
    """Clicks in the browser. Uploads and waits for jobs through the API."""

    def __init__(self, page, url, admin_key, pictures):
        self.page, self.url, self.pictures = page, url, pictures
        name, password = f"user{secrets.token_hex(4)}", secrets.token_hex()
        users = GalaxyInstance(url, admin_key).users
        account = users.create_local_user(name, f"{name}@example.org", password)
        self.api = GalaxyInstance(url, users.create_user_apikey(account["id"]))
        page.goto(f"{url}/login/start")
        page.fill("#login-form-name", name)
        page.fill("#login-form-password", password)
        page.click("button[name=login]")
        page.wait_for_selector("#current-history-panel")
        self.history = page.request.get(f"{url}/history/current_history_json").json()["id"]

    def upload(self, *names, **pasted):
        for name, text in pasted.items():
            self.api.tools.paste_content(text, self.history, file_name=name)
        for name in names:
            self.api.tools.upload_file(str(ROOT / "test-data" / name), self.history)
        return self.datasets()

    def datasets(self):
        """By the last part of their names, once no job is left."""
        self.page.goto("about:blank")  # Galaxy's spinners would take a core from the jobs
        for _ in range(PATIENCE):
            found = self.api.histories.show_history(self.history, contents=True, types="dataset")
            failed = [dataset["name"] for dataset in found if dataset["state"] == "error"]
            assert not failed, f"failed: {failed}"
            if all(dataset["state"] == "ok" for dataset in found):
                return {dataset["name"].split(": ")[-1]: dataset for dataset in found}
            time.sleep(1)
        raise TimeoutError("the jobs did not end")

    def open_form(self, tool):
        self.page.goto(f"{self.url}/?tool_id=miscall_{tool}")
        expect(self.page.locator("#execute").first).to_be_enabled()

    def field(self, name):
        return self.page.locator(f'[id="form-element-{name}"]')

    def chosen(self, name):
        return self.field(name).locator(".multiselect__tags").first

    def choose(self, field, text):
        field.locator(".multiselect").first.click()
        self.page.locator(".multiselect__option:visible", has_text=text).first.click()

    def open_workflow(self, workflow):
        """Gives the form's fields, in the order of the workflow's inputs."""
        self.page.goto(f"{self.url}/workflows/run?id={workflow}")
        expect(self.page.locator("#run-workflow")).to_be_visible()
        return [self.field(number) for number in range(4)]

    def run_workflow(self, workflow):
        self.page.click("#run-workflow")
        self.page.wait_for_url("**/workflows/invocations/**")
        self.page.goto("about:blank")
        (run,) = self.api.invocations.get_invocations(workflow_id=workflow)
        self.api.invocations.wait_for_invocation(run["id"], maxwait=PATIENCE, interval=1)
        return self.datasets()

    def text(self, dataset):
        return self.api.datasets.download_dataset(dataset["id"]).decode()

    def run_form(self):
        self.page.locator("#execute").first.click()
        expect(self.page.get_by_text("successfully added 1 job")).to_be_visible()
        return self.datasets()

    def view(self, dataset):
        self.page.goto(f"{self.url}/datasets/{dataset['id']}/preview")

    def import_workflow(self, path):
        """Sends the file as the Import page does."""
        file = {"name": path.name, "mimeType": "text/yaml", "buffer": path.read_bytes()}
        reply = self.page.request.post(
            f"{self.url}/api/workflows", multipart={"archive_file": file}
        )
        return reply.json()["id"]

    def photograph(self, name):
        self.page.screenshot(path=self.pictures / f"{name}.png")


@contextmanager
def new_user(url, admin_key, pictures, height=1000):
    chromium = shutil.which("chromium") or sys.exit("chromium is not on PATH; install it")
    expect.set_options(timeout=PATIENCE * 1000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=chromium, args=[ONLY_LOOPBACK, "--disable-gpu"]
        )
        page = browser.new_page(viewport={"width": 1500, "height": height})
        page.set_default_timeout(PATIENCE * 1000)
        try:
            yield User(page, url, admin_key, pictures)
        finally:
            page.screenshot(path=pictures / "last.png")


def check_a_form_and_its_report(user):
    user.open_form("errorpair_scan")
    user.page.get_by_text("Summary of all figures").click()
    user.photograph("form")
    made = user.run_form()
    user.view(made["full report"])
    report = user.page.frame_locator("iframe#frame")
    expect(report.locator("h1")).to_be_visible()
    assert report.locator("img").first.evaluate("image => image.naturalWidth") > 100
    expect(report.locator("ul")).to_contain_text("with the tool qual-recalibrate")
    expect(report.locator("code")).to_have_count(0)
    user.photograph("report")
    assert made["verdict"]["extension"] == "png"


def check_what_forms_start_with(user):
    """The history now ends with a summary, a report, a picture and a BED."""
    user.open_form("syscall_classify")
    expect(user.chosen("candidates|sites")).to_contain_text("calls.vcf")
    user.choose(user.field("classifier|source"), "From a model")
    expect(user.chosen("classifier|model")).to_contain_text("Nothing selected")
    user.open_form("svm_basecall")
    expect(user.chosen("intensities")).to_contain_text("s_1_0001_int.txt")
    user.upload("ref.fa")
    user.open_form("motif_logo")
    expect(user.chosen("drawn|sites")).to_contain_text("error sites")


def check_the_editors_layout(user, workflow):
    user.page.goto(f"{user.url}/workflows/edit?id={workflow}")
    nodes = user.page.locator(".workflow-node")
    expect(nodes.last.locator(".node-output").first).to_be_visible()
    user.photograph("editor")
    for a, b in combinations([node.bounding_box() for node in nodes.all()], 2):
        assert any(
            a[start] + a[size] <= b[start] or b[start] + b[size] <= a[start]
            for start, size in (("x", "width"), ("y", "height"))
        ), "two steps lie on top of each other"


def check_regions_give_the_verdicts_of_one_job(user, workflow):
    def records(dataset):
        lines = re.sub(r"SYSCALL_FDR=[^;\t]*", "", user.text(dataset)).splitlines()
        return [line for line in lines if not line.startswith("##")]

    user.open_workflow(workflow)[3].locator("input[type=number]").fill("2")
    user.photograph("workflow")
    joined = user.run_workflow(workflow)["joined variants"]
    user.open_form("syscall_classify")
    user.choose(user.field("candidates|sites"), "calls.vcf")
    whole = records(user.run_form()["variants with errors marked"])
    assert len(whole) > 100
    assert records(joined) == whole


def check_a_table_without_rows_can_be_chosen(user, workflow):
    names = "amplicons/reads.bam", "amplicons/ref.fa", "amplicons/primers.bed"
    user.upload(*names, no_rows="REGION\tPOS\tREF\tALT\tALT_FREQ\tPASS\n")
    *_, primers, table = user.open_workflow(workflow)
    expect(primers.locator(".multiselect__tags")).to_contain_text("primers.bed")
    expect(table.locator(".multiselect__tags")).to_contain_text("Nothing selected")
    user.choose(table, "no_rows")
    (header,) = user.text(user.run_workflow(workflow)["table without the errors"]).splitlines()
    assert {"ALT_FREQ", "verdict"} <= set(header.split("\t"))


def check_no_upgrade_messages(user, name, workflow):
    address = f"{user.url}/api/workflows/{workflow}/download?style="
    editor, run = (user.page.request.get(address + style).json() for style in ("editor", "run"))
    problems = (
        editor["upgrade_messages"] or run["has_upgrade_messages"] or run["step_version_changes"]
    )
    assert not problems, f"{name} needs `.ci/galaxy complete`: {problems}"


def main(url, admin_key, pictures):
    with new_user(url, admin_key, Path(pictures)) as user:
        workflows = {path.name.split(".")[0]: user.import_workflow(path) for path in WORKFLOWS}
        for name, workflow in workflows.items():
            check_no_upgrade_messages(user, name, workflow)
        user.upload("intensities/s_1_0001_int.txt", "calls.vcf", "reads.bam", "ref.fa")
        check_a_form_and_its_report(user)
        check_what_forms_start_with(user)
        check_the_editors_layout(user, workflows["classify-by-region"])
        check_regions_give_the_verdicts_of_one_job(user, workflows["classify-by-region"])
        check_a_table_without_rows_can_be_chosen(user, workflows["amplicon-ivar"])


if __name__ == "__main__":
    main(*sys.argv[1:])
