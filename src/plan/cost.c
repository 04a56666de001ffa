/*
 * cost.c
 *	  The costs of a scan's parts, in the planner's units.
 *
 * The multiples of cpu_operator_cost are rough estimates, relative to a heap's costs.
 */
#include "postgres.h"

#include "compat.h"

#include "access/htup_details.h"
#include "access/sysattr.h"
#include "optimizer/optimizer.h"
#include "optimizer/paths.h"

#include "plan/cost.h"
#include "settings.h"

#define FOOTER_COST (400 * cpu_operator_cost)
#define MAPS_COST (4000 * cpu_operator_cost)
#define ZONE_COST cpu_operator_cost
#define DATUM_COST (0.5 * cpu_operator_cost)

/* What rows are taken to be left for the quals that have no kernel, by those that have. */
#define LEFT_BY_KERNELS 0.3

/* A well-pruned scan that keeps fewer rows of a batch than this is a lookup. */
#define LOOKUP_ROWS_PER_BATCH 16

Cost
cost_opening(const RelOptInfo *rel)
{
	const Estimate *estimate = estimate_of(rel);

	return estimate->files * FOOTER_COST + estimate->live_files * MAPS_COST +
		   estimate->live_rows / BATCH_ROWS * ZONE_COST;
}

static double
pages_per_row(const RelOptInfo *rel, int column)
{
	return estimate_of(rel)->columns[column].stored_bytes / Max(rel->tuples, 1) / BLCKSZ;
}

static bool
needs_executor(Leaf *leaf, void *arg)
{
	return leaf->kind == LEAF_OTHER || leaf->kind == LEAF_BLIND || !zoned_enable_vector_filter;
}

Cost
cost_filter(PlannerInfo *root, const RelOptInfo *rel, const Conditions *conditions)
{
	Bitmapset *columns = NULL;
	Cost by_row = 0;
	Cost cost = 0;
	bool has_kernels = false;
	ListCell *qual;
	ListCell *tree;

	forboth(qual, conditions->quals, tree, conditions->trees)
	{
		QualCost own;

		if (!predicate_has_leaf(lfirst(tree), needs_executor, NULL))
		{
			has_kernels = true;
			continue;
		}
		cost_qual_eval_node(&own, lfirst(qual), root);
		by_row += own.per_tuple + 2 * cpu_operator_cost;
	}

	foreach(tree, conditions->leaves)
	{
		const Leaf *leaf = lfirst(tree);

		if (leaf->column == NO_COLUMN)
			continue;
		cost += VECTOR_COST;
		if (!bms_is_member(leaf->column, columns))
			cost += seq_page_cost * pages_per_row(rel, leaf->column);
		columns = bms_add_member(columns, leaf->column);
	}
	return cost + by_row * (has_kernels ? LEFT_BY_KERNELS : 1);
}

static bool
is_needed(const Estimate *estimate, int column)
{
	return bms_is_member(0 - FirstLowInvalidHeapAttributeNumber, estimate->attributes) ||
		   bms_is_member(column + 1 - FirstLowInvalidHeapAttributeNumber, estimate->attributes);
}

Cost
cost_reading(const RelOptInfo *rel, double scanned, double rows)
{
	const Estimate *estimate = estimate_of(rel);
	Cost cost = 0;

	/* A row on its own takes a page or two of ours, which are a quarter of PostgreSQL's. */
	for (int i = 0; i < estimate->ncolumns; i++)
		if (is_needed(estimate, i))
			cost +=
				seq_page_cost * Min(rows / 2, scanned * pages_per_row(rel, i)) + rows * VECTOR_COST;
	return cost;
}

Cost
cost_returning(const RelOptInfo *rel, double rows)
{
	return rows * (cpu_tuple_cost + bms_num_members(estimate_of(rel)->attributes) * DATUM_COST);
}

int
workers_for(RelOptInfo *rel)
{
	const Estimate *estimate = estimate_of(rel);
	bool is_lookup = estimate->scanned < estimate->live_rows / 2 &&
					 rel->rows < estimate->scanned / BATCH_ROWS * LOOKUP_ROWS_PER_BATCH;
	double heap_width = SizeofHeapTupleHeader;

	/* A lookup spends its time in the maps, which each worker would have to load again. */
	if (!rel->consider_parallel || !bms_is_empty(rel->lateral_relids) ||
		(is_lookup && parallel_setup_cost > 0))
		return 0;

	/* So that min_parallel_table_scan_size means the rows that it would in a heap. */
	for (int i = 0; i < estimate->ncolumns; i++)
		heap_width += estimate->columns[i].value_bytes / Max(rel->tuples, 1);
	return compute_parallel_worker(rel, estimate->scanned * heap_width / BLCKSZ, -1,
								   max_parallel_workers_per_gather);
}

void
share_among_workers(Path *path, int workers)
{
	/* As in costsize.c, the leader helps less the more workers it has to read from. */
	double processes = workers + (parallel_leader_participation ? Max(1 - 0.3 * workers, 0) : 0);

	path->parallel_aware = true;
	path->parallel_workers = workers;
	path->rows = clamp_row_est(path->rows / processes);
	path->total_cost = path->startup_cost + (path->total_cost - path->startup_cost) / processes;
}
