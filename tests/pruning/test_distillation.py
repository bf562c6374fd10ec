import numpy as np
from leanclip import DistilledClassifier
from leanclip.connectome import pearson, unit_columns
from leanclip.features.tangent import fit_whitening, project
from leanclip.pruning.distillation import SHRINKAGE, tangent_scores


def test_the_teachers_quick_scores_follow_its_exact_ones():
    rng = np.random.default_rng(0)
    series = rng.standard_normal((50, 40, 60)) + rng.standard_normal((50, 40, 4)) @ rng.random((4, 60))
    edges, weights = np.array([pearson(scan) for scan in series]), rng.standard_normal(1770)
    whitening = fit_whitening(edges, SHRINKAGE)
    quick = tangent_scores(np.array([unit_columns(scan)[0] for scan in series]), whitening, weights)
    assert np.corrcoef(quick, project(edges, whitening, SHRINKAGE) @ weights)[0, 1] > 0.999


def test_the_first_cut_keeps_a_planted_edge_even_among_invalid_matrices():
    rng, y = np.random.default_rng(0), np.arange(80) % 2
    series = rng.standard_normal((80, 100, 30))
    series[y == 1, :, 3] += 0.5 * series[y == 1, :, 7]
    edges = np.array([pearson(scan) for scan in series])
    edges[:4, :29] = 0.9
    fitted = DistilledClassifier(5, samples=200, order="upper").fit(edges, y)
    assert tuple(fitted.edges_[fitted.weights_.argmax()]) == (3, 7)
