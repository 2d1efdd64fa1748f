"""The calls of Google's two clients, in their order and spelling, and an experiment's states."""

import math
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

from tests.runs import cli, cli_json, records, wait_for
from tests.server.support import CONFIG, SEED, engine, number, program, scored, submission

import aeaccel


def test_the_librarys_calls_run_an_experiment_that_opens_as_a_run(server):
    asked = {"query": {"text": "hello"}, "assistSkippingMode": "REQUEST_ASSIST"}
    (answer,) = server.post(f"{engine()}/assistants/default_assistant:streamAssist", asked)
    session = answer["sessionInfo"]["session"]
    assert server.get(session) == {"name": session}
    config = {
        "title": "Packing",
        "problem_description": "Pack.",
        "program_language": "python",
        "run_settings": {"max_programs": 12, "concurrency": 4, "max_duration": None},
        "generation_settings": {"models": [{"name": "gemini-3.5-flash", "weight": 0.7}]},
    }
    name = server.post(f"{session}/alphaEvolveExperiments", {"config": config})["name"]
    seed = server.post(f"{name}/alphaEvolvePrograms", program(evaluation=scored(radii=-1e12)))
    operation = server.post(f"{name}:start", {"name": name, "initialProgram": "x", "desiredProgramsCount": 1})
    assert server.get(operation["name"])["done"] and operation["metadata"]["@type"]

    while server.get(name)["state"] == "RUNNING":
        found = server.post(f"{name}:acquirePrograms", {"parent": name, "desired_programs_count": 5})
        for held in found.get("programs", []):
            text = held["content"]["files"][0]["content"]
            assert text != SEED and text.startswith("OUTSIDE = 7\n# EVOLVE-BLOCK-START\n")
            assert held["state"] == "EVALUATING" and "evaluation" not in held
            assert server.get(held["parentPrograms"][0])["state"] == "COMPLETED"
            evaluation = scored(radii=number(held) % 7) | {"insights": None}
            sent = {"program": held["name"], "lock_token": held["lockToken"], "evaluation": evaluation}
            server.post(
                f"{name}:submitProgramsEvaluations", {"parent": name, "evaluation_submissions": [sent]}
            )

    experiment = server.get(name)
    assert (experiment["state"], experiment["initialAlphaEvolveProgram"]) == ("COMPLETED", seed["name"])
    assert datetime.fromisoformat(experiment["endTime"]) > datetime.fromisoformat(experiment["createTime"])
    assert experiment["stats"]["evaluatedCandidatesCount"] == experiment["stats"]["candidatesCount"] == 12
    assert experiment["stats"]["inputTokenCount"] == "0"
    assert server.post(f"{name}:acquirePrograms") == {}
    best, *_, last = server.programs(name, order_by="radii desc")
    assert (number(best), last) == (6, seed)

    run = server.run(name)
    status = cli_json("status", run)
    assert (status["state"], status["evaluated"], status["best"]["id"]) == ("completed", 12, 6)
    assert status["seed"]["score"] is None and status["proposers"]["syntax"]["gain"] == 5
    assert cli_json("show", run, 6)["files"] == {"program.py": (run / "best/program.py").read_text()}
    assert "aeaccel serve" in cli("resume", run, code=2).stderr
    wait_for((run / "report.html").exists)
    assert "Packing" in (run / "report.html").read_text()
    server.post(f"{name}/alphaEvolvePrograms", program(SEED.replace("0.5", "0.54321"), scored(radii=9)))
    wait_for(lambda: "0.54321" in (run / "report.html").read_text())


