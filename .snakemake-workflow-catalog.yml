# What Snakemake's workflow catalogue says on its page about this workflow.
usage:
  software-stack-deployment:
    conda: true
  report: true
