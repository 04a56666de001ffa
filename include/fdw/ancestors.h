/*
 * ancestors.h
 *	  The nodes above one in a plan.
 */
#ifndef ZONED_ANCESTORS_H
#define ZONED_ANCESTORS_H

#include "nodes/execnodes.h"

/* Plans and SubPlans, innermost first, as set_deparse_context_plan() takes them. */
extern List *find_ancestors(PlanState *node);

#endif
