/*
 * guards.h
 *	  Refuses changes to a file table that would leave a copy of it, or its original, wrong.
 */
#ifndef ZONED_GUARDS_H
#define ZONED_GUARDS_H

#include "catalog/declaration.h"

/* Has this database the claim to a file table's record?  The second fails if another may have. */
extern bool is_claimed(Relation relation);
extern void check_claimed(Relation relation);

/* Is this session running a script of pg_dump or pg_restore? */
extern bool is_restoring_dump(void);

/* Fails unless the table is writable, and a new file would leave no copy of it wrong. */
extern void check_may_insert(Relation relation);

#endif
