"""Finding and installing the simulators, with scripts that stand in for them and for the installers."""

import os
import pickle

import pytest

from aeaccel import InputError
from aeaccel_rtl.simulation import find_simulators, install, simulators
from aeaccel_rtl.simulation.simulators import Simulators


@pytest.fixture
def home(tmp_path, monkeypatch):
    """A machine with nothing on PATH but ~/bin."""
    (tmp_path / "bin").mkdir()
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    for module in (simulators, install):
        monkeypatch.setattr(module, "OWN_PREFIX", tmp_path / "own")
    for name in ("MAMBA_EXE", "CONDA_EXE"):
        monkeypatch.delenv(name, raising=False)
    return tmp_path


def script(home, name, body=""):
    path = home / "bin" / name
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)


def test_with_none_installed_each_is_named_and_nothing_is_granted(home):
    found = pickle.loads(pickle.dumps(find_simulators()))
    assert (found.names, found.read, found.env) == ({}, [], {})
    with pytest.raises(InputError, match="iverilog is not installed"):
        found.program("icarus")


def test_an_old_verilator_is_left_out_with_the_reason(home):
    script(home, "verilator", "echo Verilator 5.006 2023-01-22")
    assert "is Verilator 5.006, and cocotb needs 5.036 or later" in find_simulators().missing["verilator"]


def test_a_simulator_in_a_home_folder_is_granted_without_the_rest_of_it(home):
    script(home, "iverilog", "echo 'Icarus Verilog version 12.0 (stable)'")
    script(home, "vvp")
    script(home, "private")
    (home / "lib/ivl").mkdir(parents=True)
    found = find_simulators()
    assert found.names == {"icarus": "Icarus Verilog 12.0"}
    assert set(found.read) == {home / "bin/iverilog", home / "bin/vvp", home / "lib/ivl"}


def test_installing_asks_conda_forge_and_then_the_system_for_what_is_missing(home, monkeypatch, capsys):
    monkeypatch.setattr(os, "geteuid", lambda: 0)
    script(home, "iverilog", "echo Icarus Verilog version 12.0")
    script(home, "vvp")
    for tool in ("mamba", "apt-get"):
        script(home, tool, f'echo {tool} "$@" >> {home}/asked; exit 1')
    assert install.main() == 1
    conda = f"mamba create -y -q -p {home}/own --override-channels -c conda-forge"
    assert (home / "asked").read_text().splitlines() == [
        f"{conda} verilator=5.052",
        f"{conda} verilator>=5.036",
        "apt-get update -qq",
        "apt-get install -y -qq verilator g++ make",
    ]
    assert "Without verilator: verilator is not installed" in capsys.readouterr().out


def test_verilators_runtime_is_kept_for_the_next_run_with_the_same_tools(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(simulators, "_SYSTEM_PATH", [tmp_path / "system", tmp_path / "absent"])
    (tmp_path / "bin").mkdir(), (tmp_path / "system").mkdir()

    def inherited(version, built):
        found = Simulators({"verilator": version}, {}, {"verilator": tmp_path / "bin/verilator"}, [], {})
        with found.keeping_runtime():
            before = dict(found.runtime)
            found.runtime.setdefault("runtime.o", built)
        return before

    assert inherited("5.036", b"\x7fELF") == {}
    assert inherited("5.036", b"other") == {"runtime.o": b"\x7fELF"}
    assert inherited("5.052", b"other") == {}
    os.utime(tmp_path / "system", (0, 0))  # As when another compiler is installed there.
    assert inherited("5.052", b"other") == {}
