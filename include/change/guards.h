/*
 * guards.h
 *	  Refuses changes to a zoned table that would leave a copy of it, or its original, wrong.
 */
#ifndef ZONED_GUARDS_H
#define ZONED_GUARDS_H

#include "catalog/declaration.h"

/*
 * Fails if a logical publication would miss such a change, unless the options allow that.
 * CMD_UTILITY stands for TRUNCATE.
 */
extern void check_not_published(Relation relation, const TableOptions *options, CmdType change);

/* Has this database the claim to a file table's record?  The second fails if another may have. */
extern bool is_claimed(Relation relation);
extern void check_claimed(Relation relation);

/* Is this session running a script of pg_dump or pg_restore? */
extern bool is_restoring_dump(void);

/* Fails if an insertion may be a dump's second copy of the table's rows. */
extern void check_not_restoring(Relation relation);

#endif
