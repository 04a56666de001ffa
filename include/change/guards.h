/*
 * guards.h
 *	  Refuses changes to a stored table that would leave a copy of it wrong.
 */
#ifndef ZONED_GUARDS_H
#define ZONED_GUARDS_H

#include "catalog/declaration.h"

/*
 * Fails if a logical publication would miss such a change, unless the options allow that.
 * CMD_UTILITY stands for TRUNCATE.
 */
extern void check_not_published(Relation relation, const TableOptions *options, CmdType change);

/* Fails if an insertion may be a dump's second copy of the table's rows. */
extern void check_not_restoring(Relation relation);

#endif
