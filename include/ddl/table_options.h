/*
 * table_options.h
 *	  Keeps a table's options true as the table changes.
 */
#ifndef ZONED_TABLE_OPTIONS_H
#define ZONED_TABLE_OPTIONS_H

#include "utils/relcache.h"

#include "ddl/changes.h"

/* These add an option, change it, or with a NULL value drop it.  The caller must own the table. */
extern void set_table_option(Oid table, const char *name, const char *value);
extern void set_column_option(Oid table, AttrNumber column, const char *name, const char *value);

/* Did the command give this option another value? */
extern bool has_new_option(const TableChange *change, const char *name);
extern bool has_new_column_option(const TableChange *table, const ColumnChange *column,
								  const char *name);

/* Rewrites the options that name columns, for those that were renamed, dropped or retyped. */
extern void follow_columns_in_options(Relation relation, const TableChange *change);

#endif
