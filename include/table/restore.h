/*
 * restore.h
 *	  Makes a plain heap of a table that is USING zoned.
 */
#ifndef ZONED_RESTORE_H
#define ZONED_RESTORE_H

#include "nodes/pg_list.h"

/* Takes OIDs of tables that are locked against DDL.  Returns the rows that have left archives. */
extern uint64 restore_tables(List *tables);

#endif
