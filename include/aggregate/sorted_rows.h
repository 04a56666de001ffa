/*
 * sorted_rows.h
 *	  An aggregate's rows, group by group in the order that it asks for.
 */
#ifndef ZONED_SORTED_ROWS_H
#define ZONED_SORTED_ROWS_H

#include "aggregate/states.h"

typedef struct SortedRows SortedRows;

/* It lives in the states' memory.  The rows have the aggregate's arguments, and its sort keys. */
extern SortedRows *sorted_rows_create(const GroupStates *states, const Aggref *aggref);

/* Takes a flat vector for each.  Leaves garbage in the current context. */
extern void sorted_rows_add(SortedRows *rows, const Vector *values, Grouping grouping);

/* Some rows that are identical. */
typedef struct Repeated
{
	NullableDatum values[MAX_ARGUMENTS]; /* hold until the next call */
	int64 count;
	bool ties; /* by the sort keys, with the group's rows that came just before */
} Repeated;

/*
 * Returns false after a group's last.  Groups must be asked for in order, though some may be left
 * out.
 */
extern bool sorted_rows_next(SortedRows *rows, uint32 group, Repeated *next);

extern void sorted_rows_end(SortedRows *rows);

#endif
