/*
 * private_functions.c
 *	  Finds the SQL functions that our plans call.
 *
 * A new library may run for a while with an older version's SQL objects.  Anyone could make a
 * schema of our name in that time, so a function counts only if it is a member of the extension.
 */
#include "postgres.h"

#include "compat.h"

#include "access/htup_details.h"
#include "catalog/dependency.h"
#include "catalog/namespace.h"
#include "catalog/pg_proc.h"
#include "commands/extension.h"
#include "utils/catcache.h"
#include "utils/syscache.h"

#include "catalog/private_functions.h"

Oid
find_private_function(const char *name)
{
	Oid schema = get_namespace_oid("_zoned", true);
	Oid extension = get_extension_oid("zoned_fdw", true);
	CatCList *candidates = SearchSysCacheList1(PROCNAMEARGSNSP, CStringGetDatum(name));
	Oid found = InvalidOid;

	for (int i = 0; i < candidates->n_members && OidIsValid(extension); i++)
	{
		Form_pg_proc function = (Form_pg_proc) GETSTRUCT(&candidates->members[i]->tuple);

		if (function->pronamespace == schema &&
			getExtensionOfObject(ProcedureRelationId, function->oid) == extension)
			found = function->oid;
	}
	ReleaseSysCacheList(candidates);
	return found;
}
