# Snakemake reads this on every run of the workflow, beside any --profile.
rerun-incomplete: true # Redo the jobs that a killed run left unfinished.
scheduler: greedy # The default starts a solver for each choice, which costs more than it saves.
