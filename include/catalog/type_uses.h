/*
 * type_uses.h
 *	  Finds the columns of zoned tables that a change to a type reaches.
 */
#ifndef ZONED_TYPE_USES_H
#define ZONED_TYPE_USES_H

#include "access/tupdesc.h"
#include "nodes/pg_list.h"

typedef struct TypeUse
{
	Oid table; /* a file table, or one that is USING zoned */
	AttrNumber column;
	bool is_nested; /* inside an array, a composite or a range, and not just under domains */
} TypeUse;

/* A list of TypeUse.  It first waits for transactions that are making such columns, or files. */
extern List *find_type_uses(Oid type);

/* Those transactions call these. */
extern void lock_type_for_use(Oid type);
extern void lock_types_for_use(TupleDesc columns);

#endif
