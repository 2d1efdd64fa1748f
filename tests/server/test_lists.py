"""Order and paging, against Python's own sort."""

import asyncio
import json
import math
import random

from tests.server.support import CONFIG, SEED, engine, number, program, scored

from aeaccel.server import listing, messages, mutation
from aeaccel.server.experiment import Experiment
from aeaccel.server.policy import Policy, read_settings
from aeaccel.store.store import Store


def expected(scores, order):
    def key(id):
        signed = [(-1 if falling else 1) * scores[id].get(name, math.nan) for name, falling in order]
        return [math.inf if math.isnan(value) else value for value in signed], -id

    return sorted(scores, key=key)


def pages(server, name, between=lambda: None, **query):
    while True:
        page = server.get(f"{name}/alphaEvolvePrograms", **query)
        yield from map(number, page["alphaEvolvePrograms"])
        if "nextPageToken" not in page:
            return
        assert len(page["alphaEvolvePrograms"]) == query["pageSize"]
        query["pageToken"] = page["nextPageToken"]
        between()


def test_any_order_pages_as_a_sort_would_while_programs_arrive(server):
    rng, name, scores = random.Random(0), server.create(), {}

    def add():
        given = {metric: rng.choice([-1, 0, 0.5, 2]) for metric in ("a", "b", "c d") if rng.random() < 0.8}
        added = server.post(f"{name}/alphaEvolvePrograms", program(evaluation=scored(e=None, **given)))
        scores[number(added)] = given

    for _ in range(40):
        add()
    for _ in range(20):
        order = [
            (metric, rng.random() < 0.5) for metric in rng.sample(["a", "b", "c d", "e"], rng.randrange(4))
        ]
        spelt = ", ".join(
            metric + (" desc" if falling else rng.choice(["", " ASC"])) for metric, falling in order
        )
        wanted = expected(scores, order)
        size = rng.choice([len(wanted), len(wanted) // 2, len(wanted) // 7])
        assert list(pages(server, name, add, orderBy=spelt, pageSize=size)) == wanted, spelt


def unserved(folder, **run):
    config, policy = (
        messages.Config(**CONFIG, runSettings=run),
        Policy(read_settings(None, {}, {}), 60, False),
    )
    policy.admit(config, "global")
    return Experiment.create(folder / "1", f"{engine()}/sessions/1", config, policy)


def test_a_reopened_run_lists_the_same_from_its_packed_columns(tmp_path, monkeypatch):
    monkeypatch.setattr(listing, "PACK", 7)
    rng, experiment, scores = random.Random(1), unserved(tmp_path), {}
    for id in range(60):
        scores[id] = {metric: rng.randrange(9) for metric in "abc"[: 1 + id // 20] if rng.random() < 0.7}
        experiment.add(messages.NewProgram(**program(evaluation=scored(**scores[id]))))
        if rng.random() < 0.3:
            experiment.close()
    experiment.close()
    with Store.open(experiment.folder, write=True, served=True) as store, store.db as db:
        db.execute("UPDATE reported SET shown = '{}' WHERE program < 56")  # The scores cannot come from here.
    for metric in "abc":
        page = json.loads(experiment.programs.page("x", {"orderBy": f"{metric} desc,a"}))
        assert list(map(number, page["alphaEvolvePrograms"])) == expected(
            scores, [(metric, True), ("a", False)]
        )
    experiment.close()


def test_slow_mutations_leave_the_loop_a_turn_between_them(tmp_path, monkeypatch):
    monkeypatch.setattr(mutation, "TURN_SECONDS", 0)
    experiment, counts = unserved(tmp_path, concurrency=8), [1]
    experiment.add(messages.NewProgram(**program()))

    async def watch():
        experiment.run()
        while counts[-1] < 17:
            await asyncio.sleep(0)
            counts.append(experiment.show()["stats"]["candidatesCount"])
        await experiment.stop()

    asyncio.run(asyncio.wait_for(watch(), 60))
    experiment.close()
    assert set(counts) == set(range(1, 18))


def test_a_program_that_finishes_between_pages_is_listed_once(server):
    name = server.started(concurrency=4)
    held = [server.hold(name) for _ in range(8)]
    query = {"orderBy": "score desc", "pageSize": 2, "filter": "state=COMPLETED OR state=EVALUATING"}
    listed = pages(server, name, lambda: server.submit(name, held.pop(0), scored(9)), **query)
    assert list(listed) == [0, 8, 7, 6, 5, 4, 3, 2, 1]


def test_a_token_is_good_only_for_its_own_order_and_a_page_is_bounded_in_bytes(server):
    name = server.create()
    for _ in range(6):
        server.post(f"{name}/alphaEvolvePrograms", program(SEED + "#" * 7_000_000))
    path = f"{name}/alphaEvolvePrograms"
    page = server.get(path, pageSize=10**9)
    assert len(page["alphaEvolvePrograms"]) == 5
    assert [number(found) for found in server.programs(name, page_token=page["nextPageToken"])] == [0]
    server.refused(400, "INVALID_ARGUMENT", "GET", path, pageToken=page["nextPageToken"], orderBy="score")
