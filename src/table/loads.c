/*
 * loads.c
 *	  Sends the rows of a bulk load straight to files.
 *
 * Such a row has no ctid until its file is finished, and is not decoded.  So the table must have no
 * index, trigger or publication, and the database no logical slot.  We hold back the first rows,
 * since a load that turns out to be small is better left in the heap.
 *
 * Rows that are routed to many partitions share one budget of memory.  If they come so mixed that
 * no partition gets enough for a file within it, they go to the heaps.
 *
 * COPY, CREATE TABLE AS and rewrites tell the access method when they are done.  INSERT does not,
 * so we watch the executor.  A function that runs during a load may read the table, and must then
 * find the rows so far.  So a query that could see them ends their load.
 */
#include "postgres.h"

#include "compat.h"

#include "access/detoast.h"
#include "access/heapam.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/catalog.h"
#include "catalog/partition.h"
#include "catalog/pg_publication.h"
#include "catalog/toasting.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "replication/slot.h"
#include "storage/bufmgr.h"
#include "storage/predicate.h"
#include "table/bulk_insert.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"

#include "catalog/archives.h"
#include "catalog/declaration.h"
#include "format/host.h"
#include "store/file_list.h"
#include "store/ledger.h"
#include "store/numbering.h"
#include "table/callbacks.h"
#include "table/loads.h"
#include "table/open_archive.h"
#include "table/read_back.h"
#include "table/tuning.h"
#include "write/archive_writer.h"

/* Fewer rows than this are better left in the heap, unless they are large. */
#define LEAST_LOADED_ROWS THRESHOLD("least_loaded_rows", 8192)
#define LEAST_LOADED_BYTES (8 << 20)

/* Rows may be routed to a thousand partitions, and each writer takes some tens of megabytes. */
#define MOST_WRITERS THRESHOLD("load_writers", 2)
#define MOST_HELD_BYTES THRESHOLD("held_bytes", 32 << 20)

typedef struct Load
{
	dlist_node node;
	MemoryContext memory;
	MemoryContextCallback unlink;
	Oid table;
	SubTransactionId made_in;
	CommandId command;
	int options;
	bool stays_hot; /* we take none of its rows */
	bool may_have_wide_rows;

	/* Of the rows that are not yet in the table.  They are held until there is a writer. */
	MemoryContext row_memory;
	int64 rows;
	List *held; /* of HeapTuple */
	Size held_bytes;
	ArchiveWriter *writer;
	TransactionId inserted_by; /* see insert_held_rows() */

	/* Only in a rewrite, whose old rows will go: what the files must read back as. */
	const Schema *schema;
	MemoryContext scratch;
	Digest digest;
} Load;

/* The one that has had a row last is first. */
static dlist_head loads = DLIST_STATIC_INIT(loads);
static Size all_held_bytes = 0;
static uint32 writers = 0;

static ExecutorStart_hook_type next_start_hook;
static ExecutorFinish_hook_type next_finish_hook;

void
ensure_toast_relation(Relation relation)
{
	if (!OidIsValid(RelationGetForm(relation)->reltoastrelid))
		NewHeapCreateToastTable(RelationGetRelid(relation), 0, NoLock, InvalidOid);
}

static bool
has_insert_triggers(Relation relation)
{
	const TriggerDesc *triggers = relation->trigdesc;

	return triggers != NULL &&
		   (triggers->trig_insert_before_row || triggers->trig_insert_after_row ||
			triggers->trig_insert_after_statement);
}

static bool
has_triggers_above(Relation relation)
{
	bool found = false;
	ListCell *cell;

	foreach(cell, RelationGetForm(relation)->relispartition
					  ? get_partition_ancestors(RelationGetRelid(relation))
					  : NIL)
	{
		Relation ancestor = table_open(lfirst_oid(cell), AccessShareLock);

		found |= has_insert_triggers(ancestor);
		table_close(ancestor, NoLock);
	}
	return found;
}

/* A slot that is made later waits for our transaction, once that has an id. */
static bool
may_be_decoded(Relation relation)
{
	PublicationDesc published;
	int slots;
	int active;

	if (!RelationIsLogicallyLogged(relation) || OidIsValid(RelationGetForm(relation)->relrewrite))
		return false;
	(void) GetCurrentTransactionId();
	RelationBuildPublicationDesc(relation, &published);
	return published.pubactions.pubinsert ||
		   ReplicationSlotsCountDBSlots(MyDatabaseId, &slots, &active);
}

/* pg_repack's copy takes the default access method, and its pages then go to what may be a heap. */
static bool
is_for_repack(Relation relation)
{
	return strcmp(get_namespace_name(RelationGetNamespace(relation)), "repack") == 0;
}

