"""Each paper's claims, with its figure, our interval, the verdict of the book's one rule, and the section to read."""

from dataclasses import dataclass

from companion import NEARLY, Interval, contrast, gap, quoted, real, score
from leanclip import Results

UNTRIED = "could not be tried"
SETS = {
    "anatomy": "anatomy",
    "craddock": "Craddock",
    "craddock_anatomy": "both",
    "harvard_oxford": "Harvard-Oxford",
    "basc064": "64",
    "basc197": "197 regions",
}


@dataclass(frozen=True)
class Claim:
    text: str
    section: str  # as a link from book/
    paper: str
    ours: str
    verdict: str


def _judged(text: str, section: str, paper: str, found: Interval, bound: float = 0, form: str = "{}") -> Claim:
    """The claim is that `found` is above `bound`. `form` puts it in words."""
    return Claim(text, f"../notebooks/{section}", paper, form.format(found), found.verdict(bound))


def size(results: Results, model: str) -> str:
    return f"{results.row(model)['n_parameters'] / results.row('ffn')['n_parameters']:.1%}"


def _classifying() -> list[Claim]:
    abide, adhd, baselines = real("abide-lean"), real("adhd200-lean"), real("abide-baselines")
    asd, other = (quoted("gupta_table1").loc[name] for name in ("ASD", "ADHD"))
    table_1, nested = "02_baselines.ipynb#the-first-papers-table-1", contrast(abide, "ffn, nested", "accuracy")
    added = Interval(*adhd.row("ridge")[["added_r", "added_low", "added_high"]])
    return [
        _judged(
            "The network classifies autism about this well",
            "06_overfitting.ipynb#the-leak-on-real-cohorts",
            f"{asd['ffn']}%",
            contrast(abide, "ffn, paper", "accuracy"),
            asd["ffn"] + 100 * NEARLY,
            f"Accuracy in per cent: {{:.1f}} under its protocol, and {nested:.1f} nested",
        ),
        _judged(
            "The network beats an SVM", table_1, f"{asd['ffn']}% against {asd['svm']}%", gap(baselines, "ffn", "svm")
        ),
        _judged("The CNN beats an SVM", table_1, f"{asd['cnn']}% against {asd['svm']}%", gap(baselines, "cnn", "svm")),
        _judged(
            "Connectivity itself tells ADHD from controls",
            "01_datasets.ipynb#a-model-that-sees-no-scan",
            f"{other['ffn']}%",
            added,
            form=f"Partial r of ridge's score with the label, given site, age and sex: {{:+.2f}}. Those alone give"
            f" an AUC of {score(adhd, 'covariates').value:.2f}, and the scans {score(adhd, 'ridge').value:.2f}",
        ),
    ]


def _pruning() -> list[Claim]:
    abide, two = real("abide-lean"), quoted("gupta_table2").loc["ASD"]
    three, six = quoted("gupta_table3").loc["ASD"], quoted("gupta_table6").loc["ASD"]
    small, full = "05_clip.ipynb#how-small-can-the-network-be", contrast(abide, "epoch, full", "seconds")
    narrower, test_loss = (contrast(abide, "lean_clip_fresh - ffn, nested", key) for key in ("loss_gap", "test_loss"))
    return [
        _judged(
            "About 2% of the parameters do nearly as well",
            small,
            f"{two['lean_clip']}% against {two['ffn']}%, with {two['lean_clip_size']}% of them",
            gap(abide, "lean_clip_fresh", "ffn"),
            NEARLY,
            f"{{}} with {size(abide, 'lean_clip_fresh')}, a size that our `min_width` sets. From the trained weights,"
            f" {gap(abide, 'lean_clip', 'ffn')}",
        ),
        _judged(
            "One shot does nearly as well as recursive pruning",
            "04_lean.ipynb#one-shot-against-many",
            "No figure",
            gap(real("abide-baselines"), "lean", "recursive"),
            NEARLY,
            "{}, both from the trained weights",
        ),
        _judged(
            "Pruning the hidden nodes too does nearly as well",
            "04_lean.ipynb#pruning-hidden-nodes",
            f"{two['lean_clip']}% against {two['lean_clip_inputs']}%",
            gap(abide, "lean_clip_fresh", "lean_clip_inputs_fresh"),
            NEARLY,
        ),
        _judged(
            "Pruning narrows the gap between test and training loss",
            "06_overfitting.ipynb#does-pruning-reduce-overfitting",
            f"From {three['ffn']:.2f} to {three['lean_clip']:.2f}",
            -narrower,
            form=f"By {{:.3f}}. The test loss changes by {test_loss}",
        ),
        _judged(
            "Pruned networks train faster",
            "07_runtime.ipynb#do-pruned-networks-train-faster",
            f"From {six['ffn']} to {six['lean_clip']} s an epoch, p < 10⁻⁴",
            contrast(abide, "epoch, full - pruned", "seconds"),
            form=f"By {{}} of {full.value:.1f} ms",
        ),
    ]


