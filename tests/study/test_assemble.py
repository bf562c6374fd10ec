import shutil

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from leanclip import LeanclipError
from leanclip.io import tables
from leanclip.io.patterns import Pattern
from support import SCANS, cli, edit_table, read, write_study

FULL = {"site": "site", "covariates": ["age", "sex", "mean_fd"]}


def shout(table):
    return table.assign(group=[f" {g.upper()} " if i % 2 else g for i, g in enumerate(table["group"])]).rename(
        columns=str.title
    )


MESSY = {
    "semicolons.csv": lambda t, p: t.to_csv(p, sep=";", decimal=",", index=False),
    "windows.csv": lambda t, p: t.to_csv(p, index=False, encoding="utf-8-sig", lineterminator="\r\n"),
    "case.csv": lambda t, p: shout(t).to_csv(p, index=False),
    "title.csv": lambda t, p: p.write_text(
        "Cohort, final; v2\n\n" + t.to_csv(index=False).replace("\n", "\n,,,,,\n", 5)
    ),
    "reversed.tsv": lambda t, p: t[::-1].to_csv(p, sep="\t"),
    "twice.csv": lambda t, p: pd.concat([t, t[:3]]).to_csv(p, index=False),
    "book.xlsx": lambda t, p: t.to_excel(p, startrow=2, index=False),
}


@pytest.mark.parametrize("name", MESSY)
def test_a_messy_table_gives_the_clean_cohort(small, folder, study, name):
    clean = read(study(people=FULL))
    MESSY[name](small.participants, folder / name)
    messy = read(study(people=FULL | {"table": name}))
    pd.testing.assert_frame_equal(messy.scans, clean.scans)
    pd.testing.assert_frame_equal(messy.variables, clean.variables)
    assert messy.excluded.empty and len(clean) == 72


def test_every_exclusion_is_listed(folder, study):
    def spoil(table):
        table.loc[0, "group"], table.loc[1, "group"], table.loc[2, "mean_fd"] = "MCI", "n/a", "0.9"
        return pd.concat([table, table[3:4].assign(group="MCI")])

    edit_table(folder / "participants.tsv", spoil)
    scans = folder / "scans"
    (scans / "sub-006_run-1.tsv").unlink()
    shutil.copy(scans / "sub-007_run-1.tsv", scans / "sub-007_run-2.tsv")
    shutil.copy(scans / "sub-008_run-1.tsv", scans / "sub-999_run-1.tsv")
    (scans / "sub-009_run-1.tsv").write_text("\n".join((scans / "sub-009_run-1.tsv").read_text().splitlines()[:6]))
    cohort = read(study(people={"include": {"mean_fd": {"max": 0.5}}}))
    found = {row.subject or row.scan: row.reason for row in cohort.excluded.itertuples()}
    assert found.pop("sub-004").startswith("more than one label")
    assert found == {
        "sub-001": "label 'MCI' is neither patient nor control",
        "sub-002": "no label",
        "sub-003": "include: mean_fd is 0.9",
        "sub-006": "no scan for edges",
        "sub-007": "duplicate of sub-007_run-1.tsv",
        "sub-009": "only 5 time points",
        "sub-999_run-1.tsv": "no row in the participants table",
    }
    assert len(set(cohort.subjects)) == 54


def test_a_rounded_copy_under_the_other_label_removes_both(small, folder, study):
    ids = small.participants.groupby("group")["participant_id"].first()
    original = pd.read_csv(folder / f"scans/{ids['control']}_run-1.tsv", sep="\t")
    original.round(2).to_csv(folder / f"scans/{ids['patient']}_run-1.tsv", sep="\t", index=False)
    assert set(read(study()).excluded["subject"]) == set(ids)