static bool
must_stay_hot(Relation relation)
{
	return has_insert_triggers(relation) || has_triggers_above(relation) ||
		   may_be_decoded(relation) || !files_can_hold(RelationGetDescr(relation)) ||
		   is_for_repack(relation) ||
		   !storage_try_lock(storage_of_archive(relation, NULL), STORAGE_LOADING, ShareLock);
}

/*
 * Even when all its long values are toasted.  Without a row, asks that of the widest there can be.
 */
static bool
may_exceed_page(TupleDesc descriptor, TupleTableSlot *row)
{
	Size bytes = MAXALIGN(SizeofHeapTupleHeader + BITMAPLEN(descriptor->natts));

	if (row != NULL)
		slot_getallattrs(row);
	for (int i = 0; i < descriptor->natts; i++)
	{
		Form_pg_attribute column = TupleDescAttr(descriptor, i);
		Size most = column->attstorage == TYPSTORAGE_PLAIN ? BLCKSZ : MAXALIGN(TOAST_POINTER_SIZE);

		if (row != NULL && row->tts_isnull[i])
			continue;
		bytes = att_align_nominal(bytes, column->attalign);
		if (column->attlen > 0)
			bytes += column->attlen;
		else
			bytes += row != NULL ? Min(toast_raw_datum_size(row->tts_values[i]), most) : most;
	}
	return MAXALIGN(bytes) > MaxHeapTupleSize;
}

static bool
has_indexes(Relation relation)
{
	if (!relation->rd_indexvalid)
		list_free(RelationGetIndexList(relation));
	return relation->rd_indexlist != NIL;
}

/*
 * No row gets the ctid that another had before the rewrite.  And if the old files were offloaded,
 * the new ones go to the same place.
 */
static void
follow_old_files(Relation relation, ArchiveWriter *writer)
{
	Relation old = table_open(RelationGetForm(relation)->relrewrite, NoLock);
	List *files = has_archive(old) ? file_list_read(storage_of_archive(old, SnapshotSelf)) : NIL;

	if (has_archive(old) && read_counter(storage_of_archive(relation, NULL), NEXT_ROW) == 0)
		(void) advance_counter(storage_of_archive(relation, NULL), NEXT_ROW,
							   read_counter(storage_of_archive(old, NULL), NEXT_ROW));
	if (files != NIL)
		archive_writer_follow(writer, files);
	table_close(old, NoLock);
}

/* The ledger knows old and new files by the same table, so this must come before any new one. */
static void
release_old_objects(Relation relation)
{
	Oid rewritten = RelationGetForm(relation)->relrewrite;

	if (OidIsValid(rewritten) && read_counter(storage_of_archive(relation, NULL), NEXT_FILE) == 0)
		release_all_objects(rewritten);
}

static void
forget_held_rows(Load *load)
{
	all_held_bytes -= load->held_bytes;
	load->held_bytes = 0;
	load->held = NIL;
}

static void
forget_rows(Load *load)
{
	forget_held_rows(load);
	writers -= load->writer != NULL;
	load->writer = NULL;
	load->rows = 0;
	load->inserted_by = InvalidTransactionId;
}

static void
write_row(Load *load, TupleTableSlot *slot)
{
	if (load->schema != NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(load->scratch);

		slot_getallattrs(slot);
		digest_row(&load->digest, load->schema, slot);
		MemoryContextReset(MemoryContextSwitchTo(caller));
	}
	archive_writer_add(load->writer, slot, 0);
}

static void
begin_writing(Load *load, Relation relation)
{
	MemoryContext caller = MemoryContextSwitchTo(load->row_memory);
	TupleTableSlot *slot =
		MakeSingleTupleTableSlot(CreateTupleDescCopy(RelationGetDescr(relation)), &TTSOpsHeapTuple);
	ListCell *cell;

	ensure_toast_relation(relation);
	release_old_objects(relation);
	load->writer = archive_writer_create(relation, tuning_of(relation), load->command,
										 load->options & TABLE_INSERT_FROZEN ? WRITE_FROZEN : 0);
	if (OidIsValid(RelationGetForm(relation)->relrewrite))
	{
		follow_old_files(relation, load->writer);
		load->schema = schema_from_descriptor(load->table, slot->tts_tupleDescriptor);
		load->scratch =
			AllocSetContextCreate(load->row_memory, "zoned row", ALLOCSET_DEFAULT_SIZES);
		load->digest = (Digest){0};
	}
	writers++;
	foreach(cell, load->held)
		write_row(load, ExecStoreHeapTuple(lfirst(cell), slot, true));
	ExecDropSingleTupleTableSlot(slot);
	forget_held_rows(load);
	MemoryContextSwitchTo(caller);
}

