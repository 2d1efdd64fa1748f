"""Each error of the API, and each limit."""

import json
import socket
from contextlib import ExitStack, closing

import pytest
from tests.runs import eventually
from tests.server.support import CONFIG, SEED, engine, program, scored, submission

START, END = "# EVOLVE-BLOCK-START\n", "# EVOLVE-BLOCK-END\n"
FLASH = {"name": "gemini-3.5-flash"}


def models(*entries):
    return {"generationSettings": {"models": list(entries)}}


def files(*entries):
    return {"content": {"files": [{"path": "a.py", "content": SEED} | entry for entry in entries]}}


def pareto(chance):
    sampling = {"paretoSamplingConfig": {"paretoSamplingProbability": chance}}
    return {"evolutionSettings": {"parentSamplingConfig": sampling}}


BAD_CONFIGS = [
    ({"title": None}, "title"),
    ({"title": "x" * 257}, "title"),
    ({"problemDescription": " "}, "problemDescription"),
    ({"problemDescription": "x" * 5001}, "problemDescription"),
    ({"programLanguage": None}, "programLanguage"),
    ({"notes": "retired"}, "notes"),
    *(({"runSettings": {"maxPrograms": count}}, "maxPrograms") for count in (1, 100_001, "many")),
    *(({"runSettings": {"concurrency": count}}, "concurrency") for count in (0, 31)),
    *(({"runSettings": {"maxDuration": time}}, "maxDuration") for time in ("0s", "604801s", "P8D", "PT", 5)),
    ({"runSettings": {"idleTimeout": "-1s"}}, "idleTimeout"),
    (models({"name": "gpt"}), "gpt"),
    (models({"name": "command:true"}), "no model"),
    (models(FLASH | {"spec": "command:true"}), "spec"),
    (models(FLASH, FLASH), "twice"),
    (models(FLASH, {"name": "gemini-3.7-flash"}, {"name": "gemini-3.8-flash"}), "at most 2"),
    *((models(FLASH | {"weight": weight}), "weight") for weight in (0, -1, float("inf"), float("nan"))),
    (models(FLASH | {"temperature": 2.1}), "temperature"),
    (models(FLASH | {"thinkingLevel": "HUGE"}), "thinkingLevel"),
    (pareto(1.1), "paretoSamplingProbability"),
]
BAD_PROGRAMS = [
    (program("x = 1\n# EVOLVE-BLOCK-START EVOLVE-BLOCK-END\n"), "line 2: two markers"),
    (program(f"x = 1 {START}y = 2\n{END}"), "line 1: EVOLVE-BLOCK-START must stand alone"),
    (program(f"{START}x = 1\n{START}{END}"), "line 3: EVOLVE-BLOCK-START inside"),
    (program(f"x = 1\n{END}"), "line 2: EVOLVE-BLOCK-END with no open"),
    (program(f"\n{START}x = 1\n"), "line 2: this block is never closed"),
    (program(f'{START}# note\n"""Words."""\n\n{END}'), "no code"),
    (program("x = 1\n"), "no code"),
    (program(f"# EVOLVE-BLOCK-START{' ' * 1_000_000}x\n"), "must stand alone"),
    ({}, "content"),
    (files(), "files"),
    (files({"content": ""}), "content"),
    *(
        (files({"path": path}), "path")
        for path in ("", "x" * 257, "/etc/a.py", "a/../../b.py", "..\\b", "C:b")
    ),
    *((files({"path": path}), "path") for path in (".", "a/", "a\nb")),
    (files({}, {"path": "./a.py"}), "twice"),
    (files({}, {"path": "a.py/b.py"}), "twice"),
    (files({"programLanguage": "rust"}), "rust"),
    (files({"description": "x" * 501}), "description"),
    ({"content": files({})["content"] | {"description": "x" * 1001}}, "description"),
    (program(evaluation={"scores": [{"metric": "a", "score": 1}]}), "evaluation.scores"),
]


def test_a_bad_config_is_refused_by_name(server):
    path = server.experiments()
    for change, named in BAD_CONFIGS:
        assert named in server.invalid(path, {"config": CONFIG | change}), change
    assert server.get(path) == {"alphaEvolveExperiments": []}


def test_a_bad_program_is_refused_with_its_line(server):
    name = server.create()
    for body, named in BAD_PROGRAMS:
        assert named in server.invalid(f"{name}/alphaEvolvePrograms", body)
    assert "seed" in server.premature(f"{name}:start")


def test_locations_and_the_models_served_in_them(server):
    body = {"config": CONFIG | models({"name": "gemini-3.1-pro-preview"})}
    server.post(server.experiments(), body)
    assert "served in us" in server.invalid(server.experiments(location="us"), body)
    assert "global, us, eu" in server.premature(f"{engine(location='asia')}/sessions")


def test_with_no_model_only_python_starts(server):
    name = server.create({"programLanguage": "C++"})
    server.post(f"{name}/alphaEvolvePrograms", program(f"{START}{'/* ' * 300_000}\n{END}", path="a.c"))
    assert "--model" in server.premature(f"{name}:start") and server.get(name)["state"] == "CREATED"


