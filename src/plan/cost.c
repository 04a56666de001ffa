/*
 * cost.c
 *	  The costs of a scan's parts, in the planner's units.
 *
 * The constants below are measured by "make bench PARTS=costs", which prints each beside the
 * value here.  It takes cpu_operator_cost to be what that stands for in plans on a heap,
 * so the planner can weigh our paths against any other.  Reading, checking and unpacking
 * a page's worth of our bytes takes about as long as seq_page_cost stands for.
 */
#include "postgres.h"

#include "compat.h"

#include <math.h>

#include "access/htup_details.h"
#include "access/sysattr.h"
#include "optimizer/optimizer.h"
#include "optimizer/paths.h"

#include "plan/cost.h"
#include "scan/filter.h"
#include "settings.h"

/* For each file: finding its footer; opening it and loading its maps; pruning it on a rescan. */
#define FOOTER_COST (550 * cpu_operator_cost)
#define MAPS_COST (1900 * cpu_operator_cost)
#define RESCAN_COST (280 * cpu_operator_cost)

/* Testing one zone's bounds. */
#define ZONE_COST (0.2 * cpu_operator_cost)

/* Decoding a value and passing it through a kernel: a number or a code, or else a string. */
#define VECTOR_COST (0.06 * cpu_operator_cost)
#define STRING_COST (1.4 * cpu_operator_cost)

/* Reading one column of a row that lies far from the other rows wanted. */
#define FETCH_COST (330 * cpu_operator_cost)

/* Putting a value in a slot: one that is passed by value, or one that must be copied. */
#define DATUM_COST (0.5 * cpu_operator_cost)
#define COPIED_DATUM_COST (2.1 * cpu_operator_cost)

/* Making a datum of a value that is stored in its text form, by the type's input function. */
#define TEXT_FORM_COST (25 * cpu_operator_cost)

/* Handing a row to a qual that has no kernel, besides the qual's own cost. */
#define ROW_FILTER_COST (2.1 * cpu_operator_cost)

/* For each row: adding to one aggregate, and finding its group among few or among many. */
#define ACCUMULATE_COST (0.1 * cpu_operator_cost)
#define FEW_GROUPS_COST (0.1 * cpu_operator_cost)
#define MANY_GROUPS_COST (2 * cpu_operator_cost)

/*
 * In an ordered scan: seeing from its first key that a row is not among the best, comparing one
 * whose first key does not tell, and keeping one that is.
 */
#define RANK_COST (0.4 * cpu_operator_cost)
#define TIE_COST (5 * cpu_operator_cost)
#define BEST_ROW_COST (34 * cpu_operator_cost)

/* Sorting and hashing one of a join's keys, so that a scan can look for it. */
#define JOIN_KEY_COST (20 * cpu_operator_cost)

/* A parallel worker must load our library, which takes longer than all else that starts it. */
#define LOADING_COST (1.5 * parallel_setup_cost)

/* The share of rows assumed to pass the vectorized quals, and so to reach the other quals. */
#define LEFT_BY_KERNELS 0.3

/* A well-pruned scan that keeps fewer rows of a batch than this is a lookup. */
#define LOOKUP_ROWS_PER_BATCH 16

/* Up to this many distinct values, chunks have dictionaries. */
#define FEW_VALUES 2000

/* About this many groups fit the CPU's cache. */
#define CACHED_GROUPS 100000

/*
 * A scan of a bucket takes one for its maps and one for its first chunks, for many files at once.
 */
#define OPENING_ROUND_TRIPS 2
#define FILES_PER_ROUND_TRIP 32

/* Once it is under way, about this much arrives in the time of one. */
#define BYTES_PER_ROUND_TRIP (4 << 20)

