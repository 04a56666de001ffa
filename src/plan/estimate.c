/*
 * estimate.c
 *	  What the planner learns from a table's files.
 *
 * To size a table, we prune its files much as the scan will, but with only the footers and the
 * cheap statistics.  Those are always current, so a table plans well without ANALYZE.  To keep
 * planning fast, we read the maps of only a few files, and may skip some footers of a large table.
 *
 * All this only guides the choice of plan.  The files may change before the plan runs, so the
 * executor prunes again from the start.
 */
#include "postgres.h"

#include "compat.h"

#include <math.h>

#include "access/sysattr.h"
#include "access/table.h"
#include "access/xact.h"
#include "foreign/fdwapi.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/appendinfo.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "optimizer/plancat.h"
#include "optimizer/restrictinfo.h"
#include "optimizer/tlist.h"
#include "parser/parsetree.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/rel.h"

#include "catalog/handover.h"
#include "catalog/outside_files.h"
#include "expr/condition.h"
#include "plan/estimate.h"
#include "plan/lookup.h"
#include "plan/quals.h"
#include "plan/selectivity.h"
#include "plan/table_sample.h"
#include "settings.h"

/* The most files whose maps are read.  The others are estimated from their footers alone. */
#define MAPPED_FILES 4

/* In a table with more files than this, some footers may be skipped: see visit_between(). */
#define VISITED_FILES 128

/* Small inserts leave a few files whose share of the rows is too small to affect a plan. */
#define NEGLIGIBLE_SHARE 0.001

/* If an average value is in fewer zones than this, we assume that no other file has it. */
#define LOCAL_ZONES 1.25

#define SHORT_SCAN_ROWS (4 * BATCH_ROWS)

/* For a table whose files cannot be read. */
#define GUESSED_ROWS 1000

/* For one that we do not look at.  No one would put a small table in a bucket. */
#define GUESSED_REMOTE_ROWS 1000000

/* Running totals over the files of one table. */
typedef struct Survey
{
	Estimate *estimate;
	Guesses *guesses;
	bool wants_ranges; /* each column's min and max, needed only for joins and groups */
	bool has_limit;
	int mapped_files;
	double share_read;
	double passing;
	const Lookup *lookup; /* or NULL */
	double live_files;
	double least_rows; /* that a stored table's file must have to be looked at */

	/* Of the files visited, live or not. */
	int visited;
	double rows;
	double bytes;
	uint64 most_rows;
	int largest;
} Survey;

static const char estimate_tag[] = "zoned_fdw";

static get_relation_info_hook_type next_info_hook;

static bool
is_zoned(const RelOptInfo *rel)
{
	return rel != NULL && IS_SIMPLE_REL(rel) && rel->fdwroutine != NULL &&
		   rel->fdwroutine->GetForeignRelSize == estimate_size;
}

Estimate *
estimate_of(const RelOptInfo *rel)
{
	Estimate *estimate = rel != NULL && IS_SIMPLE_REL(rel) ? rel->fdw_private : NULL;

	return estimate != NULL &&
				   (is_zoned(rel) || (rel->fdwroutine == NULL && estimate->tag == estimate_tag))
			   ? estimate
			   : NULL;
}

Quals *
planner_quals(PlannerInfo *root, RelOptInfo *rel, List *clauses)
{
	List *exprs = NIL;
	Bitmapset *untrusted = NULL;
	Quals *quals;
	ListCell *cell;

	foreach(cell, clauses)
	{
		RestrictInfo *clause = lfirst(cell);

		if (clause->pseudoconstant)
			continue;
		if (!restriction_is_securely_promotable(clause, rel))
			untrusted = bms_add_member(untrusted, list_length(exprs));
		exprs = lappend(exprs, clause->clause);
	}
	quals = quals_create(exprs, (Scope){rel->relid, estimate_of(rel)->table->schema}, untrusted);

	foreach(cell, quals->leaves)
	{
		Leaf *leaf = lfirst(cell);
		Const *value =
			(Const *) estimate_expression_value(root, (Node *) leaf->condition->argument);

		if (value == NULL)
			matcher_set_argument(leaf->matcher, 0, false);
		else if (IsA(value, Const))
			matcher_set_argument(leaf->matcher, value->constvalue, value->constisnull);
	}
	return quals;
}

