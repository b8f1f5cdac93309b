#!/bin/sh
# Snakemake's cancel command can take no argument of its own.
exec rffcurves_scheduler.py cancel "$@"
