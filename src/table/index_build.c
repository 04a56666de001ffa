/*
 * index_build.c
 *	  Builds the indexes of a table that is USING zoned.
 *
 * heapam does that for the hot rows, which are all that most indexes get.  For a unique one, we
 * then see that no two of all rows have the same key: by their hashes, or else by sorting them.
 */
#include "postgres.h"

#include "compat.h"

#include "access/nbtree.h"
#include "access/parallel.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/index.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "optimizer/optimizer.h"
#include "storage/bufmgr.h"
#include "utils/inval.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"
#include "utils/tuplesort.h"

#include "catalog/archives.h"
#include "store/file_list.h"
#include "table/analyze.h"
#include "table/callbacks.h"
#include "table/index_build.h"
#include "table/key_hashes.h"
#include "table/keys.h"
#include "table/open_archive.h"
#include "table/table_scan.h"
#include "table/disguise.h"

/* BTMaxItemSize, which before 18 wants a page. */
#define MOST_BTREE_ENTRY_BYTES                                                                     \
	((Size) MAXALIGN_DOWN((BLCKSZ - MAXALIGN(SizeOfPageHeaderData + 3 * sizeof(ItemIdData)) -      \
						   MAXALIGN(sizeof(BTPageOpaqueData))) /                                   \
						  3) -                                                                     \
	 MAXALIGN(sizeof(ItemPointerData)))

/* Passes rows on to an index's callback. */
typedef struct Feeder
{
	Relation index;
	IndexInfo *info;
	IndexBuildCallback callback;
	void *state;

	EState *estate;
	ExprState *predicate;
} Feeder;

static Feeder
begin_feeding(Relation index, IndexInfo *info, IndexBuildCallback callback, void *state)
{
	Feeder feeder = {index, info, callback, state, CreateExecutorState()};

	feeder.predicate = ExecPrepareQual(info->ii_Predicate, feeder.estate);
	return feeder;
}

static void
end_feeding(const Feeder *feeder)
{
	FreeExecutorState(feeder->estate);
	feeder->info->ii_ExpressionsState = NIL;
}

static void
feed_row(const Feeder *feeder, TupleTableSlot *row, ItemPointerData tid)
{
	ExprContext *context = GetPerTupleExprContext(feeder->estate);
	Datum values[INDEX_MAX_KEYS];
	bool nulls[INDEX_MAX_KEYS];

	ResetExprContext(context);
	context->ecxt_scantuple = row;
	if (!ExecQual(feeder->predicate, context))
		return;
	FormIndexDatum(feeder->info, row, feeder->estate, values, nulls);
	feeder->callback(feeder->index, &tid, values, nulls, true, feeder->state);
}

static void
feed_archived_rows(const Feeder *feeder, Table *table)
{
	const IndexInfo *info = feeder->info;
	Bitmapset *attributes = NULL;
	RowReader *reader;

	pull_varattnos((Node *) list_make2(info->ii_Expressions, info->ii_Predicate), 1, &attributes);
	for (int i = 0; i < info->ii_NumIndexAttrs; i++)
		if (info->ii_IndexAttrNumbers[i] != 0)
			attributes = bms_add_member(attributes, info->ii_IndexAttrNumbers[i] -
														FirstLowInvalidHeapAttributeNumber);
	reader = row_reader_create(table, attributes);
	while (row_reader_next(reader))
		feed_row(
			feeder, reader->slot,
			tid_of((ArchivedRow){reader->scan->file->file->entry.stored, row_reader_row(reader)}));
}

static void
feed_hot_rows(const Feeder *feeder, Relation relation, Snapshot snapshot)
{
	TableScanDesc scan = heapam->scan_begin(relation, snapshot, 0, NULL, NULL,
											SO_TYPE_SEQSCAN | SO_ALLOW_STRAT | SO_ALLOW_PAGEMODE);
	TupleTableSlot *slot = table_slot_create(relation, NULL);

	while (heapam->scan_getnextslot(scan, ForwardScanDirection, slot))
	{
		CHECK_FOR_INTERRUPTS();
		feed_row(feeder, slot, slot->tts_tid);
	}
	ExecDropSingleTupleTableSlot(slot);
	heapam->scan_end(scan);
}

static void
sort_key(Relation index, ItemPointer tid, Datum *values, bool *nulls, bool is_alive, void *sort)
{
	tuplesort_putindextuplevalues(sort, index, tid, values, nulls);
}

