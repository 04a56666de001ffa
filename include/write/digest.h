/*
 * digest.h
 *	  A hash of many rows, by which we tell that a copy has the same ones.
 */
#ifndef ZONED_DIGEST_H
#define ZONED_DIGEST_H

#include "executor/tuptable.h"

#include "types/schema.h"

/* A sum over rows, so that their order does not matter. */
typedef struct Digest
{
	uint64 rows;
	uint64 sum;
} Digest;

/* Allocates in the current context. */
extern void digest_row(Digest *digest, const Schema *schema, const TupleTableSlot *slot);

#endif
