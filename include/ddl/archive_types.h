/*
 * archive_types.h
 *	  Rewrites the files of an archive whose types have changed, where a heap needs no rewrite.
 */
#ifndef ZONED_ARCHIVE_TYPES_H
#define ZONED_ARCHIVE_TYPES_H

#include "utils/relcache.h"

#include "ddl/changes.h"

/* For a table that is USING zoned.  If its columns have changed, it must be locked against all. */
extern void migrate_archive(Relation relation, const TableChange *change, const TypeChanges *types);

#endif
