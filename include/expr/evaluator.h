/*
 * evaluator.h
 *	  Evaluates expressions a batch at a time: quals, group keys and aggregates' arguments.
 */
#ifndef ZONED_EVALUATOR_H
#define ZONED_EVALUATOR_H

#include "nodes/execnodes.h"

#include "expr/input.h"
#include "expr/matcher.h"

/* Takes over the evaluation of an expression for one row, to see to its errors. */
typedef struct RowGuard
{
	Datum (*evaluate)(struct RowGuard *guard, uint32 row, ExprState *state, ExprContext *executor,
					  bool *isnull);
} RowGuard;

/* What all expressions of a scan share. */
typedef struct EvalContext
{
	MemoryContext memory;
	Scope scope;
	VectorInput *input;
	PlanState *parent;	/* NULL without a plan, and then there can be no parameters */
	uint64 scan_number; /* rises with each rescan; never zero */

	uint64 *executor_calls; /* counts the values that no kernel computes; may be NULL */
	RowGuard *guard;		/* while set, it is given each row for which an expression may fail */

	List *nodes; /* all that have been compiled */

	/* Made on first need. */
	struct Interner *compiled; /* the addresses of the expressions that "values" are for */
	List *values;
	ExprContext *executor;
	TupleTableSlot *row_slot; /* these two are for its scan tuple */
	TupleTableSlot *path_slot;
	MemoryContext per_scan;
} EvalContext;

extern EvalContext *eval_context_create(Scope scope, VectorInput *input, PlanState *parent);

/* Says that parameters and settings may have changed. */
extern void eval_context_restart(EvalContext *context);

/* Frees the vectors that its expressions have computed.  They can be evaluated again. */
extern void eval_context_release(EvalContext *context);

/* For what must go through the executor.  Whoever uses its per-tuple memory resets it. */
extern ExprContext *eval_context_executor(EvalContext *context);

/* Evaluates an expression without columns, in the current context.  *state starts as NULL. */
extern Datum evaluate_fixed(EvalContext *context, ExprState **state, Expr *expr, bool *isnull);

typedef struct VectorExpr VectorExpr;

/* Compiles an expression whose values are wanted.  It must not be volatile.  Evaluates nothing. */
extern VectorExpr *compile_value(EvalContext *context, Expr *expr);

/*
 * Matchers whose arguments the caller keeps up to date.  Where part of a qual is also a leaf, we
 * reuse the leaf's matcher, so that a long list is not sorted once for the maps and again here.
 */
typedef struct SharedMatchers
{
	List *matchers;
	int next; /* where to look first, since they are mostly wanted in order */
} SharedMatchers;

/* Compiles an expression that decides which rows to keep.  "shared" may be NULL. */
extern VectorExpr *compile_qual(EvalContext *context, Expr *expr, SharedMatchers *shared);

/* The same, for a qual that only the executor may evaluate. */
extern VectorExpr *compile_opaque_qual(EvalContext *context, Expr *expr);

extern const ValueType *vector_expr_type(const VectorExpr *expr);

/* The column that it is, or NO_COLUMN. */
extern int vector_expr_column(const VectorExpr *expr);

/*
 * Its values for the input's rows, which hold until those change.  Rows whose bits are set in
 * "skip", which may be NULL, cause no errors and have arbitrary results.  May leave garbage in
 * the current context.
 */
extern const Vector *vector_expr_evaluate(VectorExpr *expr, const uint64 *skip, bool may_be_coded);

/* The same as a flat vector, for a caller that can deal with row_scales. */
extern const Vector *vector_expr_evaluate_to_sum(VectorExpr *expr, const uint64 *skip);

/* Is it made of kernels alone, which raise no errors?  This is known without any argument. */
extern bool vector_expr_is_safe(const VectorExpr *expr);

/* Can vector_expr_select() be tried on a qual, with this scan's arguments? */
extern bool vector_expr_can_select(VectorExpr *expr);

/*
 * Sets the bits of the rows for which a qual is true, or returns false if a kernel gives up.
 * It raises no error, so it may be given rows that an earlier qual would have rejected.
 */
extern bool vector_expr_select(VectorExpr *expr, uint64 *bits);

/* Evaluates a qual for the i'th row alone. */
extern bool vector_expr_is_true(VectorExpr *expr, uint32 i);

#endif
