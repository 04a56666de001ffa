/*
 * traits.c
 *	  What a type is made of, and what its order and hash depend on.
 *
 * A file may be read by another database, or after an upgrade, where a collation or an extension
 * sorts differently.  Pruning by old bounds or hashes would then lose rows.  So we describe all
 * that a type's order and hash depend on in a "signature", which becomes part of the basis stored
 * with each statistic (see order.h).
 */
#include "postgres.h"

#include "compat.h"

#ifdef __GLIBC__
#include <gnu/libc-version.h>
#endif

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/dependency.h"
#include "catalog/pg_collation.h"
#include "catalog/pg_database.h"
#include "catalog/pg_extension.h"
#include "catalog/pg_language.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/pg_locale.h"
#include "utils/rel.h"
#include "utils/syscache.h"
#include "utils/typcache.h"

#include "types/traits.h"

typedef struct TypeWalk
{
	int parts;
	bool opaque;		  /* its order is in code that we cannot identify */
	StringInfo signature; /* NULL if only the parts are wanted */
} TypeWalk;

typedef struct KnownCollation
{
	Oid oid;
	bool bytewise;
	char *signature;
} KnownCollation;

/* Asking ICU for a version is slow, and a collation never changes within a process. */
static List *known_collations;

static char *
text_attribute(int cache, HeapTuple tuple, AttrNumber column)
{
	bool isnull = true;
	Datum value = column == InvalidAttrNumber ? 0 : SysCacheGetAttr(cache, tuple, column, &isnull);

	return isnull ? "" : TextDatumGetCString(value);
}

static HeapTuple
search_syscache_or_fail(int cache, Oid oid)
{
	HeapTuple tuple = SearchSysCache1(cache, ObjectIdGetDatum(oid));

	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "cache lookup failed for object %u", oid);
	return tuple;
}

static const char *
libc_version(void)
{
#ifdef __GLIBC__
	return gnu_get_libc_version();
#else
	return "";
#endif
}

/* glibc defines C.UTF-8 to be in code point order from 2.35. */
static bool
libc_locale_is_bytewise(const char *locale)
{
	char *rest;
	long major = strtol(libc_version(), &rest, 10);

	return (pg_strcasecmp(locale, "C.UTF-8") == 0 || pg_strcasecmp(locale, "C.utf8") == 0) &&
		   GetDatabaseEncoding() == PG_UTF8 &&
		   (major > 2 || (major == 2 && strtol(rest + 1, NULL, 10) >= 35));
}

static KnownCollation *
describe_collation(Oid oid)
{
	bool is_default = oid == DEFAULT_COLLATION_OID;
	int cache = is_default ? DATABASEOID : COLLOID;
	HeapTuple tuple = search_syscache_or_fail(cache, is_default ? MyDatabaseId : oid);
	char provider = is_default ? ((Form_pg_database) GETSTRUCT(tuple))->datlocprovider
							   : ((Form_pg_collation) GETSTRUCT(tuple))->collprovider;
	char *collate = text_attribute(
		cache, tuple, is_default ? Anum_pg_database_datcollate : Anum_pg_collation_collcollate);
	char *ctype = text_attribute(
		cache, tuple, is_default ? Anum_pg_database_datctype : Anum_pg_collation_collctype);
	char *locale =
		provider == COLLPROVIDER_LIBC
			? collate
			: text_attribute(cache, tuple,
							 is_default ? DATABASE_LOCALE_COLUMN : COLLATION_LOCALE_COLUMN);
	char *rules = text_attribute(cache, tuple, rules_column(is_default));
	const char *version = get_collation_actual_version(provider, locale);
	bool bytewise =
		collation_is_c(oid) || (provider == COLLPROVIDER_LIBC && libc_locale_is_bytewise(locale));
	char *signature;
	KnownCollation *known;

	ReleaseSysCache(tuple);

	/* PostgreSQL gives C.UTF-8 no version, though glibc has changed it. */
	if (version == NULL)
		version = collation_is_c(oid) && strcmp(collate, ctype) == 0 ? "" : libc_version();
	signature = psprintf("%c/%s/%s/%s/%s%s", provider, locale, ctype, rules, version,
						 get_collation_isdeterministic(oid) ? "" : "/nondeterministic");

	known = MemoryContextAlloc(TopMemoryContext, sizeof(KnownCollation));
	*known = (KnownCollation){oid, bytewise, MemoryContextStrdup(TopMemoryContext, signature)};
	return known;
}

