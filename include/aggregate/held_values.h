/*
 * held_values.h
 *	  All values of all groups, from which any can be picked by its rank.
 */
#ifndef ZONED_HELD_VALUES_H
#define ZONED_HELD_VALUES_H

#include "aggregate/states.h"

typedef struct HeldValues HeldValues;

/* It lives in the states' memory, and relies on their counts being those of its values. */
extern HeldValues *held_values_create(const GroupStates *states);

/* Ranks are counted from the greatest value if "descending", which must not change. */
extern void held_values_add(HeldValues *held, const Vector *values, Grouping grouping,
							bool descending);

/* Ranks start from zero.  The first call ends the input. */
extern int64 held_value(HeldValues *held, uint32 group, int64 rank);

extern void held_values_end(HeldValues *held);

#endif
