/*
 * type_users.h
 *	  Finds the columns of zoned tables that a change to a type reaches.
 */
#ifndef ZONED_TYPE_USERS_H
#define ZONED_TYPE_USERS_H

#include "ddl/changes.h"

typedef struct TypeUse
{
	Oid table;
	AttrNumber column;
	bool is_nested; /* inside an array, a composite or a range, and not just under domains */
} TypeUse;

/* A list of TypeUse.  It first waits for transactions that are making such columns. */
extern List *find_type_uses(Oid type);

/* For a column that is being made: those transactions call this. */
extern void lock_type_for_use(Oid type);

/* Raises the error that PostgreSQL would for a heap's column. */
extern _Noreturn void refuse_type_change(Oid type, const TypeUse *use);

/* Fills in changes->types, and notes the columns whose stored text they make wrong. */
extern void note_type_changes(Changes *changes);

#endif
