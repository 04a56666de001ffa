/*
 * archives.c
 *	  The tables that are USING zoned, and what the catalogs say of their archives.
 *
 * Such a table is an ordinary one.  Its "hot" rows lie in its heap, and its archived rows in files
 * that its TOAST relation holds.  Those files and their marks are its "archive".
 *
 * An access method has no options, so "maps" and "order_by" are a JSON object in a security label.
 * A dump may leave labels out, so nothing but tuning is kept there.
 */
#include "postgres.h"

#include "compat.h"

#include "access/genam.h"
#include "access/table.h"
#include "catalog/pg_am.h"
#include "catalog/pg_class.h"
#include "commands/defrem.h"
#include "commands/seclabel.h"
#include "nodes/makefuncs.h"
#include "utils/builtins.h"
#include "utils/datum.h"
#include "utils/json.h"
#include "utils/jsonb.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"

#include "catalog/archives.h"
#include "catalog/schema.h"
#include "format/segment.h"
#include "store/storage_writer.h"

const TableAmRoutine *archive_routine = NULL;

static bool
is_our_method(Oid method)
{
	Oid handler = method == HEAP_TABLE_AM_OID
					  ? InvalidOid
					  : GetSysCacheOid1(AMOID, Anum_pg_am_amhandler, ObjectIdGetDatum(method));
	char *library;
	char *symbol = NULL;

	if (OidIsValid(handler))
		fmgr_symbol(handler, &library, &symbol);
	return symbol != NULL && strcmp(symbol, "zoned_table_handler") == 0;
}

static bool
is_archive_class(HeapTuple tuple)
{
	Form_pg_class class = (Form_pg_class) GETSTRUCT(tuple);

	return (class->relkind == RELKIND_RELATION || class->relkind == RELKIND_MATVIEW) &&
		   is_our_method(class->relam);
}

bool
is_archive_table(Oid relation)
{
	HeapTuple tuple = SearchSysCache1(RELOID, ObjectIdGetDatum(relation));
	bool result = HeapTupleIsValid(tuple) && is_archive_class(tuple);

	if (HeapTupleIsValid(tuple))
		ReleaseSysCache(tuple);
	return result;
}

List *
all_archive_tables(void)
{
	Relation catalog = table_open(RelationRelationId, AccessShareLock);
	SysScanDesc scan = systable_beginscan(catalog, InvalidOid, false, NULL, 0, NULL);
	List *tables = NIL;
	HeapTuple tuple;

	while (HeapTupleIsValid(tuple = systable_getnext(scan)))
		if (is_archive_class(tuple))
			tables = lappend_oid(tables, ((Form_pg_class) GETSTRUCT(tuple))->oid);
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);
	return tables;
}

List *
parse_label(const char *label)
{
	Jsonb *object = DatumGetJsonbP(DirectFunctionCall1(jsonb_in, CStringGetDatum(label)));
	JsonbValue *maps = NULL;
	JsonbValue *order_by = NULL;
	List *options = NIL;

	if (JB_ROOT_IS_OBJECT(object))
	{
		maps = getKeyJsonValueFromContainer(&object->root, "maps", strlen("maps"), NULL);
		order_by =
			getKeyJsonValueFromContainer(&object->root, "order_by", strlen("order_by"), NULL);
	}
	if (maps != NULL && maps->type == jbvBinary)
		options = lappend(
			options,
			makeDefElem("maps", (Node *) makeString(JsonbToCString(NULL, maps->val.binary.data, 0)),
						-1));
	if (order_by != NULL && order_by->type == jbvString)
		options =
			lappend(options, makeDefElem("order_by",
										 (Node *) makeString(pnstrdup(order_by->val.string.val,
																	  order_by->val.string.len)),
										 -1));
	if (!JB_ROOT_IS_OBJECT(object) || (uint32) list_length(options) != JB_ROOT_COUNT(object))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("invalid label for zoned_fdw: \"%s\"", label),
				errhint("Use zoned_set() to give a table its maps and order_by."));
	return options;
}

List *
label_options(Oid relation)
{
	char *label = GetSecurityLabel(&(ObjectAddress){RelationRelationId, relation}, LABEL_PROVIDER);

	return label != NULL ? parse_label(label) : NIL;
}

