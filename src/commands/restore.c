/*
 * restore.c
 *	  The step of zoned_restore() that SQL cannot take: copying a zoned table's rows to a heap.
 *
 * The heap then takes the table's place, also for snapshots that were taken before.  To those, rows
 * that we inserted in the usual way would be invisible, and the table would look empty.  No code of
 * ours runs when a heap is read, so we could not even raise an error.
 *
 * So we fill the heap as CLUSTER does.  Each row gets the id of the transaction that added its
 * file, and of the one that marked it or removed the file.  Any snapshot then sees just the rows
 * that it saw in the stored table.  That leaves snapshots which are older than the table's barrier,
 * and could not read it at all.  We wait for those to end, and have standbys cancel theirs.
 *
 * A file table cannot give the rows that older snapshots saw.  There we wait for all that are older
 * than the last change to its record.
 */
#include "postgres.h"

#include "compat.h"

#include "access/gist_private.h"
#include "access/htup_details.h"
#include "access/rewriteheap.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/indexing.h"
#include "catalog/pg_am.h"
#include "commands/defrem.h"
#include "miscadmin.h"
#include "storage/bufmgr.h"
#include "storage/lmgr.h"
#include "storage/procarray.h"
#include "utils/builtins.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/syscache.h"

#include "catalog/declaration.h"
#include "catalog/outside_files.h"
#include "change/row_checks.h"
#include "commands/sql.h"
#include "scan/row_reader.h"
#include "store/file_list.h"
#include "write/key_spec.h"
#include "store/patch.h"

SQL_FUNCTION(zoned_unload);
SQL_FUNCTION(zoned_unique_keys);

typedef struct Unloading
{
	Relation heap;
	RewriteState rewrite;
	TransactionId horizon; /* every snapshot on this server sees what is older */
	TransactionId barrier;
	TransactionId unseen; /* a standby's snapshots must see this; may be invalid */
} Unloading;

/* We write it behind the back of indexes, constraints and other transactions. */
static void
check_heap(Relation heap, Relation table)
{
	TupleDesc from = RelationGetDescr(table);
	TupleDesc to = RelationGetDescr(heap);
	bool is_fit = heap->rd_createSubid == GetCurrentSubTransactionId() &&
				  RelationGetForm(heap)->relam == HEAP_TABLE_AM_OID &&
				  !RelationGetForm(heap)->relhasindex && !RelationGetForm(heap)->relhastriggers &&
				  !RelationGetForm(heap)->relispartition && RelationGetNumberOfBlocks(heap) == 0;
	int count = 0;

	for (int i = 0; is_fit && i < from->natts; i++)
		if (!TupleDescAttr(from, i)->attisdropped)
			is_fit = count < to->natts &&
					 TupleDescAttr(to, count++)->atttypid == TupleDescAttr(from, i)->atttypid;
	if (!is_fit || count != to->natts)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("\"%s\" is not a new, empty copy of \"%s\"", RelationGetRelationName(heap),
					   RelationGetRelationName(table)));
}

static TransactionId
wait_for_barrier(Relation table)
{
	TransactionId barrier = storage_barrier_xid(table_storage(table, NULL));

	if (TransactionIdIsNormal(barrier))
		WaitForOlderSnapshots(barrier, false);
	return barrier;
}

/* A new table claims to have no transaction id older than our own snapshot. */
static void
admit_old_xids(Relation heap, TransactionId oldest)
{
	Relation catalog = table_open(RelationRelationId, RowExclusiveLock);
	HeapTuple tuple = SearchSysCacheCopy1(RELOID, ObjectIdGetDatum(RelationGetRelid(heap)));

	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "cache lookup failed for relation %u", RelationGetRelid(heap));
	((Form_pg_class) GETSTRUCT(tuple))->relfrozenxid = oldest;
	CatalogTupleUpdate(catalog, &tuple->t_self, tuple);
	table_close(catalog, RowExclusiveLock);
	CommandCounterIncrement();
}

/* Does every snapshot here see what a transaction did?  Then those on standbys must too. */
static bool
is_long_past(Unloading *unloading, TransactionId xid)
{
	if (!TransactionIdPrecedes(xid, unloading->horizon))
		return false;
	if (TransactionIdFollows(xid, unloading->unseen))
		unloading->unseen = xid;
	return true;
}

static TransactionId
xmin_for_rows(Unloading *unloading, TransactionId xid)
{
	if (TransactionIdIsCurrentTransactionId(xid))
		return TransactionIdIsCurrentTransactionId(unloading->barrier) ? FrozenTransactionId
																	   : GetCurrentTransactionId();
	return is_long_past(unloading, xid) ? FrozenTransactionId : xid;
}

