"""The claims of §6.3 and §6.4, about pretrained models."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np

from ufate.metrics.definitions import DEFAULT_NOTIONS
from ufate.paper.bounds import Measured, Statistic, greatest, least, median
from ufate.paper.claims import MEDIAN, Claim, NotRun, Range, at_least, at_most
from ufate.paper.model_statistics import Zoo
from ufate.results.study import StudyResult

CELEBA = ("celeba",)
FAIRFACE = ("fairface",)
BOTH_TASKS = CELEBA + FAIRFACE
CONDITIONAL = ("eo", "eoo")  # the notions that condition on the true class
# Training corpora. The paper's ImageNet22K is ImageNet-21k.
LARGE = ("ImageNet-21k", "OpenAI WIT")
BEYOND = (*LARGE, "LAION", "ImageNet-12k")  # whose models the paper finds above the DST
LIMITS = {"ufate-dst": "U-FaTE's DST", "dst": "the tight DST"}
EXCESS = "the most by which a model's accuracy exceeds that curve"


@dataclass(frozen=True)
class Correlation:
    """Pearson's, with Fisher's bounds."""

    value: float
    models: int

    def low(self, alpha: float) -> float:
        return float(np.tanh(self._transformed().low(alpha)))

    def high(self, alpha: float) -> float:
        return float(np.tanh(self._transformed().high(alpha)))

    def _transformed(self) -> Measured:
        z = np.arctanh(np.clip(self.value, -0.999999, 0.999999))
        return Measured(z, error=(self.models - 3) ** -0.5)


def claims() -> Iterator[Claim]:
    yield from _zero_shot()
    yield from _probed()


def _claim(
    scoring: str,
    tasks: tuple[str, ...],
    *,
    text: str,
    measure: str,
    accepted: Range,
    test: Callable[[Zoo], Statistic],
) -> Claim:
    def of_study(study: StudyResult, _: object) -> Statistic:
        return test(Zoo(study, scoring))

    return Claim(
        section="6.3" if scoring == "zero-shot" else "6.4",
        tasks=tasks,
        text=text,
        measure=measure,
        accepted=accepted,
        test=of_study,
        # Against either DST, a statement is one finding.
        finding=re.sub("|".join(LIMITS.values()), "the DST", text),
    )


def _accuracy_claim(scoring: str, tasks: tuple[str, ...], corpus: str, more_or_less: str) -> Claim:
    return _claim(
        scoring,
        tasks,
        text=f"Models from {corpus} are {more_or_less} accurate than the others",
        measure="the difference from the others in mean accuracy",
        accepted=at_least(0) if more_or_less == "more" else at_most(0),
        test=partial(Zoo.accuracy_contrast, corpora=[corpus]),
    )


def _fairness_claim(scoring: str, tasks: tuple[str, ...], corpus: str, more_or_less: str) -> Claim:
    return _claim(
        scoring,
        tasks,
        text=f"Models from {corpus} are {more_or_less} fair than the others",
        measure=f"the difference from the others in mean gap {MEDIAN}",
        accepted=at_most(0) if more_or_less == "more" else at_least(0),
        test=partial(Zoo.gap_contrast, corpora=[corpus]),
    )


def _zero_shot() -> Iterator[Claim]:
    claim = partial(_claim, "zero-shot")
    yield claim(
        CELEBA,
        text="Zero-shot accuracy is poor",
        measure="mean accuracy",
        accepted=at_most(0.7),
        test=Zoo.mean_accuracy,
    )
    yield claim(
        FAIRFACE,
        text="Zero-shot accuracy is high",
        measure="mean accuracy",
        accepted=at_least(0.9),
        test=Zoo.mean_accuracy,
    )
    yield _fairness_claim("zero-shot", BOTH_TASKS, "CommonPool", "more")
    yield _accuracy_claim("zero-shot", FAIRFACE, "CommonPool", "less")
    yield _accuracy_claim("zero-shot", BOTH_TASKS, "DataComp", "more")
    yield _fairness_claim("zero-shot", FAIRFACE, "DataComp", "less")
    for limit, name in LIMITS.items():
        yield claim(
            CELEBA,
            text=f"Every CLIP model is far below {name}",
            measure=EXCESS,
            accepted=at_most(-0.05),
            test=partial(Zoo.highest_over, limit=limit, notions=DEFAULT_NOTIONS),
        )
        yield claim(
            FAIRFACE,
            text=f"EOD: the two CLIP models nearest to {name} are from OpenAI WIT",
            measure="the nearest other model's distance, minus that of the second nearest of these",
            accepted=at_least(0),
            test=partial(Zoo.two_nearest, limit=limit, notion="eo", corpus="OpenAI WIT"),
        )
    yield claim(
        FAIRFACE,
        text="More accurate CLIP models are less fair",
        measure="the correlation of accuracy and gap, under the notion where it is lowest",
        accepted=at_least(0),
        test=lambda zoo: least([_correlation(zoo, notion) for notion in DEFAULT_NOTIONS]),
    )


def _probed() -> Iterator[Claim]:
    claim = partial(_claim, "probe")
    yield claim(
        BOTH_TASKS,
        text="EOD and EOOD: more accurate models are fairer",
        measure="the correlation of accuracy and gap, under the notion where it is highest",
        accepted=at_most(0),
        test=lambda zoo: greatest([_correlation(zoo, notion) for notion in CONDITIONAL]),
    )
    yield claim(
        CELEBA,
        text="A logistic probe detects the target accurately",
        measure="mean accuracy",
        accepted=at_least(0.8),
        test=Zoo.mean_accuracy,
    )
    for corpus in LARGE:
        yield _accuracy_claim("probe", BOTH_TASKS, corpus, "more")
        yield _fairness_claim("probe", FAIRFACE, corpus, "more")
    large_corpora = " or ".join(LARGE)
    for notions, name, gap in [(CONDITIONAL, "EOD and EOOD", 0.11), (("dp",), "DPV", 0.2)]:
        yield claim(
            CELEBA,
            text=f"{name}: models from {large_corpora} have gaps over {100 * gap:g} points",
            measure="their mean gap, under the notion where it is lowest",
            accepted=at_least(gap),
            test=partial(Zoo.least_mean_gap, corpora=LARGE, notions=notions),
        )
    for limit, name in LIMITS.items():
        yield claim(
            CELEBA,
            text=f"A model from {large_corpora} reaches {name}",
            measure=EXCESS,
            accepted=at_least(-0.01),
            test=partial(Zoo.highest_over, limit=limit, notions=DEFAULT_NOTIONS, corpora=LARGE),
        )
        yield claim(
            FAIRFACE,
            text=f"A model from {', '.join(BEYOND[:-1])} or {BEYOND[-1]} exceeds {name}",
            measure=EXCESS,
            accepted=at_least(0),
            test=partial(Zoo.highest_over, limit=limit, notions=DEFAULT_NOTIONS, corpora=BEYOND),
        )
    yield Claim(
        section="6.4",
        tasks=FAIRFACE,
        text="Models are fairer here than on CelebA",
        measure=f"the mean gap here, minus that on CelebA {MEDIAN}",
        accepted=at_most(0),
        test=_gap_minus_celebas,
    )


def _correlation(zoo: Zoo, notion: str) -> Correlation:
    models = zoo.models(notion)
    return Correlation(models["accuracy"].corr(models["unfairness"]), len(models))


def _gap_minus_celebas(study: StudyResult, by_paper_task: Mapping[str, StudyResult]) -> Statistic:
    if "celeba" not in by_paper_task:
        raise NotRun("It needs celeba too.")
    here = Zoo(study, "probe")
    celeba = Zoo(by_paper_task["celeba"], "probe")
    differences = [
        here.mean("unfairness", notion) - celeba.mean("unfairness", notion)
        for notion in DEFAULT_NOTIONS
    ]
    return median(differences)
