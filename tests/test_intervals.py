import pytest
from scipy.special import stdtrit

import aeaccel
from aeaccel.intervals import t_95


def test_the_quantile_is_scipys():
    for freedom in [*range(1, 100), *(0.5 * 1.1**power for power in range(150))]:
        assert t_95(freedom) == pytest.approx(stdtrit(freedom, 0.975), rel=1e-10 if freedom < 1e3 else 1e-7)


@pytest.mark.parametrize("unit", [1e-300, 1.0, 1e300])
def test_an_interval_does_not_depend_on_the_unit(unit):
    mean, interval = aeaccel.mean_interval([unit, 2 * unit, 3 * unit])
    assert [value / unit for value in (mean, *interval)] == pytest.approx([2, -0.484138, 4.484138])