/* Has a row's deleter made it useless to every snapshot that is left? */
static bool
is_gone(Unloading *unloading, TransactionId xmin, TransactionId xmax)
{
	if (!TransactionIdIsValid(xmax))
		return false;
	if (TransactionIdIsCurrentTransactionId(xmax) && TransactionIdIsCurrentTransactionId(xmin))
		return true;

	/* Such a file may even have the columns of before a rewrite. */
	if (TransactionIdIsNormal(unloading->barrier) &&
		TransactionIdPrecedesOrEquals(xmax, unloading->barrier))
		return true;
	return is_long_past(unloading, xmax);
}

static void
write_row(Unloading *unloading, const TupleTableSlot *slot, TransactionId xmin, TransactionId xmax)
{
	Datum *values = palloc(slot->tts_nvalid * sizeof(Datum));
	bool *nulls = palloc(slot->tts_nvalid * sizeof(bool));
	HeapTupleHeaderData header = {.t_infomask = TransactionIdIsValid(xmax) ? 0 : HEAP_XMAX_INVALID};
	HeapTupleData history = {.t_data = &header};
	int count = 0;

	for (int i = 0; i < slot->tts_nvalid; i++)
		if (!TupleDescAttr(slot->tts_tupleDescriptor, i)->attisdropped)
		{
			values[count] = slot->tts_values[i];
			nulls[count++] = slot->tts_isnull[i];
		}

	/* A row that points at itself has no newer version. */
	ItemPointerSet(&history.t_self, 0, FirstOffsetNumber);
	header.t_ctid = history.t_self;
	HeapTupleHeaderSetXmin(&header, xmin);
	HeapTupleHeaderSetXmax(&header, xmax);
	HeapTupleHeaderSetCmin(&header, GetCurrentCommandId(true));
	if (xmin == FrozenTransactionId)
		HeapTupleHeaderSetXminFrozen(&header);
	rewrite_heap_tuple(unloading->rewrite, &history,
					   heap_form_tuple(RelationGetDescr(unloading->heap), values, nulls));
}

/*
 * Finds the transaction that deleted each row of a stretch.  A row may be in several marks, if a
 * later one has absorbed others.  The smallest is then the first.
 */
static void
find_deleters(const StoredFile *file, uint64 stretch, TransactionId *deleters)
{
	uint32 *sizes = palloc0(STRETCH_ROWS * sizeof(uint32));
	ItemScan scan;

	for (int row = 0; row < STRETCH_ROWS; row++)
		deleters[row] = file->xmax;
	marks_begin(&scan, file, file->storage->snapshot, ITEM_DELETION, stretch, stretch);
	while (items_next(&scan))
	{
		RowSet rows = {0};
		uint32 size;

		mark_add_rows(&scan, &rows);
		size = row_set_count(&rows);
		for (int row = 0; row < STRETCH_ROWS; row++)
			if (bit_test(rows.bits, row) && (sizes[row] == 0 || size < sizes[row]))
			{
				sizes[row] = size;
				deleters[row] = HeapTupleHeaderGetXmin(scan.tuple->t_data);
			}
	}
	items_end(&scan);
	pfree(sizes);
}

/* Returns the number of rows that have not been deleted. */
static uint64
copy_file(Unloading *unloading, Table *table)
{
	const StoredFile *file = table_examine_file(table, 0)->stored;
	TransactionId *deleters = palloc(STRETCH_ROWS * sizeof(TransactionId));
	TransactionId xmin = xmin_for_rows(unloading, file->xmin);
	RowReader *reader = row_reader_create(table, NULL);
	ColumnSet *all = column_set_create(table->schema, ALL_COLUMNS);
	MemoryContext caller = MemoryContextSwitchTo(reader->row_memory);
	uint64 count = 0;

	read_ahead_expect(reader->scan->ahead, all);
	while (row_reader_next(reader))
	{
		uint64 row = row_reader_row(reader);
		TransactionId xmax;

		if (row % STRETCH_ROWS == 0)
			find_deleters(file, row / STRETCH_ROWS, deleters);
		xmax = deleters[row % STRETCH_ROWS];
		if (is_gone(unloading, file->xmin, xmax))
			continue;
		input_fill_slot(&reader->scan->batch->input, all, reader->next - 1, reader->slot);
		write_row(unloading, reader->slot, xmin, xmax);
		count += !TransactionIdIsValid(xmax);
	}
	MemoryContextSwitchTo(caller);
	return count;
}

