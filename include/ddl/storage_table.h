/*
 * storage_table.h
 *	  Makes a table's storage, and keeps the two together.
 */
#ifndef ZONED_STORAGE_TABLE_H
#define ZONED_STORAGE_TABLE_H

#include "nodes/parsenodes.h"
#include "utils/relcache.h"

extern void create_storage(Relation table);

/* Gives the storage the name, schema and owner that go with its table's. */
extern void move_storage_with_table(Relation table);

/* Moves it to the tablespace that the table's option names. */
extern void move_storage_to_tablespace(Relation table);

/* These tie a table and its storage together once both are there, as after a restore. */
extern void adopt_storage(Oid table);
extern void adopt_all_storage(void);

/* For a heap table that a command has made or altered, in case it is a storage. */
extern void check_possible_storage(Oid heap);

/* Keeps a GRANT from giving anyone rights to a storage. */
extern void keep_storage_private(const GrantStmt *statement);

#endif
