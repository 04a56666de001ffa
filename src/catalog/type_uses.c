/*
 * type_uses.c
 *	  Finds the columns of zoned tables that a change to a type reaches.
 *
 * Files hold some types as text, which ALTER TYPE can make wrong.  That command must find every
 * such file, also one that another transaction is writing for a table which it cannot see yet.  So
 * both lock the type.
 */
#include "postgres.h"

#include "compat.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "access/transam.h"
#include "catalog/pg_class.h"
#include "catalog/pg_depend.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "catalog/declaration.h"
#include "catalog/type_uses.h"

static List *
add_uses(List *uses, Oid type, bool is_nested)
{
	Relation catalog = table_open(DependRelationId, AccessShareLock);
	ScanKeyData keys[2];
	SysScanDesc scan;
	HeapTuple tuple;

	check_stack_depth();
	ScanKeyInit(&keys[0], Anum_pg_depend_refclassid, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(TypeRelationId));
	ScanKeyInit(&keys[1], Anum_pg_depend_refobjid, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(type));
	scan = systable_beginscan(catalog, DependReferenceIndexId, true, NULL, lengthof(keys), keys);
	while (HeapTupleIsValid(tuple = systable_getnext(scan)))
	{
		Form_pg_depend user = (Form_pg_depend) GETSTRUCT(tuple);

		if (user->classid == TypeRelationId)
			uses = add_uses(uses, user->objid,
							is_nested || get_typtype(user->objid) != TYPTYPE_DOMAIN);
		if (user->classid != RelationRelationId || user->objsubid <= 0)
			continue;
		if (has_zoned_files(user->objid))
		{
			TypeUse *use = palloc(sizeof(TypeUse));

			*use = (TypeUse){user->objid, (AttrNumber) user->objsubid, is_nested};
			uses = lappend(uses, use);
		}
		if (OidIsValid(get_rel_type_id(user->objid)))
			uses = add_uses(uses, get_rel_type_id(user->objid), true);
	}
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);
	return uses;
}

/*
 * The two modes conflict with each other, and not with those that PostgreSQL takes to use a type.
 */
List *
find_type_uses(Oid type)
{
	LockDatabaseObject(TypeRelationId, type, 0, ExclusiveLock);
	return add_uses(NIL, type, false);
}

void
lock_type_for_use(Oid type)
{
	TypeCacheEntry *entry;

	check_stack_depth();
	if (type < FirstNormalObjectId)
		return;
	LockDatabaseObject(TypeRelationId, type, 0, RowShareLock);

	entry = lookup_type_cache(type, TYPECACHE_DOMAIN_BASE_INFO);
	if (entry->typtype == TYPTYPE_COMPOSITE)
		lock_types_for_use(lookup_rowtype_tupdesc_copy(type, -1));
	else if (entry->typtype == TYPTYPE_DOMAIN)
		lock_type_for_use(entry->domainBaseType);
	else if (entry->typtype == TYPTYPE_RANGE)
		lock_type_for_use(get_range_subtype(type));
	else if (entry->typtype == TYPTYPE_MULTIRANGE)
		lock_type_for_use(get_multirange_range(type));
	else
		lock_type_for_use(get_element_type(type));
}

void
lock_types_for_use(TupleDesc columns)
{
	for (int i = 0; i < columns->natts; i++)
		lock_type_for_use(TupleDescAttr(columns, i)->atttypid);
}
