"""The paper's printed figures, to stand beside ours. Nothing is computed from them."""

import pandas as pd

# FairFace, gender against race: accuracy and unfairness in per cent, then the two distances.
# The 0.133 and the LST's 3.10 are misprints, which the docs explain.
TABLE_1 = pd.DataFrame(
    [
        ("eo", "arl", 93.39, 1.34, 0.448, 0.559),
        ("eo", "fairhsic", 91.02, 1.33, 0.445, 0.557),
        ("eo", "optnet-arl", 92.94, 1.70, 0.598, 0.709),
        ("eo", "ufate-dst", 96.17, 0.263, None, 0.133),
        ("eo", "ufate-lst", 100.0, 0.0, None, None),
        ("eoo", "arl", 91.60, 3.04, 0.447, 0.71),
        ("eoo", "fairhsic", 93.43, 2.13, 0.236, 0.498),
        ("eoo", "optnet-arl", 93.39, 2.34, 0.284, 0.546),
        ("eoo", "ufate-dst", 97.93, 1.126, None, 0.262),
        ("eoo", "ufate-lst", 100.0, 0.0, None, None),
        ("dp", "arl", 92.49, 6.09, 0.350, 0.351),
        ("dp", "fairhsic", 91.41, 5.91, 0.329, 0.332),
        ("dp", "optnet-arl", 93.33, 5.80, 0.316, 0.317),
        ("dp", "ufate-dst", 94.39, 3.082, None, 0.04),
        ("dp", "ufate-lst", 100.0, 3.10, None, None),
    ],
    columns=["notion", "method", "accuracy", "unfairness", "dist_ufate_dst", "dist_ufate_lst"],
)

TABLE_2 = pd.DataFrame(
    [("celeba", 1000, 1, 182_637), ("fairface", 1000, 1, 86_744), ("folktables", 1000, 1, 75_745)],
    columns=["dataset", "rff_dim", "r", "training_rows"],
)