void
column_estimate_add(ColumnEstimate *sum, const ColumnEstimate *more)
{
	sum->distinct =
		more->is_local ? sum->distinct + more->distinct : Max(sum->distinct, more->distinct);
	sum->is_local |= more->is_local;
	sum->least = Min(sum->least, more->least);
	sum->greatest = Max(sum->greatest, more->greatest);
	sum->nulls += more->nulls;
	sum->value_bytes += more->value_bytes;
	sum->stored_bytes += more->stored_bytes;
}

/* The stored columns whose Bloom filters show that a value seldom comes back in another zone. */
static Bitmapset *
find_local_columns(const TableFile *file)
{
	Bitmapset *columns = NULL;

	for (int i = 0; i < file->maps.count; i++)
	{
		const ZoneMap *map = file->maps.stored[i];

		for (size_t k = 0; map->zones.count > 1 && k < map->count; k++)
		{
			const Descriptor *descriptor = map->descriptors[k];

			if (descriptor->keys > 0 && strcmp(descriptor->id, bloom_kind.id) == 0 &&
				(double) descriptor->keys <
					LOCAL_ZONES * (double) file->footer->columns[descriptor->column]->distinct)
				columns = bms_add_member(columns, (int) descriptor->column);
		}
	}
	return columns;
}

double
column_distinct(const ColumnEstimate *column)
{
	return column->least <= column->greatest
			   ? Min(column->distinct, column->greatest - column->least + 1)
			   : column->distinct;
}

static void
read_value_range(ColumnEstimate *column, ZoneMap *summary, const Binding *binding)
{
	int64 least;
	int64 greatest;

	if (!summary_int_range(summary, binding, &least, &greatest))
		return;
	column->least = (double) least;
	column->greatest = (double) greatest;
}

static uint64
bytes_of_fields(const Footer *footer, int document)
{
	uint64 bytes = 0;

	for (size_t i = 0; i < footer->n_fields; i++)
		for (int k = 0;
			 (int) footer->fields[i]->document == document && k <= footer->fields[i]->has_numbers;
			 k++)
			bytes += footer->columns[footer->fields[i]->texts + k]->stored_bytes;
	return bytes;
}

/* The files are closed before groups are estimated, so we look at the query's paths now. */
static bool
count_path_values(Node *node, Estimate *estimate)
{
	const TableFile *file = estimate->file;
	PathEstimate found;
	const StoredField *field;
	MemoryContext caller;

	if (node == NULL)
		return false;
	if (!recognize_path(estimate->table->quals->varno, (Expr *) node, &found.path))
		return expression_tree_walker(node, count_path_values, estimate);
	field = find_field(file->footer, file->bindings[found.path.document].stored, found.path.keys);
	if (field == NULL)
		return false;

	caller = MemoryContextSwitchTo(GetMemoryChunkContext(estimate));
	found.path.keys = key_path_copy(found.path.keys);
	found.distinct = (double) file->footer->columns[field->texts]->distinct + 1;
	if (is_id_like(file->footer, file->footer->columns[field->texts]))
		found.distinct *= estimate->files;
	estimate->paths =
		lappend(estimate->paths, memcpy(palloc(sizeof(found)), &found, sizeof(found)));
	MemoryContextSwitchTo(caller);
	return false;
}

/*
 * Adds a file's column counts to the estimate.  It reads a temporary copy of the summary map,
 * because each partition keeps a file open until all are sized, and loaded runs would add up.
 */
