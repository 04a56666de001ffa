/*
 * columns.h
 *	  Gives a file table's added columns their values in the files that lack them.
 */
#ifndef ZONED_COLUMNS_H
#define ZONED_COLUMNS_H

#include "nodes/primnodes.h"
#include "utils/relcache.h"

/* What the rows that are already there get in an added column.  NULL for a plain null. */
extern Expr *added_column_value(Relation relation, AttrNumber column, const Node *statement);

/* Makes the value of an expression without columns what files that lack the column have in it. */
extern void set_backfill(Relation relation, AttrNumber column, const char *option, Expr *value);

#endif
