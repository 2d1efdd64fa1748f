"""Published traces."""

from __future__ import annotations

from pathlib import Path

from aeaccel import Dataset, InputError

_COMMIT = "7a6c496e4f4b6ce6150be8f881cb051bf2abff42"
_SUMS = Path(__file__).with_name("alibaba.sha256").read_text().split()
_PODS = "openb_pod_list_"

ALIBABA_GPU = Dataset(
    name="alibaba-gpu",
    description="Alibaba's cluster-trace-gpu-v2023: 1,213 GPU nodes and the 17 pod lists of the FGD paper",
    folder="scheduling/openb",
    url=f"https://raw.githubusercontent.com/alibaba/clusterdata/{_COMMIT}/cluster-trace-gpu-v2023/csv/",
    files=dict(zip(_SUMS[1::2], _SUMS[::2], strict=True)),
    terms="Alibaba permits use for research or study. The trace has no licence file.",
    citation="Weng et al., Beware of Fragmentation, USENIX ATC 2023",
    example="aeaccel sched evolve --trace default --max-time 5m",
)
ALIBABA_TRACES = [Path(file).stem.removeprefix(_PODS) for file in ALIBABA_GPU.files if file.startswith(_PODS)]


def alibaba_files(trace: str) -> tuple[Path, Path]:
    """The GPU node list, and the pod list of this name."""
    if trace not in ALIBABA_TRACES:
        raise InputError(f"no trace is named {trace!r}; choose from {', '.join(ALIBABA_TRACES)}")
    return ALIBABA_GPU.path("openb_node_list_gpu_node.csv"), ALIBABA_GPU.path(f"{_PODS}{trace}.csv")