/* The sort raises the error, in the words of a B-tree's build. */
void
check_unique(Table *table, Relation index, IndexInfo *info)
{
	Tuplesortstate *sort =
		tuplesort_begin_index_btree(table->relation, index, true, info->ii_NullsNotDistinct,
									maintenance_work_mem, NULL, TUPLESORT_NONE);
	Feeder feeder = begin_feeding(index, info, sort_key, sort);

	feed_archived_rows(&feeder, table);
	feed_hot_rows(&feeder, table->relation, table->snapshot);
	end_feeding(&feeder);

	/* Runs on disk are compared with each other only as they are merged. */
	tuplesort_performsort(sort);
	while (tuplesort_getindextuple(sort, true) != NULL)
		CHECK_FOR_INTERRUPTS();
	tuplesort_end(sort);
}

static bool
has_size_limit(Relation index)
{
	for (int i = 0; index->rd_rel->relam == BTREE_AM_OID && i < index->rd_att->natts; i++)
		if (TupleDescAttr(index->rd_att, i)->attlen < 0)
			return true;
	return false;
}

static void
check_size(Relation index, ItemPointer tid, Datum *values, bool *nulls, bool is_alive, void *unused)
{
	IndexTuple entry;

	if (!has_size_limit(index) ||
		heap_compute_data_size(index->rd_att, values, nulls) < MOST_BTREE_ENTRY_BYTES / 2)
		return;
	entry = index_form_tuple(index->rd_att, values, nulls);
	if (IndexTupleSize(entry) > MOST_BTREE_ENTRY_BYTES)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("index row size %zu exceeds maximum %zu for index \"%s\"",
					   IndexTupleSize(entry), MOST_BTREE_ENTRY_BYTES,
					   RelationGetRelationName(index)),
				errhint("Index a hash of the value instead."));
	pfree(entry);
}

/* Only a new index can.  A move rebuilds the old ones, or builds copies of them on a new heap. */
static bool
may_refuse_rows(Relation relation, Relation index, const IndexInfo *info)
{
	return (index->rd_createSubid != InvalidSubTransactionId || info->ii_Concurrent) &&
		   !OidIsValid(RelationGetForm(relation)->relrewrite) &&
		   (info->ii_Expressions != NIL || info->ii_Predicate != NIL || has_size_limit(index));
}

/* A row that can have no entry could be neither updated nor restored to a heap. */
static void
check_entries(Table *table, Relation index, IndexInfo *info)
{
	Feeder feeder = begin_feeding(index, info, check_size, NULL);

	feed_archived_rows(&feeder, table_create(table->relation, table->snapshot));
	end_feeding(&feeder);
}

static bool
has_distinct_hashes(Table *table, Relation index, IndexInfo *info, double archived)
{
	double most_hot = (double) RelationGetNumberOfBlocks(table->relation) * MaxHeapTuplesPerPage;
	KeyHashes *hashes = key_hashes_create(index, archived + most_hot);
	Feeder feeder = begin_feeding(index, info, key_hashes_add, hashes);

	while (key_hashes_begin_pass(hashes))
	{
		feed_archived_rows(&feeder, table_create(table->relation, table->snapshot));
		feed_hot_rows(&feeder, table->relation, table->snapshot);
	}
	end_feeding(&feeder);
	return key_hashes_end(hashes);
}

/* Returns their number. */
static double
build_from_archive(Relation relation, Relation index, IndexInfo *info, Snapshot snapshot,
				   IndexBuildCallback callback, void *state)
{
	MemoryContext caller = MemoryContextSwitchTo(
		AllocSetContextCreate(CurrentMemoryContext, "zoned index build", ALLOCSET_DEFAULT_SIZES));
	Table *table = table_create(relation, snapshot);
	double rows = (double) table_count_rows(table);

	if (rows > 0 && holds_every_row(index))
	{
		Feeder feeder = begin_feeding(index, info, callback, state);

		feed_archived_rows(&feeder, table);
		end_feeding(&feeder);
	}
	else if (rows > 0)
	{
		if (may_refuse_rows(relation, index, info))
			check_entries(table, index, info);
		if (info->ii_Unique && !has_distinct_hashes(table, index, info, rows))
			check_unique(table, index, info);
	}
	MemoryContextDelete(MemoryContextSwitchTo(caller));
	return count_archived_rows(relation, true);
}

/*
 * A concurrent build must see all rows as of one moment, or it could take an updated row for its
 * own duplicate.  So its scan is begun here, and we go on with the same snapshot.
 */
