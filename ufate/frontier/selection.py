"""Choosing the classifier for a tolerance, by how the path's rules do on the task's rows."""

from collections.abc import Callable

import numpy as np

from ufate.checks import warn
from ufate.frontier.classifier import Mixture, RuleClassifier, mixed_proba
from ufate.frontier.path import SolutionPath, shares_of
from ufate.posterior.model import PosteriorModel

CAUTIOUS_TRIES = 6
NEAR_TIE = 0.99  # a row with no decision this likely is one
PLAIN_EXCESS = 0.05  # a gap this far above its tolerance gets a warning, even if it may be noise


def select_classifier(
    path: SolutionPath,
    model: PosteriorModel,
    level: float,
    *,
    seed: int = 0,
    deterministic: bool = False,
    cautious: bool = False,
) -> RuleClassifier:
    sample = path.sample(path.task.rows("all"))

    def classifier_of(mixture: Mixture) -> RuleClassifier:
        mixture = [(share, rule) for share, rule in mixture if share]
        proba, rule = mixed_proba(mixture, path.posterior), mixture[0][1]
        breaks_ties = deterministic and path.needs_tie_breaking(rule)
        return RuleClassifier(
            model,
            path.notion.classes,
            mixture,
            estimate=sample.score(path.deterministic(rule) if deterministic else proba),
            deterministic=deterministic,
            breaks_ties=breaks_ties,
            split_share=breaks_ties * float(np.mean(proba.max(axis=1) < NEAR_TIE)),
            seed=seed,
        )

    may_mix = path.notion.is_convex and not deterministic
    if cautious:
        classifier = _cautious(path, level, classifier_of, may_mix)
    elif may_mix:
        rules = [path.rules[index] for index in path.chosen]
        classifier = classifier_of(shares_of(rules, [rule.unfairness for rule in rules], level))
    else:
        classifier = classifier_of([(1.0, path.rule_at(level))])
    _warn_if_over(classifier, level)
    return classifier


def _cautious(
    path: SolutionPath,
    level: float,
    classifier_of: Callable[[Mixture], RuleClassifier],
    may_mix: bool,
) -> RuleClassifier:
    """Solve for ever lower tolerances, until the upper bound of the gap is within the level."""
    tolerance = min(level, path.rules[1].unfairness)
    for tries in range(1, CAUTIOUS_TRIES + 1):
        classifier = classifier_of([(1.0, rule := path.rule_at(tolerance))])
        if (excess := classifier.estimate.unfairness_high - level) <= 0:
            return classifier
        if tolerance == 0:
            break
        tolerance = max(tolerance - tries * (excess + 1e-3), 0)
    # Mixing in the constant rule shrinks every difference in proportion.
    share = level / classifier.estimate.unfairness_high if may_mix else 0
    warn(
        f"These rows cannot show any rule to be within {level:g}, so this classifier gives "
        f"{1 - share:.0%} of the rows one and the same decision, whatever their features."
    )
    return classifier_of([(share, rule), (1 - share, path.rules[0])])


def _warn_if_over(classifier: RuleClassifier, level: float) -> None:
    found = classifier.estimate
    if found.unfairness_low <= level and found.unfairness <= level + PLAIN_EXCESS:
        return
    fix = "A cautious one (--cautious) meets it 95% of the time."
    if classifier.split_share:
        fix += " Rows with equal values are decided alike, unless by a key (--lots-by)."
    warn(
        f"This classifier {'misses' if found.unfairness_low > level else 'may miss'} its "
        f"tolerance of {level:g}: on the study's rows its gap is {found.unfairness:.3f} "
        f"({found.unfairness_low:.3f} to {found.unfairness_high:.3f}). {fix}"
    )
