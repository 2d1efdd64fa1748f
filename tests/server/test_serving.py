"""The command: its token, its TLS, and what outlives it."""

import http.client
import json
import os
import re
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

import pytest
from tests.runs import Script, cli, wait_for
from tests.server.support import Server, engine, number, program, scored, submission

import aeaccel
from aeaccel import InputError
from aeaccel.server import access
from aeaccel.server.policy import read_settings
from aeaccel.server.reporter import Reporter

GUIDE = Path(__file__).parents[2] / "docs/server.md"


def test_a_kill_loses_no_accepted_evaluation_and_no_lease(tmp_path):
    accepted = []

    def evaluate():
        with suppress(OSError, http.client.HTTPException):
            while True:
                for lease in server.acquire(name):
                    server.submit(name, lease, scored(number(lease)))
                    accepted.append(number(lease))

    with Server(tmp_path) as server:
        name, paused, token = server.started(maxPrograms=9999, concurrency=8), server.started(), server.token
        held, late = server.hold(name), server.hold(paused)
        server.post(f"{paused}:stop")
        server.work(ended := server.started(maxPrograms=2))
        wait_for((report := server.run(ended) / "report.html").exists)
        report.unlink()
        assert "another process" in cli("serve", "--out", tmp_path, "--port", 0, code=2).stderr
        clients = [threading.Thread(target=evaluate) for _ in range(4)]
        for client in clients:
            client.start()
        wait_for(lambda: len(accepted) > 50)
        server.kill()
        for client in clients:
            client.join()
        assert aeaccel.status(server.run(name)).state == "interrupted"
        with pytest.raises(InputError, match="aeaccel serve"):
            aeaccel.resume(server.run(name))
        (tmp_path / "1").mkdir()
        (tmp_path / "1/run.db").write_text("damaged " * 99)

        server.start()
        stored = {number(found): found["evaluation"] for found in server.programs(name)}
        assert server.token == token and all(stored[id] == scored(id) for id in accepted)
        assert [server.get(each)["state"] for each in (name, paused)] == ["RUNNING", "PAUSED"]
        server.submit(name, held, scored(1))
        server.submit(paused, late, scored(1))
        for _ in range(20):
            server.submit(name, lease := server.hold(name), scored(0))
            assert number(lease) not in stored
        server.process.terminate()
        assert server.process.wait() == 0 and report.exists()
        assert aeaccel.status(server.run(name)).evaluated == len(stored) + 21


def test_an_expired_token_is_refused_and_a_program_is_leased_three_times(tmp_path):
    (tmp_path / "given").write_text("\ufeffmy-own-token-1\r\n")
    options = "--lease", "100ms", "--lenient-markers", "--token-file", tmp_path / "given"
    with Server(tmp_path / "out", *options) as server:
        assert server.token == "my-own-token-1"
        seed = program("# Helpers (EVOLVE-BLOCK-START)\nx = 1.5\n# Helpers (EVOLVE-BLOCK-END)\n")
        name = server.started(seed=seed, maxPrograms=2)
        path, first = f"{name}:submitProgramsEvaluations", server.hold(name)
        time.sleep(0.11)
        assert "expired" in server.premature(path, submission(first, scored(1)))
        second, _ = server.hold(name), server.hold(name)
        assert second["name"] == first["name"] and second["lockToken"] != first["lockToken"]
        assert "wrong" in server.premature(path, submission(second, scored(1)))
        assert server.work(name) == [] and aeaccel.status(server.run(name)).outcomes["timed_out"] == 1


def test_the_guides_client_improves_its_program_over_tls(tmp_path):
    folder = tmp_path / "runs/server"
    with Server(folder, "--tls", env=os.environ | {"AEACCEL_TOKEN": "from-the-environment-1"}) as server:
        assert server.token == "from-the-environment-1" and server.token not in server.printed
        assert f"REQUESTS_CA_BUNDLE={folder}/certificate.pem" in server.printed
        assert f"BASE_URL={server.url.netloc}" in server.printed
        assert {
            (folder / name).stat().st_mode & 0o777 for name in ("token", "credentials.json", "key.pem")
        } == {0o600}
        credentials = json.loads((folder / "credentials.json").read_text())
        assert (credentials["type"], credentials["expiry"]) == ("authorized_user", "2999-01-01T00:00:00Z")
        server.get(f"{engine()}/sessions")
        code = re.search(r"```python\n(.*?)```", GUIDE.read_text(), re.DOTALL)[1].replace(
            "8765", str(server.url.port)
        )
        printed = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True)
    status = aeaccel.status(tmp_path / printed.strip())
    assert status.evaluated == 100 and status.best.score > status.seed.score


def test_a_server_replays_the_replies_that_a_command_gave_to_another(tmp_path):
    texts, spec = [], Script(tmp_path).spec
    for budget, reason in ((4, "max_programs reached"), (9, "no more replies")):
        with Server(tmp_path / str(budget), "--model", spec) as server:
            name = server.started(maxPrograms=budget)
            texts.append([held["content"]["files"] for held in server.work(name)])
            assert reason in server.get(name)["stateReason"]
            server.process.terminate()
            assert server.process.wait() == 0 and (server.run(name) / "report.html").exists()
            spec = f"replay:{server.run(name)}"
    assert texts[0] == texts[1] and len(texts[0]) == 3


def test_the_report_of_a_deleted_experiment_is_dropped_in_silence(tmp_path, capfd):
    (tmp_path / "2").mkdir()
    reporter = Reporter(tmp_path)
    for id in "12":
        reporter.ask(id)
    reporter.close()
    (said,) = capfd.readouterr().err.splitlines()
    assert "2: not a run" in said and not (tmp_path / "1").exists()


def test_a_certificate_is_kept_until_the_host_changes(tmp_path):
    texts = [access.own_certificate(tmp_path, host)[0].read_text() for host in ("127.0.0.1", "::1", "box")]
    assert texts[0] == texts[1] != texts[2]


def test_bad_options_are_refused_before_serving(tmp_path):
    with pytest.raises(InputError, match="plain HTTP"):
        access.Address("0.0.0.0", 0)
    with pytest.raises(InputError, match="go together"):
        access.Address("127.0.0.1", 0, certificate=tmp_path)
    (short := tmp_path / "short").write_text("x")
    with pytest.raises(InputError, match="a token is"):
        access.settle_token(tmp_path, short)
    for given in (
        {"workers": 2},
        {"prompt.grade": {"a": "b"}},
        {"proposers": "constants"},
        {"proposers": "model"},
    ):
        with pytest.raises(InputError, match=r"server|--model"):
            read_settings(None, given, {})
    serve = "serve", "--out", tmp_path / "out", "--port", 0
    assert "not found" in cli(*serve, "--model", "command:./absent", code=2).stderr
    assert "not a run" in cli(*serve, "--model", f"replay:{tmp_path}", code=2).stderr
    assert "PEM" in cli(*serve, "--certificate", short, "--key", short, code=2).stderr
