"""Write the results into the pages that quote them: the claims, the front page and the README.

python tools/findings.py    Each text goes between `<!-- NAME -->` and `<!-- end -->`.
"""

import re
import textwrap
from collections.abc import Iterable, Sequence
from pathlib import Path

import claims
import matplotlib.pyplot as plt
from companion import contrast, gap, real, score
from companion.budgets import edges_kept
from companion.connections import differing
from leanclip.report.style import theme

ROOT = Path(__file__).parent.parent
LEAD = "ahead of", "not clearly apart from", "behind"


def _table(heads: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (heads, ["---"] * len(heads), *rows))


def _bullets(*texts: str) -> str:
    wrapper = textwrap.TextWrapper(120, "- ", "  ", break_long_words=False, break_on_hyphens=False)
    return "\n".join(wrapper.fill(" ".join(text.split())) for text in texts)


def _verdicts(found: list[claims.Claim]) -> str:
    rows = ((f"[{c.text}]({c.section}): **{c.verdict}**", c.paper, c.ours) for c in found)
    return _table(("Claim and verdict", "The paper", "Here"), rows)


def _search() -> str:
    """What each model got of the second paper's search on ABIDE."""
    study = real("abide-models").manifest["study"]
    models = {f"`{model['name']}`": model for model in study["models"]}
    draws = {name: model["search"]["draws"] for name, model in models.items()}
    fewer = [f"{name} {count}" for name, count in draws.items() if count < 50]
    narrowed = [name for name, model in models.items() if model["search"]["ranges"] or "max_epochs" in model]
    one_set = [name for name, model in models.items() if model.get("features") == ["ho"]]
    departures = {
        "With fewer draws than the paper's 50": fewer,
        "With narrower ranges or fewer epochs than the paper's": narrowed,
        "On the Harvard-Oxford atlas alone, not on every feature set": one_set,
    }
    return _bullets(*(f"{how}: {', '.join(names) or 'none'}." for how, names in departures.items()))


def _front_page() -> str:
    abide, adhd, stack, unseen = map(real, ("abide-lean", "adhd200-lean", "abide-stack", "abide-distilled-sites"))
    deep = [gap(real("abide-baselines"), model, "ridge") for model in ("ffn", "ffn_grid", "cnn")] + [
        gap(real(name), (model, "ho"), ("ridge", "ho"))
        for name in ("abide-models", "abide-models-cv")
        for model in ("dense", "lstm", "brainnetcnn")
    ]
    counts, salient = abide.detail("edge_counts").set_index("test")["edges"], abide.manifest["decoding"]["significant"]
    return _bullets(
        f"""**Autism can be told from controls, moderately well.** Linear models over three atlases and the anatomy
        reach an AUC of {score(stack, "stack"):.2f}, and {score(real("abide-stack-sites"), "stack"):.2f} at sites
        that they never trained on. Their tangent shrinkage and smoothing were tuned on this cohort, so both figures
        may be a little high ([chapter 2](../notebooks/02_baselines.ipynb#combining-features-and-unseen-sites)).""",
        f"""**Ridge regression is hard to beat.** In {len(deep)} comparisons with it, a neural network was clearly
        ahead in {sum(lead.side() == 1 for lead in deep) or "none"}
        ([chapter 2](../notebooks/02_baselines.ipynb#deep-linear-and-non-linear)).""",
        f"""**Few connections go a long way.** `distilled` reads {abide.row("distilled")["n_features"]:,.0f} of
        {abide.row("ffn")["n_features"]:,.0f} and scores {score(abide, "distilled"):.2f}, which is
        {gap(abide, "distilled", "ffn").says(*LEAD)} a network that reads them all. It was developed on these data, and
        at unseen sites it is {gap(unseen, "distilled", "ridge_top2").says(*LEAD)} ridge on its largest weights
        ([chapter 5](../notebooks/05_clip.ipynb#how-few-edges)).""",
        f"""**Many connections differ, mostly together.** Over the whole cohort, {counts["family-wise"]:,} differ
        between the groups, and {counts["family-wise, given the mean"]:,} once each person's mean connectivity is
        allowed for. Of the connections that the network relies on, {salient or "none"} can be told from chance
        ([chapter 8](../notebooks/08_decoding.ipynb#the-connections-that-differ-in-abide)).""",
        f"""**Scores are easy to flatter.** Letting the test fold choose the epoch, as the first paper does, adds
        {contrast(abide, "leak", "accuracy"):.1f} points of accuracy
        ([chapter 6](../notebooks/06_overfitting.ipynb#the-leak-on-real-cohorts)). In ADHD-200, site, age and sex alone
        are {gap(adhd, "covariates", "ridge").says(*LEAD)} the scans
        ([chapter 1](../notebooks/01_datasets.ipynb#a-model-that-sees-no-scan)).""",
    )


