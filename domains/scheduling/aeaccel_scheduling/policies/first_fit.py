"""First fit: every placement ties, so the first node that has room wins."""


def score(pod, node, after, device, past):
    return 0.0
