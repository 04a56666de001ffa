/*
 * known_as.h
 *	  The column option that lists the names which a file table's column has had.
 */
#ifndef ZONED_KNOWN_AS_H
#define ZONED_KNOWN_AS_H

#include "datatype/timestamp.h"

#include "types/schema.h"

typedef struct KnownAs
{
	List *names;   /* of ColumnName, the latest first */
	bool is_added; /* a file that has none of them is older than the column */
} KnownAs;

extern KnownAs parse_known_as(const char *text);
extern char *known_as_to_text(KnownAs known);

extern ColumnName *make_column_name(const char *name, int64 after);

/* A time as a footer's written_at has it. */
extern uint64 file_time(TimestampTz time);

/*
 * The written_at for a new file of a table, by which it is read under the present names.  The
 * schema may be NULL.
 */
extern uint64 time_for_new_file(const Schema *schema);

#endif
