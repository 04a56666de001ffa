/*
 * key_spec.h
 *	  The option "order_by", parsed and checked.
 */
#ifndef ZONED_KEY_SPEC_H
#define ZONED_KEY_SPEC_H

#include "access/tupdesc.h"
#include "nodes/pg_list.h"
#include "utils/sortsupport.h"
#include "utils/tuplesort.h"

typedef struct OrderKey
{
	char *column;
	bool descending;
	bool nulls_first;
} OrderKey;

/* Returns a list of OrderKey.  It checks all that can be checked without knowing the columns. */
extern List *parse_order_by(const char *text);
extern char *order_by_to_text(List *keys);

/* Fails unless the rows have those columns, and they can be sorted. */
extern Tuplesortstate *begin_sort(List *keys, TupleDesc descriptor, int memory_kb);

/* For comparing two rows as that sort would.  Returns one for each key. */
extern SortSupport prepare_comparisons(List *keys, TupleDesc descriptor);

/* The number of the column that a user means by a name in an option.  See find_name(). */
extern AttrNumber find_attribute(TupleDesc descriptor, const char *name);

#endif
