/*
 * shared_lists.h
 *	  Lets the scans of one query share what is made from a long list.
 */
#ifndef ZONED_SHARED_LISTS_H
#define ZONED_SHARED_LISTS_H

#include "expr/matcher.h"

/*
 * Does the work of matcher_set_argument() and returns true, if the value is a long list.  The
 * matcher's condition must last as long as the query's memory.
 */
extern bool share_long_list(Matcher *matcher, Datum value, MemoryContext query);

#endif
