/*
 * savings.c
 *	  What archiving would make of a table, judged by a sample.
 *
 * We take two samples.  Single pages from all over the heap tell how many rows the condition picks,
 * and how much room the others need.  But rows compress well only beside their neighbours.  So we
 * also take a few long runs of rows, and write those to a trial file.
 */
#include "postgres.h"

#include "compat.h"

#include <math.h>

#include "access/nbtree.h"
#include "catalog/pg_am.h"
#include "storage/bufmgr.h"
#include "utils/builtins.h"
#include "utils/json.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "catalog/archives.h"
#include "catalog/owner.h"
#include "store/file_list.h"
#include "store/offload_item.h"
#include "table/archiving.h"
#include "table/heap_sample.h"
#include "table/index_maps.h"
#include "table/keys.h"
#include "table/savings.h"
#include "table/shrinking.h"
#include "table/trial_file.h"
#include "write/former_maps.h"

/* Enough to tell a share within a few percent, even if whole pages go or stay together. */
#define COUNTED_BLOCKS THRESHOLD("estimate_blocks", 2048)

/* A run ends at whichever of these limits it meets first. */
#define RUNS 16
#define RUN_ROWS THRESHOLD("estimate_run_rows", 4 * BATCH_ROWS)
#define RUN_BYTES (8 << 20)
#define RUN_BLOCKS 4096

/* For the trend of a sorted file, a second one gets every so many of the runs. */
#define SMALLER_TRIAL 4

/* A page of the TOAST relation holds one part of a file, and its index needs an entry for that. */
#define STORED_BYTES_PER_BYTE ((BLCKSZ + 24.0) / PART_BYTES)

/* Each 2 kB of a toasted value have a header, and an entry in that index. */
#define TOASTED_BYTES_PER_BYTE 1.06

/* What a TOAST relation takes at least, with its index and its free space map. */
#define LEAST_ARCHIVE_BYTES (6 * BLCKSZ)

typedef struct Estimating
{
	Relation relation;
	const RowCondition *condition;
	Snapshot snapshot;
	List *blocks;		/* the single pages */
	ChosenRows *chosen; /* on those */
	HeapSample sample;
	Savings result;
} Estimating;

static void
count_rows(Estimating *estimating)
{
	Relation relation = estimating->relation;
	BlockNumber blocks = RelationGetNumberOfBlocks(relation);

	estimating->blocks = spread_blocks(blocks, (int) COUNTED_BLOCKS);
	estimating->chosen =
		choose_rows(relation, estimating->condition, estimating->snapshot,
					(RowLimits){.blocks = blocks > COUNTED_BLOCKS ? estimating->blocks : NIL});
	estimating->sample =
		sample_blocks(relation, estimating->snapshot, estimating->blocks, estimating->chosen);
	estimating->result.rows = rint(estimating->sample.leaving.rows);
}

/* Returns a ChosenRows for each.  They start at pages that are known to have such rows. */
static List *
choose_runs(const Estimating *estimating)
{
	const RowTotals *leaving = &estimating->sample.leaving;
	double row_bytes = (leaving->bytes + leaving->toasted_bytes) / leaving->rows;
	uint64 rows = (uint64) Min(RUN_ROWS, ceil(RUN_BYTES / row_bytes));
	List *starts = estimating->sample.leaving_blocks;
	int count = Min(list_length(starts), RUNS);
	List *runs = NIL;

	/* We can afford to write them all. */
	if (leaving->rows <= (double) (RUNS * rows) && estimating->sample.blocks <= RUNS * RUN_BLOCKS)
		return list_make1(choose_rows(estimating->relation, estimating->condition,
									  estimating->snapshot,
									  (RowLimits){.most_rows = 2 * rows * RUNS}));

	for (int i = 0; i < count; i++)
	{
		BlockNumber start = list_nth_int(starts, i * list_length(starts) / count);
		BlockNumber next = i + 1 < count
							   ? list_nth_int(starts, (i + 1) * list_length(starts) / count)
							   : PG_INT32_MAX;

		runs = lappend(runs, choose_rows(estimating->relation, estimating->condition,
										 estimating->snapshot,
										 (RowLimits){start, Min(next, start + RUN_BLOCKS), rows}));
	}
	return runs;
}

