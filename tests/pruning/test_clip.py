import numpy as np
import plain
import pytest
from hypothesis import given
from hypothesis import strategies as st
from leanclip import ClipSelector
from leanclip.connectome import unit_columns
from leanclip.execution import parallel
from leanclip.pruning import spectrum
from leanclip.pruning.similarity import DeviceSimilarity, Similarity
from sklearn.metrics import adjusted_rand_score
from support import read, write_study


def modules(count, size, n=300, seed=0):
    rng = np.random.default_rng(seed)
    truth = rng.permutation(np.repeat(np.arange(count), size))
    X = rng.standard_normal((n, count))[:, truth] * rng.choice([-1, 1], len(truth)) * rng.uniform(0.8, 2, len(truth))
    return (X + rng.standard_normal(X.shape)).astype("f4"), truth


def unit_rows(X):
    return np.ascontiguousarray(unit_columns(X)[0].T)


@pytest.mark.parametrize("kind", [Similarity, DeviceSimilarity])
@pytest.mark.parametrize(("count", "size"), [(4, 300), (120, 10)], ids=["dense", "sparse"])
def test_products_are_those_of_the_plain_matrix_whatever_the_budget(kind, count, size, monkeypatch):
    monkeypatch.setattr(kind, "side", 1024)
    X, vectors = modules(count, size)[0], np.random.default_rng(0).standard_normal((1200, 37))
    whole = kind(unit_rows(X), 0.3, 1e9)
    part, S = kind(unit_rows(X), 0.3, whole.n_bytes / 2), plain.similarity(X)
    assert 0 < part.n_bytes <= whole.n_bytes / 2 and 2 * part.n_links == np.count_nonzero(S) - 1200
    np.testing.assert_array_equal(whole @ vectors, part @ vectors)
    np.testing.assert_allclose(whole @ vectors + vectors, S @ vectors, atol=2e-3)


@given(st.sampled_from([1, 2, 127, 128, 129, 1023, 1024, 1025, 1153]), st.integers(1, 70), st.integers(1, 9))
def test_products_hold_at_the_ends_of_strips_tiles_and_blocks(size, k, count):
    rng = np.random.default_rng(k)
    member, vectors = rng.integers(count, size=size), rng.standard_normal((size, k))
    unit = np.eye(count, dtype="f4")[member] * rng.choice(np.float32([-1, 1]), (size, 1))
    expected = (member[:, None] == member) @ vectors - vectors
    np.testing.assert_allclose(Similarity(unit, 0.3, 1e9) @ vectors, expected, atol=1e-3)


@pytest.mark.parametrize(("count", "size"), [(6, 20), (8, 300), (60, 40)])
def test_finds_planted_modules_and_keeps_their_hubs(count, size):
    X, truth = modules(count, size)
    clip = ClipSelector(n_clusters=count).fit(X)
    assert adjusted_rand_score(truth, clip.labels_) > 0.95
    degree = (plain.similarity(X) * (clip.labels_[:, None] == clip.labels_)).sum(axis=1)
    for label in range(clip.n_clusters_):
        members = clip.labels_ == label
        kept, dropped = degree[members & clip.get_support()], degree[members & ~clip.get_support()]
        assert len(kept) == min(members.sum(), max(5, int(0.05 * members.sum())))
        assert kept.min() > dropped.max(initial=0) - 1e-2


def test_the_scree_follows_the_exact_eigenvalues():
    S = plain.similarity(modules(12, 200, n=60)[0]).astype("f4")
    exact = np.sort(np.abs(np.linalg.eigvalsh(S)))[::-1][:1000]
    np.testing.assert_allclose(spectrum.scree(lambda v: S @ v, 2400, 1000, np.random.default_rng(0)), exact, rtol=0.06)


def test_threads_do_not_change_the_clusters():
    X, found = modules(12, 200, n=60)[0], []
    for cores in (1, 3):
        with parallel.limit(cores):
            found.append(ClipSelector().fit(X))
    np.testing.assert_array_equal(found[0].labels_, found[1].labels_)
    np.testing.assert_array_equal(found[0].degree_, found[1].degree_)


@pytest.mark.parametrize(
    "X",
    [
        np.random.default_rng(0).standard_normal((500, 1800)),
        np.repeat(np.random.default_rng(0).standard_normal((500, 900)), 2, axis=1),
        np.tile(np.random.default_rng(0).standard_normal((50, 1)), 1800),
        np.random.default_rng(0).standard_normal((2, 30)),
    ],
    ids=["isolated", "pairs", "identical", "two samples"],
)
def test_degenerate_similarity(X):
    clip = ClipSelector().fit(np.column_stack([np.full(len(X), 0.1), X]))
    assert clip.labels_[0] == -1 and not clip.get_support()[0] and clip.get_support().sum() >= 5
    assert set(clip.labels_[1:]) == set(range(clip.n_clusters_))


@pytest.mark.real
def test_agrees_with_the_plain_recipe_on_harvard_oxford(data, tmp_path):
    people = {
        "table": f"{data}/ABIDE_pcp/Phenotypic_V1_0b_preprocessed1.csv",
        "id": "FILE_ID",
        "label": "DX_GROUP",
        "patient": 1,
        "control": 2,
    }
    path = write_study(
        tmp_path, people=people, scans={"timeseries": f"{data}/ABIDE_pcp/cpac/nofilt_noglobal/{{FILE_ID}}_rois_ho.1D"}
    )
    X = read(path).sources["edges"].values
    X = np.where(np.isnan(X), np.nanmean(X, axis=0), X)
    clip, (scree, knee, labels), S = ClipSelector().fit(X), plain.clip(X), plain.similarity(X)
    assert clip.n_clusters_ == pytest.approx(knee, rel=0.05)
    assert plain.cut_cost(S, clip.labels_) == pytest.approx(plain.cut_cost(S, labels), rel=0.01)
    np.testing.assert_allclose(clip.eigenvalues_, scree, rtol=0.04)
