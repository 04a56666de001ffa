/*
 * moves.c
 *	  What archiving, compaction and restoring have in common.
 *
 * A move writes its new files while others go on using the table.  Then it locks out the writers,
 * finds out which of the rows they have changed meanwhile, and marks those as gone from the new
 * files.
 */
#include "postgres.h"

#include "compat.h"

#include "access/xact.h"
#include "catalog/catalog.h"
#include "catalog/partition.h"
#include "commands/tablecmds.h"
#include "commands/trigger.h"
#include "miscadmin.h"
#include "storage/predicate.h"
#include "tcop/utility.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "store/marking.h"
#include "store/row_marks.h"
#include "table/moves.h"
#include "table/open_archive.h"

/* Those for a row that has gone from one partition to another are queued under an ancestor. */
bool
has_pending_triggers(Relation relation)
{
	Oid table = RelationGetRelid(relation);
	ListCell *cell;

	foreach(cell, RelationGetForm(relation)->relispartition ? get_partition_ancestors(table) : NIL)
		if (AfterTriggerPendingOnRel(lfirst_oid(cell)))
			return true;
	return AfterTriggerPendingOnRel(table);
}

void
check_can_be_moved(Relation relation, const char *command)
{
	if (IsSystemRelation(relation) || RelationIsUsedAsCatalogTable(relation) ||
		RELATION_IS_OTHER_TEMP(relation))
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot use %s on a catalog, or on a temporary table of another session",
					   command));
}

void
check_may_move(Relation relation, const char *command)
{
	PreventCommandIfReadOnly(command);
	PreventCommandIfParallelMode(command);
	if (has_pending_triggers(relation))
		ereport(ERROR, errcode(ERRCODE_OBJECT_IN_USE),
				errmsg("cannot use %s on \"%s\", because it has pending trigger events", command,
					   RelationGetRelationName(relation)),
				errhint("Commit first, or use SET CONSTRAINTS ALL IMMEDIATE."));
	CheckTableNotInUse(relation, command);
	check_can_be_moved(relation, command);
	if (IsolationUsesXactSnapshot())
		ereport(ERROR, errcode(ERRCODE_INVALID_TRANSACTION_STATE),
				errmsg("cannot use %s in a transaction that keeps its snapshot", command),
				errdetail("The snapshot could lack rows that have been committed since."),
				errhint("Use READ COMMITTED."));
}

static uint64
settle_stretch(ArchiveWriter *writer, NewArchiveFile *file, uint64 stretch,
			   Original (*ask)(void *arg, uint64 origin), void *arg)
{
	uint32 count = Min(file->entry.rows - stretch * STRETCH_ROWS, STRETCH_ROWS);
	RowSet gone = {0};
	RowSet recent = {0};

	for (uint32 row = 0; row < count; row++)
	{
		Original original = ask(arg, archive_writer_next_origin(writer));

		CHECK_FOR_INTERRUPTS();
		if (original != ORIGINAL_MOVED)
			bit_set(original == ORIGINAL_GONE ? gone.bits : recent.bits, row);
	}
	if (row_set_count(&gone) > 0)
	{
		mark_as_gone(&file->stored, stretch, &gone);
		file->stored.has_marks = true;
	}
	if (row_set_count(&recent) > 0)
	{
		mark_as_newcomers(&file->stored, stretch, &recent);
		file->stored.has_newcomers = true;
	}
	return count - row_set_count(&gone);
}

uint64
settle_rows(ArchiveWriter *writer, List *files, Original (*ask)(void *arg, uint64 origin),
			void *arg)
{
	uint64 rows = 0;
	ListCell *cell;

	archive_writer_rewind_origins(writer);
	foreach(cell, files)
		for (uint64 stretch = 0; stretch * STRETCH_ROWS < ((FileEntry *) lfirst(cell))->rows;
			 stretch++)
			rows += settle_stretch(writer, lfirst(cell), stretch, ask, arg);
	return rows;
}

/* The rows have other ctids now, so the predicate locks on their old ones must cover the table. */
void
publish_files(Relation relation, ArchiveWriter *writer)
{
	archive_writer_list(writer);
	archive_changed(relation);
	CommandCounterIncrement();
	TransferPredicateLocksToHeapRelation(relation);
}
