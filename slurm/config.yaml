# snakemake --profile slurm

# Set these three. Where one is left empty, the cluster's default holds.
default-resources:
  slurm_account: ""
  slurm_partition: "" # for jobs without a GPU
set-resources:
  train: &with_gpu
    slurm_partition: "" # for jobs with one
  evidence: *with_gpu
  embed: *with_gpu

executor: slurm
configfile: config/paper.yaml # --configfile takes its place
jobs: 200
local-cores: 4 # for downloads and trivial steps, which run on the login node
retries: 2 # each with more memory and time; a training job goes on from its last epoch
keep-going: true
latency-wait: 60

# A probe takes seconds, so 25 share a job, four at a time.
groups: {probe: probes}
group-components: {probes: 25}
cores: 4

slurm-status-command: squeue # the default needs the accounting database
slurm-init-seconds-before-status-checks: 5
