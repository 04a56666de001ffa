/*
 * column_stats.c
 *	  Planner statistics for columns that have not been analyzed.
 *
 * Autovacuum analyzes neither foreign tables nor partitioned parents, so joins and
 * groups would mostly be estimated from PostgreSQL's default of 200 values.  The
 * footers' counts stand in until someone runs ANALYZE.
 */
#include "postgres.h"

#include "compat.h"

#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/pg_statistic.h"
#include "miscadmin.h"
#include "utils/rel.h"
#include "utils/selfuncs.h"
#include "utils/syscache.h"

#include "catalog/archives.h"
#include "plan/column_stats.h"
#include "plan/estimate.h"

static get_relation_stats_hook_type next_hook;

/* Adds up a column over the zoned tables at or below a relation, and returns their rows. */
static double
sum_column_estimates(PlannerInfo *root, Index relid, AttrNumber attribute, ColumnEstimate *sum)
{
	const RelOptInfo *rel = root->simple_rel_array[relid];
	double rows = 0;
	ListCell *cell;

	check_stack_depth();
	/* A greater number is that of a jsonb path. */
	if (estimate_of(rel) != NULL && !estimate_of(rel)->is_unreadable && rel->tuples > 0 &&
		attribute <= estimate_of(rel)->ncolumns)
	{
		column_estimate_add(sum, &estimate_of(rel)->columns[attribute - 1]);
		return rel->tuples;
	}
	if (!root->simple_rte_array[relid]->inh)
		return 0;

	foreach(cell, root->append_rel_list)
	{
		AppendRelInfo *child = lfirst(cell);

		if (child->parent_relid == relid)
			rows += sum_column_estimates(
				root, child->child_relid,
				list_nth_node(Var, child->translated_vars, attribute - 1)->varattno, sum);
	}
	return rows;
}

/* A pg_statistic tuple with only the null fraction and the number of distinct values. */
static HeapTuple
make_statistics(const ColumnEstimate *column, double rows)
{
	Relation catalog = table_open(StatisticRelationId, AccessShareLock);
	Datum values[Natts_pg_statistic] = {0};
	bool nulls[Natts_pg_statistic] = {0};
	HeapTuple tuple;

	values[Anum_pg_statistic_stanullfrac - 1] = Float4GetDatum((float4) (column->nulls / rows));
	values[Anum_pg_statistic_stadistinct - 1] = Float4GetDatum((float4) column_distinct(column));
	for (int i = Anum_pg_statistic_stanumbers1; i <= Natts_pg_statistic; i++)
		nulls[i - 1] = true;
	tuple = heap_form_tuple(RelationGetDescr(catalog), values, nulls);
	table_close(catalog, AccessShareLock);
	return tuple;
}

static bool
supply_statistics(PlannerInfo *root, RangeTblEntry *rte, AttrNumber attribute,
				  VariableStatData *result)
{
	ColumnEstimate column = EMPTY_COLUMN_ESTIMATE;
	double rows = 0;

	if (rte->rtekind == RTE_RELATION && attribute > 0 &&
		(rte->relkind == RELKIND_FOREIGN_TABLE || rte->inh || is_archive_table(rte->relid)) &&
		!SearchSysCacheExists3(STATRELATTINH, ObjectIdGetDatum(rte->relid),
							   Int16GetDatum(attribute), BoolGetDatum(rte->inh)))
		for (int i = 1; i < root->simple_rel_array_size; i++)
			if (root->simple_rte_array[i] == rte)
				rows = sum_column_estimates(root, i, attribute, &column);

	if (rows == 0)
		return next_hook != NULL && next_hook(root, rte, attribute, result);
	result->statsTuple = make_statistics(&column, rows);
	result->freefunc = heap_freetuple;
	return true;
}

void
column_stats_init(void)
{
	next_hook = get_relation_stats_hook;
	get_relation_stats_hook = supply_statistics;
}
