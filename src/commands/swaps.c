/*
 * swaps.c
 *	  The steps that SQL cannot take, when one table is to take the place of another.
 *
 * That is when zoned_archive() is given a file or a target, and when zoned_restore() is given a
 * file table.  Most of it is DDL, and is in extension/4_move.sql.
 */
#include "postgres.h"

#include "compat.h"

#include "access/htup_details.h"
#include "access/rewriteheap.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/namespace.h"
#include "catalog/pg_am.h"
#include "commands/defrem.h"
#include "storage/bufmgr.h"
#include "storage/lmgr.h"
#include "tcop/utility.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/regproc.h"

#include "catalog/outside_files.h"
#include "fdw/row_checks.h"
#include "commands/sql.h"
#include "scan/row_reader.h"
#include "store/patch.h"
#include "store/storage_writer.h"
#include "table/index_maps.h"
#include "write/key_spec.h"
#include "table/index_advice.h"

SQL_FUNCTION(zoned_lock);
SQL_FUNCTION(zoned_raise_barrier);
SQL_FUNCTION(zoned_qualify);
SQL_FUNCTION(zoned_order_by);
SQL_FUNCTION(zoned_index_maps);
SQL_FUNCTION(zoned_advise);
SQL_FUNCTION(zoned_unload);

/*
 * Keeps migrations and other moves away from a stored table or a file table, and checks its kind.
 */
Datum
zoned_lock(PG_FUNCTION_ARGS)
{
	table_close((PG_GETARG_BOOL(1) ? open_own_stored_table : open_own_file_table)(
					PG_GETARG_OID(0), ShareUpdateExclusiveLock),
				NoLock);
	PG_RETURN_VOID();
}

/*
 * The lock lets running statements finish first, and makes new ones take their snapshots after the
 * commit.  So only those that keep a snapshot from one statement to the next get an error.
 */
Datum
zoned_raise_barrier(PG_FUNCTION_ARGS)
{
	Relation relation = open_own_zoned_table(PG_GETARG_OID(0), AccessExclusiveLock);

	PreventCommandIfReadOnly("zoned_archive()");
	storage_raise_barrier(table_storage(relation, NULL), true);
	table_close(relation, NoLock);
	PG_RETURN_VOID();
}

/* A table's name with the schema in which the caller would find it, or else create it. */
Datum
zoned_qualify(PG_FUNCTION_ARGS)
{
	RangeVar *name = makeRangeVarFromNameList(parse_qualified_name(text_argument(fcinfo, 0)));
	Oid table = RangeVarGetRelid(name, NoLock, true);
	Oid schema = OidIsValid(table) ? get_rel_namespace(table) : RangeVarGetCreationNamespace(name);

	PG_RETURN_TEXT_P(cstring_to_text(
		quote_qualified_identifier(get_namespace_name_or_temp(schema), name->relname)));
}

/* An order_by for a heap, in a form that is safe to put in a query. */
Datum
zoned_order_by(PG_FUNCTION_ARGS)
{
	Relation heap = open_own_heap(PG_GETARG_OID(1), AccessShareLock);
	List *keys = parse_order_by(text_argument(fcinfo, 0));
	ListCell *cell;

	foreach(cell, keys)
	{
		OrderKey *key = lfirst(cell);

		key->column = get_attname(RelationGetRelid(heap),
								  find_attribute(RelationGetDescr(heap), key->column), false);
	}
	table_close(heap, NoLock);
	PG_RETURN_TEXT_P(cstring_to_text(order_by_to_text(keys)));
}

Datum
zoned_index_maps(PG_FUNCTION_ARGS)
{
	Relation heap = open_own_heap(PG_GETARG_OID(0), AccessShareLock);
	char *maps = maps_for_indexes(heap);

	table_close(heap, NoLock);
	if (maps == NULL)
		PG_RETURN_NULL();
	return DirectFunctionCall1(jsonb_in, CStringGetDatum(maps));
}

/* _zoned.advise(heap, archive), once the archive has the heap's rows. */
Datum
zoned_advise(PG_FUNCTION_ARGS)
{
	Relation heap = open_own_heap(PG_GETARG_OID(0), AccessShareLock);
	Relation archive = open_own_zoned_table(PG_GETARG_OID(1), AccessShareLock);

	advise_on_indexes(heap, archive);
	table_close(archive, NoLock);
	table_close(heap, NoLock);
	PG_RETURN_VOID();
}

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

/*
 * A file table cannot give the rows that older snapshots saw.  So we wait for all that are older
 * than the last change to its record.  Returns that transaction, if it is not long past.
 */
static TransactionId
wait_for_record(Relation table)
{
	Storage *record = table_record(table, NULL);
	TransactionId latest = record != NULL ? record_latest_xid(record) : InvalidTransactionId;

	if (TransactionIdIsNormal(latest))
		WaitForOlderSnapshots(latest, false);
	return latest;
}

static void
write_frozen_row(RewriteState rewrite, Relation heap, const TupleTableSlot *slot)
{
	Datum *values = palloc(slot->tts_nvalid * sizeof(Datum));
	bool *nulls = palloc(slot->tts_nvalid * sizeof(bool));
	HeapTupleHeaderData header = {.t_infomask = HEAP_XMAX_INVALID | HEAP_XMIN_FROZEN};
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
	HeapTupleHeaderSetXmin(&header, FrozenTransactionId);
	rewrite_heap_tuple(rewrite, &history, heap_form_tuple(RelationGetDescr(heap), values, nulls));
}

/* The rows are frozen, or the table would look empty to snapshots that were taken before. */
static uint64
copy_rows(Relation table, Relation heap)
{
	Form_pg_class form = RelationGetForm(heap);
	RewriteState rewrite =
		begin_heap_rewrite(heap, heap, form->relfrozenxid, form->relfrozenxid, form->relminmxid);
	RowReader *reader = row_reader_create(table_create(table, NULL), ALL_COLUMNS);
	MemoryContext caller = MemoryContextSwitchTo(reader->row_memory);
	uint64 rows = 0;

	/* The heap's constraints will be taken to hold. */
	reader->scan->table->vet_file = vet_file;
	for (; row_reader_next(reader); rows++)
		write_frozen_row(rewrite, heap, reader->slot);
	MemoryContextSwitchTo(caller);
	end_heap_rewrite(rewrite);
	return rows;
}

/* _zoned.unload(file table, heap) returns the number of rows. */
Datum
zoned_unload(PG_FUNCTION_ARGS)
{
	Relation table = open_own_file_table(PG_GETARG_OID(0), ShareUpdateExclusiveLock);
	Relation heap = open_own_heap(PG_GETARG_OID(1), AccessExclusiveLock);
	Caller caller = become_owner(table);
	TransactionId latest;
	uint64 rows;

	check_heap(heap, table);

	/* The wait may be long, so writers are kept out only after it.  Then we look again. */
	(void) wait_for_record(table);
	LockRelationOid(RelationGetRelid(table), ShareRowExclusiveLock);
	latest = wait_for_record(table);
	rows = copy_rows(table, heap);
	cancel_standby_snapshots(heap, latest);

	resume_as(caller);
	table_close(heap, NoLock);
	table_close(table, NoLock);
	PG_RETURN_INT64((int64) rows);
}
