# Snakemake reads this on every run of the workflow, beside any --profile.
rerun-incomplete: true # Redo the jobs that a killed run left unfinished.
scheduler: greedy # Snakemake's default runs an optimiser to order the jobs, which is slower here.
# All but `code`, which goes by a script's date. The workflow follows what the code says by itself.
rerun-triggers: [mtime, params, input, software-env]
