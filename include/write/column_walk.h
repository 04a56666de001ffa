/*
 * column_walk.h
 *	  Reads one of a file's columns from end to end, as its statistics see it.
 */
#ifndef ZONED_COLUMN_WALK_H
#define ZONED_COLUMN_WALK_H

#include "store/file.h"
#include "types/value.h"

/* Gets flat vectors, which last until it returns.  It returns false to stop the walk. */
typedef bool (*ValuesVisitor)(void *arg, const Vector *values, uint64 first_row);

/* The type is that of stored_column_type().  Deleted rows are among those that it shows. */
extern void walk_column(ZonedFile *file, int position, const ValueType *type, ValuesVisitor visit,
						void *arg);

#endif
