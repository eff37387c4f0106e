"""The datasets that a config can name."""

# Name → (the loader's module, the task settings that its `download` and its `load` take).
DATASETS = {
    "census": ("ufate.data.census", ()),
    "folktables": ("ufate.data.folktables", ("state", "year")),
    "celeba": ("ufate.data.celeba", ()),
    "fairface": ("ufate.data.fairface", ("padding",)),
    "table": ("ufate.inputs.reader", ("file_format",)),
    "images": ("ufate.data.image_set", ("labels", "file_column", "file_format")),
}
IMAGE_DATASETS = {"celeba", "fairface", "images"}
DOWNLOADED = {"folktables", "celeba", "fairface"}
CENSUS_FILE = "acs_employment_MA_2018.csv.gz"  # in this folder