static const KnownCollation *
find_collation(Oid oid)
{
	KnownCollation *known;
	MemoryContext caller;
	ListCell *cell;

	foreach(cell, known_collations)
		if (((KnownCollation *) lfirst(cell))->oid == oid)
			return lfirst(cell);

	known = describe_collation(oid);
	caller = MemoryContextSwitchTo(TopMemoryContext);
	known_collations = lappend(known_collations, known);
	MemoryContextSwitchTo(caller);
	return known;
}

const char *
collation_signature(Oid collation)
{
	return OidIsValid(collation) ? find_collation(collation)->signature : "";
}

bool
collation_is_bytewise(Oid collation)
{
	return OidIsValid(collation) && find_collation(collation)->bytewise;
}

char *
function_extension_version(Oid function)
{
	Oid extension = getExtensionOfObject(ProcedureRelationId, function);
	char *version = "";
	Relation catalog;
	ScanKeyData key;
	SysScanDesc scan;
	HeapTuple tuple;
	bool isnull;

	if (!OidIsValid(extension))
		return version;

	catalog = table_open(ExtensionRelationId, AccessShareLock);
	ScanKeyInit(&key, Anum_pg_extension_oid, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(extension));
	scan = systable_beginscan(catalog, ExtensionOidIndexId, true, NULL, 1, &key);
	tuple = systable_getnext(scan);
	if (HeapTupleIsValid(tuple))
		version = TextDatumGetCString(
			heap_getattr(tuple, Anum_pg_extension_extversion, RelationGetDescr(catalog), &isnull));
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);
	return version;
}

/*
 * Adds a support function to the signature.  A C function is identified by its symbol and its
 * extension's version.  One in another language cannot be: what it calls may be redefined.
 */
static void
sign_function(TypeWalk *walk, Oid function)
{
	HeapTuple tuple;
	Oid language;

	if (function < FirstNormalObjectId)
		return;
	tuple = search_syscache_or_fail(PROCOID, function);
	language = ((Form_pg_proc) GETSTRUCT(tuple))->prolang;
	walk->opaque |= language != ClanguageId && language != INTERNALlanguageId;

	/* Such code may well use the default collation, as citext does. */
	appendStringInfo(
		walk->signature, " %s@%s %s", text_attribute(PROCOID, tuple, Anum_pg_proc_prosrc),
		function_extension_version(function), collation_signature(DEFAULT_COLLATION_OID));
	ReleaseSysCache(tuple);
}

static int
base_type_parts(Oid type)
{
	switch (type)
	{
		case REGCLASSOID:
		case REGCOLLATIONOID:
		case REGCONFIGOID:
		case REGDICTIONARYOID:
		case REGNAMESPACEOID:
		case REGOPERATOROID:
		case REGOPEROID:
		case REGPROCEDUREOID:
		case REGPROCOID:
		case REGROLEOID:
		case REGTYPEOID:
		case ACLITEMOID:
			return HAS_OBJECT_NAME;
		case DATEOID:
		case TIMEOID:
		case TIMETZOID:
		case TIMESTAMPOID:
		case TIMESTAMPTZOID:
		case INTERVALOID:
			return HAS_DATETIME;
		case FLOAT4OID:
		case FLOAT8OID:
		case POINTOID:
		case LSEGOID:
		case LINEOID:
		case BOXOID:
		case PATHOID:
		case POLYGONOID:
		case CIRCLEOID:
			return HAS_FLOAT;
		case BYTEAOID:
			return HAS_BYTEA;
		case MONEYOID:
			return HAS_MONEY;
		case XMLOID:
			return HAS_XML;
		case JSONPATHOID:
			return HAS_JSONPATH;
		case TSQUERYOID:
			return HAS_TSQUERY;
		case PG_NODE_TREEOID:
		case PG_NDISTINCTOID:
		case PG_DEPENDENCIESOID:
		case PG_MCV_LISTOID:
		case PG_BRIN_BLOOM_SUMMARYOID:
		case PG_BRIN_MINMAX_MULTI_SUMMARYOID:
		case GTSVECTOROID:
			return HAS_UNREADABLE;
		default:
			return type >= FirstNormalObjectId ? HAS_FOREIGN_CODE : 0;
	}
}

