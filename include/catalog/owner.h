/*
 * owner.h
 *	  Runs a table's code as its owner, as VACUUM and REINDEX do.
 *
 * Checks, index expressions, casts and domains can call any function that the owner likes.  That
 * must not happen with the rights, or along the search_path, of whoever looks after the table.
 */
#ifndef ZONED_OWNER_H
#define ZONED_OWNER_H

#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/guc.h"
#include "utils/rel.h"
#include "utils/syscache.h"

typedef struct Caller
{
	Oid user;
	int security;
	int settings;
} Caller;

static inline Caller
become_role(Oid role)
{
	Caller caller;

	GetUserIdAndSecContext(&caller.user, &caller.security);
	SetUserIdAndSecContext(role, caller.security | SECURITY_RESTRICTED_OPERATION);
	caller.settings = NewGUCNestLevel();
	(void) set_config_option("search_path", "pg_catalog, pg_temp", PGC_USERSET, PGC_S_SESSION,
							 GUC_ACTION_SAVE, true, 0, false);
	return caller;
}

static inline Caller
become_owner(Relation relation)
{
	return become_role(RelationGetForm(relation)->relowner);
}

/* For values that belong to no table.  The caller gains no rights by it. */
static inline Caller
become_owner_of_type(Oid type)
{
	Oid owner = GetSysCacheOid1(TYPEOID, Anum_pg_type_typowner, ObjectIdGetDatum(type));

	return become_role(has_privs_of_role(GetUserId(), owner) ? owner : GetUserId());
}

/* After an error, the rollback does this. */
static inline void
resume_as(Caller caller)
{
	AtEOXact_GUC(false, caller.settings);
	SetUserIdAndSecContext(caller.user, caller.security);
}

#endif
