"""The figures in docs/kernels.md. Needs no GPU.

    python benchmarks/kernels_report.py [FOLDER]

FOLDER is what `make gpu-check` wrote. Without it, the tables recorded on an H100 are read.
"""

import collections
import json
import statistics
import sys
from pathlib import Path

from kernels_tables import RECORDED

from aeaccel_kernels.summary import best_times, speed
from aeaccel_kernels.table import KERNEL, embedded_table, read_timings


def tokens(problem):
    return "m <= 64" if problem["m"] <= 64 else "m 65 to 1024" if problem["m"] <= 1024 else "m > 1024"


def phase(problem):
    return (
        "decode"
        if problem["seq_q"] == 1
        else "prefill"
        if problem["seq_q"] == problem["seq_kv"]
        else "chunked"
    )


def against_others(cells):
    others = {impl: speed(cells, impl) for impl in sorted({cell.impl for cell in cells} - {KERNEL})}
    return ", ".join(f"{impl} {each['speed']:.3f} on {each['problems']}" for impl, each in others.items())


def compare(name, cells, group_of):
    groups = {"all": cells, "test half": [cell for cell in cells if cell.split == "test"]}
    for cell in cells:
        groups.setdefault(group_of(cell.problem), []).append(cell)
    print(f"\n{name}: speed as a share of our best config's (geometric mean)")
    for group, members in groups.items():
        print(f"  {group}: {against_others(members)}")
    print(f"  best single config of the train half, on the test half: {best_single(cells):.3f}")


def best_single(cells):
    """Among the configs that run on every problem."""
    best, shares = best_times(cells), collections.defaultdict(lambda: {"train": [], "test": []})
    for cell in cells:
        if cell.impl == KERNEL and cell.time_ms:
            shares[cell.key[2]][cell.split].append(best[cell.key[0]] / cell.time_ms)
    everywhere = [each for each in shares.values() if sum(map(len, each.values())) == len(best)]
    winner = max(everywhere, key=lambda each: statistics.geometric_mean(each["train"]))
    return statistics.geometric_mean(winner["test"])


def noise_ceiling(cells, repeat):
    """How well the winners of one sweep score in another: no heuristic can be expected to do better."""
    best, first = best_times(cells), {cell.key: cell.time_ms for cell in cells if cell.time_ms}
    again = [cell for cell in repeat if cell.impl == KERNEL and cell.time_ms and cell.key in first]
    winners = {cell.key[0]: cell for cell in sorted(again, key=lambda cell: -cell.time_ms)}
    shares = [best[problem] / first[cell.key] for problem, cell in winners.items()]
    close = [cell for cell in again if first[cell.key] <= 1.1 * best[cell.key[0]]]
    gaps = statistics.quantiles((abs(cell.time_ms / first[cell.key] - 1) for cell in close), n=20)
    print(f"\nrepeat of {len(shares)} shapes:")
    print(f"  cells within 10% of the best differ by {gaps[9]:.1%} (median), {gaps[18]:.1%} (95th)")
    print(f"  its winners score {statistics.geometric_mean(shares):.4f} (worst: {min(shares):.3f})")


def autotune(cells, results):
    best, times = best_times(cells), {cell.key: cell.time_ms for cell in cells}
    print("\ntriton.autotune (the first shape also compiles):")
    for result in results:
        problem, config = (frozenset(result[name].items()) for name in ("problem", "config"))
        share = best[problem] / times[problem, KERNEL, config]
        print(f"  {result['problem']}: {result['seconds']:.1f} s; its pick scores {share:.3f}")


def main():
    folder = Path(sys.argv[1]) if sys.argv[1:] else None
    tables = {}
    for name, group_of in (("gemm", tokens), ("attention", phase), ("pallas-gemm", tokens)):
        tables[name] = read_timings(folder / f"{name}.csv.gz" if folder else embedded_table(name)).cells
        compare(name, tables[name], group_of)
    folder = folder or RECORDED
    any_m, repeat = (read_timings(folder / f"{name}.csv.gz").cells for name in ("any-m-test", "repeat"))
    print(f"\ngemm, test weights at any m: {against_others(any_m)}")
    noise_ceiling(tables["gemm"], repeat)
    # The recorded repeat, unlike the embedded table, shares a card with the autotuner's run.
    autotune(repeat, json.loads((folder / "autotune.json").read_text()))


if __name__ == "__main__":
    main()