static double
build_index(Relation relation, Relation index, IndexInfo *info, bool allow_sync, bool any_visible,
			bool progress, BlockNumber start, BlockNumber blocks, IndexBuildCallback callback,
			void *state, TableScanDesc scan)
{
	Snapshot snapshot = SnapshotSelf;
	TableScanDesc heap = scan != NULL ? as_table_scan(scan)->heap : NULL;
	volatile double rows;

	if (info->ii_Concurrent)
		snapshot = RegisterSnapshot(scan != NULL ? scan->rs_snapshot : GetTransactionSnapshot());
	if (info->ii_Concurrent && scan == NULL)
		heap = heapam->scan_begin(relation, snapshot, 0, NULL, NULL,
								  SO_TYPE_SEQSCAN | SO_ALLOW_STRAT | SO_ALLOW_PAGEMODE |
									  (allow_sync ? SO_ALLOW_SYNC : 0));

	/* heapam ignores allow_sync if it is given a scan, but asserts it. */
	disguise(relation);
	PG_TRY();
	{
		rows = heapam->index_build_range_scan(relation, index, info, allow_sync || heap != NULL,
											  any_visible, progress, start, blocks, callback, state,
											  heap);
	}
	PG_FINALLY();
	{
		end_disguise();
	}
	PG_END_TRY();

	/* TRUNCATE builds the table's indexes while that of its TOAST relation is still the old one. */
	if (!IsParallelWorker() && start == 0 && blocks == InvalidBlockNumber &&
		!storage_is_empty(storage_of_archive(relation, NULL)))
		rows += build_from_archive(relation, index, info, snapshot, callback, state);
	if (info->ii_Concurrent)
		UnregisterSnapshot(snapshot);
	return rows;
}

static void
complete_index(Relation relation, Relation index, IndexInfo *info, Snapshot snapshot,
			   ValidateIndexState *state)
{
	watch_indexes(relation);
	disguise(relation);
	PG_TRY();
	{
		heapam->index_validate_scan(relation, index, info, snapshot, state);
	}
	PG_FINALLY();
	{
		end_disguise();
	}
	PG_END_TRY();
}

static void
insert_key(Relation index, ItemPointer tid, Datum *values, bool *nulls, bool is_alive, void *arg)
{
	const Feeder *feeder = arg;
	Relation relation = table_open(index->rd_index->indrelid, NoLock);

	(void) index_insert(index, values, nulls, tid, relation, UNIQUE_CHECK_NO, false, feeder->info);
	table_close(relation, NoLock);
}

void
index_new_files(Relation relation, List *files)
{
	ListCell *cell;

	foreach(cell, files != NIL ? RelationGetIndexList(relation) : NIL)
	{
		Relation index = index_open(lfirst_oid(cell), RowExclusiveLock);

		if (index->rd_index->indisready && holds_every_row(index))
		{
			Feeder feeder = begin_feeding(index, BuildIndexInfo(index), insert_key, NULL);
			Table *table = table_create(relation, SnapshotSelf);

			/* A rollback would remove the files, and leave their entries to VACUUM. */
			(void) advance_counter(storage_of_archive(relation, NULL), FILES_REMOVED, 1);
			feeder.state = &feeder;
			table_set_files(table, files);
			feed_archived_rows(&feeder, table);
			end_feeding(&feeder);
		}
		index_close(index, NoLock);
	}
}

static bool
is_of_removed_file(ItemPointer tid, void *files)
{
	ListCell *cell;

	foreach(cell, is_archived(tid) ? (List *) files : NIL)
	{
		const StoredFile *file = ((FileEntry *) lfirst(cell))->stored;

		if (file->first_row <= row_of_tid(tid) && row_of_tid(tid) < file->end_row)
			return false;
	}
	return is_archived(tid);
}

/* Only the latest state of a row is ever asked of these entries, so no old snapshot needs them. */
void
vacuum_archived_entries(Relation relation, BufferAccessStrategy strategy)
{
	Storage *storage = storage_of_archive(relation, SnapshotSelf);
	int64 removed = read_counter(storage, FILES_REMOVED);
	ListCell *cell;

	foreach(cell, removed > 0 ? RelationGetIndexList(relation) : NIL)
	{
		Relation index = index_open(lfirst_oid(cell), RowExclusiveLock);
		IndexVacuumInfo request = {.index = index,
								   .estimated_count = true,
								   .message_level = DEBUG2,
								   .num_heap_tuples = RelationGetForm(relation)->reltuples,
								   .strategy = strategy};

		set_vacuumed_heap(&request, relation);
		if (index->rd_index->indisready && holds_every_row(index))
			(void) index_vacuum_cleanup(
				&request,
				index_bulk_delete(&request, NULL, is_of_removed_file, file_list_read(storage)));
		index_close(index, NoLock);
	}
	if (removed > 0)
		(void) advance_counter(storage, FILES_REMOVED, -removed);
}

void
set_index_build_callbacks(TableAmRoutine *routine)
{
	routine->index_build_range_scan = build_index;
	routine->index_validate_scan = complete_index;
}
