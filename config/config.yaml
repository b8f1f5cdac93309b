# This is the template that `snakedeploy` copies for a workflow that imports ours as a module.
# Write here your changes to the defaults, which are in the top-level config.yaml.
# In a clone, this file is read only if you pass it with --configfile.
seed: 0
