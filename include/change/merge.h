/*
 * merge.h
 *	  Rewrites some of a stored table's files as one, without their deleted rows.
 */
#ifndef ZONED_MERGE_H
#define ZONED_MERGE_H

#include "catalog/table.h"
#include "write/table_writer.h"

/*
 * The table must have just those files, whose entries we have deleted.  Writes their rows to a new
 * file, unless none is left, and deletes the rest of them.
 */
extern WrittenFile merge_files(Table *table);

/* Tells us that a statement has written a file.  "may_merge" allows merging before it returns. */
extern void note_new_file(Relation relation, WrittenFile file, bool may_merge);

#endif
