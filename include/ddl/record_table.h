/*
 * record_table.h
 *	  Makes the table that holds a file table's record, and keeps the two together.
 */
#ifndef ZONED_RECORD_TABLE_H
#define ZONED_RECORD_TABLE_H

#include "nodes/parsenodes.h"
#include "utils/relcache.h"

extern void create_record(Relation table);

/* Gives the record its table's owner, and puts it in the schema where it belongs. */
extern void move_record_with_table(Relation table);

/* Ties a table and its record together once both are there, as after a restore. */
extern void adopt_record(Oid table);

/* Does both of those for each file table that the user owns. */
extern void place_all_records(void);

/* For a heap table that a command has made or altered, in case it is a record. */
extern void check_possible_record(Oid heap);

/* Keeps a GRANT from giving anyone rights to a record. */
extern void keep_records_private(const GrantStmt *statement);

#endif