static uint64
copy_rows(Unloading *unloading, Relation relation)
{
	Table *table = table_create(relation, NULL);
	Storage *storage = table_storage(relation, NULL);
	MemoryContext memory =
		AllocSetContextCreate(CurrentMemoryContext, "zoned restore", ALLOCSET_DEFAULT_SIZES);
	uint64 rows = 0;

	/* A deleted row need not satisfy them. */
	for (int i = 0; i < table->schema->count; i++)
		table->schema->columns[i].domain_checks = NULL;

	storage->snapshot = storage_whole_history(storage);
	storage_check_snapshot(storage);
	table_set_files(table, file_list_history(storage));
	for (int i = 0; i < table_list_files(table); i++)
	{
		MemoryContext caller = MemoryContextSwitchTo(memory);
		const StoredFile *file = table_examine_file(table, i)->stored;

		if (!is_gone(unloading, file->xmin, file->xmax))
			rows += copy_file(unloading, table_of_file(table, i));
		MemoryContextSwitchTo(caller);
		MemoryContextReset(memory);
	}
	return rows;
}

/* Returns the transaction of that change, which is invalid if there is none or it is long past. */
static TransactionId
wait_for_record(Relation table)
{
	Storage *record = table_record(table, NULL);
	TransactionId latest = record != NULL ? record_latest_xid(record) : InvalidTransactionId;

	if (TransactionIdIsNormal(latest))
		WaitForOlderSnapshots(latest, false);
	return latest;
}

static uint64
copy_outside_rows(Unloading *unloading, Relation relation)
{
	RowReader *reader = row_reader_create(table_create(relation, NULL), ALL_COLUMNS);
	MemoryContext caller = MemoryContextSwitchTo(reader->row_memory);
	uint64 rows = 0;

	/* The heap's constraints will be taken to hold. */
	reader->scan->table->vet_file = vet_file;
	for (; row_reader_next(reader); rows++)
		write_row(unloading, reader->slot, FrozenTransactionId, InvalidTransactionId);
	MemoryContextSwitchTo(caller);
	return rows;
}

/* _zoned.unload(zoned table, heap) returns the number of rows. */
Datum
zoned_unload(PG_FUNCTION_ARGS)
{
	Relation table = open_own_zoned_table(PG_GETARG_OID(0), ShareUpdateExclusiveLock);
	bool is_stored = is_stored_table(RelationGetRelid(table));
	Unloading unloading = {open_own_heap(PG_GETARG_OID(1), AccessExclusiveLock)};
	Caller caller = become_owner(table);
	uint64 rows;

	check_heap(unloading.heap, table);

	/* The wait may be long, so writers are kept out only after it. */
	unloading.unseen = unloading.barrier =
		is_stored ? wait_for_barrier(table) : wait_for_record(table);
	LockRelationOid(RelationGetRelid(table), ShareRowExclusiveLock);

	/* While VACUUM cannot freeze the storage, the commit log keeps the ids that we copy. */
	if (is_stored)
		LockRelationOid(table_storage(table, NULL)->oid, ShareUpdateExclusiveLock);
	else
		unloading.unseen = wait_for_record(table);
	unloading.horizon = GetOldestNonRemovableTransactionId(NULL);
	admit_old_xids(unloading.heap, unloading.horizon);

	unloading.rewrite =
		begin_heap_rewrite(unloading.heap, unloading.heap, unloading.horizon, unloading.horizon,
						   RelationGetForm(unloading.heap)->relminmxid);
	rows = (is_stored ? copy_rows : copy_outside_rows)(&unloading, table);
	end_heap_rewrite(unloading.rewrite);
	cancel_standby_snapshots(unloading.heap, unloading.unseen);

	resume_as(caller);
	table_close(unloading.heap, NoLock);
	table_close(table, NoLock);
	PG_RETURN_INT64((int64) rows);
}

/* Each key of a table's option "unique_key": its columns for SQL, and whether all are NOT NULL. */
Datum
zoned_unique_keys(PG_FUNCTION_ARGS)
{
	Relation table = open_own_zoned_table(PG_GETARG_OID(0), AccessShareLock);
	TupleDesc descriptor = RelationGetDescr(table);
	const char *option = table_options(RelationGetRelid(table)).unique_key;
	ListCell *key;
	ListCell *name;

	InitMaterializedSRF(fcinfo, 0);
	foreach(key, option != NULL ? parse_unique_keys(option) : NIL)
	{
		bool not_null = true;

		foreach(name, lfirst(key))
		{
			int index = find_attribute(descriptor, lfirst(name)) - 1;

			lfirst(name) = NameStr(TupleDescAttr(descriptor, index)->attname);
			not_null &= is_known_not_null(descriptor, index);
		}
		return_row(fcinfo,
				   (Datum[]){CStringGetTextDatum(unique_keys_to_text(list_make1(lfirst(key)))),
							 BoolGetDatum(not_null)},
				   NULL);
	}
	table_close(table, NoLock);
	PG_RETURN_VOID();
}
