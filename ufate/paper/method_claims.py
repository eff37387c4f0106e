"""The claims of §6.2, about trained methods and the two limits."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import product

from ufate.metrics.definitions import DEFAULT_NOTIONS, NOTIONS
from ufate.paper.bounds import Measured, Statistic, greatest, least, median
from ufate.paper.claims import MEDIAN, Claim, NotRun, Range, about, at_least, at_most, check_notion
from ufate.paper.comparison import paired
from ufate.report.style import STYLES
from ufate.results.study import StudyResult

FIGURE_3, TABLE_1 = ("celeba", "folktables"), ("fairface",)
BASELINES = {
    key: STYLES[key][0] for key in ("arl", "maxent-arl", "fairhsic", "optnet-arl", "k-topt")
}
NEAR = 0.02  # of accuracy
WHOLE = 0.9  # of the range of gaps


def claims() -> Iterator[Claim]:
    yield from _of_baselines()
    yield from _of_limits("U-FaTE's", "U-FaTE's LST", "the least measurable gap", _by_ufate)
    yield from _of_limits("the tight", "the exact LST", "parity", _by_tight)
    yield from _of_table_1()


def measured(
    study: StudyResult, notion: str, measure: str, method: str, other: str = ""
) -> Measured:
    """A column of comparison.csv for one method, less that for another if one is named."""
    check_notion(study, notion)
    if absent := [name for name in (method, other) if name and name not in study.curves[notion]]:
        raise NotRun(f"It needs the method {absent[0]}.")
    own = paired(study.tables["comparison_pairs"], notion, measure, method, other)
    # One seed does not show how much a method's results vary.
    seeds = study.tables["comparison"].query("notion == @notion").set_index("method")["seeds"]
    return replace(own, error=math.nan) if 1 in (seeds[method], seeds.get(other)) else own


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
    return median([least([measured(study, n, measure, *pair) for pair in pairs]) for n in notions])


def _of_baselines() -> Iterator[Claim]:
    claim, span = (
        partial(Claim, "6.2", FIGURE_3),
        "the share of the range of gaps that its λ values reach",
    )
    for method in ("k-topt", "optnet-arl", "fairhsic"):
        yield claim(
            f"{BASELINES[method]} mostly comes near the best accuracy",
            f"accuracy below U-FaTE's DST when fairness is not constrained {MEDIAN}",
            at_most(NEAR),
            partial(_in_most_notions, "best_utility", "ufate-dst", method),
            finding="Without a constraint, the kernel baselines come near the best accuracy",
        )
    for method, name in (BASELINES | {"ufate-dst": "U-FaTE's DST"}).items():
        spans = method in ("arl", "ufate-dst")
        if method != "maxent-arl":
            yield claim(
                f"{name} {'spans' if spans else 'does not span'} the range of fairness",
                f"{span} {MEDIAN}",
                at_least(WHOLE) if spans else at_most(WHOLE),
                partial(_in_most_notions, "span", method, ""),
                possible=(0, 1),
            )
    over_others = [("arl", method) for method in BASELINES if method != "arl"]
    under_others = [(method, "k-topt") for method in BASELINES if method != "k-topt"]
    yield claim(
        "ARL is the least stable baseline",
        f"its spread over seeds, minus the largest of the others' {MEDIAN}",
        at_least(0),
        partial(_margin, "seed_spread", over_others, DEFAULT_NOTIONS),
    )
    yield claim(
        "K-TOpt is the most stable baseline",
        f"the smallest spread over seeds of the others, minus its own {MEDIAN}",
        at_least(0),
        partial(_margin, "seed_spread", under_others, DEFAULT_NOTIONS),
    )
    for notion in DEFAULT_NOTIONS:
        yield claim(
            f"{NOTIONS[notion].abbreviation}: U-FaTE's DST lies above every baseline",
            "the mean accuracy of its curve, minus that of the best baseline",
            at_least(0),
            partial(_margin, "area_to_dst", [(m, "ufate-dst") for m in BASELINES], [notion]),
        )


def _by_ufate(quantity: str, notion: str, study: StudyResult, _: object) -> Measured:
    """The limits as the paper estimates them: the LST's, less the DST's unless it is of one."""
    other = "" if quantity == "fairest_utility" else "ufate-dst"
    return measured(study, notion, quantity, "ufate-lst", other)


def _by_tight(quantity: str, notion: str, study: StudyResult, _: object) -> Measured:
    """The same from every row. The two limits' errors are taken as independent."""
    lst_cost, dst_cost = (_cost(study, notion, limit) for limit in ("lst", "dst"))
    best = study.curves[notion]["dst"].costs.best
    accuracy = Measured.within(best.utility, best.utility_low, best.utility_high)
    short_of_perfect = _cost(study, notion, "lst", best.unfairness)
    return {
        "utility_at_100": Measured(1) - short_of_perfect - accuracy,
        "utility_at_least_gap": Measured(1) - lst_cost - accuracy + dst_cost,
        "rise": lst_cost - short_of_perfect - dst_cost,
        "fairest_utility": Measured(1) - lst_cost,
    }[quantity]


