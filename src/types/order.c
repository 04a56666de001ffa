/*
 * order.c
 *	  How stored values compare and hash.
 *
 * Calling a type's comparison or hash function for each value is slow, since a Datum must be made
 * first.  Many types sort just as their stored integers or bytes do, so we work on those where we
 * can, and call PostgreSQL only for the rest.
 */
#include "postgres.h"

#include "compat.h"

#include <xxhash.h>

#include "catalog/pg_collation.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "types/order.h"
#include "types/traits.h"

static Order *
make_order(const ValueType *type, OrderKind kind, const char *basis)
{
	Order *order = palloc0(sizeof(Order));

	order->kind = kind;
	order->type = type;
	order->basis = basis;
	return order;
}

static Order *
byte_order(const ValueType *type)
{
	Order *order = make_order(type, ORDER_BYTES, type->oid == BPCHAROID ? "trimmed" : "bytes");

	order->trim = type->oid == BPCHAROID;
	return order;
}

/* The type whose operator class we use.  varchar has none of its own, and borrows text's. */
static Oid
class_type(const ValueType *type)
{
	return type->oid == VARCHAROID ? TEXTOID : type->oid;
}

Order *
order_create(const ValueType *type, Oid collation)
{
	Oid compare;
	Order *order;

	if (type->form == FORM_INT || type->form == FORM_FLOAT)
		return make_order(type, ORDER_INTS, type->form == FORM_INT ? "int" : "float");
	if (type->oid == UUIDOID || type->oid == BYTEAOID ||
		(type->form == FORM_STRING && collation_is_bytewise(collation)))
		return byte_order(type);

	/*
	 * With its class's basis, since that is its order, and files that have it as text say so too.
	 */
	if (type->form == FORM_ADDRESS)
		return make_order(type, ORDER_BYTES, type_signature(type->oid, collation));

	compare = lookup_type_cache(class_type(type), TYPECACHE_CMP_PROC)->cmp_proc;
	if (!OidIsValid(compare) || (!OidIsValid(collation) && type_is_collatable(type->oid)))
		return make_order(type, ORDER_NONE, NULL);

	order = make_order(type, ORDER_CALL, type_signature(class_type(type), collation));
	order->collation = collation;
	fmgr_info(compare, &order->compare);
	return order;
}

/*
 * Are two values equal exactly when their stored bytes are?  That is so for strings under a
 * deterministic collation, and for enums, which are stored as their labels.
 */
static bool
equal_as_bytes(const ValueType *type, Oid collation)
{
	Oid element;

	if (type->form == FORM_STRING)
		return OidIsValid(collation) && get_collation_isdeterministic(collation);
	if (type->form != FORM_TEXT)
		return false;
	element = get_element_type(type->oid);
	return type_is_enum(OidIsValid(element) ? getBaseType(element) : type->oid);
}

Order *
order_for_equality(const ValueType *type, Oid collation)
{
	return equal_as_bytes(type, collation) ? byte_order(type) : order_create(type, collation);
}

static int
call_compare(Order *order, Datum a, Datum b)
{
	return DatumGetInt32(FunctionCall2Coll(&order->compare, order->collation, a, b));
}

int
order_compare(Order *order, const Vector *a, uint32 i, const Vector *b, uint32 j)
{
	if (a->lane != LANE_BYTES && a->lane == b->lane && a->scale == b->scale)
	{
		int64 x = vector_int(a, i);
		int64 y = vector_int(b, j);

		return (x > y) - (x < y);
	}
	if (order->kind == ORDER_BYTES)
		return bytes_compare(order_key(order, vector_bytes(a, i)),
							 order_key(order, vector_bytes(b, j)));
	return call_compare(order, vector_datum(order->type, a, i), vector_datum(order->type, b, j));
}

static uint32
extreme_bytes(const Order *order, const Vector *values, int sign)
{
	Bytes best = order_key(order, values->bytes[0]);
	uint64 flip = sign < 0 ? PG_UINT64_MAX : 0;
	uint64 best_lead = leading_bytes(best) ^ flip;
	uint32 best_row = 0;

	for (uint32 row = 1; row < values->count; row++)
	{
		Bytes value = order_key(order, values->bytes[row]);
		uint64 lead = leading_bytes(value) ^ flip;

		if (lead > best_lead ||
			(lead == best_lead && (int64) bytes_compare(value, best) * sign > 0))
		{
			best = value;
			best_lead = lead;
			best_row = row;
		}
	}
	return best_row;
}

uint32
order_extreme(Order *order, const Vector *values, int sign)
{
	uint32 best_row = 0;
	Datum best;

	Assert(sign == -1 || sign == 1);
	Assert(values->count > 0 && values->codes == NULL);
	if (order->kind == ORDER_BYTES)
		return extreme_bytes(order, values, sign);

	best = vector_datum(order->type, values, 0);
	for (uint32 row = 1; row < values->count; row++)
	{
		Datum value = vector_datum(order->type, values, row);

		CHECK_FOR_INTERRUPTS();
		if ((int64) call_compare(order, value, best) * sign > 0)
		{
			best = value;
			best_row = row;
		}
	}
	return best_row;
}

Hasher *
hasher_create(const ValueType *type, Oid collation)
{
	Hasher *hasher = palloc0(sizeof(Hasher));
	Order *order = order_for_equality(type, collation);
	TypeCacheEntry *entry;
	char *signature;

	hasher->type = type;
	hasher->collation = collation;

	/* An address's hash must not depend on whether its file has it as text. */
	if (order->kind == ORDER_INTS || (order->kind == ORDER_BYTES && type->form != FORM_ADDRESS))
	{
		hasher->order = order;
		hasher->basis = psprintf("xxh3 %s", order->basis);
		return hasher;
	}

	/* Hash partitioning keeps PostgreSQL's hash functions the same from release to release. */
	entry = lookup_type_cache(class_type(type), TYPECACHE_HASH_PROC);
	if (!OidIsValid(entry->hash_proc) || (!OidIsValid(collation) && type_is_collatable(type->oid)))
		return hasher;
	signature = type_signature(class_type(type), collation);
	if (signature != NULL)
	{
		fmgr_info(entry->hash_proc, &hasher->hash);
		hasher->basis = psprintf("xxh3 class %s", signature);
	}
	return hasher;
}

uint64
hash_stored_int(const Hasher *hasher, int64 value)
{
	if (hasher->type->form == FORM_FLOAT && value == float_to_key(-0.0))
		value = float_to_key(0.0);
	return XXH3_64bits(&value, sizeof(value));
}

uint64
hash_stored_bytes(Bytes key)
{
	return XXH3_64bits(key.data, key.len);
}

uint64
hash_datum(Hasher *hasher, Datum value)
{
	if (hasher->order == NULL)
		return hash_stored_int(
			hasher, DatumGetUInt32(FunctionCall1Coll(&hasher->hash, hasher->collation, value)));
	if (hasher->order->kind == ORDER_BYTES)
		return hash_stored_bytes(order_key(hasher->order, datum_to_bytes(hasher->type, value)));
	return hash_stored_int(hasher, datum_to_int(hasher->type->oid, value));
}

uint64
hash_stored(Hasher *hasher, const Vector *vector, uint32 row)
{
	if (hasher->order == NULL)
		return hash_datum(hasher, vector_datum(hasher->type, vector, row));
	if (vector->lane == LANE_BYTES)
		return hash_stored_bytes(order_key(hasher->order, vector_bytes(vector, row)));
	return hash_stored_int(hasher, vector_int(vector, row));
}
