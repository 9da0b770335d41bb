import json
import multiprocessing
import os
import pty
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import datafusion_linkage as linkage
import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

COMPARE = ["exact(surname, m => 0.8)", "exact(forename, m => 0.99)", "exact(born, m => 0.99)"]
ENDLESS = {"on": "surname", "threshold": 0.3, "settings": {"linkage.search": "exhaustive", "linkage.device": "native"}}


def pairs(table):
    return list(zip(table["a_id"].to_pylist(), table["b_id"].to_pylist(), strict=True))


def saved(table, folder):
    pq.write_table(table, folder / "it's.parquet")
    return folder / "it's.parquet"


FORMS = {
    "pyarrow": lambda table, _: table,
    "batch": lambda table, _: table.to_batches()[0],
    "reader": lambda table, _: table.to_reader(max_chunksize=7),
    "pandas": lambda table, _: table.to_pandas().astype({"surname": "category"}),
    "polars": lambda table, _: pl.from_arrow(table),
    "duckdb": lambda table, _: duckdb.from_arrow(table),
    "path": saved,
    "text": lambda table, folder: str(saved(table, folder)),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_input_gives_the_true_links_in_its_order(form, reports, registry, tmp_path):
    found = linkage.link(FORMS[form](reports, tmp_path), registry, compare=COMPARE, lower=5, upper=10)
    assert isinstance(found, pa.Table)
    assert pairs(found) == [(row, row) for row in range(300)]
    assert pairs(linkage.link(reports, FORMS[form](registry, tmp_path), compare=COMPARE, lower=5, upper=10)) == pairs(
        found
    )


def test_keywords_mean_what_sql_means(reports, registry):
    called = linkage.link(
        reports,
        registry,
        compare=COMPARE,
        block=[("surname", "born"), "left(forename, 4)"],
        only_if="a_born <= b_born",
        top_k=np.int64(2),
        min_weight=-5.5,
        details=True,
        id=("id", "id"),
        prior=None,
        settings={"linkage.search": "exhaustive"},
    )
    written = linkage.sql(
        f"""SELECT * FROM PRL_LINK(Reports, b, compare => [{", ".join(COMPARE)}], top_k => 2, min_weight => -5.5,
        block => [(surname, born), left(forename, 4)], only_if => a_born <= b_born, details => true)""",
        Reports=reports,
        b=registry,
    )
    assert called.num_rows > 300
    assert called.equals(written)


def test_a_trained_model_works_as_table_dict_and_file(reports, registry, tmp_path):
    model = linkage.train(reports, registry)
    (tmp_path / "model.json").write_text(json.dumps(model.to_pylist()[0]))
    learned = linkage.link(reports, registry)
    assert pairs(learned) == [(row, row) for row in range(300)]
    for form in (model, model.to_pylist()[0], tmp_path / "model.json"):
        assert linkage.link(reports, registry, model=form).equals(learned)


def test_model_levels_reads_a_model_in_every_form(reports, registry, tmp_path):
    model = linkage.train(reports, registry, compare=["exact(surname, m => 0.8, u => 0.1, frequency => false)"])
    (tmp_path / "it's.json").write_text(json.dumps(model.to_pylist()[0]))
    for form in (model, model.to_pylist()[0], tmp_path / "it's.json"):
        levels = linkage.model_levels(form)
        assert levels["level"].to_pylist() == ["exact", "else"]
        assert levels["weight"][0].as_py() == pytest.approx(3)
    assert "birth_year" in linkage.model_levels("ekr")["field"].to_pylist()


def test_blocks_counts_pairs_and_lost_links():
    a = pa.table({"id": [1, 2], "name": ["Abel", "Roth"], "town": ["Ulm", "Hof"]})
    b = pa.table({"id": [1, 2, 3], "name": ["Abel", "Roth", "Lang"], "town": ["Ulm", "Gera", "Ulm"]})
    compare = "exact(name, m => 0.9, u => 0.001, frequency => false)"
    found = linkage.blocks(a, b, compare=compare, lower=5, upper=5, block=["town", "name"])
    assert found.select(["pairs", "new_pairs", "links_lost"]).to_pydict() == {
        "pairs": [2, 2],
        "new_pairs": [2, 1],
        "links_lost": [1, 0],
    }


def test_match_quality_judges_each_threshold():
    matches = pa.table({"a_id": [1, 2, 3], "b_id": [7, 8, 9], "weight": [30.0, 20.0, 10.0]})
    truth = pa.table({"left": [1, 3], "right": [7, 9]})
    found = linkage.match_quality(matches, truth).sort_by("threshold")
    assert found["false_positives"].to_pylist() == [1, 1, 0]
    assert found["recall"].to_pylist() == [1, 0.5, 0.5]
    assert set(linkage.match_quality(matches, truth, complete=False)["false_positives"].to_pylist()) == {0}


def test_the_package_installs_the_program(tmp_path):
    program = Path(sys.executable).with_name("linkage")
    done = subprocess.run([program, "--format", "csv", "-c", "SELECT cologne('Müller') AS code"], capture_output=True)
    assert (done.returncode, done.stdout) == (0, b"code\n657\n")
    failed = subprocess.run([program, "-f", tmp_path / "absent.sql"], capture_output=True)
    assert failed.returncode == 1
    assert b"absent.sql" in failed.stderr
    assert subprocess.run([program, "--no-such-flag"], capture_output=True).returncode == 2


def test_dedupe_and_cluster(reports, registry):
    twice = pa.concat_tables([registry, reports.set_column(0, "id", pa.array(range(5000, 5300)))])
    found = linkage.dedupe(twice, compare=COMPARE, lower=10, upper=10)
    assert {(row, 5000 + row) for row in range(300)} <= set(pairs(found))
    clusters = linkage.cluster(twice, compare=COMPARE, lower=10, upper=10)
    assert clusters.equals(linkage.cluster(twice, pairs=found))
    assert clusters["cluster_id"][2001].as_py() == 1


def test_values_never_become_sql():
    name = 'it\'s "odd"); --'
    left, right = pa.table({name: ["Müller GmbH"]}), pa.table({"$1": ["Muller GmbH", "other"]})
    assert linkage.ngram_match(left, right, on=(name, "$1"))["matched_b"].to_pylist() == ["Muller GmbH"]
    with pytest.raises(linkage.LinkageError, match="measure cannot be"):
        linkage.ngram_match(left, right, on=(name, "$1"), measure="dice', n => '2")
    with pytest.raises(linkage.LinkageError, match="more than one SQL expression"):
        linkage.ngram_match(left, right, on=(name, "$1"), only_if="true, n => 2")
    with pytest.raises(ValueError, match="no name of a setting"):
        linkage.ngram_match(left, right, on=(name, "$1"), settings={"a.b = 1; SELECT 1": 1})


def test_errors_name_the_cause(reports, registry):
    with pytest.raises(linkage.LinkageError, match=r"^PRL_LINK: there is no argument topk"):
        linkage.link(reports, registry, topk=2)
    with pytest.raises(linkage.LinkageError, match=r"cannot read 'absent\.csv'"):
        linkage.sql("SELECT * FROM t", t="absent.csv")
    with pytest.raises(TypeError, match="PyCapsule"):
        linkage.link([1, 2], registry)
    with pytest.raises(linkage.LinkageError, match="threshold must be a number"):
        linkage.ngram_match(reports, registry, on="surname", threshold=float("nan"))


def test_warnings_point_at_the_caller(reports, registry):
    with pytest.warns(linkage.LinkageWarning, match="300 left rows have the key of an earlier row") as caught:
        linkage.link(pa.concat_tables([reports, reports]), registry, compare=COMPARE)
    assert caught[0].filename == __file__


def test_a_failed_copy_keeps_the_old_file(tmp_path):
    (tmp_path / "out.csv").write_text("old")
    failing = "SELECT 1 / (50000 - value) FROM range(99999)"
    with pytest.raises(linkage.LinkageError, match="zero"):
        linkage.sql(f"COPY ({failing}) TO '{tmp_path}/out.csv'")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_another_thread_runs_and_ctrl_c_stops_the_work(crowd):
    # A shell starts background jobs with this signal ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    timer = threading.Timer(1, os.kill, (os.getpid(), signal.SIGINT))
    timer.start()
    with pytest.raises(KeyboardInterrupt):
        linkage.ngram_match(pa.concat_tables([crowd] * 20), crowd, id=False, **ENDLESS)
    time.sleep(1)
    before = time.process_time()
    time.sleep(0.5)
    assert time.process_time() - before < 0.2


@pytest.mark.parametrize("place", ["terminal", "notebook"])
def test_progress_shows(place, crowd, tmp_path):
    path = saved(pa.concat_tables([crowd] * 20), tmp_path)
    script = f"import datafusion_linkage as d; d.ngram_match({str(path)!r}, {str(path)!r}, id=False, **{ENDLESS})"
    if place == "notebook":
        script = "import sys, types; sys.modules['ipykernel'] = types.ModuleType('ipykernel'); " + script
    reader, writer = pty.openpty() if place == "terminal" else os.pipe()
    with subprocess.Popen([sys.executable, "-c", script], stderr=writer, env=os.environ | {"TQDM_NROWS": "9"}) as child:
        os.close(writer)
        shown = b""
        while b"matching" not in shown and (more := os.read(reader, 4096)):
            shown += more
        child.kill()
    os.close(reader)
    assert b"matching" in shown


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_forked_process_gets_an_error_and_does_not_hang():
    linkage.sql("SELECT 1")
    with multiprocessing.get_context("fork").Pool(1) as pool, pytest.raises(linkage.LinkageError, match="spawn"):
        pool.apply_async(linkage.sql, ["SELECT 1"]).get(timeout=30)


def test_types_and_docstrings_are_shipped():
    assert {"py.typed", "_native.pyi"} <= {path.name for path in Path(linkage.__file__).parent.iterdir()}
    assert all(getattr(linkage, name).__doc__ for name in linkage.__all__)


def test_answered_questions_are_not_asked_again(reports, registry):
    asked = linkage.questions(reports, registry, rows=5)
    assert asked.column_names[:3] == ["is_match", "a_id", "b_id"]
    answers = asked.set_column(0, "is_match", pa.array(["no"] * 5))
    assert len(set(pairs(linkage.questions(reports, registry, decisions=answers))) - set(pairs(asked))) == 25
    assert linkage.questions(registry, rows=3).num_rows == 3


def test_a_registry_is_reviewed_decided_and_delivered_to(reports, registry, tmp_path):
    links = linkage.link(reports, registry, compare=COMPARE)
    pending = linkage.review(links, rows=5)
    assert pending.column_names[:3] == ["is_match", "a_id", "b_id"]
    decisions = pending.set_column(0, "is_match", pa.array([False] * 5))
    linkage.sql(f"COPY decisions TO '{tmp_path}/review.xlsx'", decisions=decisions)
    assert not set(pairs(pending)) & set(
        pairs(linkage.link(reports, registry, compare=COMPARE, decisions=tmp_path / "review.xlsx"))
    )

    old = linkage.cluster(
        registry.append_column("source", pa.array(["old"] * 2000)), compare=COMPARE, unique_in="source"
    )
    delivery = linkage.sql("SELECT * REPLACE (id + 5000 AS id), 'new' AS source FROM t WHERE id % 5 > 0", t=reports)
    now = linkage.cluster(delivery, compare=COMPARE, unique_in="source", previous=old)
    assert now.num_rows == 2240
    assert now["change"].to_pylist().count("joined") > 230

    call = f"PRL_LINK(a, b, compare => [{', '.join(COMPARE)}], decisions => d)"
    linkage.report(call, tmp_path / "report.html", a=reports, b=registry, d=decisions)
    assert "false links" in (tmp_path / "report.html").read_text()


def test_a_file_that_changes_between_calls_is_read_again(crowd, tmp_path):
    wanted = crowd.slice(7, 1)
    for shift in (0, 1):
        path = saved(linkage.sql(f"SELECT * REPLACE (id + {shift} AS id) FROM t", t=crowd), tmp_path)
        for _ in range(2):
            assert pairs(linkage.link(wanted, path, compare=COMPARE)) == [(7, 7 + shift)]


def test_text_comes_as_plain_strings(reports, registry, tmp_path):
    links = linkage.link(reports, saved(registry, tmp_path), compare=COMPARE)
    assert links.sort_by("b_surname").filter(pc.field("b_surname") == registry["surname"][1]).num_rows >= 1
    nested = linkage.sql("SELECT [name], {a: name}, name::BYTEA FROM (SELECT 'x'::TEXT AS name)")
    assert "view" not in str([column.type for column in nested.columns])


def test_a_right_table_is_not_kept_after_the_call(reports, crowd):
    before = pa.total_allocated_bytes()
    linkage.link(reports, crowd.take(np.arange(100_000)), compare=COMPARE)
    # The threads of the query let go of it a moment later.
    deadline = time.monotonic() + 30
    while pa.total_allocated_bytes() > before + 100_000:
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_the_longest_statements_do_not_overflow_a_stack():
    assert linkage.sql("SELECT max(value" + " + 1" * 1900 + ") AS n FROM range(2)")["n"].to_pylist() == [1901]


def test_sources_are_united_under_their_names(reports, registry):
    united = linkage.union({"Clinic's reports": reports, "registry": registry}, id="id")
    assert united.column_names[:2] == ["record_id", "source"]
    assert set(united["source"].to_pylist()) == {"Clinic's reports", "registry"}
    assert united.num_rows == reports.num_rows + registry.num_rows


def test_an_entity_is_returned_once():
    names = pa.table({"id": [1, 2, 3], "person": ["p", "p", "q"], "name": ["Ada", "Ada", "Ada"]})
    arguments = {"compare": "exact(name, m => 0.9)", "min_weight": -9, "top_k": "all"}
    assert linkage.link(pa.table({"name": ["Ada"]}), names, entity="person", **arguments)["b_id"].to_pylist() == [1, 3]


def test_a_registry_is_mended_and_a_linkage_audited(reports, registry):
    first = linkage.cluster(registry, agree_in=["born"], details=True)
    gone = first.select(["id"]).slice(0, 2)
    second = linkage.cluster(registry.slice(0, 0), previous=first, remove=gone, recheck=True)
    assert second.num_rows == first.num_rows - 2
    assert linkage.match_quality(first, first.select(["id", "cluster_id"]))["false_positives"].to_pylist() == [0]

    links = linkage.link(reports, registry)
    drawn = linkage.audit(links, rows=40, seed=3, by="tied")
    answered = drawn.set_column(0, "is_match", pa.array([True] * drawn.num_rows))
    assert linkage.match_quality(links, answered, by=False)["precision"].to_pylist() == [1.0]
    assert linkage.link(reports, registry, pairs=drawn).num_rows == 40


def test_encoded_tables_are_linked(reports, registry, monkeypatch):
    monkeypatch.setenv("LINKAGE_SECRET_STUDY", "a secret of the tests, 32 bytes.")
    columns = ["name(surname)", "name(forename)", "date(born)"]
    left, right = (linkage.encode(table, secret="study", columns=columns) for table in (reports, registry))
    assert left.column_names == ["id", "filter", "encoding"]
    same = linkage.ngram_match(right, right, on="filter", encoded=True)
    assert set(same["similarity"].to_pylist()) == {1.0}


def test_warnings_and_errors_carry_their_codes():
    twice = pa.table({"id": [1, 1], "name": ["a", "b"]})
    with pytest.warns(linkage.LinkageWarning) as warned:
        linkage.ngram_match(twice, twice, on="name")
    assert {warning.message.code for warning in warned} == {"bad_keys"}
    with pytest.raises(linkage.LinkageError) as raised:
        linkage.dedupe("no such file.csv")
    assert raised.value.code == "cannot_read"
