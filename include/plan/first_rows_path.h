/*
 * first_rows_path.h
 *	  A path for DISTINCT ON that sorts only the rows which may come first.
 */
#ifndef ZONED_FIRST_ROWS_PATH_H
#define ZONED_FIRST_ROWS_PATH_H

#include "plan/pushdown.h"

extern void add_first_rows_path(const Pushdown *pushdown);

#endif
