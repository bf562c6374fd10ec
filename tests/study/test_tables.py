"""Participants and anatomy as they come: every value arrives, or the cause is named."""

import json
import zipfile
from dataclasses import replace

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from leanclip import LeanclipError, load_cohort, load_study
from leanclip.cohort import description
from leanclip.features.covariates import Covariates
from leanclip.files import read_text
from leanclip.io import tables
from support import PEOPLE, ROOT, SCANS, cli, read

FULL = {"site": "site", "covariates": ["age", "sex"]}


@pytest.fixture
def cohort_of(folder, study):
    """The cohort of this participants table."""

    def load(table, **keys):
        table.to_csv(folder / "p.csv", index=False)
        return read(study(people={"table": "p.csv"} | keys))

    return load


def assert_same(cohort, clean):
    pd.testing.assert_frame_equal(cohort.scans, clean.scans)
    pd.testing.assert_frame_equal(cohort.variables, clean.variables)


@given(st.text("ab1,;\t\n #{}*üÃéµ±€–\xa0", max_size=300), st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))
def test_text_reads_the_same_in_each_encoding(tmp_path_factory, text, encoding):
    (path := tmp_path_factory.mktemp("text") / "t.csv").write_bytes(f"Zürich {text}".encode(encoding))
    assert read_text(path) == f"Zürich {text}"


@pytest.mark.parametrize(("start", "kind"), [(b"MATLAB 5.0", "MATLAB"), (b"\x1f\x8b", "gzip"), (b"\x01\0\0", "binary")])
def test_a_binary_file_is_called_what_it_is(tmp_path, start, kind):
    (tmp_path / "t.csv").write_bytes(start + bytes(100))
    with pytest.raises(LeanclipError, match=kind):
        tables.read_table(tmp_path / "t.csv")


@pytest.mark.parametrize("seed", range(3))
def test_values_spread_over_recased_and_shuffled_rows_give_the_clean_cohort(small, cohort_of, seed):
    rng, people = np.random.default_rng(seed), small.participants.astype(object)
    first, second = people.copy(), people.assign(participant_id=people["participant_id"].str.upper())
    for name in ("group", "site", "age", "sex"):
        hidden = rng.random(len(people)) < 0.5
        first.loc[hidden, name], second.loc[~hidden, name] = "", "n/a"
    cohort = cohort_of(pd.concat([first, second]).sample(frac=1, random_state=seed), **FULL)
    assert_same(cohort, cohort_of(people, **FULL))
    assert cohort.excluded.empty and not cohort.warnings and "letter case" in " ".join(cohort.notes)


def test_rows_that_disagree_are_named_and_their_order_does_not_matter(small, cohort_of):
    people = small.participants
    both = pd.concat([people, people[:1].assign(age=people["age"][0] + 2, sex="other")])
    cohort = cohort_of(both, **FULL)
    assert_same(cohort, cohort_of(both[::-1], **FULL))
    assert cohort.variables["age"][0] == pytest.approx(people["age"][0] + 1) and cohort.variables["sex"][0] == ""
    assert len(cohort.warnings) == 2 and all("sub-001" in warning for warning in cohort.warnings)


def test_each_scan_keeps_its_own_value_and_takes_the_rest_from_a_row_that_is_left_out(small, folder, study):
    runs = [(path.name[:7], path.stem[-1]) for path in sorted((folder / "scans").iterdir())]
    scans = pd.DataFrame(runs, columns=["participant_id", "run"]).merge(small.participants)
    scans = scans.assign(mean_fd=np.arange(len(scans)) / 100, age="")
    pd.concat([scans, small.participants.assign(run="intake")]).to_csv(folder / "p.csv", index=False)
    people = {"table": "p.csv", "covariates": ["age", "mean_fd"], "include": {"run": [1, 2]}}
    cohort = read(study(people=people, scans={"timeseries": "scans/{participant_id}_run-{run}.tsv"}))
    np.testing.assert_allclose(cohort.variables["mean_fd"], scans["mean_fd"])
    ages = small.participants.set_index("participant_id")["age"]
    np.testing.assert_allclose(cohort.variables["age"], ages[cohort.subjects])
    assert description.counts(cohort)["excluded_subjects"] == 0


