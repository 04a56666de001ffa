/*
 * columns.h
 *	  Gives a stored table's new columns their identities and their old rows' values.
 */
#ifndef ZONED_COLUMNS_H
#define ZONED_COLUMNS_H

#include "nodes/primnodes.h"
#include "utils/relcache.h"

#include "ddl/changes.h"

/* Fails unless the table can have the column's type. */
extern void check_column_type(Relation relation, AttrNumber column);

/* Sets the option "stored_as" of every column of a new table, or of those that a command added. */
extern void name_first_columns(Relation relation);
extern void name_added_columns(Relation relation, const TableChange *change);

/* What the rows that are already there get in an added column.  NULL for a plain null. */
extern Expr *added_column_value(Relation relation, AttrNumber column, const Node *statement);

/* Makes the value of an expression without columns what files that lack the column have in it. */
extern void set_backfill(Relation relation, AttrNumber column, const char *option, Expr *value);

#endif
