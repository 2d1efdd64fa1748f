import pytest


@pytest.fixture(scope="session")
def simulators():
    from aeaccel_rtl.simulation import find_simulators

    return find_simulators()


@pytest.fixture(scope="session")
def simulator_tools(simulators):
    """A sandbox in which the simulators can run."""
    from aeaccel_rtl.confined import open_tools

    with open_tools(read=simulators.read, env=simulators.env) as opened:
        yield opened


@pytest.fixture
def icarus(simulators):
    return installed(simulators, "icarus")


@pytest.fixture
def verilator(simulators):
    return installed(simulators, "verilator")


def installed(simulators, name):
    if name in simulators.missing:
        pytest.skip(f"{simulators.missing[name]}; `make simulators` installs it")
    return name
