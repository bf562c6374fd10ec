"""Stacks, vectors, containers and each tool's own conventions, against the true correlations."""

import gzip
import zipfile

import h5py
import nibabel
import numpy as np
import pandas as pd
import pytest
from leanclip import LeanclipError, load_cohort, load_model, run_study
from leanclip.connectome import to_edges
from leanclip.study.schema import Study
from nibabel import cifti2
from scipy.io import savemat
from support import PEOPLE, read, write_study

NAMES = [f"area{letter}" for letter in "ABCDEFGH"]
IDS = [f"sub-{i:02d}" for i in (3, 1, 2, 6, 5, 4, 10, 9, 7)]
RNG = np.random.default_rng(0)
SERIES = RNG.standard_normal((9, 40, 8)) @ (np.eye(8) + 0.3 * RNG.standard_normal((8, 8)))
R = np.array([np.corrcoef(series.T) for series in SERIES])
UPPER, LOWER = np.triu_indices(8, 1), np.tril_indices(8, -1)
ROWS = {"orientation": "time_by_regions"}
XCPD = "{participant_id}_task-rest_space-fsLR_atlas-Toy_stat-mean_timeseries.tsv"


@pytest.fixture
def load(tmp_path):
    pd.DataFrame({"participant_id": IDS, "group": ["patient", "control", "control"] * 3}).to_csv(
        tmp_path / "participants.tsv", sep="\t", index=False
    )

    def load(kind, name, write=None, **keys):
        """`write` gets a path, and a scan's series unless the file is everyone's."""
        if not isinstance(name, str):
            people = PEOPLE | {"table": str(tmp_path / "participants.tsv")}
            return load_cohort(Study.model_validate({"participants": people, "features": {"f": {kind: name} | keys}}))
        if write and "{" in name:
            for subject, series in zip(IDS, SERIES, strict=True):
                write(tmp_path / name.format(participant_id=subject), series)
        elif write:
            write(tmp_path / name)
        return read(write_study(tmp_path, features={"f": {kind: name} | keys}))

    return load


def assert_true(cohort, matrices=R, atol=1e-5):
    assert list(cohort.subjects) == sorted(IDS)
    np.testing.assert_allclose(cohort.sources["f"].values, to_edges(np.array(matrices))[np.argsort(IDS)], atol=atol)


def cc(series):
    return np.corrcoef(series.T)


def cells(items):
    return np.fromiter(items, object)


def hdf5(path, **variables):
    with h5py.File(path, "w") as file:
        file.update(variables)


def mat73(path, **variables):
    """MATLAB stores its arrays column by column, behind a header of 512 bytes."""
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, values in variables.items():
            file.create_dataset(name, data=values.T).attrs["MATLAB_class"] = np.bytes_("double")
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")


def cifti(path, values):
    parcels = cifti2.ParcelsAxis.from_brain_models(
        [(name, cifti2.BrainModelAxis.from_surface([i], 20, "cortex_left")) for i, name in enumerate(NAMES)]
    )
    rows = parcels if len(values) == 8 else cifti2.SeriesAxis(0, 2, len(values))
    cifti2.Cifti2Image(values, (rows, parcels)).to_filename(path)


def netcc(path, series):
    blocks = {"CC": cc(series), "FZ": np.arctanh(cc(series).clip(max=0.9993))}
    lines = ["# 8  # Number of network ROIs", "# 2  # Number of netcc matrices", "# WITH_ROI_LABELS"]
    lines += [" \t".join(NAMES), " \t".join(map(str, range(2, 18, 2)))]
    for title, matrix in blocks.items():
        lines += [f"# {title}", *("\t".join(f"{value:12.6f}" for value in row) for row in matrix)]
    path.write_text("\n".join(lines) + "\n")


def netts(path, series):
    np.savetxt(
        path, np.column_stack([[2, 3, 5, 8, 13, 21, 34, 55], 1e8 + 1e6 * series.T]), ["%d"] + ["%.7e"] * 40, "\t"
    )


def conn_series(path, series):
    both = np.vstack([series, 9 + series[:15, ::-1]])  # the second session belongs to another condition
    data = [both[:, :1] * 2, both[:, :3], *both.T[:, :, None], np.arange(55.0)[:, None]]
    names = ["Grey Matter", "CSF", *NAMES, "Effect of rest"]
    weights = (np.arange(55) < 40)[:, None] * 1.0
    savemat(path, {"data": cells(data), "names": cells(names), "conditionweights": cells([weights, weights])})