def _clip() -> list[Claim]:
    abide, simpler = real("abide-lean"), "05_clip.ipynb#simpler-selections"
    two, four, five = (quoted(f"gupta_table{number}").loc["ASD"] for number in (2, 4, 5))
    return [
        *(
            _judged(
                f"Edges are more alike within networks than between them, in {cohort}",
                "05_clip.ipynb#do-networks-make-edges-alike",
                "No figure",
                contrast(real(name), "within - between any networks", "correlation"),
                form="{} in correlation",
            )
            for cohort, name in (("ABIDE", "abide-lean"), ("ADHD-200", "adhd200-lean"))
        ),
        _judged(
            "CLIP recovers some of what LEAN loses",
            "05_clip.ipynb#how-small-can-the-network-be",
            f"{two['lean_clip']}% against {two['lean']}%",
            gap(abide, "lean_clip_fresh", "lean_fresh"),
        ),
        _judged(
            "LEAN + CLIP beats ridge on its top 10% of edges",
            simpler,
            f"{two['lean_clip']}% against {four['ridge_top10']}%",
            gap(abide, "lean_clip_fresh", "ridge_top10"),
        ),
        _judged(
            "Ridge does better on every edge than on CLIP's",
            simpler,
            f"{five['ridge']}% against {five['ridge_clip']}%",
            gap(abide, "ridge", "ridge_clip"),
        ),
        _judged(
            "The full network beats ridge on CLIP's edges",
            simpler,
            f"{two['ffn']}% against {five['ridge_clip']}%, p < 10⁻³",
            gap(abide, "ffn", "ridge_clip"),
        ),
    ]


def _biomarkers() -> Claim:
    """A family-wise test stands for the interval: it can show that an edge beats chance, but never that none does."""
    abide = real("abide-lean")
    count = abide.manifest["decoding"]["significant"]
    return Claim(
        "The most salient edges are markers, and not chance",
        "../notebooks/08_decoding.ipynb#are-the-salient-edges-biomarkers",
        "A list, with no test",
        f"Edges that pass a family-wise test: {count or 'none'}. The least p is {abide.edges['p_fwer'].min():.2f}",
        "reproduced" if count else "inconclusive",
    )


def first_paper() -> list[Claim]:
    closed = ", ".join(f"{accuracy}%" for accuracy in quoted("gupta_table1")["ffn"][["AD", "MCI", "MDD"]])
    others = "Alzheimer's disease, mild cognitive impairment and depression can be classified"
    untried = Claim(others, "data.md#cohorts-that-were-out-of-reach", closed, "The data are not open", UNTRIED)
    return [*_classifying(), *_pruning(), *_clip(), _biomarkers(), untried]


def second_paper() -> list[Claim]:
    grid, five, stack, impac = map(real, ("abide-models", "abide-models-cv", "abide-stack", "impac-anatomy"))
    paper = quoted("mellema_figure2")
    best, ridge = paper.max(), paper["ridge"]
    kinds, sets = "02_baselines.ipynb#deep-linear-and-non-linear", "02_baselines.ipynb#atlases-and-anatomy"
    atlases = gap(stack, ("ridge", "cc200"), ("ridge", "ho"))
    anatomy = f"On IMPAC, ridge on anatomy scores {score(impac, 'ridge'):.2f}, and site, age and sex alone"

    def models(text: str, first: str, second: str) -> Claim:
        searched, folds = (gap(results, (first, "ho"), (second, "ho")) for results in (grid, five))
        figures = f"{best[first]:.3f} against {best[second]:.3f}"
        return _judged(text, kinds, figures, searched, form=f"{{}} searched, on one split; {folds} over five folds")

    def features(text: str, first: str, second: str, found: Interval, form: str = "{}") -> Claim:
        figures = " against ".join(f"{ridge[name]:.3f} on {SETS[name]}" for name in (first, second))
        return _judged(text, sets, figures, found, form=form)

    return [
        models("Deep beats shallow (dense against ridge)", "dense", "ridge"),
        models("Linear beats non-linear (ridge against extra trees)", "ridge", "extra_trees"),
        features(
            "Connectivity beats anatomy",
            "craddock",
            "anatomy",
            gap(stack, ("ridge", "cc200"), ("ridge", "anatomy")),
            f"{{}}. {anatomy} {score(impac, 'covariates'):.2f}",
        ),
        features(
            "Anatomy adds to connectivity",
            "craddock_anatomy",
            "craddock",
            gap(grid, ("ridge", "cc200_anatomy"), ("ridge", "cc200")),
            "{} on one split",
        ),
        features("A functional atlas beats an anatomical one", "craddock", "harvard_oxford", atlases),
        features(
            "A finer atlas is better",
            "basc197",
            "basc064",
            atlases,
            "{}: the same two atlases, which differ in both ways",
        ),
        Claim(
            "A dense network classifies autism this well from IMPAC's scans",
            "../notebooks/02_baselines.ipynb#how-sure-can-a-comparison-be",
            f"{best.max():.3f}, the best of {paper.count().sum()} cells",
            "Its time series were out of reach",
            UNTRIED,
        ),
    ]