def test_the_commands_calls_work_from_another_session(server):
    first, second = (server.post(f"{engine('2')}/sessions", {"display_name": "S"})["name"] for _ in range(2))
    config = CONFIG | {"runSettings": {"maxPrograms": 3, "concurrency": 4}, "generationSettings": {}}
    created = server.post(f"{first}/alphaEvolveExperiments", {"config": config})
    name = created["name"].replace(first, second)
    assert server.get(name) == created and aeaccel.status(server.run(name)).state == "created"
    server.post(f"{name}/alphaEvolvePrograms", program(path="initial_program.py"))
    server.post(f"{name}:start", {"name": name})
    assert len(server.work(name)) == 2
    listed = server.programs(name, pageSize=100, filter='state="COMPLETED"')
    assert len(listed) == 3 and all(found["name"].startswith(name) for found in listed)

    added = server.post(f"{name}/alphaEvolvePrograms", program(evaluation=scored(99)))
    assert aeaccel.status(server.run(name)).best.id == number(added)
    page = server.get(f"{engine('2')}/sessions", pageSize=1)
    rest = server.get(f"{engine('2')}/sessions", pageSize=1, pageToken=page["nextPageToken"])
    assert [s["name"] for s in page["sessions"] + rest.pop("sessions")] == [first, second] and not rest
    assert {"name": engine("2")} in server.get(engine("2").rpartition("/")[0])["engines"]
    assert server.get(f"{first}/alphaEvolveExperiments")["alphaEvolveExperiments"] == [server.get(name)]
    assert server.ok("DELETE", name) == {} and not list(server.folder.glob(f"{server.run(name).name}*"))
    server.refused(404, "NOT_FOUND", "GET", name)


def test_defaults_and_caps_are_written_into_the_config(server):
    config = server.get(server.create())["config"]
    assert config["runSettings"] == {
        "maxPrograms": 100,
        "concurrency": 1,
        "maxDuration": "86400s",
        "idleTimeout": "7200s",
    }
    assert config["generationSettings"]["models"] == [{"name": "gemini-3.8-flash", "weight": 1}]
    body = {"config": CONFIG | {"runSettings": {"maxDuration": "P1DT30M", "idleTimeout": "99999.5s"}}}
    run = server.post(server.experiments(location="eu"), body)["config"]["runSettings"]
    assert (run["maxDuration"], run["idleTimeout"]) == ("88200s", "18000s")


def test_evaluations_come_back_as_given_and_blanks_and_penalties_fail(server):
    name = server.started(concurrency=4)
    insights = {"insights": [{"label": "log", "text": "é <b>"}, {"label": "log", "text": "half \ud83d"}]}
    given = [scored(z=0, score=0.1) | {"insights": insights}, scored(-1e12), scored(score=1, a=math.nan)]
    given += [scored(None), scored(-math.inf), scored("-Infinity"), {}]
    held = [server.hold(name) for _ in given]
    for lease, evaluation in zip(held, given, strict=True):
        server.submit(name, lease, evaluation)
    shown = [server.get(lease["name"])["evaluation"] for lease in held]
    assert [insight["text"] for insight in shown[0].pop("insights")["insights"]] == ["é <b>", "half ?"]
    assert shown[:2] == [scored(z=0, score=0.1), scored(-1e12)]
    assert shown[2]["scores"]["scores"] == [{"metric": "score", "score": 1}, {"metric": "a"}]
    assert [found["scores"]["scores"] for found in shown[3:]] == [[{"metric": "score"}]] * 3 + [[]]
    status = aeaccel.status(server.run(name))
    assert (status.outcomes["ok"], status.outcomes["incorrect"], status.best.score) == (2, 6, 0.1)


def test_no_part_of_the_token_is_kept_from_an_insight(server):
    name = server.create()
    insights = [{"label": "." * start + server.token, "text": server.token * 200} for start in (0, 80)]
    evaluation = scored(1) | {"insights": {"insights": insights}}
    server.post(f"{name}/alphaEvolvePrograms", program(evaluation=evaluation))
    kept = [server.programs(name), [record.evaluation for record in records(server.run(name))]]
    assert server.token[:8] not in repr(kept) and "[redacted]" in repr(kept)


def test_files_keep_their_descriptions_and_line_ends(server):
    files = [
        {"path": "a/main.py", "content": "\ufeff" + SEED.partition("\n")[2].replace("\n", "\r\n")},
        {"path": "notes.txt", "content": "fixed", "programLanguage": "Python", "description": "Notes."},
    ]
    name = server.started(seed={"content": {"files": files, "description": "Mine."}, "evaluation": scored(0)})
    child = server.hold(name)["content"]["files"]
    assert child[1] == files[1] and child[0]["content"].count("\n") == child[0]["content"].count("\r\n")
    assert server.programs(name)[0]["content"]["description"] == "Mine."


