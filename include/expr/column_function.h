/*
 * column_function.h
 *	  An expression of one column, applied to values that come from elsewhere than a scan's rows.
 */
#ifndef ZONED_COLUMN_FUNCTION_H
#define ZONED_COLUMN_FUNCTION_H

#include "expr/evaluator.h"

typedef struct ColumnFunction ColumnFunction;

/* Every Var in the expression stands for a value of the given type.  The parent may be NULL. */
extern ColumnFunction *column_function_create(Expr *expr, const ValueType *type, PlanState *parent);

/* Takes a flat vector of at most BATCH_ROWS values.  The flat result holds until the next call. */
extern const Vector *column_function_apply(ColumnFunction *function, const Vector *values);

/* Says that parameters and settings may have changed. */
extern void column_function_restart(ColumnFunction *function);

/* One that has a parent gets the parameters of that plan.  This is for one without. */
extern void column_function_share_parameters(ColumnFunction *function, EvalContext *other);

#endif
