"""The claims of §6.2, about trained methods and the two limits."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import product

from ufate.metrics.definitions import DEFAULT_NOTIONS, NOTIONS
from ufate.paper.bounds import Measured, Skewed, Statistic, greatest, least, median
from ufate.paper.claims import MEDIAN, Claim, NotRun, Range, about, at_least, at_most, check_notion
from ufate.paper.comparison import paired
from ufate.report.style import STYLES
from ufate.results.study import StudyResult

# The tasks of each.
FIGURE_3 = ("celeba", "folktables")
TABLE_1 = ("fairface",)
BASELINES = {
    key: STYLES[key].name for key in ("arl", "maxent-arl", "fairhsic", "optnet-arl", "k-topt")
}
NEAR = 0.02  # the largest difference in accuracy that counts as near
WHOLE = 0.9  # a method that reaches this share of the range of gaps spans it


def claims() -> Iterator[Claim]:
    yield from _of_baselines()
    yield from _of_limits(
        limits="U-FaTE's limits",
        lst="U-FaTE's LST",
        fairest="the least measurable gap",
        test=_by_ufate,
    )
    yield from _of_limits(
        limits="the tight limits", lst="the exact LST", fairest="parity", test=_by_tight
    )
    yield from _of_table_1()


def measured(
    study: StudyResult, notion: str, measure: str, method: str, other: str = ""
) -> Measured:
    """A column of comparison.csv for one method, less that for another if one is named."""
    check_notion(study, notion)
    for name in (method, other):
        if name and name not in study.curves[notion]:
            raise NotRun(f"It needs the method {name}.")
    difference = paired(study.tables["comparison_pairs"], notion, measure, method, other)
    # One seed does not show how much a method's results vary.
    seeds = study.tables["comparison"].query("notion == @notion").set_index("method")["seeds"]
    if seeds[method] == 1 or seeds.get(other) == 1:
        return replace(difference, error=math.nan)
    return difference


def _in_most_notions(
    measure: str, method: str, other: str, study: StudyResult, _: object
) -> Statistic:
    return median([measured(study, notion, measure, method, other) for notion in DEFAULT_NOTIONS])


def _margin(
    measure: str,
    pairs: Sequence[tuple[str, str]],
    notions: Sequence[str],
    study: StudyResult,
    _: object,
) -> Statistic:
    """The least by which each pair's first exceeds its second, in most of the notions."""
    margins = []
    for notion in notions:
        differences = [measured(study, notion, measure, first, second) for first, second in pairs]
        margins.append(least(differences))
    return median(margins)


def _of_baselines() -> Iterator[Claim]:
    claim = partial(Claim, section="6.2", tasks=FIGURE_3)
    for method in ("k-topt", "optnet-arl", "fairhsic"):
        yield claim(
            text=f"{BASELINES[method]} mostly comes near the best accuracy",
            measure=f"accuracy below U-FaTE's DST when fairness is not constrained {MEDIAN}",
            accepted=at_most(NEAR),
            test=partial(_in_most_notions, "best_utility", "ufate-dst", method),
            finding="Without a constraint, the kernel baselines come near the best accuracy",
        )
    for method in ("arl", "fairhsic", "optnet-arl", "k-topt", "ufate-dst"):
        spans = method in ("arl", "ufate-dst")
        verb = "spans" if spans else "does not span"
        yield claim(
            text=f"{STYLES[method].name} {verb} the range of fairness",
            measure=f"the share of the range of gaps that its λ values reach {MEDIAN}",
            accepted=at_least(WHOLE) if spans else at_most(WHOLE),
            test=partial(_in_most_notions, "span", method, ""),
            possible=(0, 1),
        )
    arl_over_others = [("arl", method) for method in BASELINES if method != "arl"]
    yield claim(
        text="ARL is the least stable baseline",
        measure=f"its spread over seeds, minus the largest of the others' {MEDIAN}",
        accepted=at_least(0),
        test=partial(_margin, "seed_spread", arl_over_others, DEFAULT_NOTIONS),
    )
    others_over_k_topt = [(method, "k-topt") for method in BASELINES if method != "k-topt"]
    yield claim(
        text="K-TOpt is the most stable baseline",
        measure=f"the smallest spread over seeds of the others, minus its own {MEDIAN}",
        accepted=at_least(0),
        test=partial(_margin, "seed_spread", others_over_k_topt, DEFAULT_NOTIONS),
    )
    baselines_over_ufate = [(method, "ufate-dst") for method in BASELINES]
    for notion in DEFAULT_NOTIONS:
        yield claim(
            text=f"{NOTIONS[notion].abbreviation}: U-FaTE's DST lies above every baseline",
            measure="the mean accuracy of its curve, minus that of the best baseline",
            accepted=at_least(0),
            test=partial(_margin, "area_to_dst", baselines_over_ufate, [notion]),
        )


def _by_ufate(quantity: str, notion: str, study: StudyResult, _: object) -> Measured:
    """U-FaTE's LST's measure minus its DST's. The fairest utility is of the LST alone."""
    other = "" if quantity == "fairest_utility" else "ufate-dst"
    return measured(study, notion, quantity, "ufate-lst", other)