static JudgedFile
write_runs(const Estimating *estimating, const Tuning *tuning, List *runs, int step)
{
	TrialFile *trial = trial_file_create(estimating->relation, *tuning);

	for (int i = 0; i < list_length(runs); i += step)
	{
		visit_chosen_rows(estimating->relation, estimating->snapshot, list_nth(runs, i),
						  trial_file_add, trial);
		trial_file_skip(trial);
	}
	return trial_file_finish(trial);
}

static double
rows_of(JudgedFile file)
{
	return Max((double) file.maps->summary->footer->rows, 1);
}

static double
bytes_per_row(JudgedFile file)
{
	return (double) file.maps->summary->source->size / rows_of(file);
}

/*
 * The more rows are sorted, the more alike are the neighbours.  Each doubling saves about as many
 * bits of a row as the one before.
 */
static double
follow_trend(JudgedFile smaller, JudgedFile larger, double rows)
{
	double saved = Max(bytes_per_row(smaller) - bytes_per_row(larger), 0);
	double doublings = log2(rows_of(larger) / rows_of(smaller));

	if (doublings <= 0 || rows <= rows_of(larger))
		return bytes_per_row(larger);
	return Max(bytes_per_row(larger) - saved / doublings * log2(rows / rows_of(larger)),
			   bytes_per_row(larger) * 0.7);
}

static double
size_on_disk(Oid relation)
{
	return (double) DatumGetInt64(DirectFunctionCall1(pg_table_size, ObjectIdGetDatum(relation)));
}

/* Of a new B-tree without repeated keys.  Infinite if we cannot tell. */
static double
most_index_bytes(Relation index, double rows)
{
	double width = sizeof(IndexTupleData);

	for (int i = 0; i < IndexRelationGetNumberOfAttributes(index); i++)
	{
		int32 bytes = TupleDescAttr(RelationGetDescr(index), i)->attlen;

		if (bytes < 0)
			bytes = get_attavgwidth(index->rd_index->indrelid, index->rd_index->indkey.values[i]);
		if (bytes <= 0 || index->rd_rel->relam != BTREE_AM_OID)
			return INFINITY;
		width += bytes;
	}
	return rows * (double) (MAXALIGN((Size) width) + sizeof(ItemIdData)) * 100 /
		   BTGetFillFactor(index);
}

static void
add_note(Estimating *estimating, char *sentence)
{
	estimating->result.notes = lappend(estimating->result.notes, sentence);
}

static void
judge_index(Estimating *estimating, Relation index, const JudgedFile *file)
{
	const HeapSample *sample = &estimating->sample;
	const Advice *advice = advice_on_index(estimating->relation, index, file);
	double bytes = size_on_disk(RelationGetRelid(index));

	if (advice != NULL)
		add_note(estimating,
				 psprintf("%c%s. %s%s%s", pg_ascii_toupper(advice->message[0]), advice->message + 1,
						  advice->detail, advice->hint != NULL ? " " : "",
						  advice->hint != NULL ? advice->hint : ""));
	if (holds_every_row(index))
		add_note(estimating,
				 psprintf("Index \"%s\" keeps an entry for every row, and so keeps its size.",
						  RelationGetRelationName(index)));
	else
		bytes = BLCKSZ +
				Min(bytes * sample->staying.rows / (sample->staying.rows + sample->leaving.rows),
					most_index_bytes(index, sample->staying.rows));
	estimating->result.bytes_after += bytes;
}

static bool
covers(const MapSpec *map, const char *name)
{
	ListCell *cell;

	foreach(cell, map->columns)
		if (strcmp(lfirst(cell), name) == 0)
			return true;
	return false;
}

static bool
finds_values(const MapSpec *map)
{
	return map->key == NULL && (map_has_kind(map, &bloom_kind) || map_has_kind(map, &set_kind) ||
								map_has_kind(map, &locate_kind));
}

/* Nearly every column has bounds, so those count only where it has nothing better. */
static bool
stands_for(List *maps, const MapSpec *map, const IndexKey *key, int nkeys)
{
	ListCell *cell;

	if (key->name == NULL || key->stand_in == NO_STAND_IN || !covers(map, key->name))
		return false;
	if (map->key != NULL || key->stand_in == BY_EXPRESSION)
		return map->key != NULL && strcmp(linitial(map->columns), key->name) == 0 &&
			   (key->stand_in == BY_EXPRESSION ? strcmp(map->key, key->expression) == 0
											   : list_length(map->columns) > 1 && nkeys > 1);
	if (key->stand_in == BY_TOKENS)
		return map_has_kind(map, &tokens_kind);
	foreach(cell, maps)
		if (finds_values(lfirst(cell)) && covers(lfirst(cell), key->name))
			return finds_values(map);
	return map_has_kind(map, &min_kind);
}

