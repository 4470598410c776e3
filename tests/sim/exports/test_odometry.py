import pytest

from support.odometry import final_errors_m


@pytest.mark.judge
def test_kiss_icp_follows_an_exported_flight_and_needs_the_points_times(tmp_path):
    pytest.importorskip("kiss_icp")
    timed_m, untimed_m, length_m = final_errors_m(tmp_path)
    assert length_m >= 100 and timed_m < 0.5 and untimed_m > 2 * timed_m
