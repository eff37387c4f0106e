"""Labels, tables, the task type and one loader a dataset."""

# Name → (the loader's module, the file that it reads from this folder).
DATASETS = {"census": ("ufate.data.census", "acs_employment_MA_2018.csv.gz")}