static char *
describe_maps(Relation relation, List *indexes, const Footer *footer)
{
	const char **names = palloc(footer->n_columns * sizeof(char *));
	List *maps;
	StringInfo json = makeStringInfo();
	ListCell *map;
	ListCell *index;

	for (size_t i = 0; i < footer->n_columns; i++)
		names[i] = name_from_file(footer->columns[i]->name);
	maps = maps_of_file(footer, names);
	appendStringInfoChar(json, '[');
	foreach(map, maps)
	{
		char *object = map_to_text(lfirst(map));
		const char *separator = "";

		appendStringInfo(json, "%s%.*s, \"indexes\": [", map == list_head(maps) ? "" : ", ",
						 (int) strlen(object) - 1, object);
		foreach(index, indexes)
			if (stands_for(maps, lfirst(map), describe_keys(relation, lfirst(index)),
						   IndexRelationGetNumberOfKeyAttributes((Relation) lfirst(index))))
			{
				appendStringInfoString(json, separator);
				escape_json(json, RelationGetRelationName((Relation) lfirst(index)));
				separator = ", ";
			}
		appendStringInfoString(json, "]}");
	}
	appendStringInfoChar(json, ']');
	return json->data;
}

static double
bytes_of_present_files(Relation relation, Snapshot snapshot)
{
	double bytes = 0;
	ListCell *cell;

	foreach(cell,
			has_archive(relation) ? file_list_read(storage_of_archive(relation, snapshot)) : NIL)
		bytes += (double) bytes_in_database(lfirst(cell));
	return bytes;
}

static void
judge_table(Estimating *estimating, const Tuning *tuning, List *runs)
{
	Relation relation = estimating->relation;
	const HeapSample *sample = &estimating->sample;
	Savings *result = &estimating->result;
	JudgedFile file = write_runs(estimating, tuning, runs, 1);
	List *indexes = open_valid_indexes(relation);
	double row_bytes = bytes_per_row(file);
	double bytes_now = result->bytes_after;
	ListCell *cell;

	if (list_length(runs) == 1 && sample->blocks <= RUNS * RUN_BLOCKS)
		result->rows = Max(result->rows / 2, rows_of(file));
	if (tuning->order != NIL && list_length(runs) >= SMALLER_TRIAL)
		row_bytes =
			follow_trend(write_runs(estimating, tuning, runs, SMALLER_TRIAL), file, result->rows);
	result->bytes_after =
		sample->needed_blocks * BLCKSZ + sample->staying.toasted_bytes * TOASTED_BYTES_PER_BYTE +
		LEAST_ARCHIVE_BYTES +
		(bytes_of_present_files(relation, estimating->snapshot) + result->rows * row_bytes) *
			STORED_BYTES_PER_BYTE;
	file.has_given_maps = tuning->index_needs == NULL;
	foreach(cell, indexes)
		judge_index(estimating, lfirst(cell), &file);
	result->maps = describe_maps(relation, indexes, file.maps->summary->footer);
	close_indexes(indexes);

	if (is_worth_shrinking(sample) ||
		(!has_archive(relation) &&
		 sample->leaving.rows >= NEW_HEAP_SHARE * (sample->leaving.rows + sample->staying.rows)))
		return;
	result->bytes_after = bytes_now + result->rows * row_bytes * STORED_BYTES_PER_BYTE;
	add_note(
		estimating,
		"Too few rows go for the heap to shrink, but new rows will fill the space that is freed.");
}

Savings
estimate_savings(Relation relation, const RowCondition *condition, const Tuning *tuning)
{
	Estimating estimating = {relation, condition, GetActiveSnapshot()};
	List *runs;
	Caller caller;

	estimating.result.bytes_after = (double) DatumGetInt64(
		DirectFunctionCall1(pg_total_relation_size, ObjectIdGetDatum(RelationGetRelid(relation))));
	count_rows(&estimating);
	if (tuning == NULL || estimating.result.rows == 0)
		return estimating.result;

	runs = choose_runs(&estimating);
	caller = become_owner(relation);
	judge_table(&estimating, tuning, runs);
	resume_as(caller);
	return estimating.result;
}
