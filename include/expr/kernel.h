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
	void *state; /* for prepare() to set */
} KernelCall;

#define EVERY_ARGUMENT (-1)

typedef struct Kernel
{
	/* The only argument that may differ from row to row, or EVERY_ARGUMENT. */
	int varying_argument;

	/* It calls PostgreSQL's function, and so may raise an error after all. */
	bool may_raise;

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

/* arithmetic.c */
typedef enum Operation
{
	OPERATION_WIDEN,
	OPERATION_ADD,
	OPERATION_SUBTRACT,
	OPERATION_MULTIPLY,
	OPERATION_DIVIDE,
	OPERATION_MODULO
} Operation;

extern const Kernel arithmetic_kernel;

/* bucket.c */
typedef enum BucketClock
{
	BUCKET_WITHOUT_ZONE,
	BUCKET_IN_SESSION_ZONE,
	BUCKET_IN_NAMED_ZONE, /* the third argument names it */
	BUCKET_BY_STRIDE	  /* the first argument is the stride */
} BucketClock;

extern const Kernel date_cast_kernel;
extern const Kernel time_bucket_kernel;

#endif
