"""Order and paging, against Python's own sort."""

import math
import random

from tests.server.support import SEED, number, program, scored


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
