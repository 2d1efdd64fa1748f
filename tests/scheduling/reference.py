"""The simulator again, in plain Python from description.md: no numba, no cache, no tables."""

from collections import Counter, namedtuple
from functools import cache
from types import SimpleNamespace

Pod = namedtuple("Pod", "cpu memory gpus milli models")
Node = namedtuple("Node", "cpu memory devices model pods")


def simulate(source, workload):
    """For each pod, None or (node, device). The device is 0 unless the pod shares one."""
    scope = {}
    exec(source, scope)
    fleet = [
        Node(cpu, memory, (1000,) * gpus, model, 0) for cpu, memory, gpus, model in workload.nodes.tolist()
    ]
    pods = [Pod(*row[:5]) for row in workload.pods.tolist()]
    nodes, past, placements = list(fleet), Past([], fleet), []
    for count, pod in enumerate(pods):
        if count in (16, 64, 256, 1024, 4096):
            past = Past(pods[:count], fleet)
        ranked = [
            (-scope["score"](*past.facts(pod, fleet[index], node, after, free)), index, free, device, after)
            for index, node in enumerate(nodes)
            for device, free, after in options(pod, node)
        ]
        if ranked:
            _, index, _, device, nodes[index] = min(ranked)
        placements.append((index, device) if ranked else None)
    return placements


def options(pod, node):
    """Each way to put a pod on a node: the device, its free share, and the node afterwards."""
    if pod.cpu > node.cpu or pod.memory > node.memory or not allows(pod, node.model):
        return

    def after(chosen):
        devices = tuple(free - pod.milli * (at in chosen) for at, free in enumerate(node.devices))
        return Node(node.cpu - pod.cpu, node.memory - pod.memory, devices, node.model, node.pods + 1)

    roomy = [at for at, free in enumerate(node.devices) if free >= pod.milli]
    if 0 < pod.milli < 1000:
        yield from (
            (at, node.devices[at], after([at])) for at in roomy if node.devices.index(node.devices[at]) == at
        )
    elif len(roomy) >= pod.gpus:
        yield 0, pod.milli, after(roomy[: pod.gpus])


def allows(pod, model):
    return pod.models == -1 or pod.models & 2**model


class Past:
    def __init__(self, pods, fleet):
        self.pods, self.fleet = pods, fleet
        self.sizes = Counter(pod.milli for pod in pods if 0 < pod.milli < 1000)
        self.waste, self.node, self.model_demand = (
            cache(self.waste),
            cache(self.node),
            cache(self.model_demand),
        )
        rows = [(pod.cpu, pod.memory, pod.gpus * pod.milli) for pod in pods if pod.gpus]
        rows = rows or [(node.cpu, node.memory, sum(node.devices)) for node in fleet if node.devices]
        cpu, memory, gpu = map(sum, zip(*rows, strict=True))
        self.mix = SimpleNamespace(
            cpu_per_gpu=cpu / 1000 / (gpu / 1000),
            memory_per_gpu=memory / 1024 / (gpu / 1000),
            shared=self.sizes.total() / max(1, len(pods)),
            multi_gpu=sum(pod.gpus > 1 for pod in pods) / max(1, len(pods)),
            cpu_only=sum(pod.gpus == 0 for pod in pods) / max(1, len(pods)),
        )

    def facts(self, pod, empty, node, after, free):
        left = free - pod.milli
        request = SimpleNamespace(
            cpu=pod.cpu / 1000,
            memory=pod.memory / 1024,
            gpu=pod.gpus * pod.milli / 1000,
            is_shared=float(0 < pod.milli < 1000),
            is_whole=float(pod.milli == 1000),
            is_cpu_only=float(pod.gpus == 0),
            is_picky=float(pod.models != -1),
        )
        device = SimpleNamespace(
            free=free / 1000,
            left=left / 1000,
            fit_before=self.fit(free),
            fit_after=self.fit(left),
            waste_before=self.waste(free) / 1000,
            waste_after=self.waste(left) / 1000,
        )
        return request, self.node(empty, node), self.node(empty, after), device, self.mix

    def node(self, empty, node):
        cpu, memory, gpu = node.cpu / 1000, node.memory / 1024, sum(node.devices) / 1000
        return SimpleNamespace(
            total_cpu=empty.cpu / 1000,
            total_memory=empty.memory / 1024,
            total_gpu=float(len(node.devices)),
            free_cpu=cpu,
            free_memory=memory,
            free_gpu=gpu,
            devices=[free / 1000 for free in node.devices] + [0.0] * (16 - len(node.devices)),
            idle_devices=float(node.devices.count(1000)),
            pods=float(node.pods),
            fragmented_gpu=self.fragmented(node),
            cpu_starved_gpu=max(0.0, gpu - cpu / self.mix.cpu_per_gpu),
            memory_starved_gpu=max(0.0, gpu - memory / self.mix.memory_per_gpu),
            model_demand=self.model_demand(node.model),
        )

    def fit(self, free):
        return sum(count for size, count in self.sizes.items() if size <= free) / max(1, self.sizes.total())

    def waste(self, free):
        fitting = sorted((size, count) for size, count in self.sizes.items() if size <= free)
        if free == 1000 or not fitting:
            return free % 1000
        return sum(count * self.waste(free - size) for size, count in fitting) / sum(c for _, c in fitting)

    def fragmented(self, node):
        lost = 0 if self.pods else sum(node.devices)
        for pod, count in Counter(self.pods).items():
            runs = pod.gpus and any(options(pod._replace(memory=0), node))
            lost += count * sum(free for free in node.devices if not runs or free < pod.milli)
        return lost / (1000 * max(1, len(self.pods)))

    def model_demand(self, model):
        def supply(pod):
            return sum(len(node.devices) for node in self.fleet if allows(pod, node.model))

        picky = [pod for pod in self.pods if pod.models != -1 and allows(pod, model)]
        per_gpu = sum(pod.gpus * pod.milli / max(1, supply(pod)) for pod in picky)
        demand = sum(pod.gpus * pod.milli for pod in self.pods)
        return per_gpu * sum(len(node.devices) for node in self.fleet) / max(1, demand)