void
set_label_option(Oid relation, const char *name, const char *value)
{
	List *options = label_options(relation);
	const char *maps = strcmp(name, "maps") == 0 ? value : option_value(options, "maps");
	const char *order_by =
		strcmp(name, "order_by") == 0 ? value : option_value(options, "order_by");
	StringInfo members = makeStringInfo();

	if (maps != NULL)
		appendStringInfo(members, "\"maps\": %s%s", maps, order_by != NULL ? ", " : "");
	if (order_by != NULL)
	{
		appendStringInfoString(members, "\"order_by\": ");
		escape_json(members, order_by);
	}
	SetSecurityLabel(&(ObjectAddress){RelationRelationId, relation}, LABEL_PROVIDER,
					 members->len > 0 ? psprintf("{%s}", members->data) : NULL);
	CommandCounterIncrement();
}

/* The columns of a target have labels too. */
void
drop_labels(Oid table)
{
	Relation relation = table_open(table, NoLock);

	for (int number = 0; number <= RelationGetNumberOfAttributes(relation); number++)
		SetSecurityLabel(&(ObjectAddress){RelationRelationId, table, number}, LABEL_PROVIDER, NULL);
	table_close(relation, NoLock);
	CommandCounterIncrement();
}

/* PostgreSQL has tested the rows against NOT NULL and domains, so no scan does that again. */
Schema *
archive_schema(Oid relation, TupleDesc descriptor)
{
	Schema *schema = schema_create(relation, descriptor);

	schema->is_stored = true;
	for (int i = 0; i < schema->count; i++)
	{
		Form_pg_attribute attribute = TupleDescAttr(descriptor, i);
		char *number;

		if (attribute->attisdropped || is_virtual_column(attribute))
			continue;
		number = palloc(MAXINT8LEN + 1);
		(void) pg_ltoa(i + 1, number);
		schema->columns[i] = (TableColumn){
			.name = pstrdup(NameStr(attribute->attname)),
			.stored_name = number,
			.is_managed = true,
			.type = value_type_create(attribute->atttypid, -1, attribute->attcollation),
			.missing_null = true};
	}
	return schema;
}

/* The item is a datum as the heap has it, which unlike its text stays right when a type changes. */
NullableDatum
find_backfill(const Schema *schema, int index)
{
	NullableDatum backfill = {0};
	Relation relation;
	ItemScan scan;

	backfill.value = getmissingattr(schema->descriptor, index + 1, &backfill.isnull);
	if (!backfill.isnull)
		return backfill;

	relation = table_open(schema->relation, NoLock);
	items_of_file(&scan, storage_of_archive(relation, SnapshotSelf), SnapshotSelf, ITEM_BACKFILL,
				  index + 1, 0, 0);
	if (items_next(&scan))
	{
		size_t len = scan.item.len - sizeof(uint64);
		char *data = unconstify(char *, scan.item.data);

		if (scan.item.len <= sizeof(uint64) || load_u64(data + len) != checksum(data, len, index))
			report_storage_damage(scan.storage, "The value of an added column is invalid.");
		backfill.value = datumRestore(&data, &backfill.isnull);
	}
	items_end(&scan);
	table_close(relation, NoLock);
	return backfill;
}

void
keep_backfill(const Storage *storage, Form_pg_attribute attribute, Datum value)
{
	size_t len = datumEstimateSpace(value, false, attribute->attbyval, attribute->attlen);
	char *data = palloc(len + sizeof(uint64));

	datumSerialize(value, false, attribute->attbyval, attribute->attlen, &(char *){data});
	memcpy(data + len, &(uint64){checksum(data, len, attribute->attnum - 1)}, sizeof(uint64));
	(void) storage_insert_frozen(
		storage, &(StorageItem){ITEM_BACKFILL, attribute->attnum, 0, data, len + sizeof(uint64)});
}

void
keep_backfills(TupleDesc descriptor, const Storage *storage)
{
	for (int i = 0; i < descriptor->natts; i++)
	{
		bool isnull;
		Datum value = getmissingattr(descriptor, i + 1, &isnull);

		if (!isnull && !TupleDescAttr(descriptor, i)->attisdropped)
			keep_backfill(storage, TupleDescAttr(descriptor, i), value);
	}
}
