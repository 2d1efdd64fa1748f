"""A real server process, and a client that speaks to it over HTTP."""

import http.client
import json
import ssl
import subprocess
from contextlib import closing
from urllib.parse import urlencode, urlsplit

from tests.runs import COMMAND, eventually

SEED = "OUTSIDE = 7\n# EVOLVE-BLOCK-START\ndef value(x):\n    return 0.5 * x + 1.0\n# EVOLVE-BLOCK-END\n"
CONFIG = {"title": "A title", "problemDescription": "Raise the value.", "programLanguage": "python"}


def engine(project="1", location="global"):
    return f"projects/{project}/locations/{location}/collections/default_collection/engines/e"


def scored(*score, **scores):
    scores = {"score": score[0]} if score else scores
    return {"scores": {"scores": [{"metric": name, "score": value} for name, value in scores.items()]}}


def program(text=SEED, evaluation=None, path="program.py"):
    return {"content": {"files": [{"path": path, "content": text}]}, "evaluation": evaluation or scored(0.0)}


def submission(held, evaluation):
    return {
        "evaluationSubmissions": [
            {"program": held["name"], "lockToken": held["lockToken"], "evaluation": evaluation}
        ]
    }


def number(program):
    return int(program["name"].rpartition("-")[2])


class Server:
    def __init__(self, folder, *options, **popen):
        self.folder, self._options, self._popen = folder, options, popen
        self.start()

    def start(self):
        command = [*COMMAND, "serve", "--out", self.folder, "--port", "0", *self._options]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **self._popen)
        self.printed = ""
        for line in self.process.stdout:
            self.printed += line
            if line.startswith("ae config"):
                break
        self.url = urlsplit(self.printed.split()[2])
        self.token = json.loads((self.folder / "credentials.json").read_text())["token"]

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.kill()

    def kill(self):
        self.process.kill()
        self.process.communicate()

    def connect(self):
        if self.url.scheme == "http":
            return http.client.HTTPConnection(self.url.netloc, timeout=60)
        trust = ssl.create_default_context(cafile=self.folder / "certificate.pem")
        return http.client.HTTPSConnection(self.url.netloc, timeout=60, context=trust)

    def request(self, method, path, body=None, headers=None, **query):
        data = json.dumps(body).encode() if isinstance(body, dict) else body
        headers = {"Authorization": f"Bearer {self.token}"} if headers is None else headers
        with closing(self.connect()) as connection:
            connection.request(method, f"/v1alpha/{path}?{urlencode(query)}", data, headers)
            response = connection.getresponse()
            return response.status, json.loads(response.read(), parse_constant=_not_json)

    def ok(self, *request, **query):
        code, answer = self.request(*request, **query)
        assert code == 200, answer
        return answer

    def get(self, path, **query):
        return self.ok("GET", path, **query)

    def post(self, path, body=None):
        return self.ok("POST", path, body or {})

    def refused(self, code, status, *request, **query):
        got, answer = self.request(*request, **query)
        assert (got, answer["error"]["code"], answer["error"]["status"]) == (code, code, status), answer
        return answer["error"]["message"]

    def invalid(self, path, body):
        return self.refused(400, "INVALID_ARGUMENT", "POST", path, body)

    def premature(self, path, body=None):
        return self.refused(400, "FAILED_PRECONDITION", "POST", path, body or {})

    def experiments(self, **place):
        return self.post(f"{engine(**place)}/sessions")["name"] + "/alphaEvolveExperiments"

    def create(self, config=None, project="1", **run):
        body = {"config": CONFIG | {"runSettings": run} | (config or {})}
        return self.post(self.experiments(project=project), body)["name"]

    def started(self, config=None, seed=None, **run):
        name = self.create(config, **run)
        self.post(f"{name}/alphaEvolvePrograms", seed or program())
        self.post(f"{name}:start")
        return name

    def acquire(self, name, count=1):
        return self.post(f"{name}:acquirePrograms", {"desiredProgramsCount": count}).get("programs", [])

    def hold(self, name):
        return eventually(lambda: self.acquire(name), 60)[0]

    def submit(self, name, held, evaluation):
        assert self.post(f"{name}:submitProgramsEvaluations", submission(held, evaluation)) == {}

    def work(self, name, evaluate=lambda held: scored(number(held))):
        """Evaluate until the experiment stops running. Returns the programs."""
        seen = []
        while (programs := self.acquire(name)) or self.get(name)["state"] == "RUNNING":
            for held in programs:
                self.submit(name, held, evaluate(held))
            seen += programs
        return seen

    def programs(self, name, **query):
        return self.get(f"{name}/alphaEvolvePrograms", **query)["alphaEvolvePrograms"]

    def reaches(self, name, state):
        return eventually(lambda: self.get(name)["state"] == state, 60)

    def run(self, name):
        return self.folder / name.rpartition("/")[2]


def _not_json(word):
    raise AssertionError(f"the answer holds {word}")
