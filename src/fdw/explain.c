/*
 * explain.c
 *	  What EXPLAIN says about a scan.
 *
 * We show which quals the maps can prune by and, under ANALYZE, what each map achieved.  We never
 * show a statistic's value, since that is table data which the user may have no right to see.
 */
#include "postgres.h"

#include "compat.h"

#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "optimizer/optimizer.h"
#include "utils/builtins.h"
#include "utils/rel.h"
#include "utils/ruleutils.h"

#include "aggregate/kind.h"
#include "catalog/outside_files.h"
#include "fdw/ancestors.h"
#include "fdw/explain.h"
#include "settings.h"

/* To see which quals have a map, we open this many files at each end of the table's list. */
#define EXAMINED_FILES 16

typedef struct Explanation
{
	ExplainState *es;
	List *deparse_context;
	bool analyzed;
	bool is_brief; /* it leaves out idle maps and counts of zero, which many partitions would repeat
					*/
} Explanation;

/* What we find out about a table's maps, by opening some of its files. */
typedef struct Examination
{
	ZonedScan *scan;
	Counters *counters; /* gets their names */
	Bitmapset *helped;	/* the ids of the leaves that they help */
	int index;			/* of the file that is next */
} Examination;

static char *
deparse(const Explanation *explanation, void *expr)
{
	return deparse_expression(expr, explanation->deparse_context, explanation->es->verbose, false);
}

static void
show_quals(const Explanation *explanation, const char *label, List *quals)
{
	if (quals != NIL)
		ExplainPropertyText(label, deparse(explanation, make_ands_explicit(quals)),
							explanation->es);
}

/*
 * Can a map prune for a leaf?  A null count applies to every leaf on its column, but we report it
 * as a help only for IS NULL and IS NOT NULL.
 */
static bool
map_helps(Pruner *pruner, int map, Leaf *leaf)
{
	ListCell *cell;

	foreach(cell, pruner_statistics(pruner, map, leaf))
		if (!((Statistic *) lfirst(cell))->kind->ignores_values ||
			leaf->condition->kind == CONDITION_NULL_TEST)
			return true;
	return false;
}

static void
list_files_to_examine(void *examination)
{
	(void) table_list_files(((Examination *) examination)->scan->table);
}

static void
examine_file(void *arg)
{
	Examination *examination = arg;
	ZonedScan *scan = examination->scan;
	bool is_current = scan->file != NULL && scan->file->index == examination->index;
	TableFile *file = is_current ? scan->file : table_open_file(scan->table, examination->index);
	ListCell *cell;

	for (int map = 0; map < file->maps.count; map++)
	{
		MapReport *report =
			&counters_for_map(examination->counters, file->maps.stored[map]->name)->report;

		foreach(cell, scan->table->quals->leaves)
			if (map_helps(file->pruner, map, lfirst(cell)))
			{
				examination->helped =
					bms_add_member(examination->helped, ((Leaf *) lfirst(cell))->id);
				report->applies = true;
			}
	}
	if (!is_current)
		table_close_file(scan->table, file);
}

/*
 * A file that cannot be read is passed over, since the scan may not need it.  So is one that would
 * take a request.
 */
static Bitmapset *
examine_files(ZonedScan *scan, Counters *counters)
{
	Examination examination = {scan, counters};
	int nfiles = (scan->table->listed || !is_remote_partition(scan->table->relation)) &&
						 try_reading(list_files_to_examine, &examination)
					 ? table_list_files(scan->table)
					 : 0;

	for (; examination.index < nfiles; examination.index++)
		if (examination.index < EXAMINED_FILES || examination.index >= nfiles - EXAMINED_FILES)
			(void) try_reading(examine_file, &examination);
	return examination.helped;
}

/* Can the maps prune for a predicate?  An OR needs that of all its arms, and an AND of any. */
static bool
tree_is_helped(const Predicate *tree, const Bitmapset *helped)
{
	ListCell *cell;

	check_stack_depth();
	if (tree->kind == PREDICATE_LEAF)
		return tree->leaf->condition->kind == CONDITION_CONSTANT ||
			   bms_is_member(tree->leaf->id, helped);
	foreach(cell, tree->args)
		if (tree_is_helped(lfirst(cell), helped) != (tree->kind == PREDICATE_OR))
			return tree->kind != PREDICATE_OR;
	return tree->kind == PREDICATE_OR;
}

