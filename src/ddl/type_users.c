/*
 * type_users.c
 *	  Finds the columns of zoned tables that a change to a type reaches.
 *
 * A heap holds an enum's value as an OID, and a composite with gaps for its dropped fields, so
 * ALTER TYPE leaves its rows alone.  Files hold those values as text, which a dump can carry.  When
 * a label is renamed or a field is added or dropped, that text must be written again.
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
#include "nodes/makefuncs.h"
#include "parser/parse_type.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "catalog/declaration.h"
#include "ddl/type_users.h"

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
		if (is_zoned_table(user->objid))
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
	{
		TupleDesc fields = lookup_rowtype_tupdesc_copy(type, -1);

		for (int i = 0; i < fields->natts; i++)
			lock_type_for_use(TupleDescAttr(fields, i)->atttypid);
	}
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
refuse_type_change(Oid type, const TypeUse *use)
{
	ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("cannot alter type \"%s\" because column \"%s.%s\" uses it",
				   format_type_be(type), get_rel_name(use->table),
				   get_attname(use->table, use->column, false)));
}

static void
note_uses(Changes *changes, List *uses)
{
	ListCell *cell;

	foreach(cell, uses)
	{
		const TypeUse *use = lfirst(cell);
		TableChange *table = change_of_table(changes, use->table);

		table->with_changed_types = bms_add_member(table->with_changed_types, use->column);
	}
}

static bool
is_retyped(Oid relation, const ColumnChange *column)
{
	Oid type;
	int32 typmod;
	Oid collation;

	get_atttypetypmodcoll(relation, column->number, &type, &typmod, &collation);
	return type != column->before.atttypid || typmod != column->before.atttypmod;
}

/* Every table has a row type, which a column of another may have. */
static void
note_reshaping(Changes *changes, const TableChange *table)
{
	Reshaping *reshaping = palloc0(sizeof(Reshaping));
	bool has_retyped = false;
	List *uses;
	ListCell *cell;

	reshaping->type = get_rel_type_id(table->relation);
	if (table->is_created || !OidIsValid(reshaping->type))
		return;
	foreach(cell, table->columns)
	{
		const ColumnChange *column = lfirst(cell);

		if (column->is_added)
			reshaping->added = bms_add_member(reshaping->added, column->number);
		else if (column->is_dropped)
			reshaping->dropped = bms_add_member(reshaping->dropped, column->number);
		else
			has_retyped |= is_retyped(table->relation, column);
	}
	if (reshaping->added == NULL && reshaping->dropped == NULL && !has_retyped)
		return;

	uses = find_type_uses(reshaping->type);
	if (uses == NIL)
		return;
	if (has_retyped)
		refuse_type_change(reshaping->type, linitial(uses));
	changes->types.reshapings = lappend(changes->types.reshapings, reshaping);
	note_uses(changes, uses);
}

void
note_type_changes(Changes *changes)
{
	const AlterEnumStmt *statement = (AlterEnumStmt *) changes->statement;
	ListCell *cell;

	foreach(cell, changes->tables)
		note_reshaping(changes, lfirst(cell));

	if (IsA(statement, AlterEnumStmt) && statement->oldVal != NULL)
	{
		changes->types.enum_type =
			typenameTypeId(NULL, makeTypeNameFromNameList(statement->typeName));
		changes->types.old_label = statement->oldVal;
		changes->types.new_label = statement->newVal;
		note_uses(changes, find_type_uses(changes->types.enum_type));
	}
}
