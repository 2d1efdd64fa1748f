"""Shares the cores, or a cluster, among search methods, and collects what they find."""

import logging
import math
import time
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

from threadpoolctl import threadpool_limits

import aeaccel
from aeaccel_tensor.composition import Composer
from aeaccel_tensor.known import BEST_KNOWN
from aeaccel_tensor.library import Find, Library
from aeaccel_tensor.method import Job, Method
from aeaccel_tensor.scheme import Shape, name

if TYPE_CHECKING:
    from aeaccel_tensor.archive import Archive

SAVE_SECONDS = 30
GRACE_SECONDS = 1.0
"""How long the end of a campaign waits for jobs on a cluster. Threads, which cannot be stopped, finish."""


@dataclass
class Member:
    """A method, made on first use since its imports are slow, and the time that it has had."""

    name: str
    make: Callable[[], Method]
    seconds: float = 0  # starting above zero makes it wait for the others
    share: float = 1
    reach: float = math.inf  # the rank past which its chances, and so its share, fall steeply
    method: Method | None = None
    running: dict[Future[Any], tuple[float, Job]] = field(default_factory=dict)  # with their starting times

    def load(self, rank: int) -> float:
        """Its time so far over its share, where the easiest open shape has this rank."""
        now = time.monotonic()
        seconds = self.seconds + sum(now - start + 0.1 for start, _ in self.running.values())
        return seconds / self.share * max(rank / self.reach, 1) ** 6


@dataclass
class Campaign:
    library: Library
    stops: Mapping[Shape, tuple[int, ...]]
    """For each sorted shape, the ranks to reach, highest first. 0 is as low as it can get."""
    members: list[Member]
    archive: "Archive | None"
    report: Callable[[Find], None]

    def run(self, deadline: float, workers: int) -> None:
        """Search on threads until every shape has its last rank, or the `time.monotonic()` deadline."""
        with threadpool_limits(1), ThreadPoolExecutor(workers) as pool:
            self._search(deadline, pool, lambda: workers, None)

    def run_on(self, address: str, deadline: float, workers: int | None) -> None:
        """The same on a cluster, with at most `workers` of its slots. All that is found is kept here."""
        with threadpool_limits(1), aeaccel.Cluster(address, workers) as cluster:
            self._search(deadline, cluster, lambda: cluster.size, GRACE_SECONDS)

    def _search(self, deadline: float, pool: Executor, size: Callable[[], int], grace: float | None) -> None:
        self._goals = self.goals()
        saved = time.monotonic()
        try:
            while self._goals and time.monotonic() < deadline:
                while len(self._running) < size() and (chosen := self._next()):
                    member, job = chosen
                    member.running[pool.submit(job.work)] = time.monotonic(), job
                if not self._running:
                    shapes = ", ".join(map(name, self._goals))
                    logging.getLogger("aeaccel").warning("No chosen method can search %s.", shapes)
                    break
                self._collect(wait(self._running, grace, FIRST_COMPLETED).done)
                if time.monotonic() > saved + SAVE_SECONDS:
                    saved = self._save()
        finally:  # also on Ctrl-C, and when a cluster is lost
            try:
                done = wait(self._running, grace).done
                self._collect(sorted(done, key=lambda future: future.exception() is not None))
            finally:
                self._save()

    def goals(self) -> dict[Shape, int]:
        """The shapes to work on, with the parts that would settle one. In a table, it gives way to them."""
        best_known, goals = BEST_KNOWN[self.library.ring], dict[Shape, int]()
        for shape, stops in self.stops.items():
            stop = next((rank for rank in stops if rank < self.library.rank(shape)), None)
            if stop is None:
                continue
            recipe = self._parts.composed(shape)
            if recipe.rank > stop or len(self.stops) == 1:
                goals[shape] = max(stop, goals.get(shape, 0))
            if recipe.rank <= stop or shape not in best_known:
                parts = [
                    part for part in self._parts.leaves(recipe) if self.library.rank(part) > best_known[part]
                ]
                goals |= {part: goals.get(part, best_known[part]) for part in parts}
        return {shape: rank for shape, rank in goals.items() if min(shape) > 1}

    @cached_property
    def _parts(self) -> Composer:
        return Composer(BEST_KNOWN[self.library.ring])

    @property
    def _running(self) -> dict[Future[Any], Member]:
        return {future: member for member in self.members for future in member.running}

    def _next(self) -> tuple[Member, Job] | None:
        easiest = min(map(self.library.rank, self._goals))
        for member in sorted(self.members, key=lambda member: member.load(easiest)):
            if job := self._method(member).job(self._goals, self.library.rank):
                return member, job
        return None

    def _method(self, member: Member) -> Method:
        if member.method is None:
            member.method = member.make()
            if self.archive:
                member.method.load(self.archive.folder)
            for shape in {*self.library.finds, *self.stops}:
                member.method.offer(self.library.scheme(shape))
        return member.method

    def _collect(self, done: Iterable[Future[Any]]) -> None:
        for future in done:
            member = self._running[future]
            started, job = member.running.pop(future)
            member.seconds += time.monotonic() - started
            for scheme in self._method(member).learn((job.account, future.result())):
                before = {shape: self.library.rank(shape) for shape in self.stops}
                if finds := self.library.add(scheme, member.name):
                    composed = {shape for shape, rank in before.items() if self.library.rank(shape) < rank}
                    self._announce(finds, composed)

    def _announce(self, finds: list[Find], composed: set[Shape]) -> None:
        if self.archive:
            self.archive.save(finds)
        for find in finds:
            self.report(find)
        self._goals = self.goals()
        for shape in sorted(composed | {find.scheme.shape for find in finds}) if self._goals else ():
            scheme = self.library.scheme(shape)
            for member in self.members:
                if member.method:
                    member.method.offer(scheme)

    def _save(self) -> float:
        if self.archive:
            self.archive.save([])
            for member in self.members:
                if member.method:
                    member.method.save(self.archive.folder)
        return time.monotonic()
