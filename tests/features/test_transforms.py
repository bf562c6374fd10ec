import numpy as np
import pandas as pd
import pytest
from leanclip import TangentConnectome, load_study
from leanclip.connectome import to_edges, to_matrices
from leanclip.execution.sharing import sharing
from leanclip.features import tangent
from leanclip.features.transforms import inputs_of
from leanclip.study.pipelines import recipe
from nilearn.connectome import sym_matrix_to_vec, vec_to_sym_matrix
from scipy import linalg
from support import SCANS, read


@pytest.fixture(scope="module")
def stack(small):
    return np.array([np.corrcoef(runs[0].T) for runs in small.series])


def test_tangent_follows_its_formula_and_takes_one_scan(stack):
    shrunk = 0.3 * stack + 0.7 * np.eye(12)
    whitening = linalg.inv(linalg.sqrtm(linalg.expm(np.mean([linalg.logm(c) for c in shrunk[:50]], axis=0))))
    fitted = TangentConnectome().fit(stack[:50])
    np.testing.assert_allclose(
        fitted.transform(stack[55:56])[0], to_edges(linalg.logm(whitening @ shrunk[55] @ whitening)), atol=2e-6
    )
    np.testing.assert_array_equal(fitted.transform(stack)[55], fitted.transform(stack[55:56])[0])


def test_vectors_in_either_order_give_the_same_matrices(stack):
    expected = TangentConnectome().fit_transform(stack)
    np.testing.assert_array_equal(TangentConnectome(order="upper").fit_transform(to_edges(stack)), expected)
    lower = TangentConnectome(order="lower").fit_transform(sym_matrix_to_vec(stack, discard_diagonal=True))
    np.testing.assert_allclose(to_edges(vec_to_sym_matrix(lower, np.zeros((60, 12)))), expected, atol=1e-6)


@pytest.mark.parametrize(
    ("change", "order", "message"),
    [
        (to_edges, None, "order='upper'"),
        (lambda X: X[:1], None, "two scans or more"),
        (lambda X: 9 * X, None, "Expected correlations"),
        (lambda X: X[:, ::-1], None, "symmetric"),
        (lambda X: X[:, :5], None, "shape"),
        (sym_matrix_to_vec, "lower", "hold the diagonal"),
        (lambda X: X[:, *np.triu_indices(12)], "upper", "hold the diagonal"),
    ],
)
def test_what_is_not_plainly_a_cohort_of_correlations_is_refused(stack, change, order, message):
    with pytest.raises(ValueError, match=message):
        TangentConnectome(order=order).fit(change(stack))


def test_missing_edges_take_the_training_mean(study):
    cohort = read(path := study())
    values = cohort.sources["edges"].values
    values[[0, 70], 5] = np.nan
    step = recipe(load_study(path), "edges").fit(cohort.take(np.arange(40)))
    np.testing.assert_allclose(step.apply(cohort)[[0, 70], 5], values[1:40, 5].mean(), rtol=1e-6)


def test_confounds_are_removed_and_an_unseen_site_is_left_alone(study):
    cohort = read(path := study(people={"site": "site"}, scans={"remove": ["site"]}))
    seen = cohort.sites != "site D"
    X = recipe(load_study(path), "edges").fit(cohort.take(np.flatnonzero(seen))).apply(cohort)
    assert pd.DataFrame(X[seen]).groupby(cohort.sites[seen]).mean().std().max() < 1e-6
    np.testing.assert_array_equal(X[~seen], cohort.sources["edges"].values[~seen])


def test_a_union_balances_its_parts_and_projects_once(study, monkeypatch):
    features = {"t": SCANS | {"connectivity": "tangent"}, "a": {"tables": "anatomy.tsv"}, "both": {"union": ["t", "a"]}}
    calls, project = [], tangent.project
    monkeypatch.setattr(tangent, "project", lambda *args, **keys: calls.append(1) or project(*args, **keys))
    loaded, cohort = load_study(path := study(features=features)), read(path)
    with sharing():
        alone, both = (inputs_of(recipe(loaded, name).fit(cohort), cohort) for name in ("t", "both"))
    np.testing.assert_array_equal(both[:, :66], alone)
    np.testing.assert_allclose(both[:, 66:].var(axis=0).mean(), alone.var(axis=0).mean(), rtol=1e-4)
    assert len(calls) == 1


@pytest.mark.parametrize("shrinkage", [0.1, 0.5, 0.9])
@pytest.mark.parametrize("kind", ["one signal", "few volumes", "not a correlation matrix"])
def test_the_logarithm_holds_for_any_spectrum(shrinkage, kind):
    rng = np.random.default_rng(0)
    matrix = {
        "one signal": np.corrcoef(rng.standard_normal((80, 200)) + 4 * rng.standard_normal(200)),
        "few volumes": np.corrcoef(rng.standard_normal((80, 5))),
        "not a correlation matrix": to_matrices(rng.uniform(-1, 1, 3160)),
    }[kind]
    values, vectors = np.linalg.eigh((1 - shrinkage) * matrix + shrinkage * np.eye(80))
    found = tangent.project(to_edges(matrix)[None].astype("f4"), np.eye(80, dtype="f4"), shrinkage)
    exact = to_edges(vectors * np.log(values.clip(1e-3)) @ vectors.T)
    np.testing.assert_allclose(found[0], exact, atol=5e-6 / shrinkage)  # float32, times the condition number
