/*
 * first_rows.h
 *	  Narrows a scan to the rows that may come first in their groups, for DISTINCT ON.
 */
#ifndef ZONED_FIRST_ROWS_H
#define ZONED_FIRST_ROWS_H

#include "scan/ordered.h"

typedef struct FirstRows FirstRows;

/* The order's column must be of FORM_INT or FORM_FLOAT, and the scan's quals not volatile. */
extern FirstRows *first_rows_create(ZonedScan *scan, List *keys, SortKey order);

/* In place of scan_next_batch(). */
extern bool first_rows_next_batch(FirstRows *first);
extern void first_rows_restart(FirstRows *first);

#endif
