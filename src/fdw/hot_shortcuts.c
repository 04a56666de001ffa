/*
 * hot_shortcuts.c
 *	  When a Zoned Scan can do without its archive.
 *
 * Most of an application's queries want recent rows, and should cost what they did on a heap.  The
 * plan cannot know that, since it outlives both its arguments and the next move.  So at each run we
 * look for one of three proofs:
 *
 * - The keys by which the hot rows' index is scanned lie beyond the archive's bounds.
 * - The index has found a row by a unique key, so there is no other.
 * - In an ordered scan, the next hot row comes before all archived ones.
 */
#include "postgres.h"

#include "compat.h"

#include "access/stratnum.h"
#include "catalog/pg_type.h"
#include "executor/nodeIndexscan.h"
#include "utils/rel.h"

#include "fdw/hot_shortcuts.h"
#include "settings.h"
#include "store/file_list.h"
#include "table/archive_bounds.h"

/* What the three kinds of index scan have in common. */
typedef struct IndexKeys
{
	Relation index; /* NULL for any other scan */
	ScanKey keys;
	int count;
	IndexRuntimeKeyInfo *computed; /* those whose arguments are not constants */
	int ncomputed;
	ExprContext *context;
} IndexKeys;

#define KEYS_OF(scan, prefix)                                                                      \
	((IndexKeys){(scan)->prefix##_RelationDesc, (scan)->prefix##_ScanKeys,                         \
				 (scan)->prefix##_NumScanKeys, (scan)->prefix##_RuntimeKeys,                       \
				 (scan)->prefix##_NumRuntimeKeys, (scan)->prefix##_RuntimeContext})

static IndexKeys
index_keys_of(const ScanState *hot)
{
	const PlanState *below = outerPlanState(hot);

	if (IsA(hot, IndexScanState))
		return KEYS_OF((const IndexScanState *) hot, iss);
	if (IsA(hot, IndexOnlyScanState))
		return KEYS_OF((const IndexOnlyScanState *) hot, ioss);
	if (IsA(hot, BitmapHeapScanState) && IsA(below, BitmapIndexScanState) &&
		((const BitmapIndexScanState *) below)->biss_NumArrayKeys == 0)
		return KEYS_OF((const BitmapIndexScanState *) below, biss);
	return (IndexKeys){NULL};
}

bool
has_index_keys(const ScanState *hot)
{
	return index_keys_of(hot).index != NULL;
}

/* The scan would compute its arguments only when it starts, and then does so again. */
bool
hot_keys_miss_archive(ScanState *hot)
{
	IndexKeys scan = index_keys_of(hot);
	bool may_be_bounded = false;

	for (int i = 0; i < scan.count; i++)
		may_be_bounded |= key_may_be_bounded(scan.index, scan.keys[i].sk_attno - 1);
	if (may_be_bounded && scan.ncomputed > 0)
		ExecIndexEvalRuntimeKeys(scan.context, scan.computed, scan.ncomputed);
	return keys_miss_archive(hot->ss_currentRelation, scan.index, scan.keys,
							 may_be_bounded ? scan.count : 0, hot->ps.state->es_snapshot);
}

/* When the clocks change, two timestamps can equal one time with a zone. */
static bool
names_one_value(Relation index, const ScanKeyData *key)
{
	return key->sk_strategy == BTEqualStrategyNumber &&
		   (key->sk_flags & (SK_SEARCHARRAY | SK_SEARCHNULL | SK_ROW_HEADER)) == 0 &&
		   (key->sk_subtype != TIMESTAMPTZOID ||
			index->rd_opcintype[key->sk_attno - 1] == TIMESTAMPTZOID);
}

bool
seeks_one_row(const ScanState *hot)
{
	IndexKeys scan = index_keys_of(hot);
	uint64 given = 0;

	if (scan.index == NULL || !scan.index->rd_index->indisunique ||
		!scan.index->rd_index->indimmediate)
		return false;
	for (int i = 0; i < scan.count; i++)
		if (names_one_value(scan.index, &scan.keys[i]))
			given |= UINT64CONST(1) << (scan.keys[i].sk_attno - 1);
	return given == (UINT64CONST(1) << IndexRelationGetNumberOfKeyAttributes(scan.index)) - 1;
}

/* The list's bounds say nothing of nulls. */
static bool
has_nulls(Table *table, int index, int column)
{
	TableFile *file = table_open_file(table, index);
	int stored = file->bindings[column].stored;
	bool result = stored == NOT_STORED || file->footer->columns[stored]->null_count > 0;

	table_release_file(table, file);
	return result;
}

ArchiveFront
find_archive_front(Table *table, const SortKey *key)
{
	const TableColumn *column = &table->schema->columns[key->column];
	bool fears_nulls =
		key->nulls_first && !is_known_not_null(table->schema->descriptor, key->column);
	ArchiveFront front = {true, key->descending ? PG_INT64_MIN : PG_INT64_MAX};

	if (!zoned_enable_archive_skipping || !zoned_enable_pruning || column->type->form != FORM_INT ||
		(fears_nulls && table_list_files(table) > (int) MAX_KEPT_FILES))
		return (ArchiveFront){false};
	for (int i = 0; i < table_list_files(table); i++)
	{
		const ListedBounds *bounds =
			find_listed_bounds(((FileEntry *) list_nth(table->files, i))->stored,
							   listed_column_key(column->stored_name, column->type->name));

		if (bounds == NULL || (fears_nulls && has_nulls(table, i, key->column)))
			return (ArchiveFront){false};
		front.value =
			key->descending ? Max(front.value, bounds->greatest) : Min(front.value, bounds->least);
	}
	return front;
}

bool
precedes_front(ArchiveFront front, const Table *table, const SortKey *key, NullableDatum value)
{
	int64 number;

	if (!front.is_known || value.isnull)
		return front.is_known && key->nulls_first;
	number = datum_to_int(table->schema->columns[key->column].type->oid, value.value);
	return key->descending ? number > front.value : number < front.value;
}
