/*
 * predicate.c
 *	  Quals as pruning sees them: trees of AND, OR and NOT over conditions on one column.
 *
 * Statistics speak only of single leaves.  Here what they have found is combined, for each range
 * of rows, into the outcomes that a whole qual can have.  plan/quals.c builds the trees.
 */
#include "postgres.h"

#include "compat.h"

#include "miscadmin.h"

#include "maps/predicate.h"

void
predicate_outcomes(const Predicate *predicate, const Spans *kinds, Spans *outcomes)
{
	Spans other = BUFFER_IN(CurrentMemoryContext);
	ListCell *cell;

	check_stack_depth();
	CHECK_FOR_INTERRUPTS();
	outcomes->len = 0;

	switch (predicate->kind)
	{
		case PREDICATE_LEAF:
			kinds += predicate->leaf->id;
			for (size_t i = 0; i < spans_count(kinds); i++)
				spans_extend(outcomes, spans_at(kinds, i).end,
							 matcher_outcomes(predicate->leaf->matcher, spans_at(kinds, i).mark));
			break;
		case PREDICATE_TRUTH_TEST:
			predicate_outcomes(linitial(predicate->args), kinds, &other);
			for (size_t i = 0; i < spans_count(&other); i++)
				spans_extend(outcomes, spans_at(&other, i).end,
							 truth_table_results(&predicate->table, spans_at(&other, i).mark));
			break;
		case PREDICATE_AND:
		case PREDICATE_OR:
			predicate_outcomes(linitial(predicate->args), kinds, outcomes);
			for_each_from(cell, predicate->args, 1)
			{
				predicate_outcomes(lfirst(cell), kinds, &other);
				spans_merge(outcomes, &other,
							predicate->kind == PREDICATE_AND ? outcomes_and : outcomes_or);
			}
			break;
	}
	buffer_free(&other);
}

Outcomes
predicate_outcomes_of_all(const Predicate *predicate,
						  RowKinds (*kinds)(const Leaf *leaf, void *arg), void *arg)
{
	Outcomes outcomes;
	ListCell *cell;

	if (predicate->kind == PREDICATE_LEAF)
		return matcher_outcomes(predicate->leaf->matcher, kinds(predicate->leaf, arg));

	check_stack_depth();
	outcomes = predicate_outcomes_of_all(linitial(predicate->args), kinds, arg);
	if (predicate->kind == PREDICATE_TRUTH_TEST)
		return truth_table_results(&predicate->table, outcomes);
	for_each_from(cell, predicate->args, 1)
		outcomes = (predicate->kind == PREDICATE_AND ? outcomes_and : outcomes_or)(
			outcomes, predicate_outcomes_of_all(lfirst(cell), kinds, arg));
	return outcomes;
}

bool
predicate_has_leaf(const Predicate *predicate, bool (*test)(const Leaf *leaf))
{
	ListCell *cell;

	check_stack_depth();
	if (predicate->kind == PREDICATE_LEAF)
		return test(predicate->leaf);
	foreach(cell, predicate->args)
		if (predicate_has_leaf(lfirst(cell), test))
			return true;
	return false;
}
