/*
 * arithmetic.h
 *	  The four operations and widening casts, on vectors of numbers.
 */
#ifndef ZONED_ARITHMETIC_H
#define ZONED_ARITHMETIC_H

#include "types/owned.h"

typedef enum Operation
{
	OPERATION_NONE,
	OPERATION_CAST,
	OPERATION_ADD,
	OPERATION_SUBTRACT,
	OPERATION_MULTIPLY,
	OPERATION_DIVIDE,
	OPERATION_MODULO
} Operation;

extern Operation operation_of(Oid function);

/*
 * Takes flat vectors; b is NULL for a cast.  Rows whose bits are set in "skip",
 * which may be NULL, come out as nulls.  Never fails: where PostgreSQL might, or
 * a result does not fit the lane, it returns NULL and leaves the job to PostgreSQL.
 */
extern const Vector *calculate(OwnedVector *out, MemoryContext memory, Operation operation,
							   Oid result_type, const Vector *a, const Vector *b,
							   const uint64 *skip);

#endif