static void
sign_base_type(TypeWalk *walk, Oid type, Oid collation)
{
	TypeCacheEntry *entry = lookup_type_cache(type, TYPECACHE_CMP_PROC | TYPECACHE_HASH_PROC);
	HeapTuple tuple = search_syscache_or_fail(TYPEOID, type);

	appendStringInfoString(walk->signature, NameStr(((Form_pg_type) GETSTRUCT(tuple))->typname));
	ReleaseSysCache(tuple);

	/* jsonb is not collatable, yet compares its strings under the default collation. */
	if (type == JSONBOID)
		collation = DEFAULT_COLLATION_OID;
	if (OidIsValid(collation))
		appendStringInfo(walk->signature, " %s", collation_signature(collation));
	sign_function(walk, entry->cmp_proc);
	sign_function(walk, entry->hash_proc);
}

static void
append_signature(TypeWalk *walk, const char *text)
{
	if (walk->signature != NULL)
		appendStringInfoString(walk->signature, text);
}

static void
walk_type(TypeWalk *walk, Oid type, Oid collation)
{
	TypeCacheEntry *entry;
	TupleDesc fields;

	check_stack_depth();
	if (get_typtype(type) == TYPTYPE_DOMAIN)
		walk->parts |= HAS_DOMAIN;
	type = getBaseType(type);
	append_signature(walk, "(");

	switch (get_typtype(type))
	{
		case TYPTYPE_ENUM:
			walk->parts |= HAS_ENUM;
			break;
		case TYPTYPE_PSEUDO:
			walk->parts |= HAS_UNREADABLE;
			break;
		case TYPTYPE_COMPOSITE:
			walk->parts |= HAS_COMPOSITE;
			fields = lookup_rowtype_tupdesc(type, -1);
			for (int i = 0; i < fields->natts; i++)
				if (!TupleDescAttr(fields, i)->attisdropped)
					walk_type(walk, TupleDescAttr(fields, i)->atttypid,
							  TupleDescAttr(fields, i)->attcollation);
			ReleaseTupleDesc(fields);
			break;
		case TYPTYPE_MULTIRANGE:
			walk_type(walk, get_multirange_range(type), InvalidOid);
			break;
		case TYPTYPE_RANGE:
			entry = lookup_type_cache(type, TYPECACHE_RANGE_INFO);
			append_signature(walk, "range");
			walk_type(walk, entry->rngelemtype->type_id, entry->rng_collation);
			walk->opaque |=
				entry->rng_cmp_proc_finfo.fn_oid !=
				lookup_type_cache(getBaseType(entry->rngelemtype->type_id), TYPECACHE_CMP_PROC)
					->cmp_proc;
			break;
		default:
			if (type_is_array(type))
			{
				walk->parts |= HAS_ARRAY;
				append_signature(walk, "array");
				walk_type(walk, get_element_type(type), collation);
				break;
			}
			walk->parts |= base_type_parts(type);
			if (walk->signature != NULL)
				sign_base_type(walk, type, collation);
	}
	append_signature(walk, ")");
}

int
type_parts(Oid type)
{
	TypeWalk walk = {0};

	walk_type(&walk, type, InvalidOid);
	return walk.parts;
}

char *
type_signature(Oid type, Oid collation)
{
	TypeWalk walk = {.signature = makeStringInfo()};

	walk_type(&walk, type, collation);
	if (walk.opaque || (walk.parts & (HAS_ENUM | HAS_OBJECT_NAME | HAS_UNREADABLE)))
		return NULL;
	return pg_server_to_any(walk.signature->data, walk.signature->len, PG_UTF8);
}
