"""The public functions, results and estimators."""