def _of_limits(
    whose: str, lst: str, fairest: str, test: Callable[..., Measured]
) -> Iterator[Claim]:
    def claim(notion: str, text: str, measure: str, accepted: Range, quantity: str) -> Claim:
        """`text` has a place for the limits, or the LST. Either pair tests the same finding."""
        text = f"{NOTIONS[notion].abbreviation}: {text}"
        named = text.format(limits=f"{whose} limits", lst=lst)
        finding = text.format(limits="the limits", lst="the LST")
        run = partial(test, quantity, notion)
        return Claim("6.2", FIGURE_3, named, measure, accepted, run, finding=finding)

    both = "the LST's accuracy minus the DST's"
    fair = partial(claim, measure="its accuracy at its fairest point", quantity="fairest_utility")
    for notion in ("eo", "eoo", "dp"):
        text = "{limits} are about 20 points apart where fairness is low"
        measure = f"{both}, at the unconstrained gap"
        # Under every notion this is the error of the unconstrained classifier.
        yield claim(notion, text, measure, about(0.2), "utility_at_100")._replace(
            finding=text.format(limits="The limits")
        )
    for notion in ("eo", "eoo"):
        text = "{limits} are about 40 points apart where fairness is high"
        yield claim(notion, text, f"{both}, at {fairest}", about(0.4), "utility_at_least_gap")
        # The true labels have no gap under these notions, and the LST is given them.
        flat = fair(notion, "{lst} is flat at 100%", accepted=at_least(1 - NEAR))
        yield flat._replace(by_construction=True)
    text = "{limits} draw together as fairness rises"
    measure = f"how much closer they are at {fairest} than at the unconstrained gap"
    yield claim("dp", text, measure, at_least(0), "rise")
    yield fair("dp", "{lst} falls as fairness rises", accepted=at_most(1 - NEAR))


def _of_table_1() -> Iterator[Claim]:
    claim = partial(Claim, "6.2", TABLE_1)
    yield claim(
        "Fairness costs no accuracy",
        "the tight DST's largest cost of parity",
        at_most(NEAR / 2),
        lambda study, _: greatest([_cost(study, notion, "dst") for notion in DEFAULT_NOTIONS]),
        possible=(0, 1),
    )
    rankings = [  # the nearer methods, the farther ones, and the limits that they are near to
        ("eo", ["arl", "fairhsic"], ["optnet-arl"], ["dst", "lst"]),
        ("eoo", ["fairhsic"], ["arl", "optnet-arl"], ["dst", "lst"]),
        ("dp", ["optnet-arl"], ["arl", "fairhsic"], ["lst"]),
    ]
    for notion, nearer, farther, limits in rankings:
        near, far = (" and ".join(map(BASELINES.__getitem__, each)) for each in (nearer, farther))
        for limit in limits:
            yield claim(
                f"{NOTIONS[notion].abbreviation}: Table 1 has {near} nearer to U-FaTE's "
                f"{limit.upper()} than {far}",
                "the farther method's distance minus the nearer one's, for the closest such pair",
                at_least(0),
                partial(_ranking, f"ufate-{limit}", list(product(farther, nearer)), notion),
                finding=f"{NOTIONS[notion].abbreviation}: {near} nearer to the limits than {far}",
            )


def _ranking(
    limit: str, pairs: list[tuple[str, str]], notion: str, study: StudyResult, _: object
) -> Statistic:
    measured(study, notion, "area_to_dst", limit)  # it must have been run
    return _margin(f"point_dist_{limit}".replace("-", "_"), pairs, [notion], study, _)


def _cost(study: StudyResult, notion: str, limit: str, level: float = 0) -> Measured:
    check_notion(study, notion)
    return Measured.within(*study.curves[notion][limit].costs.at(level))
