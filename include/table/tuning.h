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

/* What a call has asked for.  A text is NULL where that is to go back to the default. */
typedef struct GivenTuning
{
	bool sets_maps;
	bool sets_order;
	const char *maps;
	const char *order_by;
} GivenTuning;

/* What the table's would be after such a call.  It fails where that would. */
extern Tuning tuning_with(Relation relation, GivenTuning given);

/*
 * Rows that are archived by their age are best kept in that order, unless the table has its own.
 * Otherwise the few that were updated late would spoil the bounds of many zones.
 */
extern Tuning with_order_of_time(Tuning tuning, const char *time_column);

/* Tuning.index_needs, for some of the maps that have been chosen from the indexes. */
extern uint32 *needs_of_indexes(Relation relation, List *maps);

/* Those that the table's indexes call for and a file lacks, as a list of MapSpec. */
extern List *missing_index_maps(const Table *table, TableFile *file, const Tuning *tuning);

/* Fails unless "maps" and "order_by" suit the table's columns.  Either may be NULL. */
extern void check_tuning(Relation relation, const char *maps, const char *order_by);

/* Lets a dump's SECURITY LABEL commands through. */
extern void tuning_init(void);

#endif
