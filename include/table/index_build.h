/*
 * index_build.h
 *	  Builds the indexes of a table that is USING zoned.
 */
#ifndef ZONED_INDEX_BUILD_H
#define ZONED_INDEX_BUILD_H

#include "nodes/execnodes.h"

#include "catalog/table.h"

/* Fails if two of the rows that the table's snapshot sees, hot or archived, have one key. */
extern void check_unique(Table *table, Relation index, IndexInfo *info);

/* Gives the rows of some new files their entries in the indexes that hold every row. */
extern void index_new_files(Relation relation, List *files);

/* Takes the entries of files that have left the table out of those again. */
extern void vacuum_archived_entries(Relation relation, BufferAccessStrategy strategy);

#endif