def test_a_few_whole_numbers_are_categories_and_many_are_a_number(small, cohort_of):
    table = small.participants.assign(scanner=["1", "2.0", "7"] * 20, years=[*map(str, range(30, 89)), "89+"])
    cohort = cohort_of(table, covariates=["scanner", "years"])
    assert set(cohort.variables["scanner"]) == {"1", "2", "7"}
    assert cohort.variables["years"].dtype == float and cohort.variables["years"].max() == 89


def test_a_model_takes_whole_numbers_as_it_did_in_training(small, cohort_of):
    cohort = cohort_of(small.participants.assign(code=["1", "2", "7", ""] * 15), covariates="code")
    as_numbers = replace(cohort, variables=cohort.variables.apply(pd.to_numeric))
    for trained in (cohort, as_numbers):
        fitted = Covariates.fit(trained.variables)
        np.testing.assert_array_equal(fitted.apply(cohort), fitted.apply(as_numbers))


@pytest.mark.parametrize("missing", [["L", -1], {"hand": ["l", "-1.0"]}])
def test_codes_for_missing(small, cohort_of, missing):
    table = small.participants.assign(hand=["L", "-1", *["0.5", "1"] * 29], group=[-1, 1] * 30)
    cohort = cohort_of(table, covariates="hand", missing=missing, patient=1, control=-1)
    assert set(cohort.subjects[cohort.variables["hand"].isna()]) == {"sub-001", "sub-002"}
    assert len(set(cohort.subjects)) == 60


@pytest.mark.parametrize(
    ("values", "keys", "message"),
    [
        (pd.date_range("2019-01-01", periods=60).astype(str), {"covariates": "x"}, "differs for nearly everyone"),
        (["a", "a", *"0" * 58], {"family": "x"}, "missing: {x: 0}"),
        ([f"{i % 20} years" for i in range(60)], {"covariates": "x"}, "'0 years'.*without units"),
        (["L", *"1" * 59], {"covariates": "x"}, "line 2: 'L'.*missing:"),
        ("1", {"missing": {"y": 0}}, "no column 'y'"),
    ],
)
def test_a_column_that_cannot_serve_stops_with_the_way_out(small, cohort_of, values, keys, message):
    with pytest.raises(LeanclipError, match=message):
        cohort_of(small.participants.assign(x=values), **keys)


def test_the_advice_on_families_works(small, cohort_of):
    cohort = cohort_of(small.participants.assign(x=["a", "a", *"0" * 58]), family="x", missing={"x": 0})
    assert len(set(cohort.groups)) == 59


