/*
 * tuning.h
 *	  The maps and the order that a table's new files are to have.
 */
#ifndef ZONED_TUNING_H
#define ZONED_TUNING_H

#include "catalog/table.h"
#include "write/archive_writer.h"

/* For the heap that a rewrite is filling, it is that of the table which is being rewritten. */
extern Tuning tuning_of(Relation relation);

/* Has a file the maps that the table's indexes call for? */
extern bool file_serves_indexes(const Table *table, TableFile *file, const Tuning *tuning);

/* Fails unless "maps" and "order_by" suit the table's columns.  Either may be NULL. */
extern void check_tuning(Relation relation, const char *maps, const char *order_by);

/* Lets a dump's SECURITY LABEL commands through. */
extern void tuning_init(void);

#endif