static void
add_columns(const Survey *survey, TableFile *file)
{
	Estimate *estimate = survey->estimate;
	MemoryContext caller = MemoryContextSwitchTo(
		AllocSetContextCreate(CurrentMemoryContext, "zoned extents", ALLOCSET_DEFAULT_SIZES));
	ZoneMap *summary = zone_map_open(&file->file->source, file->footer, SUMMARY_MAP);
	Bitmapset *local = find_local_columns(file);

	for (int i = 0; i < estimate->ncolumns; i++)
	{
		const Binding *binding = &file->bindings[i];
		ColumnEstimate column = EMPTY_COLUMN_ESTIMATE;
		const StoredColumn *stored;

		if (binding->stored == NOT_STORED)
			continue;
		stored = file->footer->columns[binding->stored];
		column.distinct = (double) stored->distinct;
		column.is_local = bms_is_member(binding->stored, local) || is_id_like(file->footer, stored);
		column.nulls = (double) stored->null_count;
		column.value_bytes = (double) stored->value_bytes;
		column.stored_bytes =
			(double) (stored->stored_bytes + bytes_of_fields(file->footer, binding->stored));
		if (survey->wants_ranges && file->footer->rows > 0 &&
			bms_is_member(i + 1 - FirstLowInvalidHeapAttributeNumber, estimate->attributes))
			read_value_range(&column, summary, binding);
		column_estimate_add(&estimate->columns[i], &column);
	}
	MemoryContextDelete(MemoryContextSwitchTo(caller));
}

/* To ask takes several index scans, which a short query would feel and its plan would not. */
static double
share_not_deleted(const Survey *survey, TableFile *file, double live)
{
	if (survey->has_limit || live < Min((double) file->footer->rows, SHORT_SCAN_ROWS))
		return 1;
	return 1 - deleted_rows_share(deleted_rows_of(file));
}

static void
survey_file(Survey *survey, TableFile *file)
{
	Estimate *estimate = survey->estimate;
	Pruner *pruner = file->pruner;
	Range all = {0, file->footer->rows};
	double share;
	double live;

	pruner->cheap_only = true;
	if (!pruner_start(pruner))
		return;

	if (spans_union(&pruner->live, all) != CAN_BE_TRUE && survey->mapped_files++ < MAPPED_FILES)
	{
		pruner_run(pruner, all, NULL, NULL);
		survey->share_read = share_read(file, pruner->quals, estimate->all_files);
	}

	live = (double) spans_count_rows(&pruner->live, all, CAN_BE_TRUE);
	share = survey->lookup ? share_looked_up(survey->lookup, file)
						   : share_not_deleted(survey, file, live);
	survey->live_files += survey->lookup ? chance_of_opening(survey->lookup, file) : 1;
	estimate->live_files = (int) Max(rint(survey->live_files), 1);
	estimate->remote_files += is_remote(&file->file->entry);
	estimate->live_rows += (double) all.end;
	estimate->scanned += live * survey->share_read;
	estimate->certain +=
		(double) (all.end - spans_count_rows(&pruner->live, all, CAN_BE_FALSE | CAN_BE_NULL));
	survey->passing += live * share * share_passing(file, survey->guesses);
}

/* Adds a file to the survey.  Returns a bit for each of the first 64 quals that rules it out. */
static uint64
visit_file(Survey *survey, int index)
{
	Table *table = survey->estimate->table;
	const FileEntry *entry = list_nth(table->files, index);
	uint64 ruled_out = 0;
	TableFile *file;
	MemoryContext caller;
	Range all;
	int against;

	survey->visited++;
	if (entry->stored != NULL && (double) entry->rows < survey->least_rows)
	{
		survey->rows += (double) entry->rows;
		return 0;
	}

	file = table_open_file(table, index);
	caller = MemoryContextSwitchTo(file->memory);
	all = (Range){0, file->footer->rows};
	survey->rows += (double) all.end;
	survey->bytes += (double) file->file->source.size;
	if (all.end > survey->most_rows)
	{
		survey->most_rows = all.end;
		survey->largest = index;
	}
	add_columns(survey, file);

	/* Small files have no maps, and without the list we would open every one of thousands. */
	against = survey->estimate->files > VISITED_FILES ? table_qual_against_file(table, index) : -1;
	if (against < 0)
		survey_file(survey, file);
	else if (against < 64)
		ruled_out = UINT64CONST(1) << against;
	for (int i = 0;
		 against < 0 && all.end > 0 && i < Min(list_length(table->quals->predicates), 64); i++)
		if (!(spans_union(&file->pruner->qual_outcomes[i], all) & CAN_BE_TRUE))
			ruled_out |= UINT64CONST(1) << i;

	MemoryContextSwitchTo(caller);
	table_release_file(table, file);
	return ruled_out;
}