def test_a_seed_without_an_evaluation_is_leased_first(server):
    name = server.create(maxPrograms=3, concurrency=2)
    seed = server.post(f"{name}/alphaEvolvePrograms", {"content": program()["content"]})
    assert seed["state"] == "INITIALIZED" and server.acquire(name) == []
    server.post(f"{name}:start")
    (held,) = server.acquire(name, 5)
    assert held["name"] == seed["name"] and server.acquire(name) == []
    server.submit(name, held, scored(speed=2))
    assert len(server.work(name)) == 2 and aeaccel.status(server.run(name)).metric == "speed"


def test_the_backlog_is_bounded_and_listed_by_state(server):
    name = server.started(concurrency=2)
    held = [server.hold(name) for _ in range(3)]
    for spelling in ("EVALUATING", "state_filter = 'EVALUATING' OR state_filter = 'INITIALIZED'"):
        listed = server.programs(name, stateFilter=spelling)
        assert listed[::-1] == [{k: v for k, v in lease.items() if k != "lockToken"} for lease in held]
    assert [number(found) for found in server.programs(name, state_filter="GENERATING")] == [4]
    assert [number(found) for found in server.programs(name)] == [0]
    assert len(server.acquire(name, 100)) == 1 and server.acquire(name, 100) == []


def test_an_idle_experiment_pauses_and_keeps_a_late_result(server):
    name = server.started(idleTimeout="0.2s")
    assert server.reaches(name, "PAUSED") and "idleTimeout" in server.get(name)["stateReason"]
    assert server.acquire(name) == [] and aeaccel.status(server.run(name)).state == "paused"
    assert server.post(f"{name}:resume")["response"]["state"] == "RUNNING"

    name = server.started(maxPrograms=4)
    held = server.hold(name)
    assert server.post(f"{name}:stop")["response"]["state"] == "PAUSED"
    server.submit(name, held, scored(50))
    server.post(f"{name}:resume", {"name": name})
    assert len(server.work(name)) == 2 and aeaccel.status(server.run(name)).best.score == 50


def test_a_resume_renews_the_time_but_only_a_larger_budget_gives_more_programs(server):
    name = server.started(maxDuration="0.2s")
    assert server.reaches(name, "COMPLETED") and server.acquire(name) == []
    server.post(f"{name}:resume")
    assert server.reaches(name, "COMPLETED") and aeaccel.status(server.run(name)).seconds >= 0.4

    name = server.started(maxPrograms=2)
    assert len(server.work(name)) == 1
    server.post(f"{name}:resume")
    assert server.work(name) == []
    server.post(f"{name}:resume", {"maxPrograms": 5})
    assert len(server.work(name)) == 3 and server.get(name)["config"]["runSettings"]["maxPrograms"] == 5


def test_an_added_program_breeds_only_if_its_blocks_match_the_seeds(server):
    name = server.create(maxPrograms=30)
    for text, score in [(SEED, 0), (SEED.replace("0.5", "2.5"), 100), (SEED + SEED, 200)]:
        server.post(f"{name}/alphaEvolvePrograms", program(text, scored(score)))
    server.post(f"{name}:start")
    parents = {held["parentPrograms"][0].rpartition("-")[2] for held in server.work(name)}
    assert "1" in parents and "2" not in parents


def test_even_the_smallest_program_fills_its_budget_with_no_model(server):
    name = server.started(seed=program("# EVOLVE-BLOCK-START\nx = 1\n# EVOLVE-BLOCK-END\n"), maxPrograms=40)
    children = server.work(name, lambda _: scored(None))
    assert len({child["content"]["files"][0]["content"] for child in children}) == 39


def test_thirty_clients_never_hold_the_same_program(server):
    name = server.started(maxPrograms=301, concurrency=30)
    with ThreadPoolExecutor(30) as threads:
        shares = list(threads.map(lambda _: server.work(name), range(30)))
    held = [lease for share in shares for lease in share]
    assert sorted(map(number, held)) == list(range(1, 301)) and sum(map(bool, shares)) > 1
    assert len({lease["lockToken"] for lease in held}) == 300
    assert all(found["evaluation"] == scored(number(found)) for found in server.programs(name))
    server.premature(f"{name}:submitProgramsEvaluations", submission(held[0], scored(1)))
