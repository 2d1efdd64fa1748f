"""Runs written straight into a store, for states and texts that a real run reaches slowly."""

from html.parser import HTMLParser

from aeaccel import Evaluation, Outcome, Program, Record, write_report
from aeaccel.records import Exchange
from aeaccel.store.store import Store

HOSTILE = "</script></pre><img src=x onerror='window.hit=1'><script>window.hit=1</script><b>\"&amp;{{7*7}}"


def program(text):
    return Program.parse({"program.py": f"# EVOLVE-BLOCK-START\n{text}\n# EVOLVE-BLOCK-END\n"})


def scored(*cases, **fields):
    score = sum(cases) / len(cases)
    return Evaluation({"score": score, **fields.pop("scores", {})}, cases=cases, stages=(score,), **fields)


def failed(cause, outcome=Outcome.CRASHED):
    return Evaluation.failure(outcome, cause)


def create(folder, name="toy", seed=None, **facts):
    task = {"name": name, "metric": "score", **facts.pop("task", {})}
    facts = {"task": task, "settings": {}, "state": "running", "seconds": 9.0} | facts
    with Store.create(folder, facts, program("x = 0")) as store:
        store.submit(store.acquire(), Record(0, program("x = 0"), seed or scored(0.0)), None, 0.0, 0.0)
    return folder


def add(store, text, evaluation, parent=0, proposer="syntax", model=None, **fields):
    id = store.db.execute("SELECT count(*) FROM programs").fetchone()[0]
    record = Record(id, program(text), evaluation, proposer, (parent,), **fields)
    store.add(record, model and Exchange(model, "program", "", "", "", "complete", "", 100, 7, 0, 2.0))
    store.submit(store.acquire(), record, None, 0.0, float(id))
    return id


def completed(folder, best, seed, baselines=(), split="test", result=(), **facts):
    """`best`, `seed` and each baseline are the scores on the cases of `split`."""
    create(folder, **facts)
    programs = {name: program(f"x = {name!r}") for name in dict(baselines)}
    with Store.open(folder, write=True) as store:
        add(store, "x = 1", scored(1.0))
        for each, cases in [(program("x = 1"), best), (program("x = 0"), seed)] * (split != "train"):
            store.add_held_out(split, each.key, scored(*cases))
        for name, each in programs.items():
            store.add_held_out(split, each.key, scored(*baselines[name]))
        keys = {name: each.key.hex() for name, each in programs.items()}
        outcome = {"winner": 1, "split": split, "baselines": keys, "warning": None} | dict(result)
        store.set_facts({"state": "completed", "result": outcome})
    return folder


class Page(HTMLParser):
    """A report as the standard library reads it: each section's text, the tags, and each table's rows."""

    def __init__(self, folder):
        super().__init__()
        self.html = write_report(folder).read_text()
        self.text, self.tags, self.figures, self.rows = {}, [], [], {}
        self._section, self._tag = "head", None
        self.feed(self.html[: self.html.index("<script>")])

    def handle_starttag(self, tag, attributes):
        attributes, self._tag = dict(attributes), tag
        self.tags.append(tag)
        if tag == "section":
            self._section = attributes["id"]
        if "data-figure" in attributes:
            self.figures.append(attributes["data-figure"])
        if tag == "table":
            self._table = self.rows[attributes["aria-label"]] = []
        if tag == "tr":
            self._table.append([])
        if tag in ("td", "th"):
            self._table[-1].append("")

    def handle_endtag(self, tag):
        self._tag = None

    def handle_data(self, data):
        self.text[self._section] = f"{self.text.get(self._section, '')} {data}"
        if self._tag in ("td", "th"):
            self._table[-1][-1] += data
