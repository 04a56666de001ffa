/*
 * serializable.h
 *	  Tells PostgreSQL's SERIALIZABLE checks what has been read of an archive.
 */
#ifndef ZONED_SERIALIZABLE_H
#define ZONED_SERIALIZABLE_H

#include "nodes/execnodes.h"

#include "store/row_marks.h"

/* For one who may have read any of the table's rows. */
extern void note_table_read(Relation relation, Snapshot snapshot);

/* Returns whether the row is as the snapshot sees it: no one has deleted it since. */
extern bool note_row_read(Relation relation, ArchivedRow row, Snapshot snapshot);

/* For one who has noted single rows, hot or archived, when it has read the last. */
extern void note_moves(Relation relation, Snapshot snapshot);

#endif
