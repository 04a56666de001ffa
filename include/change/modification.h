/*
 * modification.h
 *	  All that one statement does to one zoned table.
 */
#ifndef ZONED_MODIFICATION_H
#define ZONED_MODIFICATION_H

#include "lib/ilist.h"
#include "nodes/execnodes.h"

#include "change/deletion.h"
#include "change/unique.h"
#include "write/table_writer.h"

typedef struct Modification
{
	Relation relation;
	TableOptions options;
	TableWriter *writer; /* NULL until there is a new row */
	List *files;		 /* of WrittenFile: those that it has finished */

	/* Private to modification.c. */
	EState *estate;
	CommandId command;
	int memory_kb;
	int users;
	TransactionId xid; /* invalid until it changes something */
	Table *table;
	Deletion *deletion;
	UniqueCheck *unique;
	uint32 checked; /* a bit for each CmdType that publications are known to allow */
	bool is_busy;	/* in one of the functions below, or an error has broken one off */
	dlist_node link;
	bool is_linked;
	MemoryContextCallback unlink;
} Modification;

/*
 * The parts of a statement that change the same table share one.  Each must close it, and the last
 * to do so finishes the work.  Sorting and unique keys may each take memory_kb.
 */
extern Modification *modification_open(Relation relation, EState *estate, CommandId command,
									   int memory_kb);
extern void modification_close(Modification *modification);

/* For a query that locks rows: until it ends, its transaction does not merge the table's files. */
extern void keep_files_in_place(Relation relation, EState *estate);

/* A stored table, with the files that the statement's snapshot sees. */
extern Table *modification_table(Modification *modification);

/*
 * "change" is what the user asked for: CMD_UPDATE is a deletion and an insertion, and CMD_NOTHING
 * stands for zoned_archive().  The first function returns false if it has skipped the row for its
 * key, and the second if the statement has deleted the row before.
 */
extern bool modification_insert(Modification *modification, CmdType change, TupleTableSlot *row,
								bool skip_conflicts);
extern bool modification_delete(Modification *modification, CmdType change, int file, uint64 row);

/* Installs the hook by which a query sees the changes of a statement that is still running. */
extern void modification_init(void);

#endif