def test_a_submission_needs_its_own_token_once(server):
    name, other = server.started(concurrency=2), server.started()
    path, held, second = f"{name}:submitProgramsEvaluations", server.hold(name), server.hold(name)
    (good,) = submission(held, scored(1))["evaluationSubmissions"]
    for sent in ([], [good, good], *([good | {key: None}] for key in good), [good | {"lockToken": ""}]):
        server.invalid(path, {"evaluationSubmissions": sent})
    for token in (second["lockToken"], "é"):
        assert held["lockToken"] not in server.premature(
            path, submission(held | {"lockToken": token}, scored(1))
        )
    queued = eventually(lambda: server.programs(name, stateFilter="GENERATING"), 60)[0]
    server.premature(path, submission(queued | {"lockToken": "x"}, scored(1)))
    server.refused(404, "NOT_FOUND", "POST", path, submission(server.hold(other), scored(1)))
    server.submit(name, held, scored(1))
    assert "not under evaluation" in server.premature(path, submission(held, scored(2)))
    assert server.get(held["name"])["evaluation"] == scored(1)
    server.invalid(f"{name}:acquirePrograms", {"desiredProgramsCount": -1})
    server.invalid(f"{name}/alphaEvolvePrograms", {"content": program()["content"]})


def test_illegal_changes_of_state(server):
    name = server.create()
    server.post(f"{name}/alphaEvolvePrograms", program())
    for refused, allowed in [
        (("resume", "stop"), "start"),
        (("start", "resume"), "stop"),
        (("start", "stop"), "resume"),
    ]:
        for verb in refused:
            server.premature(f"{name}:{verb}")
        server.post(f"{name}:{allowed}")
    server.refused(400, "FAILED_PRECONDITION", "DELETE", name)
    server.post(f"{name}:stop")
    assert server.ok("DELETE", name) == {}


def test_a_project_runs_thirty_experiments_in_a_location(server):
    running = [server.started(project="30") for _ in range(30)]
    name = server.create(project="30")
    server.post(f"{name}/alphaEvolvePrograms", program())
    server.refused(429, "RESOURCE_EXHAUSTED", "POST", f"{name}:start", {})
    server.post(f"{running[0]}:stop")
    server.post(f"{name}:start")
    server.refused(429, "RESOURCE_EXHAUSTED", "POST", f"{running[0]}:resume", {})
    for other in (name, *running[1:]):
        server.post(f"{other}:stop")

    def is_closed():
        return not (server.run(running[0]) / "run.db-wal").exists()

    assert eventually(is_closed, 60) and len(server.programs(running[0])) == 1


def test_unknown_and_foreign_resources(server):
    name = server.started()
    session = name.partition("/alphaEvolveExperiments")[0]
    for path in (
        f"{name}0",
        f"{name}/alphaEvolvePrograms/9",
        f"{name}/operations/9",
        f"{session}0",
        "nothing",
    ):
        server.refused(404, "NOT_FOUND", "GET", path)
    server.refused(404, "NOT_FOUND", "POST", f"{name}:cancel", {})
    server.refused(404, "NOT_FOUND", "POST", f"{session}0/alphaEvolveExperiments", {"config": CONFIG})
    for path in (name, session):
        server.refused(403, "PERMISSION_DENIED", "GET", path.replace("projects/1/", "projects/9/"))
    for query in ({"pageSize": -1}, {"pageToken": "x"}, {"filter": "state=DONE"}, {"orderBy": "a," * 11}):
        server.refused(400, "INVALID_ARGUMENT", "GET", f"{name}/alphaEvolvePrograms", **query)


@pytest.mark.parametrize("header", ["", "Bearer", "Bearer wrong", "Bearer é", "Basic {}", "Bearer {}x"])
def test_every_path_needs_the_token(server, header):
    headers = {"Authorization": header.format(server.token)} if header else {}
    for path in (f"{engine()}/sessions", "nothing"):
        assert server.token not in server.refused(401, "UNAUTHENTICATED", "GET", path, None, headers)


def unfinished(server, headers):
    """A POST of which only the headers are sent."""
    connection = server.connect()
    connection.putrequest("POST", f"/v1alpha/{engine()}/sessions")
    for name, value in ({"Authorization": f"Bearer {server.token}"} | headers).items():
        connection.putheader(name, value)
    connection.endheaders()
    return closing(connection)


def test_a_refusal_does_not_wait_for_the_body(server):
    with unfinished(server, {"Content-Length": 10**12}) as connection:
        assert connection.getresponse().status == 413
    with unfinished(server, {"Content-Length": 10, "Authorization": "Bearer wrong"}) as connection:
        assert connection.getresponse().status == 401
    with unfinished(server, {"Transfer-Encoding": "chunked"}) as connection:
        connection.send((b"100000\r\n" + b" " * 0x100000 + b"\r\n") * 9)
        assert json.load(connection.getresponse())["error"]["code"] == 413
    assert "8 MB" in server.refused(
        413, "INVALID_ARGUMENT", "POST", f"{engine()}/sessions", b" " * 20_000_000
    )
    with socket.create_connection((server.url.hostname, server.url.port), 60) as raw:
        raw.sendall(b"GET / HTTP/1.1\r\nEndless: ".ljust(65_537, b"x"))
        assert raw.recv(100).startswith(b"HTTP/1.1 400")


def test_a_body_that_is_not_modest_json_is_refused(server):
    for body, named in [
        (b"{", "not JSON"),
        (b"\xff\xfe\xfd", "not JSON"),
        (b"[]", "expected an object"),
        (b"[" * 21 + b"]" * 21, "deep"),
        (b"[" * 1_000_000, "deep"),
        (json.dumps({"a": [0] * 20_001}).encode(), "values"),
    ]:
        assert named in server.invalid(f"{engine()}/sessions", body)


def test_overload_is_answered_with_503_and_passes(server):
    def code():
        return server.request("GET", f"{engine('none')}/sessions")[0]

    with ExitStack() as stack:
        for _ in range(256):
            stack.enter_context(unfinished(server, {"Content-Length": 10}))
        assert eventually(lambda: code() == 503, 60)
        server.refused(503, "UNAVAILABLE", "GET", f"{engine()}/sessions")
    assert eventually(lambda: code() == 200, 60)
