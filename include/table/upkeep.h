/*
 * upkeep.h
 *	  VACUUM of a table that is USING zoned, from within a transaction.
 */
#ifndef ZONED_UPKEEP_H
#define ZONED_UPKEEP_H

#include "utils/relcache.h"

/* The transaction must not have changed the table's definition. */
extern void vacuum_stored_table(Relation relation);

/* Only its TOAST relation, so that new files can take the space of those that have gone. */
extern void vacuum_archive(Relation relation);

#endif
