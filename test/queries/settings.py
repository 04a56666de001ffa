"""The settings of the zoned side.  They change plans, and must never change an answer."""

from thresholds import lowered_thresholds

from .draw import Draw

PLANNER_SWITCHES = (
    "enable_gathermerge",
    "enable_hashagg",
    "enable_hashjoin",
    "enable_incremental_sort",
    "enable_indexscan",
    "enable_material",
    "enable_memoize",
    "enable_mergejoin",
    "enable_nestloop",
    "enable_parallel_append",
    "enable_parallel_hash",
    "enable_partition_pruning",
    "enable_seqscan",
    "enable_sort",
)

# For each setting, how often it is changed, and to what.
CHANGES: dict[str, tuple[float, tuple[str, ...]]] = {
    **dict.fromkeys(PLANNER_SWITCHES, (0.08, ("off",))),
    "enable_partitionwise_aggregate": (0.3, ("on",)),
    "enable_partitionwise_join": (0.2, ("on",)),
    "zoned_fdw.enable_pruning": (0.05, ("off",)),
    "zoned_fdw.enable_vector_filter": (0.08, ("off",)),
    "zoned_fdw.enable_aggregate": (0.05, ("off",)),
    "zoned_fdw.enable_complete_aggregate": (0.05, ("off",)),
    "zoned_fdw.enable_aggregate_below_join": (0.05, ("off",)),
    "zoned_fdw.enable_join_keys": (0.1, ("off",)),
    "zoned_fdw.kernels": (0.2, ("portable", "avx2")),
    "work_mem": (0.25, ("64kB",)),
    "cursor_tuple_fraction": (0.6, ("0", "0.001", "0.5", "1")),
    "cpu_tuple_cost": (0.1, ("0.0001", "1")),
    "join_collapse_limit": (0.1, ("1",)),
}

# Starting workers, and compiling, take far longer than a query does.
PARALLEL_SHARE = 0.1
JIT_SHARE = 0.001


def choose_settings(draw: Draw) -> dict[str, str]:
    settings = {
        name: draw.choice(choices)
        for name, (probability, choices) in CHANGES.items()
        if draw.chance(probability)
    }
    if draw.chance(PARALLEL_SHARE):
        settings |= {
            "parallel_setup_cost": "0",
            "parallel_tuple_cost": "0",
            "min_parallel_table_scan_size": "0",
            "max_parallel_workers_per_gather": draw.pick("1", "2"),
            # A leader that takes part is often done with a small table before a worker starts.
            "parallel_leader_participation": draw.pick("on", "off"),
        }
    else:
        # A high cpu_tuple_cost would otherwise call for workers too.
        settings["max_parallel_workers_per_gather"] = "0"
    if draw.chance(JIT_SHARE):
        settings |= {
            "jit": "on",
            "jit_above_cost": "0",
            "jit_inline_above_cost": "-1",
            "jit_optimize_above_cost": "-1",
        }
    if draw.chance(0.3):
        settings |= lowered_thresholds(draw, 0.3)
    return settings | draw.settings
