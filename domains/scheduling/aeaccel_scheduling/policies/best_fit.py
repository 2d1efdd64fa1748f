"""A scheduling policy. It began as best fit, as in the FGD paper (Weng et al., USENIX ATC 2023).

`score` rates one way to place a pod that fits: the highest wins. Ties go to the first node, then to
its fullest device. Amounts are in cores, GiB and GPUs. `after` is `node` once the pod is on it.
"""

import math


# EVOLVE-BLOCK-START
def score(pod, node, after, device, past):
    left = 0.5 * after.free_cpu / 128.0 + 0.5 * after.free_gpu / 8.0
    return int(100.0 * (1.0 - left))


# EVOLVE-BLOCK-END
