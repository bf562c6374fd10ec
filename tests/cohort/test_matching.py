import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from leanclip.cohort import matching
from leanclip.cohort.matching import match, tolerances


def people_of(count, seed):
    rng = np.random.default_rng(seed)
    people = pd.DataFrame({"age": rng.integers(8, 30, count).astype(float), "sex": rng.choice(["F", "M"], count)})
    people = people.mask(rng.random(people.shape) < 0.1).set_axis([f"s{i}" for i in range(count)])
    return people, pd.Series(rng.random(count) < 0.4, people.index)


@given(st.integers(1, 60), st.integers(0, 99), st.sampled_from([["age"], ["sex"], ["age", "sex"]]))
def test_pairs_keep_the_rules_whatever_the_order_of_the_rows(count, seed, columns):
    people, is_patient = people_of(count, seed)
    people, tolerance = people[columns], {"age": 2} if "age" in columns else {}
    pairs = match(people, is_patient, tolerance)
    assert pairs.equals(match(people.sample(frac=1, random_state=seed), is_patient, tolerance))

    def allowed(patient, control):
        a, b = people.loc[patient], people.loc[control]
        return all(abs(a[name] - b[name]) <= 2 if name == "age" else a[name] == b[name] for name in columns)

    assert all(is_patient[a] and not is_patient[b] and allowed(a, b) for a, b in pairs.to_numpy())
    paired = set(pairs.to_numpy().ravel())
    assert len(paired) == 2 * len(pairs)
    left = is_patient.drop(paired)
    assert not any(allowed(a, b) for a in left.index[left] for b in left.index[~left])


def test_it_finds_the_pairing_that_the_nearest_first_misses():
    people = pd.DataFrame({"age": [10.0, 12.0, 11.1, 13.2]}, list("abcd"))
    pairs = match(people, pd.Series([True, True, False, False], people.index), {"age": 2})
    assert pairs.to_numpy().tolist() == [["a", "c"], ["b", "d"]]


def test_ages_that_are_never_equal_are_matched_within_a_quarter_of_their_spread():
    rng, is_patient = np.random.default_rng(0), pd.Series(np.arange(400) < 150)
    people = pd.DataFrame({"age": rng.normal(20, 4, 400) + 3 * is_patient, "constant": 1.0})
    tolerance = tolerances(people, {})
    assert tolerance == {"age": people["age"].std() / 4, "constant": 0}
    pairs = match(people, is_patient, tolerance)
    gap = people["age"][pairs["patient"]].mean() - people["age"][pairs["control"]].mean()
    assert len(pairs) > 100 and abs(gap) < 0.1 * people["age"].std()


@pytest.mark.parametrize("columns", [["sex"], ["age"], ["age", "sex"]])
def test_a_crowd_is_paired_in_parts_and_loses_few_pairs(columns, monkeypatch):
    people, is_patient = people_of(1600, 0)
    people, is_patient = people[columns], pd.Series(people.index < "s13", people.index)  # the ids follow the label
    tolerance = {"age": 2} if "age" in columns else {}
    whole, best_pairs, sizes = match(people, is_patient, tolerance), matching._best_pairs, []
    monkeypatch.setattr(matching, "AT_ONCE", 200)
    monkeypatch.setattr(matching, "_best_pairs", lambda a, b: sizes.append(len(a) + len(b)) or best_pairs(a, b))
    pairs = match(people, is_patient, tolerance)
    assert max(sizes) <= 200 and len(pairs) >= 0.98 * len(whole) and pairs.stack().is_unique
    assert pairs.equals(match(people[::-1], is_patient, tolerance))
