import pytest

from butfor._core.intervals import mean_interval, share_interval

# Worked out from Wilson's formula with z = 1.96.
WILSON = {
    (81, 263): (0.2553, 0.3662),
    (0, 20): (0, 0.1611),
    (1, 29): (0.0061, 0.1718),
    (0, 0): (0, 1),
}


@pytest.mark.parametrize(("counts", "expected"), WILSON.items())
def test_share_intervals_are_wilsons(counts, expected):
    assert share_interval(*counts) == pytest.approx(expected, abs=1e-4)


def test_mean_intervals_are_students():
    half = 4.302653 / 3**0.5  # t with two degrees of freedom, times the standard error.
    assert mean_interval([1, 2, 3]) == pytest.approx((2 - half, 2 + half))
    assert mean_interval([5, 5]) == (5, 5)
    assert mean_interval([5]) is None