/*
 * Visits the files between two, by bisection.  Files are sorted by name, which mostly follows time.
 * So if one qual rules out two files that are close, we skip those between them.
 */
static void
visit_between(Survey *survey, int low, uint64 low_ruled_out, int high, uint64 high_ruled_out)
{
	int middle = low + (high - low) / 2;
	uint64 ruled_out;

	if (middle == low ||
		((low_ruled_out & high_ruled_out) && high - low <= survey->estimate->files / VISITED_FILES))
		return;
	ruled_out = visit_file(survey, middle);
	visit_between(survey, low, low_ruled_out, middle, ruled_out);
	visit_between(survey, middle, ruled_out, high, high_ruled_out);
}

/* Takes the files that were passed over to be like the others. */
static void
extrapolate(const Survey *survey, RelOptInfo *rel)
{
	Estimate *estimate = survey->estimate;
	double scale = (double) estimate->files / Max(survey->visited, 1);

	rel->tuples = survey->rows * scale;
	rel->pages = (BlockNumber) Min(ceil(survey->bytes * scale / BLCKSZ), MaxBlockNumber);
	for (ColumnEstimate *column = estimate->columns;
		 column < estimate->columns + estimate->ncolumns; column++)
	{
		column->distinct *= column->is_local ? scale : 1;
		column->nulls *= scale;
		column->value_bytes *= scale;
		column->stored_bytes *= scale;
	}
}

static int
count_partitions(PlannerInfo *root, const RelOptInfo *rel)
{
	if (!IS_OTHER_REL(rel))
		return 1;
	rel = find_base_rel(root, bms_next_member(rel->top_parent_relids, -1));
	return Max(bms_num_members(rel->all_partrels), 1);
}

/* A SELECT's outputs, in terms of a table that may be one of a parent's. */
static List *
outputs_for(PlannerInfo *root, RelOptInfo *rel)
{
	List *outputs = get_tlist_exprs(root->processed_tlist, true);
	List *keys = NIL;
	ListCell *cell;

	if (!IS_OTHER_REL(rel))
		return outputs;
	foreach(cell, outputs)
		if (bms_equal(pull_varnos(root, lfirst(cell)), rel->top_parent_relids))
			keys = lappend(keys, lfirst(cell));
	return (List *) translate_to_child(
		root, keys, rel, find_base_rel(root, bms_singleton_member(rel->top_parent_relids)));
}

/* CREATE STATISTICS knows how columns depend on each other within a zone, which maps cannot. */
static double
heed_extended_statistics(PlannerInfo *root, RelOptInfo *rel, double passing)
{
	Selectivity share;

	if (rel->statlist == NIL)
		return passing;
	share = clauselist_selectivity(root, rel->baserestrictinfo, 0, JOIN_INNER, NULL);
	return share != clauselist_selectivity_ext(root, rel->baserestrictinfo, 0, JOIN_INNER, NULL,
											   false)
			   ? Min(share * rel->tuples, estimate_of(rel)->live_rows)
			   : passing;
}

static void
survey_files(PlannerInfo *root, RelOptInfo *rel)
{
	Estimate *estimate = rel->fdw_private;
	Table *table = estimate->table;
	Survey survey = {.estimate = estimate,
					 .lookup = estimate->lookup,
					 .guesses = guesses_create(root, rel, table->quals,
											   estimate->lookup ? estimate->lookup->leaf : NULL),
					 .wants_ranges = root->parse->groupClause || root->parse->distinctClause ||
									 bms_membership(root->all_baserels) == BMS_MULTIPLE,
					 .has_limit = root->parse->limitCount != NULL,
					 .share_read = 1};
	int files = estimate->files = table_list_files(table);
	uint64 first;

	estimate->all_files = (double) files * estimate->partitions;

	if (table->schema->is_stored && files <= VISITED_FILES)
		survey.least_rows = (double) table_count_rows(table) * NEGLIGIBLE_SHARE;

	/* column_stats.c ignores a table without tuples, so it will not use partial counts. */
	rel->tuples = 0;
	first = files > 0 ? visit_file(&survey, 0) : 0;
	if (files > 1)
		visit_between(&survey, 0, first, files - 1, visit_file(&survey, files - 1));
	extrapolate(&survey, rel);

	estimate->file = survey.most_rows > 0 ? table_open_file(table, survey.largest) : NULL;
	if (estimate->file != NULL && estimate->file->footer->n_fields > 0 && survey.wants_ranges &&
		root->parse->commandType == CMD_SELECT)
		(void) count_path_values((Node *) outputs_for(root, rel), estimate);
	survey.passing =
		heed_extended_statistics(root, rel, survey.passing * share_passing_others(survey.guesses));
	rel->rows = clamp_row_est(survey.passing);
	estimate->scanned = zoned_enable_pruning ? Max(estimate->scanned, survey.passing) : rel->tuples;
	if (!zoned_enable_pruning)
		estimate->certain = 0;
}

