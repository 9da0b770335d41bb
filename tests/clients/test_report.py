import csv
import hashlib
import html
import os
import re
import shutil
import subprocess
from html.parser import HTMLParser

import pandas as pd
import pytest

MARKUP = "<img src=x onerror=alert(1)><script>document.body.remove()</script>"


class Page(HTMLParser):
    """The document as the browser built it."""

    def __init__(self, source):
        super().__init__()
        self.source, self.tags, self.text = source, [], ""
        self.feed(source)

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.text += data

    def count(self, tag, name):
        return sum(found == tag and name in attributes.get("class", "").split() for found, attributes in self.tags)


@pytest.fixture
def report(program, tmp_path):
    def write(*arguments):
        subprocess.run([program, "report", *arguments, "-o", "report.html"], cwd=tmp_path, check=True)
        browser = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
        assert browser, "these tests need Chromium"
        flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]
        flags += ["--disable-background-networking", "--disable-component-update", f"--user-data-dir={tmp_path}/user"]
        flags += ["--no-sandbox"] if os.geteuid() == 0 else []
        command = [browser, *flags, "--dump-dom", (tmp_path / "report.html").as_uri()]
        return Page(subprocess.run(command, check=True, capture_output=True, text=True, timeout=120).stdout)

    return write


@pytest.mark.parametrize("model", [[], ["--model", "ekr"]])
def test_the_page_shows_what_its_own_sql_gives(report, program, sample, tmp_path, model):
    files = [sample / f"{name}.parquet" for name in ("reports", "registry", "true_links")]
    page = report(files[0], files[1], "--truth", files[2], *model)
    sql = html.unescape(re.search('<pre id="sql">(.*?)</pre>', page.source, re.DOTALL)[1])
    printed = subprocess.run([program, "--format", "csv", "-c", sql], cwd=tmp_path, check=True, capture_output=True)
    rows = list(csv.reader(printed.stdout.decode().splitlines()))
    counts = {row[0]: int(row[1]) for row in rows if row[0].endswith("link")}
    assert sum(counts.values()) == 1000
    for status, name in [("link", "link"), ("possible_link", "possible link"), ("non_link", "non-link")]:
        assert f"<b>{counts.get(status, 0):,}</b> {name}" in page.source
    of_links, with_possible, *by_weight = (float(row[6]) for row in rows if len(row) == 7 and row[0] != "threshold")
    for name, f1 in [("Links", of_links), ("and possible links", with_possible), ("best F1", max(by_weight))]:
        assert re.search(rf"{name}[-\d.>]+%[\d.>]+%({100 * f1:.1f}|>99.9)%", page.text)
    assert page.count("table", "example") >= 3
    assert page.count("rect", "link") > 5
    assert page.count("polyline", "recall") == 1
    gaps = pd.read_parquet(files[0])["surname2"].isna().mean()
    assert f"surname2{100 * gaps:.1f}%" in page.text


def test_values_stay_text_and_can_be_left_out(report, sample, tmp_path):
    for name in ("reports", "registry"):
        frame = pd.read_parquet(sample / f"{name}.parquet")
        frame = frame.assign(surname1=MARKUP + frame["surname1"]).rename(columns={"gender": "<u>sex</u>"})
        frame.to_parquet(tmp_path / f"<s>'{name}.parquet")
    page = report("<s>'reports.parquet", "<s>'registry.parquet")
    assert MARKUP in page.text
    assert "<u>sex</u>" in page.text
    assert not {"img", "script", "u", "s", "link", "iframe"} & {tag for tag, _ in page.tags}
    assert not any({"src", "href"} & set(attributes) for _, attributes in page.tags)

    plain = report("<s>'reports.parquet", "<s>'registry.parquet", "--no-examples")
    assert "onerror" not in plain.source
    assert not set(frame["forename1"].dropna().str.lower()) & set(re.findall(r"\w{6,}", plain.text.lower()))
    assert plain.count("table", "example") == 0


