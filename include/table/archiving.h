/*
 * archiving.h
 *	  Moves tables' hot rows to their archives.
 */
#ifndef ZONED_ARCHIVING_H
#define ZONED_ARCHIVING_H

#include "utils/relcache.h"

typedef struct ArchivingResult
{
	uint64 rows;
	uint64 bytes;
	uint64 map_bytes;
} ArchivingResult;

/* Fails if the table's rows cannot be archived. */
extern void check_may_archive(Relation relation);

/* Takes OIDs of tables that are locked against DDL.  A heap becomes a table that is USING zoned. */
extern ArchivingResult archive_tables(List *tables);

#endif
