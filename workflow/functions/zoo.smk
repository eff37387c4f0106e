# The inputs and settings of the rules in rules/zoo.smk.

MODEL = ZOO / "{model}"
FEATURES = MODEL / "{unit}.safetensors"


def embed_settings(wildcards):
    settings = ZOO_PLAN.embedding(wildcards.model, wildcards.unit)
    loader = f"{ZOO_PLAN.library_module(wildcards.model)}:load"
    return fingerprint(settings, "ufate.pipeline.zoo:embed", loader)


def fetch_settings(wildcards):
    return json.dumps({"model": ZOO_PLAN.identity(wildcards.model)})


def unit_archive(wildcards):
    is_images = wildcards.unit in TASK_OF_SOURCE
    return RESULTS / "datasets" / wildcards.unit / "images.parquet" if is_images else []


def by_model_size(base, per_million):
    def amount(wildcards, attempt):
        return attempt * math.ceil(base + per_million * (MODELS[wildcards.model].parameters or 300))

    return amount


def take_turns(dag):
    """Make each model's fetches wait for the embeddings of the one before it in its lane.

    Inputs could not say this. Plain ones would rerun a whole lane for each new model, and behind
    an `ancient` one Snakemake overlooks changes. So the waits are added to the finished plan.
    """
    jobs = {"fetch": defaultdict(list), "embed": defaultdict(list)}
    for job in dag.needrun_jobs():
        if job.name in jobs:
            jobs[job.name][job.wildcards.model].append(job)
    for earlier, later in ZOO_PLAN.turns(jobs["embed"], jobs["fetch"]):
        for embedding, fetch in product(jobs["embed"][earlier], jobs["fetch"][later]):
            dag.depending[embedding][fetch] = set()
            dag._n_until_ready[fetch] += 1
            dag.ready_jobs.discard(fetch)