def test_a_failure_keeps_the_previous_page(program, sample, tmp_path):
    (tmp_path / "report.html").write_text("previous")
    command = [program, "report", sample / "reports.parquet", sample / "shops.parquet", "--model", "ekr"]
    done = subprocess.run([*command, "-o", "report.html"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 1
    assert "has no column surname1" in done.stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["previous"]


def test_any_call_is_described_as_it_runs(report, program, sample, tmp_path):
    reports = sample / "reports.parquet"
    (tmp_path / "views.sql").write_text(f"""CREATE VIEW few AS SELECT * FROM '{reports}' WHERE id < 600;
        CREATE TABLE d AS SELECT 3 AS a_id, 1 AS b_id, true AS is_match -- a comment""")
    call = f"PRL_LINK(few, '{sample}/registry.parquet', only_if => b_id % 4 > 0, decisions => d)"
    page = report("-f", "views.sql", "--call", call, "--truth", sample / "true_links.parquet")
    sql = html.unescape(re.search('<pre id="sql">(.*?)</pre>', page.source, re.DOTALL)[1])
    sql += """SELECT 'sums', count(*), round(sum(1 - probability), 1) FROM links WHERE status = 'link';
        SELECT 'women', count(*), avg(CAST(status = 'link' AS INT)) FROM links WHERE a_gender = 'f'"""
    printed = subprocess.run([program, "--format", "csv", "-c", sql], cwd=tmp_path, check=True, capture_output=True)
    rows = {row[0]: row[1:] for row in csv.reader(printed.stdout.decode().splitlines())}
    assert f"<b>{rows['sums'][0]}</b> links" in page.source
    assert f"expect {rows['sums'][1]} false links" in page.text
    assert "People have decided 1 of the links" in page.text
    assert f"genderf{rows['women'][0]}{100 * float(rows['women'][1]):.1f}%" in page.text
    assert f"{reports.stat().st_size:,}{hashlib.sha256(reports.read_bytes()).hexdigest()}" in page.text
    assert re.search(r"on \d{4}-\d\d-\d\d at", page.text)


def test_a_clustering_is_described(report, sample):
    previous = f"(SELECT *, id AS cluster_id FROM '{sample}/registry.parquet')"
    delivery = f"(SELECT * REPLACE (id + 10000 AS id) FROM '{sample}/reports.parquet')"
    page = report("--call", f"PRL_CLUSTER({delivery}, previous => {previous})")
    assert "of 6,000 rows" in page.text
    assert "unchanged5,000" in page.text
    assert all(heading in page.text for heading in ["Sizes", "Link rates", "The model"])
    assert page.count("table", "cluster") == 5
    assert "We added 1,000 records to an earlier clustering" in page.text


def test_an_audit_gives_the_pages_error_rates(report, program, sample, tmp_path):
    call = f"PRL_LINK('{sample}/reports.parquet', '{sample}/registry.parquet')"
    sql = f"""COPY (SELECT a.* REPLACE (report_id IS NOT NULL AS is_match)
        FROM PRL_AUDIT({call}, rows => 100, by => gender) a
        LEFT JOIN '{sample}/true_links.parquet' ON a_id = report_id AND b_id = patient_id) TO 'audit.xlsx';
        SELECT a_gender, links, answers, precision_low FROM MATCH_QUALITY({call}, 'audit.xlsx') WHERE a_gender = 'f'"""
    printed = subprocess.run([program, "--format", "csv", "-c", sql], cwd=tmp_path, check=True, capture_output=True)
    _, links, answers, low = printed.stdout.decode().splitlines()[-1].split(",")
    page = report("--call", call, "--audit", "audit.xlsx")
    assert re.search(rf"f{links}{answers}\d+ \(\d+ to \d+\)[\d.>]+% \({100 * float(low):.1f}% to", page.text)
    assert "review of 100 pairs, drawn at random within strata of status, probability and a_gender" in page.text
    assert "No blocking was used" in page.text
