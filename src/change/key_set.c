/*
 * key_set.c
 *	  The values that some rows have in the columns of one unique key.
 *
 * They are compared as a unique index would compare them: by the default equality of each type.
 */
#include "postgres.h"

#include "compat.h"

#include "access/transam.h"
#include "common/hashfn.h"
#include "utils/builtins.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "change/key_set.h"
#include "write/key_spec.h"

void
key_set_clear(KeySet *set)
{
	MemoryContextReset(set->memory);
	set->values = NIL;
	set->hashes = interner_create(set->memory);
	set->chains = BUFFER_IN(set->memory);
}

KeySet *
key_set_like(const KeySet *other)
{
	KeySet *set = palloc(sizeof(KeySet));

	*set = (KeySet){other->ncolumns, other->columns,
					.memory = AllocSetContextCreate(CurrentMemoryContext, "zoned keys",
													ALLOCSET_DEFAULT_SIZES)};
	key_set_clear(set);
	return set;
}

KeySet *
key_set_create(TupleDesc descriptor, List *names)
{
	KeyColumn *columns = palloc(list_length(names) * sizeof(KeyColumn));

	for (int i = 0; i < list_length(names); i++)
	{
		Form_pg_attribute attribute =
			TupleDescAttr(descriptor, find_attribute(descriptor, list_nth(names, i)) - 1);

		columns[i] =
			(KeyColumn){attribute->attnum, attribute->attcollation,
						lookup_type_cache(getBaseType(attribute->atttypid),
										  TYPECACHE_EQ_OPR_FINFO | TYPECACHE_HASH_PROC_FINFO)};
		if (!OidIsValid(columns[i].type->eq_opr))
			ereport(
				ERROR, errcode(ERRCODE_UNDEFINED_FUNCTION),
				errmsg("column \"%s\" cannot be part of a unique_key", NameStr(attribute->attname)),
				errdetail("Its type %s has no equality.", format_type_be(attribute->atttypid)));
	}
	return key_set_like(&(KeySet){list_length(names), columns});
}

bool
key_has_null(const KeySet *set, TupleTableSlot *row)
{
	slot_getallattrs(row);
	for (int i = 0; i < set->ncolumns; i++)
		if (row->tts_isnull[set->columns[i].number - 1])
			return true;
	return false;
}

/* The few types that have no hash, such as bit and money, print equal values alike. */
static uint32
hash_column(const KeyColumn *column, Datum value)
{
	Oid output;
	bool is_varlena;
	char *text;

	if (OidIsValid(column->type->hash_proc))
		return DatumGetUInt32(
			FunctionCall1Coll(&column->type->hash_proc_finfo, column->collation, value));
	if (column->type->type_id >= FirstNormalObjectId)
		return 0;
	getTypeOutputInfo(column->type->type_id, &output, &is_varlena);
	text = OidOutputFunctionCall(output, value);
	return hash_bytes((unsigned char *) text, (int) strlen(text));
}

uint32
key_hash(const KeySet *set, TupleTableSlot *row)
{
	uint32 hash = 0;

	for (const KeyColumn *column = set->columns; column < set->columns + set->ncolumns; column++)
		hash = hash_combine(hash, hash_column(column, row->tts_values[column->number - 1]));
	return hash;
}

static bool
is_equal(const KeySet *set, const KeyValue *value, const TupleTableSlot *row)
{
	for (int i = 0; i < set->ncolumns; i++)
	{
		const KeyColumn *column = &set->columns[i];

		if (!DatumGetBool(FunctionCall2Coll(&column->type->eq_opr_finfo, column->collation,
											value->values[i], row->tts_values[column->number - 1])))
			return false;
	}
	return true;
}

bool
key_set_has(const KeySet *set, TupleTableSlot *row)
{
	int64 hashes[1 + BUFFER_SLACK / sizeof(int64)] = {key_hash(set, row)};
	uint64 is_known;

	interner_match(set->hashes, &(Vector){.count = 1, .lane = LANE_INT, .ints = hashes}, &is_known);
	if (!is_known)
		return false;
	for (const KeyValue *value =
			 ((KeyValue **) set->chains.data)[intern_int(set->hashes, hashes[0])];
		 value != NULL; value = value->next)
		if (is_equal(set, value, row))
			return true;
	return false;
}

void
key_set_add(KeySet *set, TupleTableSlot *row)
{
	uint32 chain = intern_int(set->hashes, key_hash(set, row));
	MemoryContext caller = MemoryContextSwitchTo(set->memory);
	KeyValue *value = palloc(offsetof(KeyValue, values) + set->ncolumns * sizeof(Datum));

	for (int i = 0; i < set->ncolumns; i++)
	{
		const TypeCacheEntry *type = set->columns[i].type;
		Datum datum = row->tts_values[set->columns[i].number - 1];

		value->values[i] = type->typlen == -1 ? PointerGetDatum(PG_DETOAST_DATUM_COPY(datum))
											  : datumCopy(datum, type->typbyval, type->typlen);
	}
	if (chain == buffer_count(&set->chains, KeyValue *))
		buffer_push(&set->chains, KeyValue *, NULL);
	value->next = ((KeyValue **) set->chains.data)[chain];
	((KeyValue **) set->chains.data)[chain] = value;
	set->values = lappend(set->values, value);
	MemoryContextSwitchTo(caller);
}

Size
key_set_memory(const KeySet *set)
{
	return MemoryContextMemAllocated(set->memory, false);
}
