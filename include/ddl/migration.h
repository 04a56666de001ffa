/*
 * migration.h
 *	  Brings a file table's values up to date with a command's changes to its columns.
 */
#ifndef ZONED_MIGRATION_H
#define ZONED_MIGRATION_H

#include "utils/relcache.h"

#include "ddl/changes.h"

/* The added columns must have their names for files.  Adds to the change's checks. */
extern void migrate_files(Relation relation, TableChange *change, const Changes *changes);

#endif
