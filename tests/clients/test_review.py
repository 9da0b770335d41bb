"""`linkage review`, driven in Chromium with the keyboard alone."""

import csv
import re
import shutil
import subprocess
import urllib.error
import urllib.request
from contextlib import contextmanager

import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright

MARKUP = "<img src=x onerror=alert(1)><script>document.body.remove()</script>"
PATIENCE_MS = 120_000
expect.set_options(timeout=PATIENCE_MS)


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    assert path, "these tests need Chromium"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def page(browser):
    page = browser.new_page(viewport={"width": 900, "height": 600})
    page.set_default_timeout(PATIENCE_MS)
    yield page
    page.close()


@pytest.fixture
def review(program, tmp_path):
    @contextmanager
    def start(*arguments):
        """Gives the page's address, and ends by killing the program."""
        command = [program, "review", *arguments, "--decisions", "answers.csv", "--by", "the clerk"]
        with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as process:
            try:
                line = process.stderr.readline()
                assert line.startswith("Open http://127.0.0.1:"), line
                yield line.split()[1]
            finally:
                process.kill()

    return start


@pytest.fixture
def saved(tmp_path):
    return lambda: list(csv.DictReader((tmp_path / "answers.csv").open()))


@pytest.fixture
def run(program, tmp_path):
    def rows(sql):
        command = [program, "--format", "csv", "-c", sql]
        done = subprocess.run(command, cwd=tmp_path, check=True, capture_output=True, text=True)
        return list(csv.DictReader(done.stdout.splitlines()))

    return rows


@pytest.fixture
def everyone(sample, tmp_path):
    """One table with text keys, in which most people stand twice, and some three times."""
    residents = pd.read_parquet(sample / "residents.parquet").head(400)
    again = residents.assign(address=None).head(300)
    thrice = residents.assign(forename=residents["forename"].str[:1], born=None).head(200)
    table = pd.concat([residents.assign(source="a"), again.assign(source="b"), thrice.assign(source="c")])
    table.assign(id=[f"{number:04}" for number in range(len(table))]).to_parquet(tmp_path / "everyone.parquet")
    return "everyone.parquet"


def shown_keys(page):
    expect(page.locator("th.key")).to_have_count(2)
    return page.locator("th.key").all_inner_texts()


def press(page, key):
    with page.expect_navigation():
        page.keyboard.press(key)


def answer(page, key):
    keys = shown_keys(page)
    press(page, key)
    return keys


def verdicts(rows):
    return [[row["a_id"], row["b_id"], row["is_match"]] for row in rows]


