/*
 * compaction.h
 *	  Writes again the files that compaction_plan.c picks, and has a mostly empty heap shrunk.
 */
#ifndef ZONED_COMPACTION_H
#define ZONED_COMPACTION_H

#include "table/compaction_plan.h"

typedef struct CompactionResult
{
	int64 files_before;
	int64 files_after;
	int64 rows_removed;
	int64 bytes_freed;
} CompactionResult;

/* Of its files. */
extern bool needs_compaction(Relation relation, CompactionPolicy policy);

/* Takes OIDs of tables that are locked against DDL, and returns a result for each. */
extern CompactionResult *compact_tables(List *tables);

/* The same in small steps, for routine upkeep.  The second returns the bytes that it has freed. */
extern CompactionResult compact_one_group(Oid table, CompactionPolicy policy);
extern int64 shrink_table(Oid table);

/* Writes some files anew and takes them out of the table, which must be locked against everyone. */
extern void rewrite_archive_files(Table *table);

#endif
