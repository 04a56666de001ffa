/*
 * predicate.c
 *	  Quals as trees over leaves, in SQL's three-valued logic.
 */
#include "postgres.h"

#include "compat.h"

#include "miscadmin.h"

#include "maps/predicate.h"

/* AND and OR mirror each other: one value decides, and the other leaves it to its partner. */
static Outcomes
connect_outcomes(Outcomes a, Outcomes b, Outcomes decisive, Outcomes neutral)
{
	Outcomes result = ((a | b) & decisive) | (a & b & neutral);

	if (((a | b) & CAN_BE_NULL) && (a & ~decisive) && (b & ~decisive))
		result |= CAN_BE_NULL;
	return result;
}

Outcomes
outcomes_and(Outcomes a, Outcomes b)
{
	return connect_outcomes(a, b, CAN_BE_FALSE, CAN_BE_TRUE);
}

Outcomes
outcomes_or(Outcomes a, Outcomes b)
{
	return connect_outcomes(a, b, CAN_BE_TRUE, CAN_BE_FALSE);
}

Outcomes
outcomes_recast(const Predicate *recast, Outcomes outcomes)
{
	return (outcomes & CAN_BE_TRUE ? recast->on_true : 0) |
		   (outcomes & CAN_BE_FALSE ? recast->on_false : 0) |
		   (outcomes & CAN_BE_NULL ? recast->on_null : 0);
}

void
predicate_judge(const Predicate *tree, const Spans *facts, Spans *outcomes)
{
	Spans other = BUFFER_IN(CurrentMemoryContext);
	ListCell *cell;

	check_stack_depth();
	CHECK_FOR_INTERRUPTS();
	outcomes->len = 0;

	switch (tree->kind)
	{
		case PREDICATE_LEAF:
			facts += tree->leaf->id;
			for (size_t i = 0; i < spans_count(facts); i++)
				spans_extend(outcomes, spans_at(facts, i).end,
							 leaf_outcomes(tree->leaf, spans_at(facts, i).mark));
			break;
		case PREDICATE_RECAST:
			predicate_judge(linitial(tree->args), facts, &other);
			for (size_t i = 0; i < spans_count(&other); i++)
				spans_extend(outcomes, spans_at(&other, i).end,
							 outcomes_recast(tree, spans_at(&other, i).mark));
			break;
		case PREDICATE_AND:
		case PREDICATE_OR:
			predicate_judge(linitial(tree->args), facts, outcomes);
			for_each_from(cell, tree->args, 1)
			{
				predicate_judge(lfirst(cell), facts, &other);
				spans_merge(outcomes, &other,
							tree->kind == PREDICATE_AND ? outcomes_and : outcomes_or);
			}
			break;
	}
	buffer_free(&other);
}

bool
predicate_has_leaf(const Predicate *tree, bool (*test)(Leaf *leaf, void *arg), void *arg)
{
	ListCell *cell;

	check_stack_depth();
	if (tree->kind == PREDICATE_LEAF)
		return test(tree->leaf, arg);
	foreach(cell, tree->args)
		if (predicate_has_leaf(lfirst(cell), test, arg))
			return true;
	return false;
}
