# snakemake --profile slurm
# Set the account, partitions and GPU model under `cluster:` in config.yaml, not here.
executor: slurm
jobs: 50
local-cores: 2
retries: 3 # each with more time and memory; training resumes from its checkpoint
keep-going: true
latency-wait: 60
show-failed-logs: true
slurm-status-command: squeue # sacct hangs on a cluster without accounting
slurm-init-seconds-before-status-checks: 10
