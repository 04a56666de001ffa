/*
 * formula.c
 *	  A group key or an aggregate's argument, evaluated for a batch.
 *
 * Columns, arithmetic and time buckets work on vectors.  Anything else, and any
 * batch that those give up on, goes through the executor row by row.  So results
 * and errors are PostgreSQL's own in every case that is not plain.
 */
#include "postgres.h"

#include "compat.h"

#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"

#include "scan/arithmetic.h"
#include "scan/bucket.h"
#include "scan/formula.h"

typedef enum FormulaKind
{
	FORMULA_BY_ROW,
	FORMULA_COLUMN,
	FORMULA_CONSTANT,
	FORMULA_ARITHMETIC,
	FORMULA_BUCKET
} FormulaKind;

struct Formula
{
	FormulaKind kind;
	Workbench *bench;
	Expr *expr;
	ValueType *type;
	int column;
	Operation operation;
	Formula *inputs[2];
	ExprState *fixed[MAX_BUCKET_ARGUMENTS]; /* the parts that no row changes */

	uint64 generation; /* of what follows */
	const Vector *constant;
	Bucketer *bucketer;

	ExprState *state;
	ColumnSet *columns;
	Builder *by_row;
	OwnedVector result;
	OwnedVector flat;
	uint64 skip[BATCH_WORDS];
};

const uint64 *
either_bits(const uint64 *a, const uint64 *b, uint32 count, uint64 *room)
{
	if (a == NULL || b == NULL)
		return a ? a : b;
	for (size_t i = 0; i < BITMAP_WORDS(count); i++)
		room[i] = a[i] | b[i];
	return room;
}

static bool
only_one_has_vars(List *arguments, int position)
{
	ListCell *cell;

	foreach(cell, arguments)
		if (foreach_current_index(cell) != position && contain_var_clause(lfirst(cell)))
			return false;
	return true;
}

static void
classify_call(Formula *formula, Oid function, List *arguments)
{
	int time = bucket_time_argument(function);

	formula->operation = operation_of(function);
	if (formula->operation != OPERATION_NONE)
	{
		formula->kind = FORMULA_ARITHMETIC;
		for (int i = 0; i < list_length(arguments); i++)
			formula->inputs[i] = formula_create(formula->bench, list_nth(arguments, i));
	}
	else if (time >= 0 && IsA(formula->expr, FuncExpr) && only_one_has_vars(arguments, time))
	{
		formula->kind = FORMULA_BUCKET;
		formula->inputs[0] = formula_create(formula->bench, list_nth(arguments, time));
	}
}

Formula *
formula_create(Workbench *bench, Expr *expr)
{
	Formula *formula = palloc0(sizeof(Formula));
	Expr *bare = expr;

	check_stack_depth();
	formula->bench = bench;
	formula->expr = expr;
	formula->type = value_type_create(exprType((Node *) expr), -1, exprCollation((Node *) expr));
	formula->column = NO_COLUMN;

	while (IsA(bare, RelabelType))
		bare = ((RelabelType *) bare)->arg;

	if (IsA(bare, Var) && ((Var *) bare)->varattno > 0)
	{
		const ValueType *stored = bench->batch->schema->columns[((Var *) bare)->varattno - 1].type;

		/* An int4 relabelled as an oid, say, is another number. */
		if (stored->oid == formula->type->oid ||
			(stored->form == FORM_STRING && formula->type->form == FORM_STRING))
		{
			formula->kind = FORMULA_COLUMN;
			formula->column = ((Var *) bare)->varattno - 1;
		}
	}
	else if (!contain_var_clause((Node *) expr))
		formula->kind = FORMULA_CONSTANT;
	else if (IsA(expr, OpExpr))
		classify_call(formula, ((OpExpr *) expr)->opfuncid, ((OpExpr *) expr)->args);
	else if (IsA(expr, FuncExpr))
		classify_call(formula, ((FuncExpr *) expr)->funcid, ((FuncExpr *) expr)->args);
	return formula;
}

const ValueType *
formula_type(const Formula *formula)
{
	return formula->type;
}

int
formula_column(const Formula *formula)
{
	return formula->column;
}

/* The result lasts for the scan.  The state is kept, since JIT would compile each new one. */
static Datum
evaluate_once(Formula *formula, int position, Expr *expr, bool *isnull)
{
	if (formula->fixed[position] == NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(formula->bench->memory);

		formula->fixed[position] = ExecInitExpr(expr, formula->bench->parent);
		MemoryContextSwitchTo(caller);
	}
	return ExecEvalExpr(formula->fixed[position], formula->bench->context, isnull);
}

