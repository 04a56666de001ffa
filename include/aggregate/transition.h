/*
 * transition.h
 *	  Runs an aggregate's own support functions, outside an Agg node.
 */
#ifndef ZONED_TRANSITION_H
#define ZONED_TRANSITION_H

#include "nodes/execnodes.h"

#include "types/total.h"

#define MAX_ARGUMENTS 4

typedef struct Transition Transition;

/* For an aggregate that we do not know: can its functions do without a real Agg node? */
extern bool transition_can_call(const Aggref *aggref);

extern Transition *transition_create(const Aggref *aggref);

/* Needed for an aggregate whose functions may be polymorphic, or anyone's. */
extern void transition_describe_calls(Transition *transition, const Aggref *aggref);

/* States that are started or advanced from now on live in this context. */
extern void transition_set_memory(Transition *transition, MemoryContext memory);

extern NullableDatum transition_start(Transition *transition);

/* Takes a value that is not null, or another state. */
extern void transition_add(Transition *transition, NullableDatum *state, Datum value);
extern void transition_add_pair(Transition *transition, NullableDatum *state, Datum first,
								Datum second);
extern void transition_combine(Transition *transition, NullableDatum *state, NullableDatum other);

/*
 * Takes all arguments, with any nulls.  Returns false if the function is strict and ignores them.
 */
extern bool transition_add_row(Transition *transition, NullableDatum *state,
							   const NullableDatum *arguments, bool is_first);

/* The state after "count" int8s, or numerics, with that total. */
extern NullableDatum transition_from_total(Transition *transition, Oid input_type,
										   const Total *total, int64 count);

/* A state as a partial aggregate returns it. */
extern NullableDatum transition_export(Transition *transition, NullableDatum state);

/* The aggregate's result. */
extern NullableDatum transition_finish(Transition *transition, NullableDatum state);

#endif
