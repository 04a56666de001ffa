/*
 * interpolate.h
 *	  Guesses the rows that match in a zone, from its bounds.
 */
#ifndef ZONED_INTERPOLATE_H
#define ZONED_INTERPOLATE_H

#include <math.h>

#include "maps/zone_map.h"

/* part / whole, clamped to between 0 and 1.  Returns 0.5 if it is undefined. */
static inline double
fraction(double part, double whole)
{
	double result = part / whole;

	return isnan(result) ? 0.5 : Max(0, Min(result, 1));
}

/* Is the leaf an inequality or a prefix match?  Its matcher must have its argument. */
extern bool can_interpolate(const Leaf *leaf);

/* Estimates how many of some rows match.  "bounds" is a min that has a max as its partner. */
extern double interpolate(Statistic *bounds, Leaf *leaf, Range rows);

#endif
