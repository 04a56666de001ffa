/*
 * rewrite.h
 *	  Brings a stored table's files up to date with a command's changes to its columns.
 */
#ifndef ZONED_REWRITE_H
#define ZONED_REWRITE_H

#include "utils/relcache.h"

#include "ddl/changes.h"

/* The added columns must have their stored names.  Adds to the change's checks. */
extern void migrate_files(Relation relation, TableChange *change, const Changes *changes);

#endif
