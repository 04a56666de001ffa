/*
 * interpolate.h
 *	  Guesses the rows that match in a zone, from its bounds.
 */
#ifndef ZONED_INTERPOLATE_H
#define ZONED_INTERPOLATE_H

#include <math.h>

#include "maps/zone_map.h"

/* Between zero and one, whatever the numbers. */
static inline double
fraction(double part, double whole)
{
	double result = part / whole;

	return isnan(result) ? 0.5 : Max(0, Min(result, 1));
}

/* Takes a bound leaf. */
extern bool can_interpolate(const Leaf *leaf);

/* How many of some rows match, by a min that has its max as a partner. */
extern double interpolate(Statistic *bounds, Leaf *leaf, Range rows);

#endif