def test_families_and_so_the_folds_do_not_depend_on_the_order_of_the_rows(small, cohort_of):
    table = small.participants.assign(x=np.arange(60) // 3)
    table = pd.concat([table, table[:4].assign(participant_id="")])  # rows without an id join nobody
    cohort = cohort_of(table, family="x")
    assert_same(cohort_of(table[::-1], family="x"), cohort)
    assert len(set(cohort.groups)) == 20


def test_an_open_quotation_mark_swallows_no_rows(tmp_path):
    (tmp_path / "t.csv").write_text('id,note\n1,"\n2,\n3,"\n4,\n')
    with pytest.raises(LeanclipError, match="line 2: a quotation mark"):
        tables.read_table(tmp_path / "t.csv", "id")
    (tmp_path / "t.csv").write_text('id,age,note\n1,9,"two, short\nlines"\n2,8,\n')
    assert tables.read_table(tmp_path / "t.csv", "id")["id"].tolist() == ["1", "2"]


@pytest.mark.parametrize("text", ["id;a;b\nx;1.234;0,5\n", "id;a;b\nx;1,234;0.5\n"])
def test_thousands_are_not_taken_for_decimals(tmp_path, text):
    (tmp_path / "t.csv").write_text(text)
    table = tables.read_table(tmp_path / "t.csv")
    assert tables.numbers(table["b"]).tolist() == [0.5]
    with pytest.raises(LeanclipError, match="thousands"):
        tables.numbers(table["a"])


def test_tables_and_sheets_stack_whatever_their_headers(small, folder, study):
    clean, first = read(study(people=FULL)), small.participants[::2].rename(columns=str.upper)
    second = small.participants[1::2].iloc[:, ::-1].copy()
    for place in (1, 3):
        second.insert(place, "", "", allow_duplicates=True)
    first.to_csv(folder / "a.csv", index=False, encoding="utf-16")
    second.to_csv(folder / "b.csv", index=False, sep=";", decimal=",")
    assert_same(read(study(people=FULL | {"table": ["a.csv", "b.csv"]})), clean)
    with pd.ExcelWriter(folder / "p.xlsx") as book:
        first.assign(notes="#N/A").to_excel(book, sheet_name="A", index=False)
        second.to_excel(book, sheet_name="B", index=False)
    assert_same(read(study(people=FULL | {"table": "p.xlsx", "sheet": ["A", "b"]})), clean)


def test_a_merged_cell_holds_for_each_of_its_rows(tmp_path):
    book = openpyxl.Workbook()
    for row in (["id", "site"], [1, "A"], [2, None], [3, "B"]):
        book.active.append(row)
    book.active.merge_cells("B2:B3")
    book.save(tmp_path / "t.xlsx")
    assert tables.read_table(tmp_path / "t.xlsx")["site"].tolist() == ["A", "A", "B"]


def test_an_old_workbook_is_read():
    table = tables.read_table(ROOT / "tests/study/participants.xls", "id")
    assert table[["id", "site", "age"]].to_numpy().tolist() == [["1", "Zürich", "20.5"], ["2", "Zürich", ""]]


def test_a_table_as_r_writes_it(tmp_path):
    (tmp_path / "t.txt").write_text('"id" "age"\n"1" "a b" 20\n"2" "c" 30\n')
    assert tables.read_table(tmp_path / "t.txt")[["id", "age"]].to_numpy().tolist() == [["a b", "20"], ["c", "30"]]


def test_a_workbook_that_repeats_one_long_text_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "t.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", f"<sst><si><t>id</t></si><si><t>{'x' * 10**6}</t></si></sst>")
        archive.writestr("xl/worksheets/sheet1.xml", '<row><c t="s"><v>1</v></c></row>' * 5000)
    with pytest.raises(LeanclipError, match=r"t\.xlsx has 5,000 MB"):
        tables.read_table(tmp_path / "t.xlsx")


def test_small_files_that_expand_are_refused(tmp_path, monkeypatch):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1048576"] = "id", " "
    book.save(tmp_path / "far.xlsx")
    with zipfile.ZipFile(tmp_path / "bomb.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", bytes(2_000_000))
    monkeypatch.setattr("leanclip.io.workbooks.MAX_BYTES", 1_000_000)
    for name in ("far.xlsx", "bomb.xlsx"):
        with pytest.raises(LeanclipError, match=f"{name} .* the limit is"):
            tables.read_table(tmp_path / name)
    aliases = ",".join(f"&a{i} [{','.join([f'*a{i - 1}'] * 9)}]" for i in range(1, 10))
    for text, message in ((f"[&a0 [x],{aliases}]", "aliases"), ("&a [*a]", "aliases"), ("[" * 5000, "deep")):
        (tmp_path / "s.yml").write_text(f"title: {text}")
        with pytest.raises(LeanclipError, match=f"s.yml, line 1: .*{message}"):
            load_study(tmp_path / "s.yml")


def test_nda_tables_with_descriptions_and_visits(small, folder, study):
    def save(first, later, name):
        table = pd.concat([later.assign(visit="later"), first.assign(visit="first")])
        described = pd.DataFrame([[f"What {word} means" for word in table]], columns=table.columns)
        pd.concat([described, table]).to_csv(folder / name, sep="\t", index=False)

    save(small.participants, small.participants, "p.txt")
    save(small.anatomy, small.anatomy.assign(thickness_0=0), "a.txt")
    people = {"table": "p.txt", "include": {"visit": "first", "age": {"min": 0}}}
    cohort = read(study(people=people, features={"a": {"tables": "a.txt"}}))
    np.testing.assert_allclose(cohort.sources["a"].values, small.anatomy.iloc[:, 1:], rtol=1e-6)
    with pytest.raises(LeanclipError, match="Keep one visit"):
        read(study(people={"table": "p.txt"}, features={"a": {"tables": "a.txt"}}))
    with pytest.raises(LeanclipError, match="different rows for the same id"):
        read(study(features={"a": {"tables": "a.txt"}}))


