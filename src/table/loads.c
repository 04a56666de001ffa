/*
 * loads.c
 *	  Sends the rows of a bulk load straight to files.
 *
 * Such a row has no ctid until its file is finished, and is not decoded.  So the table must have no
 * index, trigger or publication, and the database no logical slot.  We hold back the first rows,
 * since a load that turns out to be small is better left in the heap.
 *
 * COPY, CREATE TABLE AS and rewrites tell the access method when they are done.  INSERT does not,
 * so we watch the executor.  A function that runs during a load may read the table, and must then
 * find the rows so far.  So a query that names the table ends its load.
 */
#include "postgres.h"

#include "compat.h"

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
#include "utils/memutils.h"
#include "utils/syscache.h"

#include "catalog/archives.h"
#include "format/host.h"
#include "store/file_list.h"
#include "store/ledger.h"
#include "store/numbering.h"
#include "table/callbacks.h"
#include "table/loads.h"
#include "table/open_archive.h"
#include "table/tuning.h"
#include "write/archive_writer.h"

/* A load that ends within both limits is small. */
#define LEAST_LOADED_ROWS THRESHOLD("least_loaded_rows", 8192)
#define MOST_HELD_BYTES (16 << 20)

/* Each takes some tens of megabytes, and rows may be routed to a thousand partitions. */
#define MOST_LOADS 4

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
	List *held;		/* of HeapTuple */
	Size held_bytes;
	ArchiveWriter *writer; /* NULL while the rows are few */
	int64 rows;
} Load;

/* The one that has had a row last is first. */
static dlist_head loads = DLIST_STATIC_INIT(loads);

/* The INSERT whose rows may be loaded, for as long as its memory lasts. */
static const EState *bulk_insert = NULL;

static ExecutorStart_hook_type next_start_hook;
static ExecutorFinish_hook_type next_finish_hook;

bool
is_bulk_insert(CommandId command)
{
	return bulk_insert != NULL && bulk_insert->es_output_cid == command;
}