Cost
cost_opening(const RelOptInfo *rel, double loops)
{
	const Estimate *estimate = estimate_of(rel);
	double kept = Min(estimate->live_files, MAX_KEPT_FILES);
	Cost first = estimate->files * FOOTER_COST + estimate->live_files * MAPS_COST;
	Cost later = first - kept * (FOOTER_COST + MAPS_COST - RESCAN_COST);

	Assert(estimate != NULL);
	return zoned_request_cost * OPENING_ROUND_TRIPS *
			   ceil((double) estimate->remote_files / FILES_PER_ROUND_TRIP) +
		   (first + (loops - 1) * later) / loops + estimate->live_rows / BATCH_ROWS * ZONE_COST;
}

Cost
cost_spared_maps(const RelOptInfo *rel, double share_visited)
{
	return Max(estimate_of(rel)->live_files - 1, 0) * (1 - share_visited) * MAPS_COST;
}

static Cost
page_cost_per_row(const RelOptInfo *rel, int column)
{
	const Estimate *estimate = estimate_of(rel);
	Cost per_byte = seq_page_cost / BLCKSZ + zoned_request_cost / BYTES_PER_ROUND_TRIP *
												 estimate->remote_files /
												 Max(estimate->live_files, 1);

	return per_byte * estimate->columns[column].stored_bytes / Max(estimate->tuples, 1);
}

static Cost
value_cost(const RelOptInfo *rel, int index)
{
	const ColumnEstimate *column = &estimate_of(rel)->columns[index];

	return column->form >= FORM_STRING && column->distinct > FEW_VALUES ? STRING_COST : VECTOR_COST;
}

static Cost
datum_cost(const ColumnEstimate *column)
{
	if (column->form == FORM_TEXT)
		return TEXT_FORM_COST;
	return column->form <= FORM_FLOAT ? DATUM_COST : COPIED_DATUM_COST;
}

Cost
cost_filter(PlannerInfo *root, const RelOptInfo *rel, const Quals *quals)
{
	const Table *table = estimate_of(rel)->table;
	MemoryContext caller = MemoryContextSwitchTo(table->memory);
	List *compiled =
		filter_compile(quals, eval_context_create((Scope){rel->relid, table->schema}, NULL, NULL));
	Bitmapset *attributes = NULL;
	Cost by_row = 0;
	Cost cost = 0;
	bool has_kernels = false;
	ListCell *qual;
	ListCell *expr;

	MemoryContextSwitchTo(caller);
	forboth(qual, quals->exprs, expr, compiled)
	{
		QualCost own;

		if (zoned_enable_vector_filter && vector_expr_is_safe(lfirst(expr)))
		{
			has_kernels = true;
			continue;
		}
		cost_qual_eval_node(&own, lfirst(qual), root);
		by_row += own.per_tuple + ROW_FILTER_COST;
	}

	pull_varattnos((Node *) quals->exprs, rel->relid, &attributes);
	for (int i = 0; i < estimate_of(rel)->ncolumns; i++)
		if (bms_is_member(i + 1 - FirstLowInvalidHeapAttributeNumber, attributes))
			cost += page_cost_per_row(rel, i) + value_cost(rel, i) +
					(estimate_of(rel)->columns[i].form == FORM_TEXT ? TEXT_FORM_COST : 0);
	for (int i = 0; i < table->schema->npaths; i++)
		if (bms_is_member(table->schema->count + i + 1 - FirstLowInvalidHeapAttributeNumber,
						  attributes))
			cost += STRING_COST;
	return cost + by_row * (has_kernels ? LEFT_BY_KERNELS : 1);
}

static bool
is_needed(const Estimate *estimate, int column)
{
	return bms_is_member(0 - FirstLowInvalidHeapAttributeNumber, estimate->attributes) ||
		   bms_is_member(column + 1 - FirstLowInvalidHeapAttributeNumber, estimate->attributes);
}

/* Wanted rows are fetched one by one, or all scanned rows are read, whichever is cheaper. */
static Cost
cost_column(const RelOptInfo *rel, int column, double scanned, double rows)
{
	return Min(rows * FETCH_COST, scanned * page_cost_per_row(rel, column)) +
		   rows * value_cost(rel, column);
}