static const Vector *
make_constant(Formula *formula)
{
	Builder *builder = builder_create(formula->type);
	bool isnull;
	Datum value = evaluate_once(formula, 0, formula->expr, &isnull);

	if (isnull)
		builder_add_null(builder);
	else
		builder_add(builder, value);
	return builder_finish(builder);
}

static Bucketer *
make_bucketer(Formula *formula)
{
	FuncExpr *call = (FuncExpr *) formula->expr;
	Datum *arguments = palloc0(list_length(call->args) * sizeof(Datum));
	bool isnull = false;

	for (int i = 0; i < list_length(call->args) && !isnull; i++)
		if (i != bucket_time_argument(call->funcid))
			arguments[i] = evaluate_once(formula, i, list_nth(call->args, i), &isnull);
	return isnull ? NULL : bucketer_create(call, arguments);
}

/* Parameters and the time zone may differ from one scan to the next. */
static void
refresh(Formula *formula)
{
	MemoryContext caller = MemoryContextSwitchTo(formula->bench->per_scan);

	if (formula->kind == FORMULA_CONSTANT)
		formula->constant = make_constant(formula);
	else if (formula->kind == FORMULA_BUCKET)
		formula->bucketer = make_bucketer(formula);
	formula->generation = formula->bench->generation;
	MemoryContextSwitchTo(caller);
}

static const Vector *
evaluate_by_row(Formula *formula, const uint64 *skip)
{
	Workbench *bench = formula->bench;
	ExprContext *context = bench->context;
	MemoryContext caller = MemoryContextSwitchTo(bench->memory);

	if (formula->state == NULL)
	{
		Bitmapset *attributes = NULL;

		pull_varattnos((Node *) formula->expr, bench->varno, &attributes);
		formula->columns = column_set_create(bench->batch->schema, attributes);
		formula->state = ExecInitExpr(formula->expr, bench->parent);
		formula->by_row = builder_create(formula->type);
	}
	builder_reset(formula->by_row);

	MemoryContextSwitchTo(context->ecxt_per_tuple_memory);
	for (uint32 i = 0; i < bench->batch->selection.count; i++)
	{
		bool isnull = true;
		Datum value = 0;

		CHECK_FOR_INTERRUPTS();
		if (skip == NULL || !bit_test(skip, i))
		{
			batch_fill_slot(bench->batch, formula->columns, i, context->ecxt_scantuple);
			value = ExecEvalExpr(formula->state, context, &isnull);
		}
		if (isnull)
			builder_add_null(formula->by_row);
		else
			builder_add(formula->by_row, value);
		if (!context->ecxt_per_tuple_memory->isReset)
			ResetExprContext(context);
	}
	MemoryContextSwitchTo(caller);
	return builder_finish(formula->by_row);
}

/* NULL if it takes the executor. */
static const Vector *
evaluate_vector(Formula *formula, const uint64 *skip, bool may_be_coded)
{
	Workbench *bench = formula->bench;
	uint32 count = bench->batch->selection.count;
	const Vector *inputs[2] = {NULL, NULL};
	const uint64 *dead = skip;

	for (size_t i = 0; i < lengthof(inputs) && formula->inputs[i] != NULL; i++)
	{
		inputs[i] = formula_evaluate(formula->inputs[i], skip, false);
		dead = either_bits(dead, inputs[i]->nulls, count, formula->skip);
	}

	switch (formula->kind)
	{
		case FORMULA_COLUMN:
			return batch_column(bench->batch, formula->column, may_be_coded);
		case FORMULA_CONSTANT:
			return vector_repeat(&formula->result, bench->memory, formula->constant, count);
		case FORMULA_ARITHMETIC:
			return calculate(&formula->result, bench->memory, formula->operation,
							 formula->type->oid, inputs[0], inputs[1], dead);
		case FORMULA_BUCKET:
			return formula->bucketer ? bucketer_apply(formula->bucketer, inputs[0], dead) : NULL;
		default:
			return NULL;
	}
}

const Vector *
formula_evaluate(Formula *formula, const uint64 *skip, bool may_be_coded)
{
	const Vector *result;

	check_stack_depth();
	if (formula->generation != formula->bench->generation)
		refresh(formula);
	result = evaluate_vector(formula, skip, may_be_coded);
	if (result == NULL)
		return evaluate_by_row(formula, skip);
	return may_be_coded ? result : vector_flatten(&formula->flat, formula->bench->memory, result);
}