void
ensure_toast_relation(Relation relation)
{
	if (!OidIsValid(RelationGetForm(relation)->reltoastrelid))
		NewHeapCreateToastTable(RelationGetRelid(relation), 0, AccessExclusiveLock, InvalidOid);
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

static bool
must_stay_hot(Relation relation)
{
	return RelationGetIndexList(relation) != NIL || has_insert_triggers(relation) ||
		   has_triggers_above(relation) || may_be_decoded(relation) ||
		   !files_can_hold(RelationGetDescr(relation)) ||
		   !storage_try_lock(storage_of_archive(relation, NULL), STORAGE_LOADING, ShareLock);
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

	if (has_archive(old))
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
begin_writing(Load *load, Relation relation)
{
	TupleTableSlot *slot =
		MakeSingleTupleTableSlot(CreateTupleDescCopy(RelationGetDescr(relation)), &TTSOpsHeapTuple);
	ListCell *cell;

	ensure_toast_relation(relation);
	release_old_objects(relation);
	load->writer = archive_writer_create(relation, tuning_of(relation), load->command,
										 load->options & TABLE_INSERT_FROZEN ? WRITE_FROZEN : 0);
	if (OidIsValid(RelationGetForm(relation)->relrewrite))
		follow_old_files(relation, load->writer);
	foreach(cell, load->held)
		archive_writer_add(load->writer, ExecStoreHeapTuple(lfirst(cell), slot, true), 0);
	ExecDropSingleTupleTableSlot(slot);
	load->held = NIL;
}

/* A dump of a small table is to come back as an archive too. */
static bool
is_worth_a_file(const Load *load, Relation relation)
{
	return load->held != NIL && !is_bulk_insert(load->command) &&
		   read_counter(storage_of_archive(relation, NULL), NEXT_FILE) == 0 &&
		   RelationGetNumberOfBlocks(relation) == 0;
}

/* Afterwards the load takes no more rows. */
static void
put_rows_in_table(Load *load, bool is_complete)
{
	MemoryContext caller;
	Relation relation;
	ListCell *cell;

	if (load->stays_hot)
		return;
	relation = table_open(load->table, NoLock);
	if (load->made_in != GetCurrentSubTransactionId())
		ereport(
			ERROR, errcode(ERRCODE_OBJECT_IN_USE),
			errmsg("cannot use zoned table \"%s\" in a subtransaction while it is being loaded",
				   RelationGetRelationName(relation)),
			errhint("Give the table an index before the load, so that the rows go to its heap."));
	load->stays_hot = true;
	caller = MemoryContextSwitchTo(load->memory);
	if (is_complete && is_worth_a_file(load, relation))
		begin_writing(load, relation);
	foreach(cell, load->held)
		heap_insert(relation, lfirst(cell), load->command, load->options, NULL);
	if (load->writer != NULL)
	{
		(void) archive_writer_finish(load->writer);
		archive_writer_list(load->writer);
		CheckForSerializableConflictIn(relation, NULL, InvalidBlockNumber);
		pgstat_count_heap_insert(relation, load->rows);
		archive_forget(load->table);
	}
	MemoryContextSwitchTo(caller);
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
	dlist_delete(&((Load *) load)->node);
}

static Load *
begin_load(Relation relation, CommandId command, int options)
{
	MemoryContext memory =
		AllocSetContextCreate(CurTransactionContext, "zoned load", ALLOCSET_START_SMALL_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(memory);
	Load *load = palloc(sizeof(Load));

	*load = (Load){.memory = memory,
				   .unlink = {unlink_load, load},
				   .table = RelationGetRelid(relation),
				   .made_in = GetCurrentSubTransactionId(),
				   .command = command,
				   .options = options,
				   .stays_hot = must_stay_hot(relation)};
	dlist_push_head(&loads, &load->node);
	MemoryContextRegisterResetCallback(memory, &load->unlink);
	MemoryContextSwitchTo(caller);
	return load;
}

static Load *
find_load(Relation relation, CommandId command, int options)
{
	dlist_mutable_iter iter;
	int count = 0;

	dlist_foreach_modify(iter, &loads)
	{
		Load *load = dlist_container(Load, node, iter.cur);

		if (load->table == RelationGetRelid(relation) && load->command == command)
		{
			dlist_move_head(&loads, &load->node);
			return load;
		}
		if (load->made_in == GetCurrentSubTransactionId() && ++count >= MOST_LOADS)
			end_load(load, false);
	}
	return begin_load(relation, command, options);
}

bool
load_row(Relation relation, TupleTableSlot *slot, CommandId command, int options)
{
	Load *load = find_load(relation, command, options);
	MemoryContext caller;

	if (load->stays_hot)
		return false;
	slot->tts_tableOid = load->table;
	load->rows++;
	if (load->writer != NULL)
	{
		archive_writer_add(load->writer, slot, 0);
		return true;
	}
	caller = MemoryContextSwitchTo(load->memory);
	slot_getallattrs(slot);
	load->held = lappend(load->held, heap_form_tuple(RelationGetDescr(relation), slot->tts_values,
													 slot->tts_isnull));
	load->held_bytes += ((HeapTuple) llast(load->held))->t_len;
	if (load->rows >= LEAST_LOADED_ROWS || load->held_bytes >= MOST_HELD_BYTES)
		begin_writing(load, relation);
	MemoryContextSwitchTo(caller);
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

/* The plan lists the functions that it calls, but for PostgreSQL's own. */
static bool
calls_users_functions(const PlannedStmt *statement)
{
	ListCell *cell;

	foreach(cell, statement->invalItems)
		if (lfirst_node(PlanInvalItem, cell)->cacheId == PROCOID)
			return true;
	return false;
}

static bool
may_be_bulk_insert(const PlannedStmt *statement)
{
	const ModifyTable *insert = (ModifyTable *) statement->planTree;

	return statement->commandType == CMD_INSERT && IsA(insert, ModifyTable) &&
		   !statement->hasReturning && !statement->hasModifyingCTE &&
		   insert->onConflictAction == ONCONFLICT_NONE &&
		   !(IsA(outerPlan(insert), Result) && outerPlan(outerPlan(insert)) == NULL) &&
		   !calls_users_functions(statement);
}

static void
forget_bulk_insert(void *query)
{
	if (bulk_insert == query)
		bulk_insert = NULL;
}

static void
start_query(QueryDesc *query, int flags)
{
	MemoryContextCallback *callback;
	dlist_iter iter;

	dlist_foreach(iter, &loads)
		if (list_member_oid(query->plannedstmt->relationOids,
							dlist_container(Load, node, iter.cur)->table))
			put_rows_in_table(dlist_container(Load, node, iter.cur), false);
	(next_start_hook != NULL ? next_start_hook : standard_ExecutorStart)(query, flags);
	if (archive_routine == NULL || bulk_insert != NULL || !may_be_bulk_insert(query->plannedstmt))
		return;
	bulk_insert = query->estate;
	callback = MemoryContextAlloc(query->estate->es_query_cxt, sizeof(MemoryContextCallback));
	*callback = (MemoryContextCallback){forget_bulk_insert, query->estate};
	MemoryContextRegisterResetCallback(query->estate->es_query_cxt, callback);
}

static void
finish_query(QueryDesc *query)
{
	if (query->estate == bulk_insert)
	{
		finish_loads(InvalidOid, bulk_insert->es_output_cid);
		bulk_insert = NULL;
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
}