@pytest.mark.parametrize("pattern", ["{id}*.txt", "*{id}*", "{id}_*.txt", "**/{id}?*.txt"])
def test_an_id_matches_whole(tmp_path, pattern):
    for name in ("sub-1", "sub-10", "sub-100", "sub-1b", "sub-1_b"):
        (tmp_path / f"{name}_rest.txt").touch()
    table = pd.DataFrame({"id": ["sub-1", "sub-10", "sub-1_b"]})
    found = Pattern(tmp_path, pattern).match(table)
    assert found.by_row == [("sub-1_rest.txt",), ("sub-10_rest.txt",), ("sub-1_b_rest.txt",)]
    assert found.strays == ["sub-100_rest.txt", "sub-1b_rest.txt"]


@given(st.sets(st.text("01ab", min_size=1, max_size=4), min_size=1, max_size=8))
def test_each_id_gets_its_own_file_and_no_other(tmp_path_factory, ids):
    folder = tmp_path_factory.mktemp("ids")
    for name in ids:
        (folder / f"s{name}-x.txt").touch()
    files = Pattern(folder, "s{id}*").match(pd.DataFrame({"id": sorted(ids)})).by_row
    assert files == [(f"s{name}-x.txt",) for name in sorted(ids)]


def test_ids_are_text_and_may_lack_leading_zeros(tmp_path):
    (tmp_path / "t.csv").write_text("id,dx\n18281983803382534746,1\n18281983803382534747,0\n10001,0\n")
    for name in ("18281983803382534746", "18281983803382534747", "0010001"):
        (tmp_path / f"rest{name}.1D").touch()
    found = Pattern(tmp_path, "rest{id}.1D").match(tables.read_table(tmp_path / "t.csv", "id"))
    assert [names[0][4:-3] for names in found.by_row] == [
        "18281983803382534746",
        "18281983803382534747",
        "0010001",
    ] and not found.strays


def cut(path, share):
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])


def narrow(path):
    pd.read_csv(path, sep="\t").drop(columns="#7").to_csv(path, sep="\t", index=False)


SCAN = "scans/sub-007_run-1.tsv"


@pytest.mark.parametrize(
    ("spoil", "changes", "message"),
    [
        (lambda f: cut(f / SCAN, 0), {}, "sub-007_run-1.tsv is empty"),
        (lambda f: cut(f / SCAN, 0.505), {}, "sub-007_run-1.tsv, line"),
        (lambda f: (f / SCAN).write_bytes(b"\x89\xff\x00"), {}, "not UTF-8"),
        (lambda f: narrow(f / SCAN), {}, "sub-007_run-1.tsv has 11 regions; the other 71 scans have 12."),
        (lambda f: cut(f / "participants.tsv", 0.5), {}, "cut short"),
        (
            lambda f: [
                (f / SCAN).rename(f / "scans/sub-007_task-rest.tsv"),
                (f / "scans/sub-008_run-1.tsv").rename(f / "scans/sub-008_task-nback.tsv"),
            ],
            {},
            "mixes task-nback, task-rest",
        ),
        (lambda f: edit_table(f / "participants.tsv", lambda t: t.assign(group="control")), {}, "one class"),
        (
            lambda f: edit_table(f / "participants.tsv", lambda t: t.assign(age=["9 y", *t["age"][1:]])),
            {"people": FULL},
            "line 2: '9 y'",
        ),
        (lambda f: None, {"people": {"include": {"group": "control"}}}, "Only one class"),
        (
            lambda f: (f / SCAN).write_text("#DIV/0!,.2,.3,.4,.5,.6,.7\n" + "0.1,0.5,0.2,0.1,0,1,1\n" * 30),
            {},
            "'#DIV/0!' is not",
        ),
        (lambda f: edit_table(f / "participants.tsv", lambda t: t.assign(age="n/a")), {"people": FULL}, "is empty"),
        (lambda f: None, {"people": {"label": "grop"}}, "Did you mean 'group'"),
        (lambda f: None, {"evaluation": {"folds": 40}}, "needs at least 40"),
        (lambda f: None, {"people": FULL, "evaluation": {"split": "site"}}, "only 4 sites"),
        (lambda f: None, {"scans": {"timeseries": "nowhere/{participant_id}.tsv"}}, "No file matches"),
        (lambda f: None, {"scans": {"regions": "power264"}}, "describes 264 regions, but the scans have 12"),
        (lambda f: None, {"features": {"a": {"tables": "participants.tsv"}}}, "holds the label"),
    ],
)
def test_faults_give_one_paragraph_and_no_traceback(folder, study, tmp_path, spoil, changes, message):
    spoil(folder)
    result = cli("run", study(**changes), "--out", tmp_path / "out")
    assert result.exit_code == 1 and message in result.stderr and result.stderr.count("\n") == 1