Cost
cost_reading(const RelOptInfo *rel, double scanned, double rows)
{
	Cost cost = 0;

	for (int i = 0; i < estimate_of(rel)->ncolumns; i++)
		if (is_needed(estimate_of(rel), i))
			cost += cost_column(rel, i, scanned, rows);
	return cost;
}

Cost
cost_returning(const RelOptInfo *rel, double rows)
{
	const Estimate *estimate = estimate_of(rel);
	Cost per_row = cpu_tuple_cost + rel->reltarget->cost.per_tuple;

	for (int i = 0; i < estimate->ncolumns; i++)
		if (is_needed(estimate, i))
			per_row += datum_cost(&estimate->columns[i]);
	return rows * per_row;
}

Cost
cost_join_keys(const RelOptInfo *rel, int column, double keys, double scanned)
{
	return keys * JOIN_KEY_COST +
		   scanned * (page_cost_per_row(rel, column) + value_cost(rel, column) + FEW_GROUPS_COST);
}

Cost
cost_accumulating(int keys, int aggregates, double groups)
{
	double missed = groups / (groups + CACHED_GROUPS);

	return keys * (FEW_GROUPS_COST + missed * (MANY_GROUPS_COST - FEW_GROUPS_COST)) +
		   aggregates * ACCUMULATE_COST;
}

Cost
cost_ranking(const RelOptInfo *rel, int key_column, double scanned, double rows, double wanted)
{
	double ties = rows / Max(estimate_of(rel)->columns[key_column].distinct, 1);

	wanted = Min(wanted, rows);
	return cost_column(rel, key_column, scanned, rows) + rows * RANK_COST + ties * TIE_COST +
		   wanted * (1 + log(rows / wanted)) * BEST_ROW_COST + cost_reading(rel, scanned, wanted);
}

int
workers_for(RelOptInfo *rel)
{
	const Estimate *estimate = estimate_of(rel);
	bool is_lookup = estimate->scanned < estimate->live_rows / 2 &&
					 estimate->rows < estimate->scanned / BATCH_ROWS * LOOKUP_ROWS_PER_BATCH;
	double heap_width = SizeofHeapTupleHeader;
	int for_hot_rows = estimate->hot != NULL && estimate->hot->partial_pathlist != NIL
						   ? ((Path *) linitial(estimate->hot->partial_pathlist))->parallel_workers
						   : 0;
	int for_files;

	/*
	 * A lookup spends its time in the maps, which each worker would have to load again.  And a
	 * parallel scan opens its files even if it is never run, so they must be readable.
	 */
	if (!rel->consider_parallel || estimate->is_unreadable || !bms_is_empty(rel->lateral_relids))
		return 0;
	if (is_lookup && parallel_setup_cost > 0)
		return for_hot_rows;

	/* So that min_parallel_table_scan_size means the rows that it would in a heap. */
	for (int i = 0; i < estimate->ncolumns; i++)
		heap_width += estimate->columns[i].value_bytes / Max(estimate->tuples, 1);
	for_files = compute_parallel_worker(rel, estimate->scanned * heap_width / BLCKSZ, -1,
										max_parallel_workers_per_gather);
	return Max(for_files, for_hot_rows);
}

void
share_among_workers(Path *path, int workers)
{
	/* As in costsize.c, the leader helps less the more workers it has to read from. */
	double processes = workers + (parallel_leader_participation ? Max(1 - 0.3 * workers, 0) : 0);

	/* The partitions of a table share their workers. */
	Cost loading = LOADING_COST / estimate_of(path->parent)->partitions;

	Assert(workers > 0);
	path->parallel_aware = true;
	path->parallel_workers = workers;
	path->rows = clamp_row_est(path->rows / processes);
	path->total_cost =
		path->startup_cost + (path->total_cost - path->startup_cost) / processes + loading;
	path->startup_cost += loading;
}
