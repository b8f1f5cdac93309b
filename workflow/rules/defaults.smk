# Every job gets the one conda environment, and the threads, memory and time that its sizes call for.

NEEDS = {
    graph.fetch_needs: ["fetch"],
    graph.extract_needs: ["cut_extract"],
    graph.prepare_needs: ["prepare", "prepare_file"],
    graph.compute_needs: ["theory", "simulate", "study"],
    graph.table_needs: ["aggregate", "combine", "plot", "audit", "report", "gallery"],
}
for needs, names in NEEDS.items():
    for name in names:
        set_defaults(getattr(rules, name).rule, needs, workflow.resource_settings)