def test_check_reports_all_problems_at_once(folder, study):
    cut(folder / "scans/sub-001_run-1.tsv", 0)
    narrow(folder / SCAN)
    result = cli("check", study(people={"covariates": ["agee"]}, features={"a": SCANS, "b": {"tables": "absent.tsv"}}))
    assert result.exit_code == 1
    assert all(text in result.stderr for text in ("sub-001_run-1.tsv", "sub-007_run-1.tsv", "agee", "absent.tsv"))


def test_check_names_confounds(folder, study):
    edit_table(
        folder / "participants.tsv",
        lambda t: t.assign(site=np.where((t["group"] == "control") & (t.index > 20), "X", "Y")),
    )
    printed = cli("check", study(people=FULL)).stdout
    assert (
        "site PREDICTS the label" in printed
        and "sex shows no clear tie" in printed
        and "no AUC of their own: X" in printed
    )


def test_too_little_memory_is_refused_before_any_fit(study, tmp_path, monkeypatch):
    monkeypatch.setattr("leanclip.execution.memory.memory", lambda: 1e8)
    result = cli("run", study(models=[{"model": "ffn", "hidden": [10_000, 10_000]}]), "--out", tmp_path / "out")
    assert "GB of memory" in result.stderr and not list((tmp_path / "out").rglob("*.npz"))


def test_anatomy_is_matched_by_id_and_repeated_for_each_scan(small, folder):
    small.anatomy[:0:-1].assign(thickness_0=0).to_csv(folder / "a.csv", index=False)
    small.anatomy[["participant_id", "thickness_1"]].to_csv(folder / "b.csv", index=False)
    cohort = read(write_study(folder, features={"edges": SCANS, "a": {"tables": ["a.csv", "b.csv"], "missing": 0}}))
    expected = small.anatomy.set_index("participant_id").loc[cohort.subjects].assign(thickness_0=np.nan)
    np.testing.assert_allclose(cohort.sources["a"].values, expected, rtol=1e-6)
    assert cohort.excluded["subject"].tolist() == ["sub-001"]


def test_thousands_or_decimals_is_not_guessed(tmp_path):
    (tmp_path / "t.tsv").write_text("id\tvolume\na\t1,234\nb\t2,500\n")
    with pytest.raises(LeanclipError, match="'1,234'"):
        tables.numbers(tables.read_table(tmp_path / "t.tsv")["volume"])


@pytest.mark.real
@pytest.mark.parametrize(
    ("name", "key", "number"),
    [
        ("adhd200/NYU_phenotypic.csv", "ScanDir ID", "Full4 IQ"),
        ("adhd200/allSubs_testSet_phenotypic_dx.csv", "ID", "Age"),
        ("bids/participants.tsv", "participant_id", "rest"),
    ],
)
def test_real_participant_tables(data, name, key, number):
    table = tables.read_table(data / "formats" / name, key)
    plain = pd.read_csv(data / "formats" / name, sep=None, engine="python", dtype={key: str}, na_values=["-999"])
    assert table[key].tolist() == plain[key].tolist()
    np.testing.assert_array_equal(tables.numbers(table[number]), plain[number])
