/*
 * outcomes.h
 *	  SQL's three-valued logic, over sets of rows.
 *
 * A condition is true, false or null for one row.  For many rows, or for one whose values we
 * do not know, it has a set of those outcomes.
 */
#ifndef ZONED_OUTCOMES_H
#define ZONED_OUTCOMES_H

#include "nodes/primnodes.h"

typedef uint8 Outcomes;

#define CAN_BE_TRUE 0x1
#define CAN_BE_FALSE 0x2
#define CAN_BE_NULL 0x4
#define ANY_OUTCOME 0x7

extern Outcomes outcomes_and(Outcomes a, Outcomes b);
extern Outcomes outcomes_or(Outcomes a, Outcomes b);

/* NOT, IS TRUE and their kin, as the result that they give for each outcome of their argument. */
typedef struct TruthTable
{
	Outcomes on_true;
	Outcomes on_false;
	Outcomes on_null;
} TruthTable;

/* If the expression is such a test, fills in its table and returns its argument.  Else NULL. */
extern Expr *truth_table_of(Expr *expr, TruthTable *table);

/* The results that an argument with these outcomes can give. */
extern Outcomes truth_table_results(const TruthTable *table, Outcomes outcomes);

/* The outcomes of the argument that give one of these results. */
extern Outcomes truth_table_causes(const TruthTable *table, Outcomes results);

#endif
