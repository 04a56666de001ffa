/*
 * node.h
 *	  The nodes of a compiled expression.  Private to src/expr.
 */
#ifndef ZONED_NODE_H
#define ZONED_NODE_H

#include "expr/evaluator.h"
#include "expr/functions.h"
#include "types/builder.h"
#include "types/owned.h"

/* Any of these may be NULL.  A node with none is left to the executor. */
typedef struct NodeMethods
{
	/* Works out what depends on the scan's arguments.  Returns false if it then has no kernel. */
	bool (*prepare)(VectorExpr *node);

	/* As vector_expr_evaluate(), but returns NULL to give up, and may return a coded vector. */
	const Vector *(*evaluate)(VectorExpr *node, const uint64 *skip, bool may_be_coded);

	/* Sets the bits of the rows that have one of the wanted outcomes, or returns false. */
	bool (*select)(VectorExpr *node, Outcomes wanted, uint64 *bits);

	/* Frees the buffers that are as long as a batch. */
	void (*release)(VectorExpr *node);
} NodeMethods;

/* The rows and arguments for which something was computed.  All zeros is none. */
typedef struct BatchStamp
{
	uint64 serial;
	uint64 scan_number;
} BatchStamp;

static inline BatchStamp
present_batch(const EvalContext *context)
{
	return (BatchStamp){context->input->serial, context->scan_number};
}

static inline bool
is_present_batch(const EvalContext *context, BatchStamp stamp)
{
	return stamp.serial == context->input->serial && stamp.scan_number == context->scan_number;
}

/* Each kind of node embeds this in a struct of its own. */
struct VectorExpr
{
	const NodeMethods *methods;
	EvalContext *context;
	Expr *expr;
	const ValueType *type; /* NULL in a qual, whose values are never wanted */
	int column;			   /* if it is just that; else NO_COLUMN */
	int ninputs;
	VectorExpr **inputs;
	bool is_fixed; /* it has no columns */
	bool is_safe;  /* see vector_expr_is_safe(); if so, its inputs are safe too */

	uint64 prepared_for; /* a scan_number */
	bool is_ready;		 /* what prepare() said then */

	/* What its kernels last gave for all rows, or NULL if they gave up. */
	const Vector *latest;
	BatchStamp latest_for;

	OwnedVector flat;
	Builder *digits;			 /* for decimals with row_scales; made on first need */
	struct RowEvaluator *by_row; /* made on first need */
};

/* node.c */
extern void *node_create(Size size, const NodeMethods *methods, EvalContext *context, Expr *expr,
						 List *inputs);
extern bool node_prepare(VectorExpr *node);
extern void node_release(VectorExpr *node);
extern MemoryContext per_scan_memory(EvalContext *context);

/*
 * The values of one of a node's inputs, perhaps coded or with row_scales.  If the node is safe they
 * come from kernels alone, and are NULL if one gives up.
 */
extern const Vector *node_input(VectorExpr *node, int input, const uint64 *skip, bool may_be_coded);

/* Turns decimals with row_scales into numerics.  Any other vector is returned as it is. */
extern const Vector *node_even_scales(VectorExpr *node, const Vector *values);

/* values.c */
extern VectorExpr *make_column_node(EvalContext *context, Expr *expr, int column);
extern VectorExpr *make_fixed_node(EvalContext *context, Expr *expr);
extern VectorExpr *make_call_node(EvalContext *context, Expr *expr, Call call, List *inputs);

/* Can it be evaluated before any row is known to reach it, without the risk of an error? */
extern bool is_const_or_extern_param(Expr *expr);

/* logic.c.  The node sets the matcher's argument unless it is shared. */
extern VectorExpr *make_match_node(EvalContext *context, Matcher *matcher, bool is_shared,
								   VectorExpr *operand);
extern VectorExpr *make_connective_node(EvalContext *context, Expr *expr, bool is_and,
										List *inputs);
extern VectorExpr *make_truth_test_node(EvalContext *context, Expr *expr, TruthTable table,
										VectorExpr *input);
extern VectorExpr *make_flag_node(EvalContext *context, VectorExpr *operand);

/* For the nodes that have select(): their values. */
extern const Vector *evaluate_boolean(VectorExpr *node, const uint64 *skip, bool may_be_coded);
extern void release_boolean(VectorExpr *node);

/* Every kind of node that uses those begins with this. */
typedef struct BooleanNode
{
	VectorExpr base;
	OwnedVector values;
} BooleanNode;

/* Turns the bits of the rows that are true, if they are not null, into those of the wanted rows. */
extern void select_outcomes(uint64 *bits, const uint64 *nulls, uint32 count, Outcomes wanted);

/* compare.c */
extern bool can_compare_vectors(const OpExpr *call);
extern VectorExpr *make_comparison_node(EvalContext *context, OpExpr *call, List *inputs);

/* Sets the bits of the rows in which a is less than b.  Takes flat vectors, and may give up. */
extern bool mark_lesser_rows(const ValueType *type, const Vector *a, const Vector *b, uint64 *bits);

/* choice.c */
typedef enum ChoiceKind
{
	CHOICE_CASE, /* the inputs are each condition and its result, and then the default */
	CHOICE_COALESCE,
	CHOICE_GREATEST,
	CHOICE_LEAST
} ChoiceKind;

extern VectorExpr *make_choice_node(EvalContext *context, Expr *expr, ChoiceKind kind,
									List *inputs);

/* by_row.c */
extern void by_row_prepare(VectorExpr *node);
extern void by_row_release(VectorExpr *node);
extern const Vector *by_row_evaluate(VectorExpr *node, const uint64 *skip);

#endif
