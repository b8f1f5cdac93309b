# See docs/clusters.md. This needs the optional extra `slurm`.
executor: slurm
jobs: 100
local-cores: 2
latency-wait: 60
retries: 2 # Each retry doubles a job's memory and time.

# Set your account and partition here:
# default-resources:
#   slurm_account: my_account
#   slurm_partition: my_partition
