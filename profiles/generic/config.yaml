# See docs/clusters.md. This needs the optional extra `generic`.
executor: cluster-generic
jobs: 100
local-cores: 2
latency-wait: 60
retries: 2 # Each retry doubles a job's memory and time.

# The workflow puts bin/ on PATH. A path here would break in a folder with a space in its name.
cluster-generic-submit-cmd: rffcurves_scheduler.py submit
cluster-generic-status-cmd: rffcurves_scheduler.py status
cluster-generic-cancel-cmd: rffcurves_cancel.sh
max-status-checks-per-second: 2

# Set your account and partition (a queue, in PBS, SGE and LSF) here:
# default-resources:
#   account: my_account
#   partition: my_queue