def fisher(matrices):
    return np.arctanh(matrices * (1 - np.eye(8)))


def sentinels(path, series):
    np.savetxt(path, np.insert(series, [0, 5, 5], [[0.0], [-999.0], [-999.0]], axis=0))


def two_headers(path, series, second):
    np.savetxt(path, series, delimiter=",", header=",".join(NAMES) + "\n" + ",".join(second), comments="")


def table(path, ids, columns=None, **options):
    pd.DataFrame(R[:, *UPPER], ids, columns)[::-1].to_csv(path, **options)


def listed_names(path, series):
    order = np.arange(8)[:: -1 if "09" in path.name else 1]
    np.savez(path, r=cc(series[:, order]), labels=np.array(NAMES)[order])


def named(series):
    return pd.DataFrame(series, columns=NAMES)


def triangle(path, series):
    named(series).corr().where(np.tri(8, k=-1, dtype=bool)).to_csv(path)


def covariances(scale):
    """As vectors of the lower triangle, whose diagonal is divided by `scale`."""
    return np.array([np.cov(series.T) / np.where(np.eye(8), scale, 1) for series in SERIES])[:, *np.tril_indices(8)]


ONE = "{participant_id}"
COVARIANCE = {"order": "lower", "values": "covariance"}
BY_NAME = [f"{NAMES[b]}--{NAMES[a]}" for a, b in zip(*UPPER, strict=True)]
BY_NUMBER = [f"r{a}_r{b}" for a, b in zip(*UPPER, strict=True)]
UP = {"order": "upper", "values": "r"}
LAYOUTS = {
    "1D": ("timeseries", ONE + ".1D", np.savetxt, {}),
    "netts": ("timeseries", ONE + ".netts", lambda p, s: np.savetxt(p, s.T), {}),
    "netts with labels, in raw units": ("timeseries", ONE + ".netts", netts, {}),
    "BIDS": ("timeseries", XCPD, lambda p, s: np.savetxt(p, s, delimiter="\t"), {}),
    "sentinel volumes": ("timeseries", ONE + ".1D", sentinels, {}),
    "a region called TP": (
        "timeseries",
        ONE + ".csv",
        lambda p, s: pd.DataFrame(s, columns=["TP", *NAMES[1:]]).to_csv(p, index=False),
        {},
    ),
    "units": ("timeseries", ONE + ".csv", lambda p, s: two_headers(p, s, ["%"] * 8), {"regions": NAMES}),
    "names and numbers": ("timeseries", ONE + ".csv", lambda p, s: two_headers(p, s, "12345678"), {}),
    "commas in names": ("timeseries", ONE + ".csv", lambda p, s: named(s).add_suffix(", left").to_csv(p), {}),
    "time last": ("timeseries", ONE + ".csv", lambda p, s: named(s).assign(time=0.8 * np.arange(40)).to_csv(p), {}),
    "labelled triangle": ("matrices", ONE + ".csv", triangle, {"values": "r"}),
    "names in a variable": ("matrices", ONE + ".npz", listed_names, {}),
    "ids in a variable": ("matrices", "all.npz", lambda p: np.savez(p, r=R[::-1], who=IDS[::-1]), {}),
    "ids in cells": ("matrices", "all.mat", lambda p: savemat(p, {"r": R[::-1].T, "id": cells(IDS[::-1])}), {}),
    "ids of edges": ("edges", "all.h5", lambda p: hdf5(p, r=R[::-1, *UPPER].T, subjects=IDS[::-1]), UP),
    "a variable each": ("matrices", "all.h5", lambda p: hdf5(p, **dict(zip(IDS, R, strict=True))), {}),
    "dict in memory": ("matrices", dict(zip(IDS[::-1], R[::-1], strict=True)), None, {}),
    "indexed in memory": ("matrices", pd.Series(list(R), IDS)[::-1], None, {}),
    "nilearn's covariances": ("edges", covariances(np.sqrt(2)), None, COVARIANCE | {"diagonal": "nilearn"}),
    "plain covariances": ("edges", covariances(1), None, COVARIANCE | {"diagonal": "unscaled"}),
    "ptseries": ("timeseries", ONE + ".ptseries.nii", cifti, {}),
    "pconn": ("matrices", ONE + ".pconn.nii", lambda p, s: cifti(p, cc(s)), {}),
    "hdf5": ("timeseries", ONE + ".h5", lambda p, s: hdf5(p, signals=s, tr=2.0), ROWS),
    "matlab 7.3": ("timeseries", ONE + ".mat", lambda p, s: mat73(p, ROISignals=s), {}),
    "structure": ("matrices", ONE + ".mat", lambda p, s: savemat(p, {"fc": {"r": cc(s), "tr": 2}}), {}),
    "netcc": ("matrices", ONE + ".netcc", netcc, {}),
    "netcc's z": ("matrices", ONE + ".netcc", netcc, {"variable": "FZ"}),
    "CONN series": ("timeseries", ONE + ".mat", conn_series, {}),
    "covariance": ("matrices", ONE + ".npy", lambda p, s: np.save(p, 1e-6 * np.cov(s.T)), {"values": "covariance"}),
    "stack": ("matrices", "all.npy", lambda p: np.save(p, R), {}),
    "MATLAB's stack": ("matrices", "all.mat", lambda p: savemat(p, {"m": R.transpose(1, 2, 0)}), {}),
    "7.3 stack": ("matrices", "all.mat", lambda p: mat73(p, m=R.transpose(1, 2, 0)), {}),
    "CONN's group": ("matrices", "all.mat", lambda p: savemat(p, {"Z": fisher(R).T, "names": cells(NAMES)}), {}),
    "flattened": ("matrices", "all.txt", lambda p: np.savetxt(p, R.reshape(9, -1)), {}),
    "stack of series": ("timeseries", "all.npz", lambda p: np.savez(p, x=SERIES), ROWS),
    "cells of series": ("timeseries", "all.mat", lambda p: savemat(p, {"x": cells(SERIES)}), ROWS),
    "vector in a row": ("edges", ONE + ".txt", lambda p, s: np.savetxt(p, cc(s)[UPPER][None]), UP),
    "vector in a column": ("edges", ONE + ".txt", lambda p, s: np.savetxt(p, cc(s)[UPPER]), UP),
    "vector in MATLAB": ("edges", ONE + ".mat", lambda p, s: savemat(p, {"v": cc(s)[UPPER], "tr": 2}), UP),
    "lower": ("edges", ONE + ".npy", lambda p, s: np.save(p, cc(s)[LOWER]), UP | {"order": "lower"}),
    "with diagonal": (
        "edges",
        "all.npy",
        lambda p: np.save(p, R[:, *np.tril_indices(8)]),
        {"order": "lower", "diagonal": True},
    ),
    "table by id": ("edges", "all.csv", lambda p: table(p, IDS, index_label="Participant_ID"), UP),
    "table by row": ("edges", "all.csv", lambda p: pd.DataFrame(R[:, *UPPER]).to_csv(p), UP),
    "named edges": ("edges", "all.csv", lambda p: table(p, IDS, BY_NUMBER), {"values": "r"}),
    "list in memory": ("timeseries", list(SERIES), None, {}),
    "series in memory": ("timeseries", SERIES, None, {}),
    "frames in memory": ("timeseries", [pd.DataFrame(s, columns=NAMES) for s in SERIES], None, {}),
    "matrices in memory": ("matrices", fisher(R).astype("f4"), None, {"values": "z"}),
    "edges in memory": ("edges", R[:, *UPPER], None, UP),
    "table in memory": ("edges", pd.DataFrame(R[:, *UPPER]).assign(participant_id=IDS)[::-1], None, UP),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_true_correlations(load, layout):
    kind, name, write, keys = LAYOUTS[layout]
    cohort = load(kind, name, write, **keys)
    assert_true(cohort)
    assert any("according to" in note for note in cohort.sources["f"].notes)


def test_edges_are_placed_by_their_labels(load):
    source = load("edges", "all.csv", lambda p: table(p, IDS, BY_NAME), order="lower", values="r").sources["f"]
    order = [NAMES.index(name) for name in source.names]
    np.testing.assert_allclose(source.values, to_edges(R[np.ix_(np.argsort(IDS), order, order)]), atol=1e-6)


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        ([*BY_NAME[:-1], "mean_fd"], "name no pair, or repeat one: mean_fd"),
        ([*BY_NAME[:-1], "areaA--areaB"], "repeat one: areaB--areaA, areaA--areaB"),
        ([*BY_NUMBER[:-1], "r6_r8"], "none is for 0 and 8"),
        ([*(f"edge_{label}" for label in BY_NUMBER[:-1]), ""], "name no pair"),
    ],
)
def test_edges_that_are_labelled_in_part_never_fall_back_to_their_order(load, columns, cause):
    with pytest.raises(LeanclipError, match=cause):
        load("edges", "all.csv", lambda p: table(p, IDS, columns), **UP)


