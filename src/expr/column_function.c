/*
 * column_function.c
 *	  An expression of one column, applied to values that come from elsewhere than a scan's rows.
 *
 * Pruning tries a condition on the members of a zone's set, and a batch casts stored values to
 * their column's declared type.  For both, we show the evaluator a table of just that column.
 */
#include "postgres.h"

#include "compat.h"

#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"

#include "expr/column_function.h"

/* The number of the made-up table, and of its one attribute. */
#define ONLY 1

struct ColumnFunction
{
	VectorInput input; /* must be first */
	Schema schema;
	TableColumn column;
	EvalContext *context;
	VectorExpr *expr;
	const Vector *values;
};

static const Vector *
get_values(VectorInput *input, int column, bool may_be_coded)
{
	return ((ColumnFunction *) input)->values;
}

static const Vector *
get_no_dictionary(VectorInput *input, int column)
{
	return NULL;
}

static bool
may_have_nulls(VectorInput *input, int column)
{
	return ((ColumnFunction *) input)->values->nulls != NULL;
}

/* Also gives the attribute the Var's type, which may be a domain. */
static Node *
renumber_vars(Node *node, TupleDesc descriptor)
{
	Var *var = (Var *) node;

	if (node == NULL || !IsA(node, Var))
		return expression_tree_mutator(node, renumber_vars, descriptor);
	TupleDescInitEntry(descriptor, ONLY, NULL, var->vartype, var->vartypmod, 0);
	return (Node *) makeVar(ONLY, ONLY, var->vartype, var->vartypmod, var->varcollid, 0);
}

ColumnFunction *
column_function_create(Expr *expr, const ValueType *type, PlanState *parent)
{
	ColumnFunction *function = palloc(sizeof(ColumnFunction));

	*function =
		(ColumnFunction){.input = {.schema = &function->schema,
								   .column = get_values,
								   .dictionary = get_no_dictionary,
								   .may_have_nulls = may_have_nulls},
						 .schema = {.memory = CurrentMemoryContext,
									.descriptor = CreateTemplateTupleDesc(1),
									.count = 1,
									.columns = &function->column},
						 .column = {.name = "value", .type = unconstify(ValueType *, type)}};
	expr = (Expr *) renumber_vars((Node *) expr, function->schema.descriptor);
	function->context =
		eval_context_create((Scope){ONLY, &function->schema}, &function->input, parent);
	function->expr = compile_value(function->context, expr);
	return function;
}

const Vector *
column_function_apply(ColumnFunction *function, const Vector *values)
{
	Assert(values->codes == NULL && values->count <= BATCH_ROWS);
	function->values = values;
	function->input.count = values->count;
	function->input.dictionary_serial = ++function->input.serial;
	return vector_expr_evaluate(function->expr, NULL, false);
}

void
column_function_restart(ColumnFunction *function)
{
	eval_context_restart(function->context);
}

void
column_function_share_parameters(ColumnFunction *function, EvalContext *other)
{
	eval_context_executor(function->context)->ecxt_param_list_info =
		eval_context_executor(other)->ecxt_param_list_info;
}