def test_anatomy_keeps_every_column_and_does_not_take_row_numbers_for_ids(small, folder, study):
    small.participants.assign(participant_id=range(1, 61)).to_csv(folder / "p.csv", index=False)
    values = small.anatomy.iloc[:, 1:4].to_numpy()
    table = pd.DataFrame(values, columns=["volume"] * 3)
    table.insert(0, "Subject", range(1, 61))
    table.to_csv(folder / "a.csv")
    cohort = read(study(people={"table": "p.csv"}, features={"a": {"tables": "a.csv"}}))
    np.testing.assert_allclose(cohort.sources["a"].values, values[cohort.subjects.astype(int) - 1], rtol=1e-6)


def test_check_counts_each_excluded_subject_once_and_a_rule_on_one_line(small, folder, study):
    (folder / "scans/sub-002_run-1.tsv").unlink()
    small.participants.assign(fd=[0.1] * 55 + [1.1, 1.2, 1.3, 1.4, 1.5]).to_csv(folder / "p.csv", index=False)
    people = {"table": "p.csv", "include": {"fd": {"max": 1}}, "covariates": "sex"}
    printed = cli("check", study(people=people, features={"a": SCANS, "b": SCANS})).stdout
    assert "Excluded: 6 subjects\n  5 x include: fd is outside the rule" in printed and printed.count(" x no scan") == 1
    assert "sex is read as categories" in printed


FRAMES = {
    "column": lambda table: table,
    "index": lambda table: table.set_index("participant_id"),
    "unnamed index": lambda table: table.set_index("participant_id").rename_axis(None),
    "dtypes": lambda table: table.convert_dtypes().astype({"participant_id": "category"})[::-1],
}


@pytest.mark.parametrize("form", FRAMES)
def test_a_dict_of_dataframes_gives_the_cohort_of_the_files(small, folder, study, monkeypatch, form):
    clean = read(study(people=FULL, features={"e": SCANS, "a": {"tables": "anatomy.tsv"}}))
    monkeypatch.chdir(folder)
    names = [f"Area {i}" for i in "abcdefghijkl"]
    loaded = load_study({
        "participants": PEOPLE | FULL | {"table": FRAMES[form](small.participants)},
        "features": {"e": SCANS | {"regions": names}, "a": {"tables": FRAMES[form](small.anatomy)}},
    })  # fmt: skip
    assert_same(cohort := load_cohort(loaded), clean)
    np.testing.assert_array_equal(cohort.sources["a"].values, clean.sources["a"].values)
    assert cohort.sources["e"].regions["name"].tolist() == names
    assert "DataFrame of 60 x" in (dumped := json.dumps(loaded.model_dump(mode="json"))) and len(dumped) < 3000
    assert_same(load_cohort(load_study(loaded.model_dump(exclude_unset=True))), clean)


def test_dataframes_without_ids_go_by_their_rows_unless_that_is_in_doubt():
    people = pd.DataFrame({"label": [True, False] * 6, "age": [np.nan, *np.arange(11) + 0.5]})
    measures = pd.DataFrame({"first": np.arange(12)[::-1], "second": np.arange(12.0)})

    def load(people, measures):
        keys = {"table": people, "patient": True, "control": np.False_, "covariates": "age"}
        return load_cohort(load_study({"participants": keys, "features": {"a": {"tables": measures}}}))

    for cohort in (load(people, measures), load(people[::-1], measures[::-1])):
        rows = cohort.subjects.astype(int)
        np.testing.assert_array_equal(cohort.sources["a"].values, measures.to_numpy()[rows])
        np.testing.assert_array_equal(cohort.variables["age"], people["age"][rows])
        np.testing.assert_array_equal(cohort.y, people["label"][rows])
    for doubtful, message in (
        (people[::-1], "same order"),
        (pd.concat([people, people]), "who is who"),
        (people.assign(subject=[*"aabbccddeeff"]), "set id: subject"),
    ):
        with pytest.raises(LeanclipError, match=message):
            load(doubtful, measures)
    with pytest.raises(LeanclipError, match=r"The study: .*Did you mean 'patient'"):
        load_study({"participants": {"table": people, "patiant": 1}, "features": {"a": {"tables": measures}}})


@pytest.mark.real
def test_abide_2_is_read_as_published(data):
    path = data / "formats/abide2/ABIDEII_Composite_Phenotypic.csv"
    ages = tables.numbers(tables.column(tables.read_table(path, "SUB_ID"), "AGE_AT_SCAN", "age"))
    np.testing.assert_allclose(ages, pd.read_csv(path, encoding="cp1252")["AGE_AT_SCAN"])