typedef struct Attempt
{
	PlannerInfo *root;
	RelOptInfo *rel;
	PlanningStep step;
} Attempt;

static void
take_step(void *arg)
{
	const Attempt *attempt = arg;

	attempt->step(attempt->root, attempt->rel);
}

void
estimate_try(PlannerInfo *root, RelOptInfo *rel, PlanningStep step)
{
	Estimate *estimate = rel->fdw_private;

	if (estimate->table->schema->is_stored)
		step(root, rel);

	/* No error can be caught in parallel mode, and a partition may yet be pruned. */
	else if ((IsInParallelMode() && IS_OTHER_REL(rel)) ||
			 !try_reading(take_step, &(Attempt){root, rel, step}))
	{
		estimate->is_unreadable = true;
		estimate->file = NULL;
	}
}

static void
reset_columns(Estimate *estimate)
{
	for (int i = 0; i < estimate->ncolumns; i++)
	{
		const TableColumn *column = &estimate->table->schema->columns[i];

		/* An enum's labels are looked up once, so it costs what a string does. */
		estimate->columns[i] = EMPTY_COLUMN_ESTIMATE;
		if (column->name != NULL)
			estimate->columns[i].form = column->type->is_enum ? FORM_STRING : column->type->form;
	}
}

/* If the scan turns out to need what we could not read, it will raise the error. */
static void
guess_size(RelOptInfo *rel)
{
	Estimate *estimate = rel->fdw_private;

	reset_columns(estimate);
	estimate->all_files = estimate->files = estimate->live_files = 1;
	estimate->live_rows = estimate->scanned = rel->rows = GUESSED_ROWS;
	estimate->certain = rel->tuples = 0;
}

/* The executor may yet prune it, so we ask its bucket nothing.  ANALYZE gives us more to go by. */
static void
guess_remote_size(PlannerInfo *root, RelOptInfo *rel, Relation relation)
{
	Estimate *estimate = rel->fdw_private;
	double rows = Max(RelationGetForm(relation)->reltuples, (double) count_recorded_rows(relation));

	estimate->is_unreadable = true;
	guess_size(rel);
	rel->tuples = estimate->live_rows = estimate->scanned = rows > 0 ? rows : GUESSED_REMOTE_ROWS;
	rel->rows = clamp_row_est(
		rel->tuples * clauselist_selectivity(root, rel->baserestrictinfo, 0, JOIN_INNER, NULL));
	estimate->scanned = Min(rel->tuples, rel->rows * BATCH_ROWS);
	estimate->remote_files = 1;
}

/*
 * The files could tell us nothing that matters, and to ask them would take as long as the query.
 * The cost must not depend on the key's value either, or a prepared statement would be planned each
 * time.
 */
static void
size_one_row(RelOptInfo *rel, Relation relation)
{
	Estimate *estimate = rel->fdw_private;

	estimate->is_unreadable = true;
	guess_size(rel);
	rel->rows = 1;
	rel->tuples = Max(RelationGetForm(relation)->reltuples, GUESSED_ROWS);
}

/* A query on recent rows should take no longer to plan than on a heap. */
static void
size_no_rows(RelOptInfo *rel)
{
	Estimate *estimate = rel->fdw_private;

	estimate->is_unreadable = estimate->is_ruled_out = true;
	guess_size(rel);
	rel->rows = 1;
	estimate->live_files = 0;
	estimate->live_rows = estimate->scanned = 0;
	rel->tuples = (double) table_count_rows(estimate->table);
}