static bool
holds_many_rows(const Load *load)
{
	return list_length(load->held) >= (int) LEAST_LOADED_ROWS ||
		   load->held_bytes >= LEAST_LOADED_BYTES;
}

/* A dump of a small table is to come back as an archive too. */
static bool
fills_empty_table(const Load *load, Relation relation)
{
	return load->held != NIL && !is_bulk_insert(load->command) &&
		   read_counter(storage_of_archive(relation, NULL), NEXT_FILE) == 0 &&
		   RelationGetNumberOfBlocks(relation) == 0;
}

/*
 * A function may want them within an exception block.  If that is rolled back they vanish from the
 * heap again, so we keep them until we are back in the load's own transaction.
 */
static void
insert_held_rows(Load *load, Relation relation)
{
	ListCell *cell;

	if (TransactionIdIsCurrentTransactionId(load->inserted_by))
		return;
	foreach(cell, load->held)
		heap_insert(relation, lfirst(cell), load->command, load->options, NULL);
	load->inserted_by = GetCurrentTransactionId();
}

static void
lend_rows_to_subtransaction(Load *load, Relation relation)
{
	if (load->writer != NULL)
		ereport(
			ERROR, errcode(ERRCODE_OBJECT_IN_USE),
			errmsg("cannot use zoned table \"%s\" in a subtransaction while it is being loaded",
				   RelationGetRelationName(relation)),
			errhint("Give the table an index before the load, so that the rows go to its heap."));
	insert_held_rows(load, relation);
}

static void
put_rows_in_table(Load *load, bool is_complete)
{
	MemoryContext caller;
	Relation relation;

	if (load->rows == 0)
		return;
	relation = table_open(load->table, NoLock);
	if (load->made_in != GetCurrentSubTransactionId())
	{
		lend_rows_to_subtransaction(load, relation);
		table_close(relation, NoLock);
		return;
	}
	caller = MemoryContextSwitchTo(load->row_memory);
	if (!load->stays_hot &&
		(holds_many_rows(load) || (is_complete && fills_empty_table(load, relation))))
		begin_writing(load, relation);
	insert_held_rows(load, relation);
	if (load->writer != NULL)
	{
		List *files = archive_writer_finish(load->writer);

		if (load->schema != NULL)
			verify_new_files(relation, files, load->digest);
		archive_writer_list(load->writer);
		CheckForSerializableConflictIn(relation, NULL, InvalidBlockNumber);
		pgstat_count_heap_insert(relation, load->rows);
		archive_forget(load->table);
	}
	forget_rows(load);
	MemoryContextSwitchTo(caller);
	MemoryContextReset(load->row_memory);
	table_close(relation, NoLock);
}

static void
end_load(Load *load, bool is_complete)
{
	put_rows_in_table(load, is_complete);
	MemoryContextDelete(load->memory);
}

static void
unlink_load(void *load)
{
	forget_rows(load);
	dlist_delete(&((Load *) load)->node);
}

