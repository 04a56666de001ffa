/*
 * changes.h
 *	  What one DDL command has changed.
 */
#ifndef ZONED_CHANGES_H
#define ZONED_CHANGES_H

#include "catalog/pg_attribute.h"
#include "nodes/pg_list.h"
#include "utils/hsearch.h"

#include "types/type_io.h"

typedef struct ColumnChange
{
	AttrNumber number;
	bool is_added;
	bool is_dropped;
	bool has_new_default; /* or a new expression, if it is generated */

	/* Unless it was added. */
	FormData_pg_attribute before;
	List *options_before;
} ColumnChange;

/* Any relation may have one, though most need nothing from us. */
typedef struct TableChange
{
	Oid relation; /* must be first */
	bool is_created;
	bool is_altered; /* its name, schema or owner may be new */
	bool has_new_parent;
	bool has_new_options;
	List *options_before;
	List *columns; /* of ColumnChange */

	/* What follows for a zoned table from changes to other things. */
	Bitmapset *with_changed_types; /* attribute numbers: see TypeChanges */
	List *checks;				   /* of RowCheck */
} TableChange;

typedef struct Changes
{
	Node *statement;
	List *tables;			/* of TableChange, in the order of their first change */
	List *constraints;		/* the OIDs of those that may have become valid */
	List *not_null_domains; /* the OIDs of those that may have become NOT NULL */
	TypeChanges types;

	/* Private to changes.c. */
	MemoryContext memory;
	HTAB *by_relation;
} Changes;

/* Starts to note what a command changes.  Commands may nest. */
extern void changes_begin(Node *statement);

/*
 * Stops noting, and returns the notes, or NULL if changes_begin() was not called.  What the caller
 * then changes is noted nowhere, until it calls changes_discard().
 */
extern Changes *changes_end(Node *statement);
extern void changes_discard(Changes *changes);

/* Adds an empty one if there is none. */
extern TableChange *change_of_table(Changes *changes, Oid relation);

/* NULL if there is none. */
extern ColumnChange *change_of_column(const TableChange *table, AttrNumber number);

#endif
