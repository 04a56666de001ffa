/*
 * insertion.h
 *	  All that one statement adds to one file table.
 */
#ifndef ZONED_INSERTION_H
#define ZONED_INSERTION_H

#include "lib/ilist.h"
#include "nodes/execnodes.h"

#include "write/table_writer.h"

typedef struct Insertion
{
	Relation relation;
	TableWriter *writer; /* NULL until there is a row */

	/* Private to insertion.c. */
	EState *estate;
	CommandId command;
	int users;
	TransactionId xid; /* invalid until there is a row */
	bool is_busy;	   /* in one of the functions below, or an error has broken one off */
	dlist_node link;
	bool is_linked;
	MemoryContextCallback unlink;
} Insertion;

/*
 * The parts of a statement that add to the same table share one.  Each must close it, and the last
 * to do so finishes the file.
 */
extern Insertion *insertion_open(Relation relation, EState *estate, CommandId command);
extern void insertion_add(Insertion *insertion, TupleTableSlot *row);
extern void insertion_close(Insertion *insertion);

/* Installs the hook by which a query sees the rows of a statement that is still running. */
extern void insertion_init(void);

#endif