static void
show_quals_by_use(const Explanation *explanation, const ScanPlan *plan, const Bitmapset *helped)
{
	const Quals *quals = plan->quals;
	List *pruning = NIL;
	List *others = NIL;
	List *join_keys = NIL;
	ListCell *qual;
	ListCell *tree;

	forboth(qual, quals->written, tree, quals->predicates)
	{
		if (list_cell_number(quals->written, qual) >= list_length(quals->written) - plan->key_quals)
			join_keys = lappend(join_keys,
								deparse(explanation, linitial(pull_var_clause(lfirst(qual), 0))));
		else if (zoned_enable_pruning && tree_is_helped(lfirst(tree), helped))
			pruning = lappend(pruning, lfirst(qual));
		else
			others = lappend(others, lfirst(qual));
	}
	show_quals(explanation, "Pruning Cond", pruning);
	show_quals(explanation, "Unmapped Cond", others);
	if (join_keys != NIL)
		ExplainPropertyList("Join Keys", join_keys, explanation->es);
}

static void
show_outputs(const Explanation *explanation, const char *label, List *outputs, bool aggregates)
{
	List *texts = NIL;
	ListCell *cell;

	foreach(cell, outputs)
	{
		Node *output = copyObject((Node *) lfirst(cell));

		if (IsA(output, Aggref) != aggregates ||
			(aggregates && ((Aggref *) output)->aggtransno == DEFERRED_ERROR_TRANSNO))
			continue;
		if (aggregates)
			((Aggref *) output)->aggsplit = AGGSPLIT_SIMPLE; /* the label says PARTIAL once */
		texts = lappend(texts, deparse(explanation, output));
	}
	if (texts != NIL)
		ExplainPropertyList(label, texts, explanation->es);
}

static void
show_order(const Explanation *explanation, const ScanPlan *plan, const Schema *schema)
{
	List *texts = NIL;

	show_outputs(explanation, "First Rows Of", plan->first_of, false);
	for (const SortKey *key = plan->keys; key < plan->keys + plan->nkeys; key++)
		texts =
			lappend(texts, psprintf("%s%s%s", quote_identifier(schema->columns[key->column].name),
									key->descending ? " DESC" : "",
									key->nulls_first == key->descending ? ""
									: key->nulls_first					? " NULLS FIRST"
																		: " NULLS LAST"));
	if (texts != NIL)
		ExplainPropertyList(plan->first_of != NIL ? "First By" : "Zone Order", texts,
							explanation->es);
}

static const char *
why_not_loaded(const MapReport *report)
{
	if (!zoned_enable_pruning)
		return "pruning is off";
	if (report->was_not_needed)
		return "no rows were left";
	return report->applies ? "nothing to decide" : "no condition that it can test";
}

/*
 * Draws where in the table rows were live after a map.  A cell is '#' if all its rows were, '+' if
 * some were, '.' if none was, and blank if the scan did not get there.
 */
static char *
draw_strip(const Counters *counters, const MapCounters *map)
{
	StringInfo strip = makeStringInfo();

	for (int i = 0; i < STRIP_CELLS; i++)
		if (counters->passed_over[i] > 0)
			appendStringInfoChar(strip, map->live[i] >= counters->passed_over[i] ? '#'
										: map->live[i] > 0						 ? '+'
																				 : '.');
		else
			appendStringInfoChar(strip, ' ');
	return psprintf("[%s]", strip->data);
}

static void
show_map_as_text(const Explanation *explanation, const MapCounters *map, const char *strip)
{
	const MapReport *report = &map->report;
	const char *label = psprintf("Zone Map %s", name_from_file(map->name));

	if (explanation->is_brief && !(explanation->analyzed ? report->loaded : report->applies))
		return;
	if (!explanation->analyzed)
		ExplainPropertyText(label, report->applies && zoned_enable_pruning ? "used" : "not used",
							explanation->es);
	else if (!report->loaded)
		ExplainPropertyText(label, psprintf("not loaded, %s", why_not_loaded(report)),
							explanation->es);
	else
		ExplainPropertyText(label,
							psprintf("pruned " UINT64_FORMAT " of " UINT64_FORMAT
									 " zones, read " UINT64_FORMAT " bytes",
									 report->zones_pruned, report->zones, report->bytes_read),
							explanation->es);
	if (strip != NULL)
		ExplainPropertyText("  Live", strip, explanation->es);
}

