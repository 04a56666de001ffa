/*
 * compaction.h
 *	  Merges an archive's small files, and rewrites those with something to forget.
 */
#ifndef ZONED_COMPACTION_H
#define ZONED_COMPACTION_H

#include "catalog/table.h"

typedef struct CompactionResult
{
	int64 files_before;
	int64 files_after;
	int64 rows_removed;
	int64 bytes_freed;
} CompactionResult;

extern bool needs_compaction(Relation relation);

/* Takes OIDs of tables that are locked against DDL, and returns a result for each. */
extern CompactionResult *compact_tables(List *tables);

/*
 * Writes those files again that lack the maps for one of the table's indexes.  Where that cannot be
 * done now, it says so in a notice.
 */
extern void add_index_maps(Oid table, bool may_wait);

/* Writes some files anew and takes them out of the table, which must be locked against everyone. */
extern void rewrite_archive_files(Table *table);

#endif
