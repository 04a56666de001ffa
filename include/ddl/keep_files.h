/*
 * keep_files.h
 *	  Refuses a migration that a file table's files would have to be changed for.
 */
#ifndef ZONED_KEEP_FILES_H
#define ZONED_KEEP_FILES_H

#include "ddl/new_columns.h"

/* It also notes which of the migration's columns some file lacks. */
extern void check_files_can_be_kept(Migration *migration);

#endif
