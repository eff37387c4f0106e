"""The curves and distances tables of a task, from its points."""

import pandas as pd

from ufate.frontier.curves import Curve, region
from ufate.frontier.distances import distance_to_curve
from ufate.frontier.points import method_curve, representative, seed_means

KEYS = ["method", "notion", "protocol"]


def curves_table(points: pd.DataFrame, constant: float) -> pd.DataFrame:
    curves = {key: method_curve(own, constant) for key, own in points.groupby(KEYS)}
    table = pd.concat(curves, names=[*KEYS, None]).reset_index(KEYS)
    return table[["method", "notion", *table.columns.drop(KEYS), "protocol"]]


def curve_of(curves: pd.DataFrame, method: str, notion: str) -> Curve:
    own = curves[(curves["method"] == method) & (curves["notion"] == notion)]
    return Curve(own["unfairness"].to_numpy(), own["accuracy"].to_numpy())


def distances_table(points: pd.DataFrame, curves: pd.DataFrame, weight: float) -> pd.DataFrame:
    rows = []
    for (method, notion, protocol), own in points.groupby(KEYS):
        dst, lst = (curve_of(curves, name, str(notion)) for name in ("ufate-dst", "ufate-lst"))
        reference = points[(points["method"] == "ufate-dst") & (points["notion"] == notion)]
        scale = float(seed_means(reference)["unfairness"].loc[0.0])
        chosen = representative(own)
        point = chosen["accuracy"], chosen["unfairness"]
        rows.append(
            {
                "method": method,
                "notion": notion,
                "accuracy": point[0],
                "unfairness": point[1],
                "dist_dst": distance_to_curve(*point, dst, max_unfairness=scale, weight=weight),
                "dist_lst": distance_to_curve(*point, lst, max_unfairness=scale, weight=weight),
                "region": region(*point, dst, lst),
                "lam": chosen["lam"],
                "max_unfairness": scale,
                "protocol": protocol,
            }
        )
    return pd.DataFrame(rows)
