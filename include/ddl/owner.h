/*
 * owner.h
 *	  Runs a table's code as its owner, as maintenance commands do.
 */
#ifndef ZONED_OWNER_H
#define ZONED_OWNER_H

#include "miscadmin.h"
#include "utils/guc.h"
#include "utils/rel.h"

typedef struct Caller
{
	Oid user;
	int security;
	int settings;
} Caller;

static inline Caller
become_owner(Relation relation)
{
	Caller caller;

	GetUserIdAndSecContext(&caller.user, &caller.security);
	SetUserIdAndSecContext(RelationGetForm(relation)->relowner,
						   caller.security | SECURITY_RESTRICTED_OPERATION);
	caller.settings = NewGUCNestLevel();
	return caller;
}

/* After an error, the rollback does this. */
static inline void
resume_as(Caller caller)
{
	AtEOXact_GUC(false, caller.settings);
	SetUserIdAndSecContext(caller.user, caller.security);
}

#endif
