/*
 * order.h
 *	  How stored values compare and hash.
 *
 * An Order or a Hasher has a "basis": a text that identifies how it compares or hashes.  A
 * statistic is stored with the basis that it was computed under, and is used only by a reader that
 * has the same one.  A NULL basis means that we cannot identify the behaviour, so no statistic may
 * be stored or used.
 */
#ifndef ZONED_ORDER_H
#define ZONED_ORDER_H

#include "types/value.h"

typedef enum OrderKind
{
	ORDER_NONE, /* the type has no B-tree class */
	ORDER_INTS,
	ORDER_BYTES,
	ORDER_CALL /* by the class's comparison function */
} OrderKind;

typedef struct Order
{
	OrderKind kind;
	const ValueType *type;
	const char *basis;
	bool trim; /* char(n): trailing spaces do not count */
	Oid collation;
	FmgrInfo compare;
} Order;

/* The order of the type's default B-tree class under a collation. */
extern Order *order_create(const ValueType *type, Oid collation);

/* An order for when only equality matters: the cheaper byte order, where that is correct. */
extern Order *order_for_equality(const ValueType *type, Oid collation);

/* The bytes of a value that count in comparisons: for char(n), all but trailing spaces. */
static inline Bytes
order_key(const Order *order, Bytes value)
{
	while (order->trim && value.len > 0 && value.data[value.len - 1] == ' ')
		value.len--;
	return value;
}

/* The first eight bytes as a number that sorts as they do, which settles most comparisons. */
static inline uint64
leading_bytes(Bytes value)
{
	uint64 word = 0;

	if (value.len >= sizeof(word))
		word = load_u64(value.data);
	else
		memcpy(&word, value.data, value.len);
	return __builtin_bswap64(word);
}

/* Compares two values that are not null.  May leave garbage in the current context. */
extern int order_compare(Order *order, const Vector *a, uint32 i, const Vector *b, uint32 j);

/*
 * Returns the first row with the least (sign -1) or greatest (sign 1) value.  The vector must be
 * flat and not empty, and have no nulls.
 */
extern uint32 order_extreme(Order *order, const Vector *values, int sign);

typedef struct Hasher
{
	const ValueType *type;
	const char *basis;
	Order *order;  /* set if we hash the stored form ourselves */
	FmgrInfo hash; /* otherwise, the type's own hash function */
	Oid collation;
} Hasher;

/* Values that are equal under the collation hash equally. */
extern Hasher *hasher_create(const ValueType *type, Oid collation);
extern uint64 hash_stored(Hasher *hasher, const Vector *vector, uint32 row);
extern uint64 hash_stored_int(const Hasher *hasher, int64 value);
extern uint64 hash_stored_bytes(Bytes key);
extern uint64 hash_datum(Hasher *hasher, Datum value);

#endif
