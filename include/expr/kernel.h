/*
 * kernel.h
 *	  The interface behind which each function's vector form lives.
 *
 * A kernel computes a function for a whole batch.  It need handle only the ordinary cases.
 * Whenever PostgreSQL might raise an error, or a result does not fit the vector, it gives up,
 * and the evaluator has the executor compute that batch row by row.  So results and errors
 * are PostgreSQL's own in every case that is not plain.
 *
 * A new kernel is a file here, and a line in functions.c for each function that it serves.
 */
#ifndef ZONED_KERNEL_H
#define ZONED_KERNEL_H

#include "catalog/pg_type.h"

#include "types/owned.h"

/* One place in a query where a function is called. */
typedef struct KernelCall
{
	Oid function;
	int variant; /* from the function's line in the table; its meaning is the kernel's */
	Oid result_type;
	Oid collation;
	int nargs;
	MemoryContext memory; /* for the result */
	OwnedVector result;
	ByteBuffer scratch; /* for what the result points at */
	void *state;		/* for prepare() to set */
} KernelCall;

#define EVERY_ARGUMENT (-1)

typedef struct Kernel
{
	/* The only argument that may differ from row to row, or EVERY_ARGUMENT. */
	int varying_argument;

	/*
	 * For a kernel with one varying argument: is given the values of the others, none of them
	 * null, once for each scan.  Returns false if it cannot work with these.
	 */
	bool (*prepare)(KernelCall *call, const Datum *arguments);

	/*
	 * Takes a flat vector for each varying argument, and returns NULL to give up.  The function
	 * is strict.  Rows whose bits are set in "nulls", which may be NULL, must come out as nulls
	 * whatever their values.
	 */
	const Vector *(*apply)(KernelCall *call, const Vector *const *inputs, const uint64 *nulls);
} Kernel;

static inline Lane
number_lane(Oid type)
{
	return type == FLOAT8OID ? LANE_FLOAT : type == NUMERICOID ? LANE_DECIMAL : LANE_INT;
}

/* Of an integer type.  A decimal has the range of a bigint. */
static inline int64
greatest_number(Oid type)
{
	return type == INT2OID ? PG_INT16_MAX : type == INT4OID ? PG_INT32_MAX : PG_INT64_MAX;
}

/* arithmetic.c */
typedef enum Operation
{
	OPERATION_WIDEN,
	OPERATION_NEGATE,
	OPERATION_ABS,
	OPERATION_SIGN,
	OPERATION_ADD,
	OPERATION_SUBTRACT,
	OPERATION_MULTIPLY,
	OPERATION_DIVIDE,
	OPERATION_MODULO
} Operation;

extern const Kernel arithmetic_kernel;

/* rounding.c */
typedef enum Rounding
{
	ROUND_DOWN,
	ROUND_UP,
	ROUND_NEAREST,
	ROUND_TO_ZERO
} Rounding;

extern const Kernel rounding_kernel;	 /* to a whole number, which may be of another type */
extern const Kernel rescaling_kernel;	 /* to the scale in the second argument */
extern const Kernel numeric_cast_kernel; /* to the precision and scale there */
extern const Kernel quotient_kernel;	 /* the quotient of two numerics, to a whole number */

/* casts.c */
typedef enum CastSource
{
	CAST_FROM_TEXT,
	CAST_FROM_JSONB
} CastSource;

extern const Kernel cast_kernel;

/* networks.c.  A variant has those of these for which the operator is true. */
#define NETWORK_WITHIN 1
#define NETWORK_SAME 2
#define NETWORK_AROUND 4

extern const Kernel network_kernel;

/* bucket.c and time_fields.c */
typedef enum Clock
{
	CLOCK_WITHOUT_ZONE,
	CLOCK_OF_SESSION,
	CLOCK_OF_NAMED_ZONE, /* an argument names it */
	CLOCK_OF_STRIDE,	 /* the first argument is a stride */
	CLOCK_OF_DATES
} Clock;

extern const Kernel date_cast_kernel;
extern const Kernel time_bucket_kernel;
extern const Kernel time_field_kernel;
extern const Kernel local_time_kernel;

/* strings.c */
typedef enum StringOperation
{
	STRING_LENGTH,
	STRING_OCTETS,
	STRING_POSITION,
	STRING_SUBSTRING,
	STRING_LEFT,
	STRING_RIGHT,
	STRING_SPLIT_PART
} StringOperation;

extern const Kernel string_kernel;

/* letter_case.c */
typedef enum CaseOperation
{
	CASE_LOWER,
	CASE_UPPER,
	CASE_ILIKE,
	CASE_NOT_ILIKE
} CaseOperation;

extern const Kernel letter_case_kernel;

#endif