static void
show_map_as_group(const Explanation *explanation, const MapCounters *map, const char *strip)
{
	const MapReport *report = &map->report;
	ExplainState *es = explanation->es;

	ExplainOpenGroup("Zone Map", NULL, true, es);
	ExplainPropertyText("Map Name", name_from_file(map->name), es);
	if (!explanation->analyzed)
		ExplainPropertyBool("Used", report->applies && zoned_enable_pruning, es);
	else
	{
		ExplainPropertyBool("Loaded", report->loaded, es);
		if (!report->loaded)
			ExplainPropertyText("Reason", why_not_loaded(report), es);
		ExplainPropertyUInteger("Zones", NULL, report->zones, es);
		ExplainPropertyUInteger("Zones Pruned", NULL, report->zones_pruned, es);
		ExplainPropertyUInteger("Bytes Read", NULL, report->bytes_read, es);
	}
	if (strip != NULL)
		ExplainPropertyText("Live", strip, es);
	ExplainCloseGroup("Zone Map", NULL, true, es);
}

static void
show_maps(const Explanation *explanation, const Counters *counters)
{
	ExplainState *es = explanation->es;

	ExplainOpenGroup("Zone Maps", "Zone Maps", false, es);
	for (const MapCounters *map = counters->maps; map < counters->maps + counters->nmaps; map++)
		(es->format == EXPLAIN_FORMAT_TEXT ? show_map_as_text : show_map_as_group)(
			explanation, map,
			explanation->analyzed && es->verbose ? draw_strip(counters, map) : NULL);
	ExplainCloseGroup("Zone Maps", "Zone Maps", false, es);
}

static void
show_count(const Explanation *explanation, const char *label, uint64 count)
{
	if (count > 0 || !explanation->is_brief)
		ExplainPropertyUInteger(label, NULL, count, explanation->es);
}

static void
show_totals(const Explanation *explanation, const ScanPlan *plan, const Counters *counters)
{
	uint64 loaded = 0;
	uint64 zones_pruned = 0;

	for (int i = 0; i < counters->nmaps; i++)
	{
		loaded += counters->maps[i].report.loaded;
		zones_pruned += counters->maps[i].report.zones_pruned;
	}
	show_count(explanation, "Maps Loaded", loaded);
	show_count(explanation, "Zones Pruned", zones_pruned);
	if (plan->outputs != NIL)
		show_count(explanation, "Zones Answered", counters->zones_answered);
	if (plan->nkeys > 0 && plan->outputs == NIL)
		show_count(explanation, "Zones Skipped", counters->zones_skipped);
	show_count(explanation, "Rows Pruned", counters->rows_pruned);
	if (plan->quals->exprs != NIL)
		show_count(explanation, "Rows Removed by Scan", counters->rows_removed);
	if (counters->evaluated_singly > 0)
		show_count(explanation, "Evaluated Singly", counters->evaluated_singly);
	show_count(explanation, "Files Read", counters->files_read);
	show_count(explanation, "Files Pruned", counters->files_pruned);
	show_count(explanation, "Bytes Read", counters->bytes_read);
}

static void
show_requests(const Explanation *explanation, const Table *table, const BucketUsage *usage)
{
	bool has_remote_file = false;
	ListCell *cell;

	foreach(cell, table->files)
		has_remote_file |= is_remote(lfirst(cell));
	if (!has_remote_file)
		return;
	show_count(explanation, "Requests", usage->requests);
	show_count(explanation, "Bytes Fetched", usage->bytes_fetched);
	show_count(explanation, "Cache Hits", usage->cache_hits);
}

void
explain_scan(ScanState *node, ZonedScan *scan, const ScanPlan *plan, ExplainState *es)
{
	Plan *plan_node = node->ps.plan;
	Explanation explanation = {
		es, set_deparse_context_plan(es->deparse_cxt, plan_node, find_ancestors(&node->ps)),
		es->analyze && scan->counters != NULL,
		es->format == EXPLAIN_FORMAT_TEXT && !es->verbose &&
			RelationGetForm(scan->table->relation)->relispartition};
	Counters *counters = explanation.analyzed ? scan->counters : counters_create();

	scan_count_bytes(scan);
	show_quals_by_use(&explanation, plan, examine_files(scan, counters));
	show_outputs(&explanation, "Partial Group Key", plan->outputs, false);
	show_outputs(&explanation, "Partial Aggregates", plan->outputs, true);
	if (plan->outputs == NIL)
		show_order(&explanation, plan, scan->table->schema);
	show_maps(&explanation, counters);
	if (!explanation.analyzed)
	{
		pfree(counters);
		return;
	}

	show_totals(&explanation, plan, counters);
	show_requests(&explanation, scan->table, &counters->bucket);
	if (!plan_node->parallel_aware && node->ps.worker_instrument != NULL)
		ExplainPropertyText("Counted In", "leader only", es);
}
