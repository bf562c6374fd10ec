import numpy as np
import pytest
from leanclip.cohort.quality import same_scans


@pytest.mark.parametrize("sparse", [False, True])
def test_the_same_scans_are_those_within_rounding_in_every_column(sparse):
    rng = np.random.default_rng(0)
    stored = rng.normal(0, 0.3, (300, 64)).astype(np.float32)
    stored[:, :8] *= 2 * (rng.random((300, 8)) < 0.2) if sparse else 1
    stored[7] = stored[3]
    new = stored[:100] + rng.uniform(-0.0202, 0.0202, (100, 64)).astype(np.float32)
    expected = [np.flatnonzero(np.abs(stored - scan).max(axis=1) <= 0.02).tolist() for scan in new]
    assert same_scans(new, stored) == expected and 20 < sum(map(bool, expected)) < 80
    assert same_scans(stored[[3]].round(2), stored) == [[3, 7]]