def _readme() -> str:
    abide, adhd, age = map(real, ("abide-lean", "adhd200-lean", "abide-age"))
    models = [
        ("abide-stack", "stack", " of three atlases and anatomy"),
        ("abide-stack-sites", "stack", ", on unseen sites"),
        ("abide-lean", "ridge", ""),
        ("abide-lean", "distilled", ""),
        ("abide-lean", "ffn", ", the first paper's network"),
        ("abide-lean", "lean_clip", f", with {claims.size(abide, 'lean_clip')} of its parameters"),
        ("abide-lean", "covariates", ": site, age, sex, motion; no imaging"),
    ]
    rows = (
        (f"`{model}`{words}", f"{real(name).row(model)['n_features']:,.0f}", str(score(real(name), model)), f"`{name}`")
        for name, model, words in models
    )
    top_weights = gap(real("abide-distilled-sites"), "distilled", "ridge_top2")
    notes = _bullets(
        f"""The stack's tangent shrinkage and smoothing were tuned on ABIDE, and `distilled` was developed on its CC200
        edges, so their figures may be a little high. On unseen sites `distilled` is {top_weights.says(*LEAD)} ridge on
        as many top weights: {top_weights}.""",
        f"""Letting the test fold choose the epoch, as the first paper does, adds
        {contrast(abide, "leak", "accuracy"):.1f} points of accuracy.""",
        f"""In ADHD-200, site, age and sex alone score {score(adhd, "covariates").value:.2f}, and the scans
        {score(adhd, "ridge").value:.2f}.""",
        f"""Tangent ridge predicts age in ABIDE with r = {score(age, "ridge", of="r").value:.2f}, and
        {score(age, "ridge", of="r_within_site").value:.2f} within sites.""",
    )
    return f"{_table(('Model', 'Inputs', 'AUC (95% interval)', 'Study'), rows)}\n\n{notes}"


def _filled(page: str, texts: dict[str, str]) -> str:
    content = (ROOT / page).read_text(encoding="utf-8")
    for name, text in texts.items():
        before, after = re.split(f"(?<=<!-- {name} -->).*?(?=<!-- end -->)", content, flags=re.S)
        content = f"{before}\n\n{text}\n\n{after}"
    return content


def texts() -> dict[str, str]:
    """What each file should hold, by its path."""
    pages = {
        "book/claims.md": {
            "first paper": _verdicts(claims.first_paper()),
            "second paper": _verdicts(claims.second_paper()),
            "search": _search(),
        },
        "book/index.md": {"findings": _front_page()},
        "README.md": {"results": _readme()},
    }
    download = differing(real("abide-lean")).to_csv(index=False, lineterminator="\n")
    return {page: _filled(page, parts) for page, parts in pages.items()} | {
        "book/tables/abide-connections.csv": download
    }


if __name__ == "__main__":
    for path, content in texts().items():
        (ROOT / path).parent.mkdir(exist_ok=True)
        (ROOT / path).write_text(content, encoding="utf-8")
    with plt.rc_context(theme()):
        edges_kept(real("abide-lean")).savefig(ROOT / "book/figures/edges_kept.png", dpi=120)