def test_answers_survive_an_undo_a_kill_and_a_restart(review, page, saved, run, sample):
    files = [sample / "applicants.parquet", sample / "residents.parquet"]
    with review(*files) as address:
        page.goto(address)
        given = [[*answer(page, key), verdict] for key, verdict in [("y", "yes"), ("n", "no"), ("u", "unsure")]]
        mistake = answer(page, "y")
        assert verdicts(saved()) == [*given, [*mistake, "yes"]]
        press(page, "z")
        assert shown_keys(page) == mistake
        given.append([*answer(page, "n"), "no"])
    assert verdicts(saved()) == given
    assert all(row["decided_by"] == "the clerk" for row in saved())
    assert all(re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ", row["decided_at"]) for row in saved())

    before = saved()
    with review(*files) as address:
        page.goto(address)
        given += [[*answer(page, "n"), "no"] for _ in range(5)]
        assert len({tuple(row[:2]) for row in given}) == 9
        press(page, "e")
        expect(page.locator("#progress")).to_contain_text("With 9 answers it has gained")
        progress, sql = page.inner_text("#progress"), page.inner_text("#sql")
    assert saved()[:4] == before
    links = [[row["a_id"], row["b_id"]] for row in run(sql) if row["status"] == "link"]
    assert f"The result has {len(links):,} links" in progress
    assert all((keys in links) == (verdict == "yes") for *keys, verdict in given if verdict != "unsure")


def test_right_answers_settle_the_result(review, page, sample):
    truth = {(str(a), str(b)) for a, b in pd.read_parquet(sample / "true_links.parquet").itertuples(index=False)}
    with review(sample / "applicants.parquet", sample / "residents.parquet") as address:
        page.goto(address)
        expect(page.locator(".settled")).to_have_count(0)
        for _ in range(20):
            press(page, "y" if tuple(shown_keys(page)) in truth else "n")
        press(page, "e")
        expect(page.locator(".settled")).to_contain_text("hardly changed")


@pytest.mark.parametrize("call", [None, "PRL_CLUSTER('everyone.parquet', unique_in => source)"])
def test_a_clustering_asks_once_for_two_clusters_and_shows_their_rows(review, page, saved, run, everyone, call):
    with review(*(["--call", call] if call else [everyone])) as address:
        page.goto(address)
        with_others = 0
        for _ in range(12):
            shown_keys(page)
            with_others += page.locator("tr.others").count()
            press(page, "u")
        press(page, "e")
        cluster = {row["id"]: row["cluster_id"] for row in run(page.inner_text("#sql"))}
    asked = [frozenset(cluster[row[key]] for key in ("a_id", "b_id")) for row in saved()]
    between = [clusters for clusters in asked if len(clusters) == 2]
    assert len(asked) == 12
    assert len(set(between)) == len(between)
    assert with_others > 0


def test_any_values_stay_text_and_fit_a_narrow_window(review, page, sample, tmp_path):
    for name, sexes in [("applicants", {"m": "1", "f": "2"}), ("residents", {"m": "m", "f": "f"})]:
        table = pd.read_parquet(sample / f"{name}.parquet")
        more = {f"<b>{number}</b>": "x" * 90 for number in range(30)}
        table = table.assign(
            sex=table["sex"].map(sexes), note=MARKUP + " long text" * 200, arabic="محمد بن علي", **more
        )
        table.to_parquet(tmp_path / f"{name}.parquet")
    page.set_viewport_size({"width": 320, "height": 560})
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    with review("applicants.parquet", "residents.parquet") as address:
        page.goto(address)
        sexes = set()
        for _ in range(10):
            shown_keys(page)
            line = page.locator("tr", has=page.get_by_role("rowheader", name="sex", exact=True))
            sexes |= {(*line.locator("td").all_inner_texts(), line.locator("mark").count() > 0)}
            press(page, "u")
        shown_keys(page)
        assert MARKUP in page.inner_text("table")
        assert page.locator("img, b").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") <= 320
        expect(page.get_by_role("button", name="Yes")).to_be_in_viewport()
        expect(page.get_by_text("محمد").first).to_have_css("direction", "rtl")
    assert all(url.startswith(address) for url in requests)
    assert sexes & {("2", "f", False), ("1", "m", False)}
    assert not sexes & {("2", "f", True), ("1", "m", True), ("1", "f", False), ("2", "m", False)}


def test_a_text_match_ends_in_sql_without_the_refused_pairs(review, page, run, sample):
    call = f"NGRAM_MATCH('{sample}/applicants.parquet', '{sample}/residents.parquet', on => address)"
    with review("--call", call) as address:
        page.goto(address)
        refused, kept = answer(page, "n"), answer(page, "y")
        press(page, "e")
        pairs = [[row["a_id"], row["b_id"]] for row in run(page.inner_text("#sql"))]
    assert kept in pairs
    assert refused not in pairs


def status_of(address, form=None, **headers):
    request = urllib.request.Request(address, form and form.encode(), headers)
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as response:
            return response.status
    except urllib.error.HTTPError as error:
        return error.code


def test_only_its_own_page_can_answer_and_only_the_pair_that_it_shows(review, page, saved, everyone):
    with review(everyone) as address:
        page.goto(address)
        shown_keys(page)
        origin, yes = address.rpartition("/")[0], "step=0&button=yes"
        assert [status_of(origin), status_of(address[:-1]), status_of(address[:-1], yes, Origin=origin)] == [404] * 3
        assert status_of(address, Host="other.example") == 403
        assert [status_of(address, yes), status_of(address, yes, Origin="http://other.example")] == [403] * 2
        assert saved() == []
        assert [status_of(address, yes, Origin=origin) for _ in range(2)] == [200] * 2
        assert len(saved()) == 1


def test_a_file_from_a_spreadsheet_goes_on_and_is_never_overwritten_unseen(review, page, saved, everyone, tmp_path):
    path = tmp_path / "answers.csv"
    path.write_text("\ufeffnote;A_ID;B_ID;is_match\r\nsame, surely;0001;0401;Yes\r\n")
    with review(everyone) as address:
        page.goto(address)
        expect(page.get_by_role("button", name="Undo")).to_be_disabled()
        answer(page, "u")
        assert list(saved()[0].values()) == ["same, surely", "0001", "0401", "yes", "", ""]
        changed = path.read_text() + ",0002,0402,yes,,\n"
        path.write_text(changed)
        assert answer(page, "y") == shown_keys(page)
        assert "another program has changed it" in page.inner_text(".error")
    assert path.read_text() == changed


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["missing.csv", "--decisions", "d.csv"], "missing.csv"),
        (["everyone.parquet", "--decisions", "d.xlsx"], "must end in .csv"),
        (["everyone.parquet", "--decisions", "no/d.csv"], "cannot write 'no/d.csv'"),
        (["everyone.parquet", "--decisions", "other.csv"], "has no column a_id"),
        (["--call", "SELECT 1", "--decisions", "d.csv"], "a review takes one call of"),
    ],
)
def test_a_wrong_start_is_refused_and_changes_no_file(program, everyone, tmp_path, arguments, words):
    (tmp_path / "other.csv").write_text("x,y\n1,2\n")
    done = subprocess.run([program, "review", *arguments], cwd=tmp_path, capture_output=True, text=True, timeout=60)
    assert (done.returncode, words in done.stderr) == (1, True), done.stderr
    assert {path.name for path in tmp_path.iterdir()} == {everyone, "other.csv"}
    assert (tmp_path / "other.csv").read_text() == "x,y\n1,2\n"
