/*
 * formula.h
 *	  A group key or an aggregate's argument, evaluated for a batch.
 */
#ifndef ZONED_FORMULA_H
#define ZONED_FORMULA_H

#include "scan/batch.h"

/* What all formulas of a scan share. */
typedef struct Workbench
{
	MemoryContext memory;
	Batch *batch;
	Index varno;
	PlanState *parent;
	ExprContext *context;	/* with a row slot as its scan tuple */
	MemoryContext per_scan; /* for constants; reset when the generation changes */
	uint64 generation;
} Workbench;

typedef struct Formula Formula;

/* Takes any expression that is not volatile. */
extern Formula *formula_create(Workbench *bench, Expr *expr);

extern const ValueType *formula_type(const Formula *formula);

/* The column that it is, or NO_COLUMN. */
extern int formula_column(const Formula *formula);

/*
 * Rows whose bits are set in "skip", which may be NULL, cause no errors and have
 * arbitrary results.  The vector holds until the selection changes.
 */
extern const Vector *formula_evaluate(Formula *formula, const uint64 *skip, bool may_be_coded);

/* The rows that are in either bitmap, put in "room" if need be.  NULL stands for none. */
extern const uint64 *either_bits(const uint64 *a, const uint64 *b, uint32 count, uint64 *room);

#endif