@pytest.mark.parametrize("form", ["edge_{i}", "V{i}", "cc200_{i}", "net{net}_edge{i}", "{i}.0", "fc-{net}-mean-{i}"])
def test_labels_that_only_count_the_edges_leave_them_to_the_order(load, form):
    columns = [form.format(i=i, net=1 + i // 7) for i in range(1, 29)]
    assert_true(load("edges", "all.csv", lambda p: table(p, IDS, columns), **UP))


def test_names_that_hold_numbers_stay_whole(load):
    columns = [f"{NAMES[a]}_{a}--{NAMES[b]}_{b}" for a, b in zip(*UPPER, strict=True)]
    assert load("edges", "all.csv", lambda p: table(p, IDS, columns), values="r").sources["f"].names[1] == "areaB_1"


@pytest.mark.parametrize(
    ("matrices", "values", "advice"),
    [(R, "z", "`values: r`"), (np.array([np.cov(series.T) / 9 for series in SERIES]), "r", "`values: covariance`")],
)
def test_a_scale_that_the_diagonal_speaks_against_is_doubted(load, matrices, values, advice):
    assert advice in load("matrices", matrices, values=values).warnings[0]
    assert not load("matrices", matrices, values="covariance").warnings


def test_ids_that_differ_only_in_zeros_share_a_fold():
    people = pd.DataFrame({"id": ["007", "7", "08", "8", *"abcde"], "label": [*"ppcpccppc"]})
    study = {"participants": {"table": people, "patient": "p", "control": "c"}, "features": {"f": {"matrices": R}}}
    cohort = read(study)
    assert len(set(cohort.subjects)) == 9 and len(set(cohort.groups)) == 8 and "007 and 7" in cohort.warnings[0]


def test_a_model_finds_its_atlas_names_in_new_scans(tmp_path):
    people = {"table": pd.DataFrame({"label": [*"pc"] * 9}), "patient": "p", "control": "c"}
    features = {"f": {"timeseries": [*SERIES[:, :20], *SERIES[:, 20:]], "regions": NAMES}}
    study = {"participants": people, "features": features, "models": "ridge", "keep": "ridge", "decode": False}
    run_study(study | {"evaluation": {"folds": 2, "repeats": 1}}, tmp_path / "out", jobs=1, report=False)
    named(SERIES[0]).iloc[:, ::-1].to_csv(tmp_path / "new.csv", index=False)
    values = load_model(tmp_path / "out/model").read_files([tmp_path / "new.csv"]).sources["f"].values
    np.testing.assert_allclose(values, to_edges(R[:1]), atol=1e-6)


def test_scans_with_the_same_id_each_take_their_own_row_or_are_refused():
    people = pd.DataFrame({"id": [*"abcdabcde"], "age": 20.5 + np.arange(9)})
    edges = pd.DataFrame(R[:, *UPPER]).assign(id=people["id"])
    keys = {"participants": {"table": people, "target": "age"}}
    cohort = read(keys | {"features": {"f": {"edges": edges} | UP}})
    np.testing.assert_allclose(cohort.sources["f"].values, R[:, *UPPER][(cohort.y - 20.5).astype(int)], atol=1e-6)
    assert sorted(cohort.y) == people["age"].tolist()
    with pytest.raises(LeanclipError, match=r"rows of a .* differ"):
        read(keys | {"features": {"f": {"edges": edges[::-1]} | UP}})


def test_a_name_may_repeat(load):
    frames = [pd.DataFrame(series, columns=[*NAMES[:7], NAMES[0]]) for series in SERIES]
    assert load("timeseries", frames).sources["f"].names == (*NAMES[:7], NAMES[0])


def test_thresholded_matrices_are_no_copies_of_each_other(load):
    matrices = np.array([cc(series) for series in np.random.default_rng(0).standard_normal((9, 200, 100))])
    matrices[np.abs(matrices) < 0.16] = 0
    assert load("matrices", matrices).excluded.empty
    matrices[2] = matrices[1]
    assert load("matrices", matrices).excluded["reason"].str.startswith("duplicate").tolist() == [True]


def test_ids_that_are_numbers_are_found_beside_the_index_of_pandas(load, tmp_path):
    people = pd.DataFrame({"participant_id": [int(subject[-2:]) + 100 for subject in IDS]})
    people.join(pd.DataFrame(R[:, *UPPER], columns=BY_NUMBER))[::-1].to_csv(tmp_path / "all.csv")
    people.assign(group=["patient", "control", "control"] * 3).to_csv(tmp_path / "participants.tsv", sep="\t")
    values = load("edges", "all.csv", values="r").sources["f"].values
    np.testing.assert_allclose(values, R[:, *UPPER][np.argsort(IDS)], atol=1e-6)


def test_a_table_of_edges_may_begin_with_the_participants_columns(load, tmp_path):
    people = pd.read_csv(tmp_path / "participants.tsv", sep="\t").assign(age=np.arange(9) + 0.5)
    people = people[["participant_id", "age", "group"]]
    people.to_csv(tmp_path / "participants.tsv", sep="\t", index=False)
    people.join(pd.DataFrame(R[:, *UPPER], columns=BY_NUMBER))[::-1].to_csv(tmp_path / "all.csv", index=False)
    assert_true(load("edges", "all.csv", values="r"))


def test_arrays_in_memory_are_left_alone_and_have_checksums(load):
    matrices = R.astype("f4")
    matrices[0, 2], matrices[0, :, 2] = 0, 0
    before = matrices.copy()
    cohort = load("matrices", matrices)
    np.testing.assert_array_equal(matrices, before)
    assert matrices.flags.writeable and np.isnan(cohort.sources["f"].values).sum() == 7
    assert (cohort.files["sha256"] != load("matrices", R.astype("f4")).files["sha256"]).sum() == 1
    study = Study.model_validate({"participants": PEOPLE, "features": {"f": {"matrices": matrices}}})
    assert study.model_dump(mode="json")["features"]["f"]["matrices"] == "<9 scans in memory>"


def test_z_statistics_are_never_squashed(load, tmp_path):
    def write(path, series):
        np.save(path, 14 * fisher(cc(series)))

    for keys in ({}, {"values": "z"}, {"values": "r"}, {"values": "covariance"}):
        with pytest.raises(LeanclipError, match="values: as_is"):
            load("matrices", ONE + ".npy", write, **keys)
    assert_true(load("matrices", ONE + ".npy", values="as_is"), 14 * fisher(R))
    with pytest.raises(LeanclipError, match="tangent needs correlations"):
        load("matrices", ONE + ".npy", values="as_is", connectivity="tangent")
    with pytest.raises(LeanclipError, match="distilled draws time series"):
        read(write_study(tmp_path, features={"f": {"matrices": ONE + ".npy", "values": "as_is"}}, models="distilled"))


@pytest.mark.parametrize("mode", ["abcd", "linc"])
def test_xcpd_outliers_are_censored_once(load, tmp_path, mode):
    outliers = np.arange(40) % 7 == 0

    def write(path, series):
        pd.DataFrame(series[~outliers] if mode == "linc" else series, columns=NAMES).to_csv(path, sep="\t", index=False)

    load("timeseries", XCPD, write)  # the cache must notice the files that come later
    for subject in IDS:
        flags = pd.DataFrame({"framewise_displacement": outliers * 1})
        flags.to_csv(tmp_path / f"{subject}_task-rest_outliers.tsv", index=False)
    assert_true(load("timeseries", XCPD), [cc(series[~outliers]) for series in SERIES])


@pytest.mark.parametrize(
    ("endings", "message"),
    [
        (("task-rest_run-1_timeseries", "task-rest_timeseries"), "with and without run-"),
        (("task-rest_desc-26volumes_relmat", "task-rest_relmat"), "with and without desc-"),
        (("Subject001_Condition001", "Subject001_Condition002"), "mixes Condition001, Condition002"),
    ],
)
def test_other_files_of_the_same_volumes_are_not_runs(load, tmp_path, endings, message):
    for ending in endings:
        np.savetxt(tmp_path / f"sub-01_{ending}.1D", SERIES[0])
    with pytest.raises(LeanclipError, match=message):
        load("timeseries", ONE + "_*.1D")


def numbered(path, series):
    """C-PAC's header, with the regions of one subject in another order."""
    order = np.arange(8)[:: -1 if "09" in path.name else 1]
    np.savetxt(path, series[:, order], delimiter=",", header=",".join(f"Mean_{i + 1}  " for i in order), comments="#")


def test_numbered_labels_are_matched(load):
    assert_true(load("timeseries", ONE + ".1D", numbered))
    shuffled = lambda p, s: pd.DataFrame(s).iloc[:, :: -1 if "09" in p.name else 1].to_csv(p, index=False)  # noqa: E731
    assert_true(load("timeseries", ONE + ".csv", shuffled, **ROWS))


def test_files_that_differ_in_their_rows_alone_are_time_by_regions(load):
    def cut(path, series):
        return series[: 30 + int(path.stem[-2:])]

    cohort = load("timeseries", ONE + ".npy", lambda p, s: np.save(p, cut(p, s)))
    assert_true(cohort, [cc(s[: 30 + int(subject[-2:])]) for subject, s in zip(IDS, SERIES, strict=True)])
    with pytest.raises(LeanclipError, match="orientation: regions_by_time"):
        load("timeseries", ONE + ".npy", lambda p, s: np.save(p, cut(p, s).T))


def test_a_long_sideways_file_is_turned_by_its_regions(load):
    cohort = load("timeseries", ONE + ".npy", lambda p, s: np.save(p, np.tile(s, (40, 1)).T), regions=NAMES)
    assert_true(cohort)


def with_clock(path, series):
    np.savetxt(path, np.column_stack([0.72 * np.arange(40), series]))


def test_a_first_column_of_fractions_is_data_unless_the_regions_say_otherwise(load):
    cohort = load("timeseries", ONE + ".1D", with_clock)
    assert cohort.sources["f"].values.shape[1] == 36 and "index: true" in cohort.warnings[0]
    assert_true(load("timeseries", ONE + ".1D", regions=NAMES))


@pytest.mark.parametrize(
    ("kind", "write", "line"),
    [
        ("timeseries", np.savetxt, ROWS),
        ("matrices", lambda p, s: np.savetxt(p, cc(s) - np.eye(8)), {"values": "r"}),
        ("matrices", lambda p, s: np.savetxt(p, fisher(cc(s))), {"values": "z"}),
    ],
)
def test_the_printed_line_restores_what_release_0_1_guessed(load, kind, write, line):
    with pytest.raises(LeanclipError, match="`{}: {}`".format(*next(iter(line.items())))):
        load(kind, ONE + ".txt", write)
    assert_true(load(kind, ONE + ".txt", **line))


def test_index_true_restores_a_column_of_times(load):
    assert_true(load("timeseries", ONE + ".1D", with_clock, index=True))


def relabelled(path, series):
    pd.DataFrame(series, columns=[*NAMES[:7], "other" if "09" in path.name else NAMES[7]]).to_csv(path, index=False)


def rounded_start(path, series):
    np.savetxt(path, np.vstack([(1000 * series[:1]).round() if "09" in path.name else series[:1], series[1:]]))


def expanding(path, _):
    if "01" not in path.name:
        return
    if path.suffix == ".npz":
        with zipfile.ZipFile(path, "w") as archive, archive.open("a.npy", "w") as file:
            np.lib.format.write_array_header_1_0(file, {"descr": "|i1", "fortran_order": False, "shape": (10**5,) * 2})
    elif path.suffix == ".npy":
        with path.open("wb") as file:
            np.lib.format.write_array_header_1_0(file, {"descr": "<f8", "fortran_order": False, "shape": (10**5,) * 2})
    elif path.suffix == ".h5":
        with h5py.File(path, "w") as file:
            file.create_dataset("a", (10**5, 10**5), "f8", chunks=True)
    elif path.suffix == ".mat":
        savemat(path, {"a": {"inside": np.zeros((3000, 3000))}}, do_compression=True)
    else:
        header = nibabel.Nifti1Header()
        header.set_data_shape((500, 500, 500, 500))
        header["vox_offset"] = 352
        path.write_bytes(gzip.compress(header.binaryblock + bytes(1000)))


@pytest.mark.parametrize(
    ("kind", "name", "write", "keys", "message"),
    [
        ("timeseries", ONE + ".csv", relabelled, {}, "sub-09.csv does not name .* Missing: areaH. Unexpected: other"),
        ("timeseries", ONE + ".1D", rounded_start, {}, "sub-09.1D starts with whole numbers.*header: false"),
        ("timeseries", ONE + ".1D", lambda p, s: np.savetxt(p, s.T), {"regions": NAMES}, "orientation: regions_by"),
        ("timeseries", ONE + ".rds", lambda p, s: p.write_bytes(b"\x1f\x8b"), {}, "an R data file"),
        ("timeseries", ONE + ".mat", lambda p, s: p.write_bytes(b"MATLAB"), {}, "cut short"),
        ("timeseries", ONE + ".npy", lambda p, s: np.save(p, np.tile(s, 200)), ROWS, "limits are 3 and 1,200"),
        ("matrices", ONE + ".mat", lambda p, s: savemat(p, {"Z": s[:8], "names": cells(NAMES)}), {}, "directed"),
        ("matrices", "all.npy", lambda p: np.save(p, R[:7]), {}, "table has 9 rows"),
        ("matrices", list(R[:7]), None, {}, "table has 9 rows"),
        ("matrices", "one.npy", lambda p: np.save(p, np.eye(9)), {}, "no stack|either end|table has 9 rows"),
        ("edges", R[:, *UPPER], None, {"values": "r"}, "order: upper"),
        ("edges", R[:, *UPPER], None, {"order": "upper"}, "values: r"),
        ("edges", R[:, *np.triu_indices(8)], None, UP, "diagonal: true"),
        ("edges", covariances(1), None, COVARIANCE | {"diagonal": True}, "diagonal: nilearn"),
        ("matrices", "all.npz", lambda p: np.savez(p, r=R, subjects=list("abcdefghi")), {}, "has the ids a, b"),
        ("matrices", "all.npz", lambda p: np.savez(p, r=R, z=fisher(R)), {}, "`variable: r`"),
        ("timeseries", ONE + ".1D", lambda p, s: np.savetxt(p, s[int(p.stem[-2:]) :].T), {}, "orientation: regions_by"),
        ("edges", R[:, 0], None, UP, "cannot be the triangle"),
        ("edges", "all.csv", lambda p: table(p, list("abcdefghi")), UP, "has the ids i, h"),
        *(("timeseries", ONE + end, expanding, {}, "would expand") for end in (".npz", ".npy", ".h5", ".mat")),
        ("images", ONE + ".nii.gz", expanding, {"regions": "power264"}, "would expand"),
    ],
)
def test_a_refusal_names_its_cause(load, kind, name, write, keys, message):
    with pytest.raises(LeanclipError, match=message):
        load(kind, name, write, **keys)


@pytest.mark.parametrize("seed", range(40))
def test_transposing_reordering_recasing_or_reencoding_gives_the_same_connectomes_or_a_refusal(load, seed):
    rng = np.random.default_rng(seed)
    labels = [NAMES, [f"Zürich {n}" for n in NAMES], list("12345678"), list("01234567"), None][seed % 5]
    kind, turned, stated = rng.choice(["timeseries", "matrices"], p=[0.8, 0.2]), *(rng.random(2) < 0.5)
    other_axis = rng.random() < 0.5

    def write(path, series):
        frame = pd.DataFrame(series, columns=labels)
        if labels and "01" not in path.name:
            frame = frame.iloc[:, rng.permutation(8)].rename(columns=rng.choice([str.upper, str.lower, str]))
        frame = frame.corr() if kind == "matrices" else frame
        header, index = (other_axis, bool(labels)) if turned else (bool(labels), other_axis)
        (frame.T if turned else frame).to_csv(
            path,
            header=header,
            index=index,
            sep=rng.choice(list(",;\t")),
            encoding=rng.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
            lineterminator=rng.choice(["\n", "\r\n"]),
        )

    keys = {"orientation": "regions_by_time" if turned else "time_by_regions"} if stated and kind != "matrices" else {}
    try:
        assert_true(load(str(kind), ONE + ".csv", write, **keys))
    except LeanclipError as error:
        assert "Add `orientation:" in str(error) and not keys and labels != NAMES
