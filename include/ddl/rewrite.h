/*
 * rewrite.h
 *	  Rewrites those files of a stored table that a migration has left wrong.
 */
#ifndef ZONED_REWRITE_H
#define ZONED_REWRITE_H

#include "ddl/new_columns.h"

/* Returns whether it has rewritten any. */
extern bool rewrite_files(Migration *migration);

#endif
