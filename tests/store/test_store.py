import sqlite3
from dataclasses import replace

import pytest
from tests.runs import program

import aeaccel
from aeaccel import Evaluation, InputError, Record
from aeaccel.records import Exchange
from aeaccel.store.store import Store

SEED = Record(0, program(), Evaluation({"score": 1.0}, stages=(1.0,)))


def test_a_program_is_leased_once_and_an_expired_token_is_refused(tmp_path):
    with Store.create(tmp_path, {}, program()) as store:
        expired = store.acquire(seconds=-1)
        current = store.acquire(seconds=-1)
        store.heartbeat([current, expired])
        assert store.acquire() is None
        assert not store.submit(expired, SEED, None, 0, 0)
        assert store.submit(current, SEED, None, 0, 0)
        assert not store.submit(current, SEED, None, 0, 0)
        assert len(list(store.finished())) == 1


def test_leases_of_a_dead_writer_are_void(tmp_path):
    with Store.create(tmp_path, {}, program()) as store:
        assert store.acquire()
    with Store.open(tmp_path, write=True) as store:
        assert store.acquire().program == 0


def test_records_replies_and_artifacts_come_back_whole(tmp_path):
    evaluation = Evaluation(
        {"score": 0.1}, insights={"é": "\0'"}, features={"f": 2}, cases=(0.1,), stages=(None, 0.1)
    )
    child = Record(
        1, program("return '雪\r'"), evaluation, "model", (0, 7), 2, "'; --", {"n": [1]}, 2.5, 0.2, 0.1
    )
    exchange = Exchange(
        "m", "program", "fixed", "asked", "half a pair: \ud83d", "complete", "d", 1, 2, 3, 0.5, 2
    )
    with Store.create(tmp_path, {}, program()) as store:
        store.acquire()
        store.add(replace(child, evaluation=Evaluation()), exchange)
        store.submit(store.acquire(), child, b"\x00bytes", 0, 0)
    with Store.open(tmp_path) as store:
        assert (store.record(1), store.exchange(1), store.artifacts(1)) == (child, exchange, b"\x00bytes")
        assert store.find(child.program) == 1


def test_a_long_prompt_prefix_is_stored_once(tmp_path):
    prefix = "".join(str(hash((n, n))) for n in range(10_000))
    with Store.create(tmp_path, {}, program()) as store:
        for number in range(200):
            store.add_exchange(Exchange("m", "program", prefix, str(number), "", "empty"))
    assert (tmp_path / "run.db").stat().st_size < 2 * len(prefix)


def test_a_second_writer_is_refused_but_a_reader_is_not(tmp_path):
    with Store.create(tmp_path, {"a": 1}, program()):
        with pytest.raises(InputError, match="another process"), Store.open(tmp_path, write=True):
            pass
        with Store.open(tmp_path) as reader:
            assert reader.fact("a") == 1


def test_other_files_and_newer_formats_are_named(tmp_path):
    with pytest.raises(InputError, match="not a run"):
        aeaccel.status(tmp_path)
    with Store.create(tmp_path, {}, program()) as store:
        store.db.execute("PRAGMA user_version = 99")
    with pytest.raises(InputError, match="newer aeaccel"):
        aeaccel.status(tmp_path)
    (tmp_path / "run.db").write_text("something else " * 99)
    with pytest.raises(InputError, match="not a database"):
        aeaccel.status(tmp_path)


def test_a_run_killed_while_its_store_was_being_made_can_be_started_again(tmp_path):
    sqlite3.connect(tmp_path / "run.db").close()
    with Store.create(tmp_path, {}, program()) as store:
        assert store.record(0).program == program()


def test_the_work_per_program_stays_flat_and_the_disk_grows_linearly(tmp_path):
    def batch(store, ids):
        """SQLite's own instructions, and the pages in use, after 300 more programs."""
        steps = []
        store.db.set_progress_handler(lambda: steps.append(1), 10)
        for id in ids:
            record = replace(SEED, id=id, program=program(f"return {id} + 0"))
            assert store.find(record.program) is None
            store.add(record, Exchange("m", "program", "fixed", f"prompt {id}", "reply", "complete"))
            store.submit(store.acquire(), record, None, 0, 0)
            assert store.evaluation(id) and not store.artifacts(id)
        return len(steps), store.db.execute("PRAGMA page_count").fetchone()[0]

    with Store.create(tmp_path, {}, program()) as store:
        store.acquire()
        steps, pages = zip(*(batch(store, range(300 * n + 1, 300 * n + 301)) for n in range(10)), strict=True)
    assert steps[-1] < 1.1 * steps[0]
    assert pages[-1] < 11 * pages[0]
