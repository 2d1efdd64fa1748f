"""cocotb on Icarus and Verilator: a check of proved designs by tools that share nothing with the proof."""

from aeaccel_rtl.simulation.bench import run_bench
from aeaccel_rtl.simulation.cosimulation import Cosimulation
from aeaccel_rtl.simulation.simulators import Simulators, find_simulators

__all__ = ["Cosimulation", "Simulators", "find_simulators", "run_bench"]