/* The planner sizes all partitions before it makes paths for any, and their maps would add up. */
static void
put_files_aside(Estimate *estimate)
{
	estimate->closed_file = estimate->file->index + 1;
	table_close_file(estimate->table, estimate->file);
	table_close_kept_files(estimate->table);
	estimate->file = NULL;
}

void
estimate_reopen_file(Estimate *estimate)
{
	if (estimate->closed_file > 0 && !estimate->is_unreadable)
		estimate->file = table_open_file(estimate->table, estimate->closed_file - 1);
}

void
estimate_size(PlannerInfo *root, RelOptInfo *rel, Oid table)
{
	Relation relation = table_open(table, NoLock);
	Estimate *estimate = palloc0(sizeof(Estimate));
	MemoryContext caller;

	add_sampling_qual(root, rel);
	pull_varattnos((Node *) rel->reltarget->exprs, rel->relid, &estimate->attributes);
	estimate->has_system_columns =
		has_system_columns((Node *) rel->reltarget->exprs, rel->relid) ||
		has_system_columns((Node *) extract_actual_clauses(rel->baserestrictinfo, false),
						   rel->relid);
	estimate->partitions = count_partitions(root, rel);
	estimate->ncolumns = RelationGetNumberOfAttributes(relation);
	estimate->columns = palloc(estimate->ncolumns * sizeof(ColumnEstimate));
	estimate->tag = estimate_tag;
	rel->fdw_private = estimate;

	caller = MemoryContextSwitchTo(
		AllocSetContextCreate(CurrentMemoryContext, "zoned planning", ALLOCSET_SMALL_SIZES));

	/* Not the statement's snapshot, which is too old if it has waited for an archive to commit. */
	estimate->table = table_borrow(relation, NULL);
	estimate->table->is_for_planning = true;
	reset_columns(estimate);
	estimate->table->quals = planner_quals(root, rel, rel->baserestrictinfo);
	if (IS_OTHER_REL(rel) && is_remote_partition(relation))
		guess_remote_size(root, rel, relation);
	else if (zoned_enable_archive_skipping &&
			 relation_has_unique_index_for(root, rel, NIL, NIL, NIL))
		size_one_row(rel, relation);
	else if ((estimate->lookup = find_lookup(estimate->table)) == NULL &&
			 zoned_enable_archive_skipping && estimate->table->schema->is_stored &&
			 table_rules_out_archive(estimate->table))
		size_no_rows(rel);
	else
	{
		estimate_try(root, rel, survey_files);
		if (estimate->is_unreadable)
			guess_size(rel);
	}
	if (estimate->file != NULL && estimate->partitions > MAX_KEPT_FILES)
		put_files_aside(estimate);
	estimate->rows = rel->rows;
	estimate->tuples = Max(rel->tuples, rel->rows);
	MemoryContextSwitchTo(caller);
	table_close(relation, NoLock);
}

void
estimate_release(Estimate *estimate)
{
	Assert(estimate->table != NULL);
	if (!estimate->is_unreadable)
		estimate->handover = hand_over_files(estimate->table);
	if (estimate->file != NULL)
		table_release_file(estimate->table, estimate->file);
	table_end(estimate->table);
	MemoryContextDelete(estimate->table->memory);
	estimate->table = NULL;
	estimate->lookup = NULL;
	estimate->file = NULL;
}

/*
 * The planner folds IS NULL to false on a NOT NULL column.  But a file may break the constraint,
 * and the scan must get the chance to report that.  So we hide the constraint from the planner.
 */
static void
distrust_not_null(PlannerInfo *root, Oid table, bool is_parent, RelOptInfo *rel)
{
	if (is_zoned(rel))
		forget_not_null_columns(rel);
	if (next_info_hook != NULL)
		next_info_hook(root, table, is_parent, rel);
}

void
estimate_init(void)
{
	next_info_hook = get_relation_info_hook;
	get_relation_info_hook = distrust_not_null;
}