static Load *
begin_load(Relation relation, CommandId command, int options)
{
	MemoryContext memory =
		AllocSetContextCreate(CurTransactionContext, "zoned load", ALLOCSET_SMALL_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(memory);
	Load *load = palloc(sizeof(Load));

	*load = (Load){.memory = memory,
				   .unlink = {unlink_load, load},
				   .table = RelationGetRelid(relation),
				   .made_in = GetCurrentSubTransactionId(),
				   .command = command,
				   .options = options,
				   .stays_hot = must_stay_hot(relation),
				   .may_have_wide_rows = may_exceed_page(RelationGetDescr(relation), NULL)};
	load->row_memory = AllocSetContextCreate(memory, "zoned loaded rows", 0, 1024, 1 << 16);
	dlist_push_head(&loads, &load->node);
	MemoryContextRegisterResetCallback(memory, &load->unlink);
	MemoryContextSwitchTo(caller);
	return load;
}

static Load *
find_load(Relation relation, CommandId command, int options)
{
	dlist_iter iter;

	dlist_foreach(iter, &loads)
	{
		Load *load = dlist_container(Load, node, iter.cur);

		if (load->table == RelationGetRelid(relation) && load->command == command)
		{
			dlist_move_head(&loads, &load->node);
			return load;
		}
	}
	return begin_load(relation, command, options);
}

/*
 * The load that holds most gives up its rows.  But if it holds more than all others together, its
 * rows are likely to go on coming, and we rather free the writer that has been idle for longest.
 */
static void
make_room(Load *present)
{
	Load *largest = present;
	Load *idle = NULL;
	dlist_iter iter;

	dlist_foreach(iter, &loads)
	{
		Load *load = dlist_container(Load, node, iter.cur);

		if (load->made_in != present->made_in)
			continue;
		if (load->held_bytes > largest->held_bytes)
			largest = load;
		if (load->writer != NULL)
			idle = load;
	}
	if (idle != NULL && largest->held_bytes > MOST_HELD_BYTES / 2)
		put_rows_in_table(idle, false);
	else
		put_rows_in_table(largest, false);
}

static void
hold_row(Load *load, Relation relation, TupleTableSlot *slot)
{
	MemoryContext caller = MemoryContextSwitchTo(load->row_memory);
	HeapTuple row;

	slot_getallattrs(slot);
	row = heap_form_tuple(RelationGetDescr(relation), slot->tts_values, slot->tts_isnull);
	load->held = lappend(load->held, row);
	load->held_bytes += GetMemoryChunkSpace(row);
	all_held_bytes += GetMemoryChunkSpace(row);
	MemoryContextSwitchTo(caller);

	if (writers < MOST_WRITERS && holds_many_rows(load))
		begin_writing(load, relation);
	else if (all_held_bytes > MOST_HELD_BYTES)
		make_room(load);
}

bool
load_row(Relation relation, TupleTableSlot *slot, CommandId command, int options)
{
	Load *load = has_indexes(relation) ? NULL : find_load(relation, command, options);

	if (load == NULL || load->stays_hot)
		return false;

	/* We could neither update nor restore a row that the heap refuses, so the heap is to judge. */
	if (load->may_have_wide_rows && may_exceed_page(RelationGetDescr(relation), slot))
		return false;
	slot->tts_tableOid = load->table;
	load->rows++;
	if (load->writer != NULL)
		write_row(load, slot);
	else
		hold_row(load, relation, slot);
	return true;
}

/* With InvalidOid, takes those of the command instead. */
static void
finish_loads(Oid table, CommandId command)
{
	dlist_mutable_iter iter;

	dlist_foreach_modify(iter, &loads)
	{
		Load *load = dlist_container(Load, node, iter.cur);

		if (load->table == table || load->command == command)
			end_load(load, true);
	}
}

void
finish_load(Relation relation)
{
	ensure_toast_relation(relation);
	finish_loads(RelationGetRelid(relation), InvalidCommandId);
	release_old_objects(relation);
}

static void
reveal_load(Load *load)
{
	put_rows_in_table(load, false);
	load->stays_hot = true;
}

/* A stable function has the snapshot of the statement that is loading. */
static bool
can_see_load(Snapshot snapshot, const Load *load)
{
	return snapshot != NULL && IsMVCCSnapshot(snapshot) && snapshot->curcid > load->command;
}

void
reveal_loads(Relation relation, Snapshot snapshot)
{
	dlist_iter iter;

	dlist_foreach(iter, &loads)
	{
		Load *load = dlist_container(Load, node, iter.cur);

		if (load->table == RelationGetRelid(relation) && can_see_load(snapshot, load))
			reveal_load(load);
	}
}

static void
start_query(QueryDesc *query, int flags)
{
	dlist_iter iter;

	dlist_foreach(iter, &loads)
	{
		Load *load = dlist_container(Load, node, iter.cur);

		if (list_member_oid(query->plannedstmt->relationOids, load->table) &&
			can_see_load(query->snapshot, load))
			reveal_load(load);
	}
	(next_start_hook != NULL ? next_start_hook : standard_ExecutorStart)(query, flags);
	notice_insert(query);
}

static void
finish_query(QueryDesc *query)
{
	if (query->operation == CMD_INSERT && is_bulk_insert(query->estate->es_output_cid))
	{
		finish_loads(InvalidOid, query->estate->es_output_cid);
		end_bulk_insert();
	}
	(next_finish_hook != NULL ? next_finish_hook : standard_ExecutorFinish)(query);
}

/* Another extension may insert in bulk, and never say that it is done. */
static void
at_end_of_transaction(XactEvent event, void *unused)
{
	while ((event == XACT_EVENT_PRE_COMMIT || event == XACT_EVENT_PRE_PREPARE) &&
		   !dlist_is_empty(&loads))
	{
		dlist_head_element(Load, node, &loads)->made_in = GetCurrentSubTransactionId();
		end_load(dlist_head_element(Load, node, &loads), false);
	}
}

void
loads_init(void)
{
	next_start_hook = ExecutorStart_hook;
	ExecutorStart_hook = start_query;
	next_finish_hook = ExecutorFinish_hook;
	ExecutorFinish_hook = finish_query;
	RegisterXactCallback(at_end_of_transaction, NULL);
	notice_running_insert();
}
