/*
 * file_columns.h
 *	  Lets a file table's columns keep their values when they are added or renamed.
 */
#ifndef ZONED_FILE_COLUMNS_H
#define ZONED_FILE_COLUMNS_H

#include "utils/relcache.h"

#include "ddl/changes.h"

/* Is a column that a command has changed one that we see to?  See catalog/declaration.c. */
extern bool is_managed_column(Relation relation, const ColumnChange *column);

/* Sets the option "known_as" of those that it has added or renamed. */
extern void note_new_names(Relation relation, const TableChange *change);

#endif
