import nibabel
import numpy as np
import pandas as pd
import pytest
from leanclip import LeanclipError, load_model, run_study
from leanclip.cohort.power import power264
from leanclip.connectome import pearson, to_matrices
from leanclip.io import reader
from leanclip.io.images import MOTION, extract
from leanclip.io.options import Reading
from support import read, write_study

AFFINE = np.diag([4.0, 4.0, 4.0, 1.0])
NAME = "{participant_id}_task-rest_space-MNI_desc-preproc_bold.nii.gz"


@pytest.fixture
def images(small, folder):
    """Each region is a block of voxels, with a motion artefact on top of its signal."""
    labels = np.kron(np.arange(1, 13).reshape(3, 2, 2), np.ones((3, 3, 3))).astype("i2")
    nibabel.save(nibabel.Nifti1Image(labels * 5, AFFINE), folder / "atlas.nii.gz")
    centres = [4 * np.argwhere(labels == k).mean(axis=0) for k in range(1, 13)]
    pd.DataFrame(centres, columns=list("xyz")).to_csv(folder / "centres.csv", index=False)
    for i, subject in enumerate(small.participants["participant_id"][:16]):
        motion = np.random.default_rng(i).standard_normal((60, 6))
        series = small.series[i][0] + 3 * motion[:, :1]
        nibabel.save(
            nibabel.Nifti1Image(series.T[labels - 1].astype("f4"), AFFINE), folder / NAME.format(participant_id=subject)
        )
        columns = [f"{kind}_{axis}" for kind in ("trans", "rot") for axis in "xyz"]
        pd.DataFrame(motion, columns=columns).to_csv(
            folder / f"{subject}_task-rest_desc-confounds_timeseries.tsv", sep="\t", index=False
        )
    return lambda keep=None, **keys: write_study(folder, features={"edges": {"images": NAME} | keys}, keep=keep)


@pytest.mark.parametrize("regions", ["atlas.nii.gz", "centres.csv"])
def test_signals_are_extracted_cleaned_cached_and_predicted(small, folder, images, regions, monkeypatch):
    noisy = small.series[0][0] + 3 * np.random.default_rng(0).standard_normal((60, 6))[:, :1]
    np.testing.assert_allclose(read(images(regions=regions)).sources["edges"].values[0], pearson(noisy), atol=1e-5)
    path = images("ridge", regions=regions, confounds="motion")
    cleaned = read(path).sources["edges"].values[0]
    assert np.abs(cleaned - pearson(small.series[0][0])).mean() < 0.08 < np.abs(cleaned - pearson(noisy)).mean()
    monkeypatch.setattr(reader, "extract", lambda *_: pytest.fail("extracted twice"))
    run_study(path, folder / "out", jobs=1, report=False)
    model = load_model(folder / "out/model")
    alone = model.predict(folder / NAME.format(participant_id="sub-001")).table
    assert alone["probability"][0] == model.predict(path).table["probability"][0]


def test_an_atlas_whose_background_is_nan(folder, images):
    labels, found = nibabel.load(folder / "atlas.nii.gz").get_fdata(), []
    for background in (0, np.nan):
        labels[0, 0, 0] = background
        nibabel.save(nibabel.Nifti1Image(labels, AFFINE), folder / "atlas.nii.gz")
        found.append(read(images(regions="atlas.nii.gz")).sources["edges"].values)
    np.testing.assert_array_equal(*found)


def test_power_spheres(tmp_path):
    affine = np.array([[4.0, 0, 0, -80], [0, 4, 0, -110], [0, 0, 4, -20], [0, 0, 0, 1]])
    volume = np.random.default_rng(0).standard_normal((41, 48, 27, 12)).astype("f4")
    nibabel.save(nibabel.Nifti1Image(volume, affine), tmp_path / "a.nii")
    centres = power264().to_numpy()
    matrix = to_matrices(pearson(extract(tmp_path / "a.nii", centres, Reading()).values), np.nan)
    missing = np.isnan(matrix).all(axis=0)
    assert len(missing) == 264 and missing[centres[:, 2] < -23].all() and not missing[centres[:, 2] > -20].any()


def test_damaged_image_and_absent_confounds(folder, images):
    (folder / "sub-001_task-rest_desc-confounds_timeseries.tsv").unlink()
    damaged = folder / NAME.format(participant_id="sub-002")
    damaged.write_bytes(damaged.read_bytes()[:900])
    with pytest.raises(LeanclipError, match=r"(?s)sub-001.*no desc-confounds table.*sub-002.*cut short"):
        read(images(regions="atlas.nii.gz", confounds="motion"))


def test_fmriprep_is_cleaned_as_nilearn_cleans_it(tmp_path):
    from nilearn import signal
    from nilearn.interfaces.fmriprep import load_confounds

    rng, path = np.random.default_rng(0), tmp_path / NAME.format(participant_id="sub-1")
    volume = (1000 + 10 * rng.standard_normal((5, 3, 3, 40))).astype("i2")
    volume[..., :2] += 200
    nibabel.save(nibabel.Nifti1Image(volume, AFFINE), path)
    table = pd.DataFrame(rng.standard_normal((40, 6)), columns=MOTION)
    table[["non_steady_state_outlier00", "non_steady_state_outlier01"]] = np.eye(40, 2)
    table[[f"a_comp_cor_{i}" for i in range(40)]] = rng.standard_normal((40, 40))
    table.to_csv(tmp_path / "sub-1_task-rest_desc-confounds_timeseries.tsv", sep="\t", index=False)
    centres = np.array([[2.0, 4, 4], [10, 4, 4], [14, 4, 4]])  # each halfway between two voxels
    raw = np.array([volume[i : i + 2, 1, 1].mean(axis=0) for i in (0, 2, 3)]).T
    np.testing.assert_allclose(extract(path, centres, Reading()).values, np.vstack([np.full((2, 3), np.nan), raw[2:]]))
    confounds, mask = load_confounds(str(path), ["motion"], motion="basic")
    expected = signal.clean(raw, confounds=confounds, sample_mask=mask, standardize=None)
    found = extract(path, centres, Reading(confounds=("motion", "motion_outlier*"))).values
    np.testing.assert_allclose(pearson(found), pearson(expected), atol=1e-5)
    for wanted, message in (("cosnie*", "no column 'cosnie"), ("a_comp_cor*", "too few for 40 confounds")):
        with pytest.raises(LeanclipError, match=message):
            extract(path, centres, Reading(confounds=wanted))