def _by_tight(quantity: str, notion: str, study: StudyResult, _: object) -> Skewed:
    """The same for the tight limits, from every row. Their errors are taken as independent."""
    lst_cost = _cost(study, notion, "lst")
    dst_cost = _cost(study, notion, "dst")
    best = study.curves[notion]["dst"].costs.best
    accuracy = Skewed.within(best.utility, best.utility_low, best.utility_high)
    short_of_perfect = _cost(study, notion, "lst", best.unfairness)
    return {
        "utility_at_100": Skewed(1) - short_of_perfect - accuracy,
        "utility_at_least_gap": Skewed(1) - lst_cost - accuracy + dst_cost,
        "rise": lst_cost - short_of_perfect - dst_cost,
        "fairest_utility": Skewed(1) - lst_cost,
    }[quantity]


def _of_limits(
    limits: str, lst: str, fairest: str, test: Callable[..., Statistic]
) -> Iterator[Claim]:
    """`limits`, `lst` and `fairest` are the words for one pair of limits: U-FaTE's or the tight."""

    def claim(notion: str, *, text: str, measure: str, accepted: Range, quantity: str) -> Claim:
        """The finding does not name the pair, so that both pairs share it."""
        template = f"{NOTIONS[notion].abbreviation}: {text}"
        return Claim(
            section="6.2",
            tasks=FIGURE_3,
            text=template.format(limits=limits, lst=lst),
            measure=measure,
            accepted=accepted,
            test=partial(test, quantity, notion),
            possible=(0, 1) if quantity == "fairest_utility" else (-math.inf, math.inf),
            finding=template.format(limits="the limits", lst="the LST"),
        )

    for notion in ("eo", "eoo", "dp"):
        text = "{limits} are about 20 points apart where fairness is low"
        apart = claim(
            notion,
            text=text,
            measure="the LST's accuracy minus the DST's, at the unconstrained gap",
            accepted=about(0.2),
            quantity="utility_at_100",
        )
        # Under every notion this is the error of the unconstrained classifier: one finding.
        yield apart._replace(finding=text.format(limits="The limits"))
    for notion in ("eo", "eoo"):
        yield claim(
            notion,
            text="{limits} are about 40 points apart where fairness is high",
            measure=f"the LST's accuracy minus the DST's, at {fairest}",
            accepted=about(0.4),
            quantity="utility_at_least_gap",
        )
        flat = claim(
            notion,
            text="{lst} is flat at 100%",
            measure="its accuracy at its fairest point",
            accepted=at_least(1 - NEAR),
            quantity="fairest_utility",
        )
        # The true labels have no gap under these notions, and the LST is given them.
        yield flat._replace(by_construction=True)
    yield claim(
        "dp",
        text="{limits} draw together as fairness rises",
        measure=f"how much closer they are at {fairest} than at the unconstrained gap",
        accepted=at_least(0),
        quantity="rise",
    )
    yield claim(
        "dp",
        text="{lst} falls as fairness rises",
        measure="its accuracy at its fairest point",
        accepted=at_most(1 - NEAR),
        quantity="fairest_utility",
    )


def _of_table_1() -> Iterator[Claim]:
    claim = partial(Claim, section="6.2", tasks=TABLE_1)
    yield claim(
        text="Fairness costs no accuracy",
        measure="the tight DST's largest cost of parity",
        accepted=at_most(NEAR / 2),
        test=_largest_cost_of_parity,
        possible=(0, 1),
    )
    rankings = [  # the nearer methods, the farther ones, and the limits that they are near to
        ("eo", ["arl", "fairhsic"], ["optnet-arl"], ["dst", "lst"]),
        ("eoo", ["fairhsic"], ["arl", "optnet-arl"], ["dst", "lst"]),
        ("dp", ["optnet-arl"], ["arl", "fairhsic"], ["lst"]),
    ]
    measure = "the farther method's distance minus the nearer one's, for the closest such pair"
    for notion, nearer, farther, limits in rankings:
        prefix = NOTIONS[notion].abbreviation
        near = " and ".join(BASELINES[method] for method in nearer)
        far = " and ".join(BASELINES[method] for method in farther)
        for limit in limits:
            yield claim(
                text=f"{prefix}: Table 1 has {near} nearer to U-FaTE's {limit.upper()} than {far}",
                measure=measure,
                accepted=at_least(0),
                test=partial(_ranking, f"ufate-{limit}", list(product(farther, nearer)), notion),
                finding=f"{prefix}: {near} nearer to the limits than {far}",
            )


def _largest_cost_of_parity(study: StudyResult, _: object) -> Statistic:
    return greatest([_cost(study, notion, "dst") for notion in DEFAULT_NOTIONS])


def _ranking(
    limit: str, pairs: list[tuple[str, str]], notion: str, study: StudyResult, _: object
) -> Statistic:
    measured(study, notion, "area_to_dst", limit)  # raises NotRun if the limit was not trained
    return _margin(f"point_dist_{limit}".replace("-", "_"), pairs, [notion], study, _)


def _cost(study: StudyResult, notion: str, limit: str, level: float = 0) -> Skewed:
    check_notion(study, notion)
    return Skewed.within(*study.curves[notion][limit].costs.at(level))
