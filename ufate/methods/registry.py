"""The methods that ship with ufate."""

# Name → (module, class). Held as text, so that a method loads and depends on its own code alone.
METHODS = {
    "ufate-dst": ("ufate.methods.ufate_dst", "DataSpace"),
    "ufate-lst": ("ufate.methods.ufate_lst", "LabelSpace"),
    "arl": ("ufate.methods.arl", "ARL"),
    "maxent-arl": ("ufate.methods.arl", "MaxEntARL"),
    "fairhsic": ("ufate.methods.fairhsic", "FairHSIC"),
    "optnet-arl": ("ufate.methods.optnet_arl", "OptNetARL"),
    "k-topt": ("ufate.methods.k_topt", "KTOpt"),
    "cross-entropy": ("ufate.methods.cross_entropy", "CrossEntropy"),
}

# The unconstrained reference is trained once for each seed, and serves every notion.
REFERENCE = "cross-entropy"
ON_REFERENCE_FEATURES = {"k-topt"}
