"""The heuristic that AlphaEvolve found for Borg (arXiv:2506.13131, figure 6). It does not look at GPUs."""


def score(pod, node, after, device, past):
    # The published formula is undefined for a request of zero.
    cpu = max(pod.cpu, 1e-9) / max(node.free_cpu, 1e-9)
    memory = max(pod.memory, 1e-9) / max(node.free_memory, 1e-9)
    return -(cpu + memory + memory / cpu + cpu / memory)
