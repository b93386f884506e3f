"""The soak's rule can fail."""

from benchmarks.soak import MEMORY, leaks


def test_a_steady_leak_is_found_and_a_peak_is_not():
    readings = [{"cgroups": 9 + batch // 6, "runner mounts": 50 if batch == 11 else 1} for batch in range(12)]
    assert leaks(readings) == ["cgroups"]


def test_seven_kilobytes_a_run_is_a_leak_in_a_thousand_runs():
    assert leaks([{MEMORY: 90_000 + 7 * run} for run in range(267, 1001, 66)]) == [MEMORY]
    assert leaks([{MEMORY: 90_000 + run} for run in range(267, 1001, 66)]) == []
